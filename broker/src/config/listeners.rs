//! From Kafka's listener settings and our flags to the sockets that a node opens, and what each one advertises.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::{
    Advertised, BindAddress, BrokerConfig, ConfigError, Settings,
    address::{bind_addresses, is_wildcard, split_host_port},
    keys,
    value::split_list,
};

/// A listener for clients, or for the quorum.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Listener {
    pub name: String,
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
        let controller_names =
            config.get(keys::CONTROLLER_LISTENER_NAMES).iter().map(|name| name.to_uppercase()).collect();
        Ok(Self { settings, config, bound_key, bound, advertised, controller_names })
    }

    /// The client listeners, in the order given.
    pub(super) fn resolve(&self) -> Result<Vec<Listener>, ConfigError> {
        self.check_protocols()?;
        self.check_names()?;
        self.check_ports()?;
        self.clients().enumerate().map(|(index, endpoint)| self.listener(endpoint, index == 0)).collect()
    }

    /// The listener on which the other nodes reach this controller.
    pub(super) fn controller(&self) -> Result<Option<Listener>, ConfigError> {
        let endpoint = self.bound.iter().find(|endpoint| self.controller_names.first() == Some(&endpoint.name));
        endpoint.map(|endpoint| self.listener(endpoint, false)).transpose()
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
        Ok(Listener { name: endpoint.name.clone(), addresses, port, advertised })
    }

    fn check_protocols(&self) -> Result<(), ConfigError> {
        let map_key = keys::LISTENER_SECURITY_PROTOCOL_MAP.name();
        let mapped = self.settings.is_given(&keys::LISTENER_SECURITY_PROTOCOL_MAP);
        let protocols = protocols(&self.config.get(keys::LISTENER_SECURITY_PROTOCOL_MAP))
            .map_err(|reason| self.settings.refuse(map_key, reason))?;
        for endpoint @ Endpoint { name, .. } in &self.bound {
            let protocol =
                protocols.iter().find(|(listener, _)| listener == name).map(|(_, protocol)| protocol.as_str());
            let reason = match protocol {
                Some("PLAINTEXT") => continue,
                None if !mapped && self.is_controller(endpoint) => continue,
                Some(protocol) => format!("the listener {name:?} uses {protocol:?}, and klamm serves only PLAINTEXT"),
                None => format!(
                    "the listener {name:?} has no protocol; add {name}:PLAINTEXT to {map_key} \
                     and, if it is the controller's, name it in controller.listener.names"
                ),
            };
            return Err(self.settings.refuse(self.bound_key, reason));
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
fn protocols(map: &str) -> Result<Vec<(String, String)>, String> {
    let pair = |item: &String| {
        let (name, protocol) = item.split_once(':').ok_or_else(|| format!("expected NAME:PROTOCOL, found {item:?}"))?;
        Ok((name.trim().to_uppercase(), protocol.trim().to_uppercase()))
    };
    split_list(map).iter().filter(|item| !item.is_empty()).map(pair).collect()
}
