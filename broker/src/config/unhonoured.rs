//! Settings that ask for something which klamm does not do. They stop a start, since a notice could be missed at a cost.

use tracing::warn;

use super::security::prefixed;
use super::{ConfigError, NodeConfig, Settings, broker, value::split_list};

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

    /// Kafka passes over a TLS setting that reaches no listener. One that is a slip away from reaching one is refused.
    pub(super) fn check_tls_settings_apply(&self, node: &NodeConfig) -> Result<(), ConfigError> {
        let has_tls = |listener: &str| node.security.of(listener).protocol.has_tls();
        let known = || node.security.protocols.keys().filter(|listener| has_tls(listener));
        let mut used = node.listeners.iter().map(|it| &it.name).chain([&node.security.controller_listener]);
        let uses_tls = used.any(|listener| has_tls(listener)) || node.listeners.is_empty();
        for (name, given) in &self.given {
            let Some(setting) = broker::find(name).filter(|it| it.name.starts_with("ssl.") && !it.inert) else {
                continue;
            };
            let meant = known().map(|listener| prefixed(listener, setting.name));
            let meant: Vec<_> = meant.filter(|meant| loosely(meant) == loosely(name)).collect();
            if let Some(meant) = meant.first().filter(|_| !meant.contains(name)) {
                let reason = format!("it would reach no listener; write {meant}, and in a variable __ for its _");
                return Err(self.refuse(name, reason));
            }
            if !uses_tls || name != setting.name && meant.is_empty() {
                warn!("{name:?} ({}) has no effect, since it reaches no listener that uses TLS", given.origin);
            }
        }
        Ok(())
    }
}

/// A variable's name cannot tell these apart.
pub(super) fn loosely(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], ".")
}

/// With or without a listener's prefix.
pub(super) fn is_security(name: &str) -> bool {
    let known = broker::find(name).map_or("", |setting| setting.name);
    ["ssl.", "sasl.", "security.", "principal."].iter().any(|family| known.starts_with(family))
}
