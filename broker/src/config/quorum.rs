//! A node's place in its cluster: its roles, and who the controllers are.

use std::time::Duration;

use klamm_protocol::NodeId;
use klamm_raft::controller::SetDefaults;
use klamm_raft::quorum::{Address, Controller};

use super::address::split_host_port;
use super::listeners::ListenerSettings;
use super::{BrokerConfig, ConfigError, Listener, Settings, keys};

#[derive(Clone, Debug)]
pub(crate) struct QuorumConfig {
    pub is_controller: bool,
    /// None, if this node is the only one.
    pub controllers: Vec<Controller>,
    /// Without one, no other node can join this controller.
    pub listener: Option<Listener>,
    /// How many brokers start together with this one, itself included, and are awaited before it is ready.
    pub companions: usize,
}

impl QuorumConfig {
    /// Whether this node is all that its cluster can ever have.
    pub(crate) fn is_alone(&self) -> bool {
        self.is_controller && self.listener.is_none()
    }

    /// The name by which other machines know this one, where there may be any: its own in the list of voters, or else
    /// the one that it has for itself.
    pub(super) fn host_for_others(&self, node: NodeId) -> Option<String> {
        let is_local = |it: &Controller| {
            it.address.host == "localhost" || it.address.host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback())
        };
        if self.controllers.iter().all(is_local) {
            return None;
        }
        let listed = self.controllers.iter().find(|controller| controller.id == Some(node));
        Some(
            listed.map_or_else(
                || rustix::system::uname().nodename().to_string_lossy().into(),
                |it| it.address.host.clone(),
            ),
        )
    }
}

impl BrokerConfig {
    pub(crate) fn session_timeout(&self) -> Duration {
        Duration::from_millis(self.get(keys::BROKER_SESSION_TIMEOUT_MS) as u64)
    }

    pub(crate) fn leader_timeout(&self) -> Duration {
        Duration::from_millis(self.get(keys::CONTROLLER_QUORUM_FETCH_TIMEOUT_MS) as u64)
    }

    pub(crate) fn balance_interval(&self) -> Option<Duration> {
        let seconds = self.get(keys::LEADER_IMBALANCE_CHECK_INTERVAL_SECONDS) as u64;
        self.get(keys::AUTO_LEADER_REBALANCE_ENABLE).then_some(Duration::from_secs(seconds))
    }

    pub(crate) fn controller_defaults(&self) -> SetDefaults {
        SetDefaults {
            min_insync_replicas: self.get(keys::MIN_INSYNC_REPLICAS) as u32,
            unclean_leader_election: self.get(keys::UNCLEAN_LEADER_ELECTION_ENABLE),
        }
    }
}

impl Settings {
    pub(super) fn resolve_quorum(
        &self,
        broker: &BrokerConfig,
        listeners: &ListenerSettings,
        for_clients: &[Listener],
    ) -> Result<QuorumConfig, ConfigError> {
        let roles = broker.get(keys::PROCESS_ROLES);
        let [is_broker, is_controller] = ["broker", "controller"].map(|role| roles.iter().any(|named| named == role));
        let (mut controllers, listener) = (self.controllers(broker)?, listeners.controller()?);
        let problem = match (is_broker, is_controller) {
            (false, false) => return Err(self.refuse(keys::PROCESS_ROLES.name(), "name broker, controller or both")),
            (true, _) if for_clients.is_empty() => "there is no listener for clients",
            (false, _) if !for_clients.is_empty() => {
                "a node that is only a controller serves no clients; name its listener in controller.listener.names"
            }
            (_, false) if listener.is_some() => "it has a controller listener, and process.roles lacks controller",
            (_, true) if listener.is_none() && controllers.len() > 1 => {
                "the other controllers need a listener here; add one, and name it in controller.listener.names"
            }
            (_, true) if self.port == Some(0) && controllers.len() > 1 => {
                "--port 0 would move the controller listener to where the other controllers do not look; name a port"
            }
            _ => "",
        };
        if !problem.is_empty() {
            return Err(listeners.refuse(problem));
        }
        // The only controller is this node, whose listener has moved away from the address that is listed for it.
        if is_controller && self.port == Some(0) {
            controllers.retain(|controller| controller.id.is_some());
        }
        let quorum = QuorumConfig { is_controller, controllers, listener, companions: 1 };
        let nodes = self.brokers.map(usize::from).or(quorum.is_alone().then_some(1));
        let replicas = broker.capped_replicas(broker.get(keys::OFFSETS_TOPIC_REPLICATION_FACTOR)) as usize;
        if let Some(nodes) = nodes.filter(|nodes| (1..replicas).contains(nodes)) {
            let reason =
                format!("no group could find its coordinator with so few nodes; set it to {nodes}, or raise --brokers");
            return Err(self.refuse(keys::OFFSETS_TOPIC_REPLICATION_FACTOR.name(), reason));
        }
        Ok(quorum)
    }

    /// As in Kafka, the voters count where both settings are given.
    fn controllers(&self, broker: &BrokerConfig) -> Result<Vec<Controller>, ConfigError> {
        let (voters, servers) = (keys::CONTROLLER_QUORUM_VOTERS, keys::CONTROLLER_QUORUM_BOOTSTRAP_SERVERS);
        let (key, parse): (_, fn(&str) -> _) =
            if broker.get(keys::CONTROLLER_QUORUM_VOTERS).is_empty() { (servers, server) } else { (voters, voter) };
        let name = key.name();
        broker.get(key).iter().map(|item| parse(item).map_err(|reason| self.refuse(name, reason))).collect()
    }
}

fn voter(text: &str) -> Result<Controller, String> {
    let malformed = || format!("expected ID@HOST:PORT, found {text:?}");
    let (id, address) = text.split_once('@').ok_or_else(malformed)?;
    let id = id.parse().ok().and_then(|id| NodeId(id).known()).ok_or_else(malformed)?;
    Ok(Controller { id: Some(id), ..server(address)? })
}

fn server(text: &str) -> Result<Controller, String> {
    let (host, port) = split_host_port(text)?;
    Ok(Controller { id: None, address: Address { host: host.into(), port } })
}
