//! From Kafka's listener settings and our flags to the sockets that a node opens, and what each one advertises.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use super::{
    Advertised, BindAddress, BrokerConfig, ConfigError, NodeSecurity, Protocol, Settings,
    address::{bind_addresses, is_wildcard, split_host_port},
    keys,
    value::split_list,
};

/// A listener for clients, or for the quorum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Listener {
    pub name: String,
    pub protocol: Protocol,
    /// Whether only the nodes of this process get in, which prove it with a key that never leaves its memory.
    pub is_private: bool,
    /// Never empty. All are bound on one port.
    pub addresses: Vec<BindAddress>,
    /// 0 asks for a free port.
    pub port: u16,
    pub advertised: Advertised,
}

impl Listener {
    /// An address at which this machine reaches it.
    pub(crate) fn local_address(&self) -> SocketAddr {
        let ip = self.addresses[0].ip;
        SocketAddr::new(if ip.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { ip }, self.port)
    }

    /// The host and port to tell a client whose connection arrived on `local`.
    pub(crate) fn advertised_to(&self, local: SocketAddr) -> (String, u16) {
        let host = self.advertised.host.clone().unwrap_or_else(|| local.ip().to_canonical().to_string());
        (host, self.advertised.port.unwrap_or(local.port()))
    }
}

/// One `NAME://HOST:PORT`.
#[derive(Clone)]
struct Endpoint {
    name: String,
    host: String,
    port: u16,
}

impl Endpoint {
    fn parse(text: &str) -> Result<Self, String> {
        let (name, address) = text
            .split_once("://")
            .filter(|(name, _)| !name.is_empty() && !name.contains(char::is_control))
            .ok_or_else(|| format!("expected NAME://HOST:PORT, found {text:?}"))?;
        let (host, port) = split_host_port(address)?;
        Ok(Self { name: name.to_uppercase(), host: host.into(), port })
    }

    /// As in Kafka, two listeners share a port only if one has an IPv4 address and the other an IPv6 one.
    fn collides_with(&self, other: &Self) -> bool {
        let family = |endpoint: &Self| endpoint.host.parse().ok().map(|ip: IpAddr| ip.is_ipv4());
        let apart = family(self).zip(family(other)).is_some_and(|(ours, theirs)| ours != theirs);
        self.port != 0 && self.port == other.port && !apart
    }
}

/// The listener settings, parsed.
pub(super) struct ListenerSettings<'a> {
    settings: &'a Settings,
    config: &'a BrokerConfig,
    /// The setting that `bound` came from.
    bound_key: &'static str,
    bound: Vec<Endpoint>,
    advertised: Vec<Endpoint>,
    controller_names: Vec<String>,
    protocols: BTreeMap<String, Protocol>,
}

impl<'a> ListenerSettings<'a> {
    pub(super) fn parse(settings: &'a Settings, config: &'a BrokerConfig) -> Result<Self, ConfigError> {
        let parse = |key, items: Vec<String>| endpoints(&items).map_err(|reason| settings.refuse(key, reason));
        let advertised_key = keys::ADVERTISED_LISTENERS.name();
        let advertised = parse(advertised_key, config.get(keys::ADVERTISED_LISTENERS).unwrap_or_default())?;
        let (bound_key, bound) = if settings.is_given(&keys::LISTENERS) || advertised.is_empty() {
            (keys::LISTENERS.name(), parse(keys::LISTENERS.name(), config.get(keys::LISTENERS))?)
        } else {
            // Kafka's images derive them so, and compose files count on it.
            let on_every_interface = |endpoint: &Endpoint| Endpoint { host: String::new(), ..endpoint.clone() };
            (advertised_key, advertised.iter().map(on_every_interface).collect())
        };
        let controller_names: Vec<_> =
            config.get(keys::CONTROLLER_LISTENER_NAMES).iter().map(|name| name.to_uppercase()).collect();
        let map = keys::LISTENER_SECURITY_PROTOCOL_MAP;
        let (map_key, is_mapped) = (map.name(), settings.is_given(&map));
        let mut protocols = protocols(&config.get(map)).map_err(|reason| settings.refuse(map_key, reason))?;
        // As in Kafka, the controllers' protocol goes without saying only where nothing is secured.
        let is_secured = |it: &Endpoint| protocols.get(&it.name).is_some_and(|it| *it != Protocol::Plaintext);
        if !is_mapped && !bound.iter().any(is_secured) {
            controller_names.iter().for_each(|name| _ = protocols.entry(name.clone()).or_insert(Protocol::Plaintext));
        }
        if settings.tls {
            protocols.values_mut().for_each(|protocol| *protocol = protocol.with_tls());
        }
        let mut clients = bound.iter().filter(|endpoint| !controller_names.contains(&endpoint.name));
        if !settings.users.is_empty() && !clients.any(|it| protocols.get(&it.name).is_some_and(|it| it.has_sasl())) {
            protocols.values_mut().for_each(|protocol| *protocol = protocol.with_sasl());
        }
        Ok(Self { settings, config, bound_key, bound, advertised, controller_names, protocols })
    }

    /// The client listeners, in the order given.
    pub(super) fn resolve(&self) -> Result<Vec<Listener>, ConfigError> {
        self.bound.iter().try_for_each(|endpoint| self.protocol(endpoint).map(drop))?;
        self.check_names()?;
        self.check_ports()?;
        self.check_protocol_between_brokers()?;
        self.clients().enumerate().map(|(index, endpoint)| self.listener(endpoint, index == 0)).collect()
    }

    /// The listener on which the other nodes reach this controller.
    pub(super) fn controller(&self) -> Result<Option<Listener>, ConfigError> {
        let endpoint = self.bound.iter().find(|endpoint| self.controller_names.first() == Some(&endpoint.name));
        endpoint.map(|endpoint| self.listener(endpoint, false)).transpose()
    }

    pub(super) fn security(&self) -> NodeSecurity {
        let controller_listener = self.controller_names.first().cloned().unwrap_or_default();
        NodeSecurity {
            protocols: self.protocols.clone(),
            settings: Arc::new(self.settings.clone()),
            private: BTreeMap::new(),
            controller_listener,
            broker_listener: String::new(),
            is_controller: false,
            node_password: None,
        }
    }

    /// Those that are bound or advertised.
    pub(super) fn hosts(&self) -> Vec<String> {
        self.bound.iter().chain(&self.advertised).map(|endpoint| endpoint.host.clone()).collect()
    }

    pub(super) fn refuse(&self, reason: &str) -> ConfigError {
        self.settings.refuse(self.bound_key, reason)
    }

    fn is_controller(&self, endpoint: &Endpoint) -> bool {
        self.controller_names.contains(&endpoint.name)
    }

    fn clients(&self) -> impl Iterator<Item = &Endpoint> {
        self.bound.iter().filter(|endpoint| !self.is_controller(endpoint))
    }

    fn listener(&self, endpoint: &Endpoint, first: bool) -> Result<Listener, ConfigError> {
        let addresses = match self.settings.host.as_ref().filter(|_| !self.is_controller(endpoint)) {
            Some(host) => bind_addresses(host).map_err(|reason| ConfigError::Host { host: host.clone(), reason }),
            None => bind_addresses(&endpoint.host).map_err(|reason| self.settings.refuse(self.bound_key, reason)),
        }?;
        let port = self.settings.port.filter(|port| first || *port == 0).unwrap_or(endpoint.port);
        let named = self.advertised.iter().find(|advertised| advertised.name == endpoint.name);
        // Only what clients are told has to be a real address. Test set-ups advertise the wildcard for controllers.
        let named = named.filter(|named| !(self.is_controller(named) && is_wildcard(&named.host)));
        let advertised = match (self.settings.advertise.as_ref().filter(|_| first), named) {
            (Some(flag), _) => flag.clone(),
            // A port that only repeats the listener's follows it, wherever a flag moves it.
            (None, Some(named)) => {
                Advertised::new(&named.host, if named.port == endpoint.port { 0 } else { named.port })
                    .map_err(|reason| self.settings.refuse(keys::ADVERTISED_LISTENERS.name(), reason))?
            }
            (None, None) => Advertised::default(),
        };
        let (name, protocol) = (endpoint.name.clone(), self.protocol(endpoint)?);
        Ok(Listener { name, protocol, is_private: false, addresses, port, advertised })
    }

    fn protocol(&self, Endpoint { name, .. }: &Endpoint) -> Result<Protocol, ConfigError> {
        self.protocols.get(name).copied().ok_or_else(|| {
            self.refuse(&format!(
                "the listener {name:?} has no protocol; add {name}:PLAINTEXT, or another, to {} \
                 and, if it is the controller's, name it in controller.listener.names",
                keys::LISTENER_SECURITY_PROTOCOL_MAP.name()
            ))
        })
    }

    /// Whoever asks for a protocol between brokers must not silently get another.
    fn check_protocol_between_brokers(&self) -> Result<(), ConfigError> {
        let key = keys::SECURITY_INTER_BROKER_PROTOCOL;
        let (name, is_given) = (key.name(), self.settings.is_given(&key));
        let wanted = Protocol::parse(&self.config.get(key)).map_err(|reason| self.settings.refuse(name, reason))?;
        let listener = self.config.between_brokers();
        let found = self.clients().find(|client| client.name == listener).and_then(|it| self.protocols.get(&it.name));
        let is_met = found == Some(&wanted) || !self.settings.users.is_empty() && found == Some(&wanted.with_sasl());
        if is_given && self.clients().next().is_some() && !is_met {
            let reason = format!(
                "there is no listener {listener:?} that uses {wanted}; remove the setting, and name a listener in {}",
                keys::INTER_BROKER_LISTENER_NAME.name()
            );
            return Err(self.settings.refuse(name, reason));
        }
        Ok(())
    }

    fn check_names(&self) -> Result<(), ConfigError> {
        let advertised = self.advertised.iter().filter(|endpoint| !self.is_controller(endpoint));
        let advertised = advertised.map(|endpoint| (keys::ADVERTISED_LISTENERS.name(), endpoint.name.clone()));
        // Kafka's own examples set it on controllers too, which have no such listener.
        let between_nodes =
            self.config.get(keys::INTER_BROKER_LISTENER_NAME).filter(|_| self.clients().next().is_some());
        let between_nodes = between_nodes.map(|name| (keys::INTER_BROKER_LISTENER_NAME.name(), name.to_uppercase()));
        match advertised.chain(between_nodes).find(|(_, name)| self.clients().all(|client| client.name != *name)) {
            Some((key, name)) => Err(self.settings.refuse(key, format!("listeners has no client listener {name:?}"))),
            None => Ok(()),
        }
    }

    fn check_ports(&self) -> Result<(), ConfigError> {
        for (index, endpoint) in self.bound.iter().enumerate() {
            if let Some(earlier) = self.bound[..index].iter().find(|earlier| earlier.collides_with(endpoint)) {
                let reason = format!("{:?} and {:?} are both on port {}", earlier.name, endpoint.name, endpoint.port);
                return Err(self.settings.refuse(self.bound_key, reason));
            }
        }
        Ok(())
    }
}

impl BrokerConfig {
    /// The name of the listener from which followers fetch, if there is one of that name.
    pub(super) fn between_brokers(&self) -> String {
        let named = self.get(keys::INTER_BROKER_LISTENER_NAME);
        named.unwrap_or_else(|| self.get(keys::SECURITY_INTER_BROKER_PROTOCOL)).to_uppercase()
    }
}

fn endpoints(items: &[String]) -> Result<Vec<Endpoint>, String> {
    let mut endpoints: Vec<Endpoint> = Vec::new();
    for item in items.iter().filter(|item| !item.is_empty()) {
        let endpoint = Endpoint::parse(item)?;
        if endpoints.iter().any(|earlier| earlier.name == endpoint.name) {
            return Err(format!("two listeners are named {:?}", endpoint.name));
        }
        endpoints.push(endpoint);
    }
    Ok(endpoints)
}

/// Pairs of a listener's name and its protocol.
fn protocols(map: &str) -> Result<BTreeMap<String, Protocol>, String> {
    let pair = |item: &String| {
        let (name, protocol) = item.split_once(':').ok_or_else(|| format!("expected NAME:PROTOCOL, found {item:?}"))?;
        Ok((name.trim().to_uppercase(), Protocol::parse(protocol)?))
    };
    split_list(map).iter().filter(|item| !item.is_empty()).map(pair).collect()
}
