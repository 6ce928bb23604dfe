//! `--brokers N`: from one node's settings to those of a whole cluster in one process.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::{fs, io};

use klamm_protocol::NodeId;

use super::certificates::process_key;
use super::{
    Advertised, BindAddress, ConfigError, Listener, NodeConfig, Protocol, QuorumConfig, Settings, keys, value::Value,
};

const MAX_BROKERS: u16 = 64;
/// Further nodes are brokers only, since more voters would make the quorum slower and no safer.
const MAX_VOTERS: u16 = 5;
const COUNT_FILE: &str = "brokers";
const FOR_QUORUM: &str = "CONTROLLER";
const FOR_FOLLOWERS: &str = "KLAMM_FOLLOWERS";

impl Settings {
    /// The nodes of this process. Where there are several, they learn each other's controller ports once those are open.
    pub(crate) fn resolve_nodes(&self) -> Result<Vec<NodeConfig>, ConfigError> {
        let first = self.resolve()?;
        let count = self.brokers.unwrap_or(1);
        let refuse = |reason: &str| ConfigError::Brokers { count, reason: reason.into() };
        if !(1..=MAX_BROKERS).contains(&count) {
            return Err(refuse(&format!("it must be between 1 and {MAX_BROKERS}")));
        }
        if count > 1 && !first.is_single() {
            return Err(refuse(
                "it makes a cluster of its own; remove process.roles and the controller.quorum settings",
            ));
        }
        // Another count would start an empty cluster, or one that lacks replicas, and look like lost data.
        if let Some(found) = nodes_on_disk(&first).filter(|&found| found != count) {
            return Err(refuse(&format!(
                "{:?} holds the data of {found} node(s); start it with --brokers {found}, or choose another --data-dir",
                first.data_dir
            )));
        }
        let key = first.is_secured().then(process_key).transpose().map_err(|cause| refuse(&cause.to_string()))?;
        if count == 1 {
            let mut node = first;
            // For the console, which may have no credentials that a client listener would take.
            if key.is_some() && node.quorum.is_alone() {
                node.add_listener_for_followers(&key);
            }
            return Ok(vec![node]);
        }
        (0..count)
            .map(|index| sibling(&first, index, count, &key).ok_or_else(|| refuse("its ports would pass 65535")))
            .collect()
    }
}

/// The settings of a private listener, if the cluster is secured.
type Key = Option<Arc<Settings>>;

fn sibling(first: &NodeConfig, index: u16, count: u16, key: &Key) -> Option<NodeConfig> {
    let counted_up = |port: u16| if port == 0 { Some(0) } else { port.checked_add(index) };
    let mut node =
        NodeConfig { node_id: NodeId(i32::from(index) + 1), data_dir: node_dir(first, index + 1), ..first.clone() };
    for listener in &mut node.listeners {
        listener.port = counted_up(listener.port)?;
        if let Some(port) = &mut listener.advertised.port {
            *port = counted_up(*port)?;
        }
    }
    // What clients are told may lie behind a port mapping, which the nodes themselves cannot reach.
    if key.is_some() || node.listeners.iter().any(|listener| listener.advertised != Advertised::default()) {
        node.add_listener_for_followers(key);
    }
    let is_controller = index < MAX_VOTERS;
    let listener = Some(node.internal_listener(FOR_QUORUM, key)).filter(|_| is_controller);
    node.security.controller_listener = FOR_QUORUM.into();
    node.quorum = QuorumConfig { is_controller, controllers: Vec::new(), listener, companions: count.into() };
    Some(node.described(count.into()))
}

impl NodeConfig {
    /// Whether it is a whole cluster by itself: a broker, and the only controller.
    pub(super) fn is_single(&self) -> bool {
        self.quorum.is_controller && !self.listeners.is_empty() && self.quorum.controllers.len() <= 1
    }

    /// Whether an open port on loopback would be a way around something.
    fn is_secured(&self) -> bool {
        self.listeners.iter().any(|listener| listener.protocol != Protocol::Plaintext)
            || self.broker.get(keys::AUTHORIZER_CLASS_NAME).is_some()
    }

    fn add_listener_for_followers(&mut self, key: &Key) {
        let listener = self.internal_listener(FOR_FOLLOWERS, key);
        self.listeners.push(listener);
        self.security.broker_listener = FOR_FOLLOWERS.into();
        let name = (keys::INTER_BROKER_LISTENER_NAME.name(), Value::Text(FOR_FOLLOWERS.into()));
        self.broker = self.broker.clone().with_static([name]);
    }

    fn internal_listener(&mut self, name: &str, key: &Key) -> Listener {
        let protocol = if key.is_some() { Protocol::Ssl } else { Protocol::Plaintext };
        self.security.protocols.insert(name.into(), protocol);
        self.security.private.extend(key.clone().map(|key| (name.into(), key)));
        let addresses = vec![BindAddress { ip: Ipv4Addr::LOCALHOST.into(), optional: false }];
        let advertised = Advertised::default();
        Listener { name: name.into(), protocol, is_private: key.is_some(), addresses, port: 0, advertised }
    }
}

/// Notes how many nodes share a data directory. Their own directories do not tell, since one may have been wiped.
pub(crate) fn record_count(nodes: &[NodeConfig]) -> io::Result<()> {
    let path = nodes[0].data_dir.with_file_name(COUNT_FILE);
    if nodes.len() == 1 || path.exists() { Ok(()) } else { fs::write(path, format!("{}\n", nodes.len())) }
}

fn nodes_on_disk(first: &NodeConfig) -> Option<u16> {
    if first.data_dir.join("lock").exists() {
        return Some(1);
    }
    fs::read_to_string(first.data_dir.join(COUNT_FILE)).ok()?.trim().parse().ok()
}

fn node_dir(first: &NodeConfig, id: u16) -> std::path::PathBuf {
    first.data_dir.join(format!("node-{id}"))
}
