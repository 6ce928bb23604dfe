//! Settings that ask for something which klamm does not do. They stop a start, since a notice could be missed at a cost.

use super::{ConfigError, Settings, broker, value::split_list};

/// Each with the values that ask for nothing but what klamm does anyway.
const HARMLESS: [(&str, &[&str]); 9] = [
    ("principal.builder.class", &["org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder"]),
    ("security.providers", &[]),
    ("ssl.engine.factory.class", &["org.apache.kafka.common.security.ssl.DefaultSslEngineFactory"]),
    ("ssl.keymanager.algorithm", &["SunX509", "NewSunX509", "PKIX"]),
    ("ssl.keystore.type", &["PKCS12", "PEM", "JKS"]),
    ("ssl.provider", &["SunJSSE"]),
    ("ssl.secure.random.implementation", &["NativePRNG", "NativePRNGNonBlocking"]),
    ("ssl.trustmanager.algorithm", &["PKIX", "SunPKIX", "SunX509", "X509", "X.509"]),
    ("ssl.truststore.type", &["PKCS12", "PEM", "JKS"]),
];

const NO_ZOOKEEPER: &str = "like Kafka 4, klamm does not use ZooKeeper; remove the setting to run one node, \
                            which is its own controller (process.roles=broker,controller)";
const NO_POLICIES: &str =
    "klamm cannot load Java classes, and would allow what the policy forbids; remove the setting to accept that";
const NO_TOKENS: &str = "klamm has no delegation tokens; remove the setting";

/// Whatever their value, and each with its reason.
const UNSUPPORTED: [(&str, &str); 5] = [
    ("zookeeper.connect", NO_ZOOKEEPER),
    ("create.topic.policy.class.name", NO_POLICIES),
    ("alter.config.policy.class.name", NO_POLICIES),
    ("delegation.token.secret.key", NO_TOKENS),
    ("delegation.token.master.key", NO_TOKENS),
];

impl Settings {
    pub(super) fn refuse_unsupported(&self) -> Result<(), ConfigError> {
        let found = UNSUPPORTED.into_iter().find(|(name, _)| self.has_text(name));
        found.map_or(Ok(()), |(name, reason)| Err(self.refuse(name, reason)))
    }

    pub(super) fn refuse_unhonoured(&self) -> Result<(), ConfigError> {
        let providers = self.given.get("config.providers").map(|given| split_list(&given.text)).unwrap_or_default();
        for (name, given) in self.given.iter().filter(|(name, _)| is_security(name)) {
            let (text, known) = (given.text.trim(), broker::find(name).map(|setting| setting.name));
            let harmless = HARMLESS.iter().find(|(listed, _)| Some(*listed) == known).map(|(_, values)| *values);
            let reason = match harmless {
                _ if providers.iter().any(|provider| text.contains(&format!("${{{provider}:"))) => {
                    "klamm does not run config.providers; give the value itself".into()
                }
                Some(values) if text.is_empty() || values.iter().any(|it| it.eq_ignore_ascii_case(text)) => continue,
                Some([]) => "klamm runs no Java classes; remove the setting".into(),
                Some(values) => format!("klamm cannot honour that; remove the setting, or use {}", values.join(" or ")),
                None => continue,
            };
            return Err(self.refuse(name, reason));
        }
        Ok(())
    }

    /// A command that passed over these would trust the system's CAs, or show no certificate.
    pub(super) fn refuse_librdkafkas_stores(&self) -> Result<(), ConfigError> {
        let names = [("ssl.ca.location", "truststore"), ("ssl.certificate.location", "keystore")];
        names.into_iter().find(|(name, _)| self.given.contains_key(*name)).map_or(Ok(()), |(name, store)| {
            Err(self.refuse(name, format!("that is librdkafka's name; use ssl.{store}.location")))
        })
    }
}

/// With or without a listener's prefix. A name that is not known is judged by its looks.
pub(super) fn is_security(name: &str) -> bool {
    const FAMILIES: [&str; 4] = ["ssl.", "sasl.", "security.", "principal."];
    let loose = loosely(name);
    match broker::find(name) {
        Some(setting) => FAMILIES.iter().any(|family| setting.name.starts_with(family)),
        None if loose.starts_with("listener") => FAMILIES.iter().any(|family| loose.contains(family)),
        None => FAMILIES.iter().chain(&["authorizer."]).any(|family| loose.starts_with(family)),
    }
}

/// A variable's name cannot tell these apart.
pub(super) fn loosely(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], ".")
}
