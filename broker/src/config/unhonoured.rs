//! Settings of security that ask for something which klamm does not do. They stop a start, where others draw a notice.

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

impl Settings {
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
}

/// With or without a listener's prefix.
pub(super) fn is_security(name: &str) -> bool {
    let known = broker::find(name).map_or("", |setting| setting.name);
    ["ssl.", "sasl.", "security.", "principal."].iter().any(|family| known.starts_with(family))
}
