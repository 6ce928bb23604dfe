//! Security settings that have no effect, since they are misspelt or reach no listener. Kafka passes over them in silence.
//!
//! Nodes share files, so most only draw a warning. One stops the start if it may leave a listener more open than was meant.

use super::error::Origin;
use super::sasl::JAAS_FILE_PROPERTY;
use super::security::prefixed;
use super::settings::Given;
use super::unhonoured::{is_security, loosely};
use super::{ConfigError, Mechanism, NodeConfig, Protocol, Settings, broker, keys};

/// How the names begin, without their dots, of the settings that keep clients out.
const GUARDS: [&str; 3] = ["sslclientauth", "authorizer", "listenersecurity"];

/// The settings of TLS, or those of SASL.
struct Layer {
    name: &'static str,
    /// The listeners that have it.
    listeners: Vec<String>,
    /// These hold for all listeners, or after a prefix for one.
    common: Vec<String>,
    /// These need the prefix.
    own: Vec<String>,
}

impl Settings {
    /// Gives the warnings.
    pub(super) fn check_reach(&self, node: &NodeConfig) -> Result<Vec<String>, ConfigError> {
        let (layers, mut warnings) = ([Layer::tls(node), Layer::sasl(node)], Vec::new());
        for (name, Given { text, origin }) in &self.given {
            let Some(layer) = layers.iter().find(|layer| layer.has(name)) else {
                self.refuse_if_misspelt(name, node)?;
                continue;
            };
            if layer.reaches(name) {
                continue;
            }
            let mut problem = format!("it reaches no listener with {}", layer.name);
            if let Some((listener, setting)) = layer.meant_by(name, node) {
                problem +=
                    &format!("; write {}, and in a variable __ for _ and ___ for -", prefixed(listener, setting));
                // A JAAS line only lets users in, and many set-ups have a dead one beside their JAAS file.
                let is_in_force = node.security.of(listener).text(setting) == Some(text.trim());
                if !is_in_force && !setting.ends_with(keys::SASL_JAAS_CONFIG.name()) {
                    return Err(self.refuse_unseen(name, problem));
                }
            } else if name.ends_with(keys::SSL_CLIENT_AUTH.name())
                && text.trim().eq_ignore_ascii_case("required")
                && !is_for_other_nodes(name, node)
            {
                return Err(self.refuse(name, format!("{problem}, so no client would be asked for a certificate")));
            }
            warnings.push(format!("{name:?} ({origin}) has no effect, since {problem}"));
        }
        let [_, sasl] = layers;
        if sasl.listeners.is_empty() && self.java_options.reveal().contains(JAAS_FILE_PROPERTY) {
            warnings.push("the JAAS file in KAFKA_OPTS has no effect, since no listener uses SASL".into());
        }
        Ok(warnings)
    }

    fn refuse_if_misspelt(&self, name: &str, node: &NodeConfig) -> Result<(), ConfigError> {
        let Given { text, origin } = &self.given[name];
        let is_harmless = match origin {
            _ if broker::find(name).is_some() || !is_security(name) || text.trim().is_empty() => true,
            // The environment also holds the settings of applications, under any name.
            Origin::Variable(_) => !GUARDS.iter().any(|guard| name.replace('.', "").starts_with(guard)),
            _ if name == "security.protocol" => {
                node.listeners.iter().any(|listener| Protocol::parse(text) == Ok(listener.protocol))
                    || node.listeners.is_empty()
            }
            _ => name == "sasl.mechanism",
        };
        let reason = "it looks like a security setting, but no broker has one of that name; correct it or remove it";
        if is_harmless { Ok(()) } else { Err(self.refuse_unseen(name, reason)) }
    }
}

impl Layer {
    fn tls(node: &NodeConfig) -> Self {
        let common = keys::TABLE.iter().filter(|row| row.name.starts_with("ssl.")).map(|row| row.name.into()).collect();
        Self { name: "TLS", listeners: listeners(node, Protocol::has_tls), common, own: Vec::new() }
    }

    fn sasl(node: &NodeConfig) -> Self {
        let (jaas, reauth) = (keys::SASL_JAAS_CONFIG.name(), keys::CONNECTIONS_MAX_REAUTH_MS.name());
        let common = [keys::SASL_ENABLED_MECHANISMS.name(), keys::SASL_SERVER_MAX_RECEIVE_SIZE.name(), reauth];
        let for_mechanism = |it: Mechanism| [jaas, reauth].map(|name| format!("{}.{name}", it.name().to_lowercase()));
        let own = Mechanism::ALL.into_iter().flat_map(for_mechanism).collect();
        Self {
            name: "SASL",
            listeners: listeners(node, Protocol::has_sasl),
            common: common.map(Into::into).into(),
            own,
        }
    }

    fn settings(&self) -> impl Iterator<Item = &String> {
        self.common.iter().chain(&self.own)
    }

    fn has(&self, name: &str) -> bool {
        let (loose, is_prefixed) = (loosely(name), name.starts_with("listener.name."));
        self.settings().any(|setting| setting == name || is_prefixed && loose.ends_with(&loosely(setting)))
    }

    fn reaches(&self, name: &str) -> bool {
        self.listeners.iter().any(|listener| {
            self.common.iter().any(|it| it == name) || self.settings().any(|it| prefixed(listener, it) == name)
        })
    }

    /// The listener and setting that this is a slip away from: in its case or punctuation, or with the protocol of a
    /// listener for clients in place of its name.
    fn meant_by(&self, name: &str, node: &NodeConfig) -> Option<(&str, &str)> {
        self.listeners.iter().find_map(|listener| {
            let protocol = node.listeners.iter().find(|it| it.name == *listener).map(|it| it.protocol.name());
            let is_meant = |setting: &&String| {
                protocol.into_iter().chain([&**listener]).any(|it| loosely(&prefixed(it, setting)) == loosely(name))
            };
            Some((&**listener, &**self.settings().find(is_meant)?))
        })
    }
}

/// The four protocols are in every map as names, so they are no sign that another node has such a listener.
fn is_for_other_nodes(name: &str, node: &NodeConfig) -> bool {
    let mut named = node.security.protocols.keys().filter(|listener| Protocol::parse(listener).is_err());
    node.listeners.is_empty() || named.any(|listener| name.starts_with(&prefixed(listener, "")))
}

/// Of those that the node opens or dials. One that is only a controller dials whichever the brokers name.
fn listeners(node: &NodeConfig, has_layer: fn(Protocol) -> bool) -> Vec<String> {
    let is_used = |name: &String| {
        node.listeners.is_empty()
            || *name == node.security.controller_listener
            || node.listeners.iter().any(|listener| listener.name == *name)
    };
    let known = node.security.protocols.clone().into_iter();
    known.filter(|(name, protocol)| is_used(name) && has_layer(*protocol)).map(|(name, _)| name).collect()
}
