//! The layered input: what a file, variables and flags say, each value with the place that it came from.

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use encoding_rs::UTF_8;
use java_properties::{LineContent, PropertiesIter};

use super::{
    Advertised, ConfigError, Password, TopicSpec, broker,
    error::Origin,
    keys,
    sasl::OwnUser,
    setting::Key,
    value::{Kind, Typed},
    variables::setting_name,
};

/// A larger file is something else, named by mistake.
const MAX_FILE_BYTES: u64 = 16 << 20;
const PEM_BEGIN: &str = "-----BEGIN";
const PEM_END: &str = "-----END";

/// How to set a cluster up, in Kafka's setting names. Of two values for one setting, the one given later wins.
///
/// ```
/// let settings = klamm::Settings::default().port(0).set("num.partitions", "3").topic("orders:6".parse()?);
/// # Ok::<(), String>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    pub(super) given: BTreeMap<String, Given>,
    pub(super) strict: bool,
    pub(super) tls: bool,
    pub(super) host: Option<String>,
    pub(super) port: Option<u16>,
    pub(super) advertise: Option<Advertised>,
    pub(super) data_dir: Option<PathBuf>,
    pub(super) topics: Vec<TopicSpec>,
    pub(super) brokers: Option<u16>,
    pub(super) users: Vec<OwnUser>,
    /// `KAFKA_OPTS`, which may name a JAAS file, and hold passwords for it.
    pub(super) java_options: Password,
}

#[derive(Clone)]
pub(super) struct Given {
    pub text: String,
    pub origin: Origin,
}

impl fmt::Debug for Given {
    /// The text may be a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({})", self.origin)
    }
}

impl Settings {
    /// Adds the settings of a Java properties file in UTF-8, such as Kafka's `server.properties`.
    pub fn file(self, path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        self.properties(path.as_ref(), File::open(&path))
    }

    /// The same for a file that has been opened, or has failed to open.
    pub(crate) fn properties(mut self, path: &Path, file: io::Result<impl Read>) -> Result<Self, ConfigError> {
        let path = Arc::new(path.to_owned());
        let unreadable = |cause| ConfigError::File { path: path.to_path_buf(), cause };
        let mut bytes = Vec::new();
        file.and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(unreadable(io::Error::other("it is too large for a properties file")));
        }
        // The parser panics on half a character at the end, and loses a last line that ends in a backslash.
        let text = UTF_8.decode(&bytes).0 + "\n";
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8) {
            let line = line.map_err(|error| unreadable(io::Error::other(error)))?;
            let number = line.line_number();
            let origin = Origin::File { path: path.clone(), line: number };
            let LineContent::KVPair(key, text) = line.consume_content() else { continue };
            // Its lines would count as settings, whose names are logged and described.
            if key.contains(PEM_BEGIN) || text.matches(PEM_BEGIN).count() > text.matches(PEM_END).count() {
                let reason = format!("the PEM at line {number} is cut up; end each of its lines but the last with \\");
                return Err(unreadable(io::Error::other(reason)));
            }
            if text.contains(char::REPLACEMENT_CHARACTER) {
                return Err(unreadable(io::Error::other(format!(
                    "the value of {key:?} is not UTF-8; save the file so"
                ))));
            }
            self = self.give(key, text, origin);
        }
        Ok(self)
    }

    /// Adds the settings among environment variables, such as `KAFKA_NUM_PARTITIONS` or `KAFKA_CFG_NUM_PARTITIONS`.
    /// `KAFKA_OPTS` can name a JAAS file.
    pub fn variables(mut self, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut named: Vec<_> = variables
            .into_iter()
            .inspect(|(variable, text)| {
                if variable == "KAFKA_OPTS" {
                    self.java_options = text.as_str().into();
                }
            })
            .filter_map(|(variable, text)| Some((setting_name(&variable)?, variable, text)))
            .collect();
        // The order of the environment must not decide between two names of one setting.
        named.sort_by_key(|(_, variable, _)| (variable.starts_with("KAFKA_CFG_"), variable.clone()));
        named
            .into_iter()
            .fold(self, |settings, (key, variable, text)| settings.give(key, text, Origin::Variable(variable)))
    }

    /// Sets one broker setting.
    pub fn set(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.give(key.into(), value.into(), Origin::Flag("--set"))
    }

    /// Takes Kafka's own defaults and rough edges in place of the friendly ones.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Puts TLS on every listener, with a local CA. [`Cluster::certificates`](crate::Cluster::certificates) has its files.
    pub fn tls(self, tls: bool) -> Self {
        Self { tls, ..self }
    }

    /// Moves every client listener, and HTTP, to this host.
    pub fn host(self, host: impl Into<String>) -> Self {
        let host = host.into();
        Self { host: Some(host.clone()), ..self }.give(keys::HTTP_HOST.name().into(), host, Origin::Flag("--host"))
    }

    /// Moves the first client listener to this port. With 0, every listener takes a free port.
    pub fn port(self, port: u16) -> Self {
        Self { port: Some(port), ..self }
    }

    pub(crate) fn free_ports_by_default(self) -> Self {
        Self { port: self.port.or(Some(0)), ..self }
    }

    pub(crate) fn http_port(self, port: u16) -> Self {
        self.give(keys::HTTP_PORT.name().into(), port.to_string(), Origin::Flag("--http-port"))
    }

    pub(crate) fn kafka_version(self, release: String) -> Self {
        self.give(keys::KAFKA_VERSION.name().into(), release, Origin::Flag("--kafka-version"))
    }

    pub(crate) fn trace(self, conditions: String) -> Self {
        self.give(keys::TRACE.name().into(), conditions, Origin::Flag("--trace"))
    }

    /// Sets what the clients of the first listener are told to connect to.
    pub fn advertise(self, address: Advertised) -> Self {
        Self { advertise: Some(address), ..self }
    }

    /// Keeps the data in this directory, whatever `log.dirs` says.
    pub fn data_dir(self, directory: impl AsRef<Path>) -> Self {
        Self { data_dir: Some(directory.as_ref().to_owned()), ..self }
    }

    /// Runs this many nodes, with ids from 1, on consecutive client ports. Each has a directory inside the data directory.
    pub fn brokers(self, count: u16) -> Self {
        Self { brokers: Some(count), ..self }
    }

    /// Adds a topic that exists once the cluster has started.
    pub fn topic(mut self, topic: TopicSpec) -> Self {
        self.topics.push(topic);
        self
    }

    pub(crate) fn flag(self, flag: &'static str, key: &str, text: &str) -> Self {
        self.give(key.into(), text.into(), Origin::Flag(flag))
    }

    pub(super) fn give(mut self, key: String, text: String, origin: Origin) -> Self {
        self.given.insert(key, Given { text, origin });
        self
    }

    pub(super) fn is_given<T: Typed>(&self, key: &Key<T>) -> bool {
        self.given.contains_key(key.name())
    }

    pub(super) fn has_text(&self, name: &str) -> bool {
        self.given.get(name).is_some_and(|given| !given.text.trim().is_empty())
    }

    /// The error for a setting whose value cannot be used.
    pub(super) fn refuse(&self, name: &str, reason: impl Into<String>) -> ConfigError {
        let (value, origin) = match self.given.get(name) {
            Some(given) => (Some(given.text.as_str()), &given.origin),
            None => (keys::broker_row(name).and_then(|row| row.default_text(self.strict)), &Origin::Default),
        };
        let is_secret = broker::find(name).map_or(name.ends_with(".key"), |setting| setting.kind == Kind::Password);
        let value = value.map(|value| if is_secret { "[hidden]" } else { value }).unwrap_or_default().into();
        ConfigError::Setting { key: name.into(), value, origin: origin.to_string(), reason: reason.into() }
    }
}
