//! SASL's settings: whom a listener lets in, and what a node or a command logs in with.

mod credentials;
mod jaas;
mod jaas_file;
mod users;

use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) use credentials::{Login, Mechanism};
pub(crate) use jaas::login_line;
pub(super) use jaas_file::PROPERTY as JAAS_FILE_PROPERTY;
pub(super) use users::OwnUser;

use self::jaas::{Module, PLAIN_MODULE, SCRAM_MODULE};
use super::{
    ConfigError, NodeConfig, Password, Protocol, Security, keys,
    security::{Role, prefixed},
};

/// The name that goes with the password which the nodes have among themselves.
const NODE_USER: &str = "klamm-node";
const PLUG_INS: [&str; 4] = [
    "sasl.server.callback.handler.class",
    "sasl.client.callback.handler.class",
    "sasl.login.callback.handler.class",
    "sasl.login.class",
];
/// What those settings mean when they are unset.
const STOCK_PLUG_INS: [&str; 4] = [
    "org.apache.kafka.common.security.plain.internals.PlainServerCallbackHandler",
    "org.apache.kafka.common.security.scram.internals.ScramServerCallbackHandler",
    "org.apache.kafka.common.security.authenticator.SaslClientCallbackHandler",
    "org.apache.kafka.common.security.authenticator.DefaultLogin",
];

/// SASL on one listener.
#[derive(Clone, Debug)]
pub(crate) struct SaslConfig {
    pub protocol: Protocol,
    pub offers: Vec<Offer>,
    /// If the nodes get in here with the password that they have among themselves.
    node_password: Option<Password>,
    pub failure_delay: Duration,
    pub max_frame_bytes: u32,
    pub forgives_repeated_nonce: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Offer {
    pub mechanism: Mechanism,
    /// Those that the settings name.
    users: BTreeMap<String, Password>,
    /// After this, a client must authenticate again.
    pub lifetime: Option<Duration>,
}

impl SaslConfig {
    pub(crate) fn offer(&self, mechanism: Mechanism) -> Option<&Offer> {
        self.offers.iter().find(|offer| offer.mechanism == mechanism)
    }

    pub(crate) fn is_node(&self, user: &str) -> bool {
        user == NODE_USER && self.node_password.is_some()
    }

    pub(crate) fn password(&self, mechanism: Mechanism, user: &str) -> Option<&Password> {
        if self.is_node(user) { self.node_password.as_ref() } else { self.offer(mechanism)?.users.get(user) }
    }
}

impl NodeConfig {
    /// Of the listeners whose users are this node's: those for clients, or on a controller without any, its own. One
    /// that also requires a certificate counts only if it is `passed`, the one whose TLS the caller has got through.
    pub(crate) fn sasl_listeners(&self, passed: Option<&str>) -> Result<Vec<SaslConfig>, ConfigError> {
        let listeners = self.listeners.iter().chain(self.quorum.listener.iter().filter(|_| self.listeners.is_empty()));
        let mut found = Vec::new();
        for listener in listeners.filter(|listener| listener.protocol.has_sasl()) {
            let security = self.security.of(&listener.name);
            let needs_certificate = security.protocol.has_tls() && security.asks_for_certificates()? == Some(true);
            if !needs_certificate || passed == Some(&listener.name) {
                found.push(security.sasl_server()?);
            }
        }
        Ok(found)
    }
}

impl Security {
    pub(crate) fn sasl_server(&self) -> Result<SaslConfig, ConfigError> {
        let offers = self.mechanisms()?.into_iter().map(|mechanism| self.offer(mechanism));
        let offers = offers.collect::<Result<_, _>>()?;
        // A listener that is only for clients need not have a login.
        let login = (self.role != Role::Clients).then(|| self.sasl_login()).transpose()?;
        Ok(SaslConfig {
            protocol: self.protocol,
            offers,
            node_password: self.node_password.clone().filter(|own| login.is_some_and(|login| login.password == *own)),
            failure_delay: Duration::from_millis(self.get(keys::CONNECTION_FAILED_AUTHENTICATION_DELAY_MS)? as u64),
            max_frame_bytes: self.get(keys::SASL_SERVER_MAX_RECEIVE_SIZE)? as u32,
            forgives_repeated_nonce: !self.settings.strict,
        })
    }

    /// What a node dials this listener with, or what a client's settings say.
    pub(crate) fn sasl_login(&self) -> Result<Login, ConfigError> {
        if self.listener.is_none() {
            return self.client_login();
        }
        let key = if self.is_for_quorum() {
            keys::SASL_MECHANISM_CONTROLLER_PROTOCOL
        } else {
            keys::SASL_MECHANISM_INTER_BROKER_PROTOCOL
        };
        let name = key.name();
        let named = self.text(name).filter(|named| !named.is_empty()).map(Mechanism::named).transpose();
        let named = named.map_err(|reason| self.refuse(name, reason))?;
        let candidates = match named {
            // A broker cannot know what its controllers have enabled.
            Some(mechanism) if self.role == Role::OtherController => vec![mechanism],
            _ => {
                let enabled = self.mechanisms()?;
                let fits =
                    |mechanism: &Mechanism| enabled.contains(mechanism) && named.is_none_or(|it| it == *mechanism);
                Mechanism::ALL.into_iter().filter(fits).collect()
            }
        };
        let listener = self.listener.as_deref().unwrap_or_default();
        let Some(&preferred) = candidates.first() else {
            return Err(self.refuse(name, format!("sasl.enabled.mechanisms of the listener {listener:?} lacks it")));
        };
        for mechanism in candidates {
            let mut modules = self.modules(mechanism)?;
            modules.sort_by_key(|module| (module.class == PLAIN_MODULE) != (mechanism == Mechanism::Plain));
            if let Some(login) = modules.iter().find_map(|module| module.login(mechanism)) {
                return Ok(login);
            }
        }
        let reason = "the nodes need a username and a password here, to log in to each other";
        let password = self.node_password.clone().ok_or_else(|| self.refuse_jaas(preferred, reason))?;
        Ok(Login { mechanism: preferred, user: NODE_USER.into(), password })
    }

    /// The same, for a request that needs no login.
    pub(crate) fn without_sasl(self) -> Self {
        Self { protocol: if self.protocol.has_tls() { Protocol::Ssl } else { Protocol::Plaintext }, ..self }
    }

    /// By Java's names, or librdkafka's.
    fn client_login(&self) -> Result<Login, ConfigError> {
        self.refuse_plug_ins("")?;
        let name = if self.text("sasl.mechanisms").is_some() { "sasl.mechanisms" } else { "sasl.mechanism" };
        let mechanism = self.text(name).ok_or_else(|| format!("{} needs a mechanism", self.protocol));
        let mechanism = mechanism.and_then(Mechanism::named).map_err(|reason| self.refuse(name, reason))?;
        let jaas = keys::SASL_JAAS_CONFIG.name();
        match (self.text(jaas), self.text("sasl.username"), self.text("sasl.password")) {
            (Some(line), ..) => Login::from_jaas(mechanism, line).map_err(|reason| self.refuse(jaas, reason)),
            (None, Some(user), Some(password)) => Ok(Login { mechanism, user: user.into(), password: password.into() }),
            _ => Err(self.refuse(jaas, "set it, or sasl.username and sasl.password")),
        }
    }

    fn is_for_quorum(&self) -> bool {
        matches!(self.role, Role::OwnController | Role::OtherController)
    }

    fn mechanisms(&self) -> Result<Vec<Mechanism>, ConfigError> {
        let name = keys::SASL_ENABLED_MECHANISMS.name();
        if self.text(name).is_none() && !self.settings.users.is_empty() {
            return Ok(Mechanism::ALL.into());
        }
        let mut mechanisms = Vec::new();
        for listed in self.get(keys::SASL_ENABLED_MECHANISMS)? {
            let mechanism = Mechanism::named(&listed).map_err(|reason| self.refuse(name, reason))?;
            mechanisms.extend(Some(mechanism).filter(|mechanism| !mechanisms.contains(mechanism)));
        }
        if mechanisms.is_empty() {
            Err(self.refuse(name, "a listener with SASL needs a mechanism"))
        } else {
            Ok(mechanisms)
        }
    }

    fn offer(&self, mechanism: Mechanism) -> Result<Offer, ConfigError> {
        // Whoever gets in at the controller listener can rewrite the cluster, so --user does not reach it.
        let own = self.settings.users.iter().filter(|_| !self.is_for_quorum());
        let mut users: BTreeMap<_, _> = own.map(|user| (user.name.clone(), user.password.clone())).collect();
        let modules = self.modules(mechanism)?;
        for module in &modules {
            for (user, password) in module.users(mechanism) {
                users.entry(user).or_insert(password);
            }
        }
        if mechanism == Mechanism::Plain && modules.is_empty() && self.settings.users.is_empty() {
            let reason = format!(
                "PLAIN has no users; name them here, in a file with -D{} in KAFKA_OPTS, or with --user",
                jaas_file::PROPERTY
            );
            return Err(self.refuse_jaas(mechanism, &reason));
        }
        let key = keys::CONNECTIONS_MAX_REAUTH_MS;
        let own =
            self.settings.given.get(&self.name_for(mechanism, key.name())).and_then(|it| it.text.trim().parse().ok());
        let ms = own.map_or_else(|| self.get(key), Ok)?;
        // The quorum's protocol has no renewal, and its passwords cannot change while a node runs.
        let lifetime = (ms > 0 && !self.is_for_quorum()).then(|| Duration::from_millis(ms as u64));
        Ok(Offer { mechanism, users, lifetime })
    }

    /// The listener's JAAS line for this mechanism, or else its section of the JAAS file.
    fn modules(&self, mechanism: Mechanism) -> Result<Vec<Module>, ConfigError> {
        self.refuse_plug_ins("")?;
        self.refuse_plug_ins(&format!("{}.", mechanism.name().to_lowercase()))?;
        let line = self.settings.given.get(&self.name_for(mechanism, keys::SASL_JAAS_CONFIG.name()));
        let Some(line) = line.map(|given| given.text.trim()).filter(|line| !line.is_empty()) else {
            return jaas_file::modules(
                self.settings.java_options.reveal(),
                self.listener.as_deref().unwrap_or_default(),
            );
        };
        let module = jaas::parse_line(line).and_then(Module::known);
        module.map(|module| vec![module]).map_err(|reason| self.refuse_jaas(mechanism, &reason))
    }

    fn refuse_plug_ins(&self, prefix: &str) -> Result<(), ConfigError> {
        let is_foreign =
            |name: &String| self.text(name).is_some_and(|it| !it.is_empty() && !STOCK_PLUG_INS.contains(&it));
        let foreign = PLUG_INS.iter().map(|name| format!("{prefix}{name}")).find(is_foreign);
        foreign.map_or(Ok(()), |name| Err(self.refuse(&name, "klamm cannot run Java classes")))
    }

    fn refuse_jaas(&self, mechanism: Mechanism, reason: &str) -> ConfigError {
        self.settings.refuse(&self.name_for(mechanism, keys::SASL_JAAS_CONFIG.name()), reason)
    }

    /// The name under which this listener has a value for one mechanism.
    fn name_for(&self, mechanism: Mechanism, name: &str) -> String {
        prefixed(self.listener.as_deref().unwrap_or_default(), &format!("{}.{name}", mechanism.name().to_lowercase()))
    }
}

impl Module {
    fn users(&self, mechanism: Mechanism) -> Vec<(String, Password)> {
        let user =
            |(name, password): (&String, &Password)| Some((name.strip_prefix("user_")?.into(), password.clone()));
        match (mechanism, &*self.class) {
            (Mechanism::Plain, PLAIN_MODULE) => self.options.iter().filter_map(user).collect(),
            // Kafka's format step would have stored this credential, and klamm has no such step.
            (Mechanism::Scram(_), SCRAM_MODULE) => {
                self.login(mechanism).map(|it| (it.user, it.password)).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }
}
