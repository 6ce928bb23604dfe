//! How connections are secured: each listener's protocol, and the settings of one end of a connection.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use tracing::warn;

use super::setting::Key;
use super::value::{Typed, Value};
use super::{ConfigError, Password, Settings, keys};

/// Kafka's security protocols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    Plaintext,
    Ssl,
    SaslPlaintext,
    SaslSsl,
}

impl Protocol {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut all = [Self::Plaintext, Self::Ssl, Self::SaslPlaintext, Self::SaslSsl].into_iter();
        let found = all.find(|protocol| protocol.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| format!("the protocols are PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL, not {text:?}"))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Plaintext => "PLAINTEXT",
            Self::Ssl => "SSL",
            Self::SaslPlaintext => "SASL_PLAINTEXT",
            Self::SaslSsl => "SASL_SSL",
        }
    }

    pub(crate) fn with(has_tls: bool, has_sasl: bool) -> Self {
        match (has_tls, has_sasl) {
            (false, false) => Self::Plaintext,
            (true, false) => Self::Ssl,
            (false, true) => Self::SaslPlaintext,
            (true, true) => Self::SaslSsl,
        }
    }

    pub(crate) fn has_tls(self) -> bool {
        matches!(self, Self::Ssl | Self::SaslSsl)
    }

    pub(super) fn with_tls(self) -> Self {
        if self.has_sasl() { Self::SaslSsl } else { Self::Ssl }
    }

    pub(super) fn with_sasl(self) -> Self {
        if self.has_tls() { Self::SaslSsl } else { Self::SaslPlaintext }
    }

    pub(crate) fn has_sasl(self) -> bool {
        matches!(self, Self::SaslPlaintext | Self::SaslSsl)
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The security of all listeners that a node knows of, its own and those that it only dials.
#[derive(Clone, Debug)]
pub(crate) struct NodeSecurity {
    pub(super) protocols: BTreeMap<String, Protocol>,
    pub(super) settings: Arc<Settings>,
    /// The settings of private listeners, on which the user's have no effect.
    pub(super) private: BTreeMap<String, Arc<Settings>>,
    /// The name of the controllers' listener. Empty if the settings give none.
    pub controller_listener: String,
    /// The name of the listener from which followers fetch. Empty on a node that is only a controller.
    pub(super) broker_listener: String,
    pub(super) is_controller: bool,
    pub(super) node_password: Option<Password>,
}

impl NodeSecurity {
    /// One that the settings do not know of is plaintext.
    pub(crate) fn of(&self, listener: &str) -> Security {
        let protocol = self.protocols.get(listener).copied().unwrap_or(Protocol::Plaintext);
        let role = match listener {
            _ if listener == self.controller_listener && self.is_controller => Role::OwnController,
            _ if listener == self.controller_listener => Role::OtherController,
            _ if listener == self.broker_listener => Role::Followers,
            _ => Role::Clients,
        };
        let settings = self.private.get(listener).unwrap_or(&self.settings).clone();
        Security {
            protocol,
            listener: Some(listener.into()),
            settings,
            role,
            node_password: self.node_password.clone(),
        }
    }
}

/// The settings of one end of a connection: a listener's, for which `listener.name.NAME.` comes first, or a client's.
#[derive(Clone, Debug)]
pub(crate) struct Security {
    pub protocol: Protocol,
    /// `None` for a client's settings. A node dials with the settings of the listener that it dials.
    pub listener: Option<String>,
    pub(super) settings: Arc<Settings>,
    pub(super) role: Role,
    /// What the nodes log in to each other with, unless a JAAS line says otherwise.
    pub(super) node_password: Option<Password>,
}

/// Whom a listener is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Clients,
    /// Clients may use it too.
    Followers,
    OwnController,
    /// The controllers', on a node that is none.
    OtherController,
}

impl Settings {
    /// Reads these settings as a client's, such as those of a file for `--command-config`.
    pub(crate) fn into_client_security(self) -> Result<Security, ConfigError> {
        const PROTOCOL: &str = "security.protocol";
        self.refuse_unhonoured()?;
        self.refuse_librdkafkas_stores()?;
        let named = self.given.get(PROTOCOL).map_or(Ok(Protocol::Plaintext), |given| Protocol::parse(&given.text));
        let protocol = named.map_err(|reason| self.refuse(PROTOCOL, reason))?;
        Ok(Security { protocol, listener: None, settings: Arc::new(self), role: Role::Clients, node_password: None })
    }
}

impl Security {
    /// A setting of the table, or its default.
    pub(crate) fn get<T: Typed>(&self, key: Key<T>) -> Result<T, ConfigError> {
        let text = self.text(key.name()).or(key.setting.default_text(self.settings.strict));
        let value = text.map_or(Ok(Value::Unset), |text| key.setting.parse(key.name(), text));
        value.map(|value| key.read(&value)).map_err(|bad| self.refuse(key.name(), bad.reason))
    }

    /// Any setting that was given, such as `plain.sasl.jaas.config`, without the blanks around it.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.settings.given.get(&self.full_name(name)).map(|given| given.text.trim())
    }

    /// The error for a setting, under the name by which it was given.
    pub(crate) fn refuse(&self, name: &str, reason: impl Into<String>) -> ConfigError {
        self.settings.refuse(&self.full_name(name), reason)
    }

    /// If the listener asks clients for a certificate, whether they must show one.
    pub(crate) fn asks_for_certificates(&self) -> Result<Option<bool>, ConfigError> {
        let name = keys::SSL_CLIENT_AUTH.name();
        let is_required = match self.get(keys::SSL_CLIENT_AUTH)?.to_lowercase().as_str() {
            "none" => return Ok(None),
            "requested" => false,
            "required" => true,
            _ => return Err(self.refuse(name, "the choices are none, requested and required")),
        };
        Ok((!self.protocol.has_sasl() || self.full_name(name) != name).then_some(is_required))
    }

    /// Kafka's rule is easy to miss, and would leave a listener more open than its owner thinks.
    pub(crate) fn warn_if_certificates_go_unasked(&self) {
        let name = keys::SSL_CLIENT_AUTH.name();
        let is_wanted = self.text(name).is_some_and(|text| !text.eq_ignore_ascii_case("none"));
        if let (Some(listener), true, Ok(None)) = (&self.listener, is_wanted, self.asks_for_certificates()) {
            warn!("as in Kafka, a SASL_SSL listener asks for certificates only by {}", prefixed(listener, name));
        }
    }

    fn full_name(&self, name: &str) -> String {
        let prefixed = self.listener.as_ref().map(|listener| prefixed(listener, name));
        prefixed.filter(|prefixed| self.settings.given.contains_key(prefixed)).unwrap_or_else(|| name.into())
    }
}

/// The name under which one listener has its own value of a setting.
pub(super) fn prefixed(listener: &str, name: &str) -> String {
    format!("listener.name.{}.{name}", listener.to_lowercase())
}
