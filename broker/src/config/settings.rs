//! The layered input: what a file, variables and flags say, each value with the place that it came from.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use super::{
    Advertised, ConfigError, Password, TopicSpec, broker,
    error::Origin,
    keys,
    sasl::OwnUser,
    setting::Key,
    value::{Kind, Typed},
    variables::setting_name,
};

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
        let is_secret = broker::find(name).map_or(name.ends_with(".key"), |setting| setting.kind == Kind::Password);
        self.refusal(name, is_secret, reason.into())
    }

    /// The same for one that may hold a secret, though its name does not say so.
    pub(super) fn refuse_unseen(&self, name: &str, reason: impl Into<String>) -> ConfigError {
        self.refusal(name, true, reason.into())
    }

    fn refusal(&self, name: &str, is_secret: bool, reason: String) -> ConfigError {
        let (value, origin) = match self.given.get(name) {
            Some(given) => (Some(given.text.as_str()), &given.origin),
            None => (keys::broker_row(name).and_then(|row| row.default_text(self.strict)), &Origin::Default),
        };
        let value = value.map(|value| if is_secret { "[hidden]" } else { value }).unwrap_or_default().into();
        ConfigError::Setting { key: name.into(), value, origin: origin.to_string(), reason }
    }
}
