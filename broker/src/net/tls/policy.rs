//! Which versions and cipher suites one end allows, under Java's names for them.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};
use rustls::version::{TLS12, TLS13};
use rustls::{ConfigBuilder, ConfigSide, SupportedCipherSuite, SupportedProtocolVersion, WantsVerifier, WantsVersions};

use crate::config::{ConfigError, Security, keys};

pub(super) struct Policy<'a> {
    security: &'a Security,
    versions: Vec<&'static SupportedProtocolVersion>,
    suites: Vec<SupportedCipherSuite>,
}

impl<'a> Policy<'a> {
    /// Both settings say what is allowed, so what klamm lacks of it is left out. Something must remain.
    pub(super) fn new(security: &'a Security, dials: bool) -> Result<Self, ConfigError> {
        let enabled = security.get(keys::SSL_ENABLED_PROTOCOLS)?;
        let stops_at_tls12 = match security.get(keys::SSL_PROTOCOL)?.to_lowercase().as_str() {
            "tlsv1.2" => dials,
            // Java takes each of these for the newest that it has.
            "tlsv1.3" | "tls" | "ssl" | "default" => false,
            _ => return Err(security.refuse(keys::SSL_PROTOCOL.name(), "klamm speaks TLSv1.2 and TLSv1.3")),
        };
        let known = [("TLSv1.2", &TLS12), ("TLSv1.3", &TLS13)].into_iter().take(if stops_at_tls12 { 1 } else { 2 });
        let known = known.filter(|(name, _)| enabled.is_empty() || enabled.iter().any(|it| it == name));
        let versions: Vec<_> = known.map(|(_, version)| version).collect();
        if versions.is_empty() {
            let reason = "klamm speaks TLSv1.2 and TLSv1.3, and ssl.protocol and this setting allow neither";
            return Err(security.refuse(keys::SSL_ENABLED_PROTOCOLS.name(), reason));
        }
        let (allowed, all) = (security.get(keys::SSL_CIPHER_SUITES)?, ring::DEFAULT_CIPHER_SUITES);
        let named = allowed.iter().filter_map(|name| all.iter().find(|suite| java_name(suite) == *name).copied());
        Ok(Self { security, versions, suites: if allowed.is_empty() { all.into() } else { named.collect() } })
    }

    pub(super) fn apply<Side: ConfigSide>(
        self,
        builder: fn(Arc<CryptoProvider>) -> ConfigBuilder<Side, WantsVersions>,
    ) -> Result<ConfigBuilder<Side, WantsVerifier>, ConfigError> {
        let provider = CryptoProvider { cipher_suites: self.suites, ..provider() };
        builder(provider.into()).with_protocol_versions(&self.versions).map_err(|_| {
            let usable = ring::DEFAULT_CIPHER_SUITES.iter().filter(|suite| self.versions.contains(&suite.version()));
            let names: Vec<_> = usable.map(java_name).collect();
            self.security.refuse(keys::SSL_CIPHER_SUITES.name(), format!("name one of {}", names.join(", ")))
        })
    }
}

// It is deprecated for having no post-quantum key exchange. The provider that has one is a large C library.
#[allow(deprecated)]
pub(super) fn provider() -> CryptoProvider {
    ring::default_provider()
}

fn java_name(suite: &SupportedCipherSuite) -> String {
    suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
}

pub(super) fn checks_host_names(security: &Security) -> Result<bool, ConfigError> {
    let key = keys::SSL_ENDPOINT_IDENTIFICATION_ALGORITHM;
    let name = key.name();
    match security.get(key)?.to_lowercase().as_str() {
        "https" => Ok(true),
        "" | "none" => Ok(false),
        _ => Err(security.refuse(name, "set it to https, or leave it empty to accept any host name")),
    }
}
