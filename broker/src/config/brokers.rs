//! `--brokers N`: from one node's settings to those of a whole cluster in one process.

use std::net::Ipv4Addr;

use klamm_protocol::NodeId;

use super::{Advertised, BindAddress, ConfigError, Listener, NodeConfig, QuorumConfig, Settings};

const MAX_BROKERS: u16 = 64;
/// Further nodes are brokers only, since more voters would make the quorum slower and no safer.
const MAX_VOTERS: u16 = 5;

impl Settings {
    /// The nodes of this process. Where there are several, they learn each other's controller ports once those are open.
    pub(crate) fn resolve_nodes(&self) -> Result<Vec<NodeConfig>, ConfigError> {
        let first = self.resolve()?;
        let count = self.brokers.unwrap_or(1);
        let refuse = |reason: &str| ConfigError::Brokers { count, reason: reason.into() };
        if !(1..=MAX_BROKERS).contains(&count) {
            return Err(refuse(&format!("it must be between 1 and {MAX_BROKERS}")));
        }
        let is_single =
            first.quorum.is_controller && !first.listeners.is_empty() && first.quorum.controllers.len() <= 1;
        if count > 1 && !is_single {
            return Err(refuse(
                "it makes a cluster of its own; remove process.roles and the controller.quorum settings",
            ));
        }
        // Either mix-up would start an empty cluster, and look like lost data.
        let (of_one, of_several) = (first.data_dir.join("lock").exists(), node_dir(&first, 1).join("lock").exists());
        if of_one && count > 1 || of_several && count == 1 {
            let kind = if of_one { "a single node" } else { "several nodes" };
            return Err(refuse(&format!(
                "{:?} holds the data of {kind}; change --brokers or --data-dir",
                first.data_dir
            )));
        }
        if count == 1 {
            return Ok(vec![first]);
        }
        (0..count)
            .map(|index| sibling(&first, index, count).ok_or_else(|| refuse("its ports would pass 65535")))
            .collect()
    }
}

fn sibling(first: &NodeConfig, index: u16, count: u16) -> Option<NodeConfig> {
    let counted_up = |port: u16| if port == 0 { Some(0) } else { port.checked_add(index) };
    let mut node =
        NodeConfig { node_id: NodeId(i32::from(index) + 1), data_dir: node_dir(first, index + 1), ..first.clone() };
    for listener in &mut node.listeners {
        listener.port = counted_up(listener.port)?;
        if let Some(port) = &mut listener.advertised.port {
            *port = counted_up(*port)?;
        }
    }
    let is_controller = index < MAX_VOTERS;
    let listener = is_controller.then(|| Listener {
        name: "CONTROLLER".into(),
        addresses: vec![BindAddress { ip: Ipv4Addr::LOCALHOST.into(), optional: false }],
        port: 0,
        advertised: Advertised::default(),
    });
    node.quorum = QuorumConfig { is_controller, controllers: Vec::new(), listener, companions: count.into() };
    Some(node.described(count.into()))
}

fn node_dir(first: &NodeConfig, id: u16) -> std::path::PathBuf {
    first.data_dir.join(format!("node-{id}"))
}
