//! SASL settings that reach no listener. Kafka starts with them, so klamm does too, but not in silence.

use super::{Mechanism, jaas_file};
use crate::config::security::prefixed;
use crate::config::unhonoured::loosely;
use crate::config::{NodeConfig, Settings, keys};

impl Settings {
    /// A warning for each.
    pub(in crate::config) fn idle_sasl_settings(&self, node: &NodeConfig) -> Vec<String> {
        let security = &node.security;
        let has_sasl = |listener: &&String| security.of(listener).protocol.has_sasl();
        let mut used = node.listeners.iter().map(|it| &it.name).chain([&security.controller_listener]);
        let uses_sasl = used.any(|listener| has_sasl(&listener));
        let (jaas, reauth) = (keys::SASL_JAAS_CONFIG.name(), keys::CONNECTIONS_MAX_REAUTH_MS.name());
        let common = [keys::SASL_ENABLED_MECHANISMS.name(), keys::SASL_SERVER_MAX_RECEIVE_SIZE.name(), reauth];
        let for_mechanism = |it: Mechanism| [jaas, reauth].map(|name| format!("{}.{name}", it.name().to_lowercase()));
        let own = Vec::from_iter(Mechanism::ALL.into_iter().flat_map(for_mechanism).chain(common.map(String::from)));
        let listeners = security.protocols.keys().filter(has_sasl);
        let meant: Vec<_> = listeners.flat_map(|listener| own.iter().map(|name| prefixed(listener, name))).collect();

        let mut warnings = Vec::new();
        for (name, given) in &self.given {
            let (origin, loose) = (&given.origin, loosely(name));
            let is_sasl = own.iter().any(|own| loose.ends_with(&loosely(own)));
            if !is_sasl || uses_sasl && (common.contains(&&**name) || meant.contains(name)) {
                continue;
            }
            let slip = meant.iter().find(|meant| *meant != name && loosely(meant) == loose);
            let advice = slip.map(|meant| format!("; write {meant}, and in a variable __ for _ and ___ for -"));
            let advice = advice.unwrap_or_default();
            warnings.push(format!("{name:?} ({origin}) has no effect, since it reaches no listener with SASL{advice}"));
        }
        if !uses_sasl && self.java_options.reveal().contains(jaas_file::PROPERTY) {
            warnings.push("the JAAS file in KAFKA_OPTS has no effect, since no listener uses SASL".into());
        }
        warnings
    }
}
