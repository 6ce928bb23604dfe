//! What clients need in order to get past the security that a flag has set up.

use std::fmt::{self, Write};
use std::path::PathBuf;

use super::certificates::{CA, CLIENT, LocalCertificates};
use super::{NodeConfig, Settings};

const JAVA_FILE: &str = "client.properties";
const LIBRDKAFKA_FILE: &str = "librdkafka.properties";

type Pairs = Vec<(&'static str, String)>;

/// For the first listener. It prints as several lines, ready to be copied.
pub(crate) struct ClientSettings {
    java: Pairs,
    librdkafka: Pairs,
    /// Where both are saved.
    directory: Option<PathBuf>,
}

impl Settings {
    /// `None` where the user has set security up by Kafka's settings, or not at all.
    pub(crate) fn for_clients(
        &self,
        node: &NodeConfig,
        bootstrap: &str,
        certificates: Option<&LocalCertificates>,
    ) -> Option<ClientSettings> {
        let listener = node.listeners.first().filter(|_| self.tls || !self.users.is_empty())?;
        let both = vec![("bootstrap.servers", bootstrap.into()), ("security.protocol", listener.protocol.to_string())];
        let (mut java, mut librdkafka) = (both.clone(), both);
        let directory = certificates.map(|certificates| certificates.directory.clone());
        if let Some(directory) = &directory {
            let [ca, client] = [CA, CLIENT].map(|name| directory.join(name).display().to_string());
            java.extend([("ssl.truststore.type", "PEM".into()), ("ssl.truststore.location", ca.clone())]);
            librdkafka.push(("ssl.ca.location", ca));
            if !self.has_truststore() && matches!(node.security.of(&listener.name).asks_for_certificates(), Ok(Some(_)))
            {
                java.extend([("ssl.keystore.type", "PEM".into()), ("ssl.keystore.location", client.clone())]);
                librdkafka.extend([("ssl.certificate.location", client.clone()), ("ssl.key.location", client)]);
            }
        }
        if let Some([for_java, for_librdkafka]) = self.sample_login(&node.security.of(&listener.name)) {
            java.extend(for_java);
            librdkafka.extend(for_librdkafka);
        }
        Some(ClientSettings { java, librdkafka, directory })
    }
}

impl ClientSettings {
    /// Each file's name and text.
    pub(crate) fn files(&self) -> [(&'static str, String); 2] {
        let java = self.java.iter().map(|(key, value)| format!("{key}={}\n", escaped(value)));
        let librdkafka = self.librdkafka.iter().map(|(key, value)| format!("{key}={value}\n"));
        [(JAVA_FILE, java.collect()), (LIBRDKAFKA_FILE, librdkafka.collect())]
    }
}

impl fmt::Display for ClientSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = [("Java clients", "--command-config"), ("librdkafka", "kcat -F")];
        for ((kind, option), (name, text)) in kinds.into_iter().zip(self.files()) {
            write!(f, "\n# Settings for {kind}")?;
            self.directory
                .iter()
                .try_for_each(|directory| write!(f, ", and for {option} {:?}", directory.join(name)))?;
            write!(f, "\n{text}")?;
        }
        Ok(())
    }
}

/// Kafka's tools read properties as ISO 8859-1, so only ASCII means the same everywhere.
fn escaped(value: &str) -> String {
    value.encode_utf16().fold(String::new(), |mut escaped, unit| {
        match u8::try_from(unit) {
            Ok(b'\\') => escaped.push_str(r"\\"),
            Ok(byte @ b' '..=b'~') => escaped.push(byte.into()),
            _ => _ = write!(escaped, "\\u{unit:04x}"),
        }
        escaped
    })
}
