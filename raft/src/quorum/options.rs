//! What a node is told about its quorum, and the voter lists that cannot work.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::{ClusterId, NodeId};
use klamm_storage::DataDir;
use tokio::sync::mpsc;

use super::QuorumError;
use crate::controller::SetDefaults;
use crate::env::{Random, Stream, Threads, Transport};

pub(super) const MAX_CONTROLLERS: usize = 64;

pub struct Options {
    pub node_id: NodeId,
    /// The id that a new cluster gets and an existing one must have. Without it a new cluster draws its own.
    pub cluster_id: Option<ClusterId>,
    /// Whether this node votes. It is a broker too once it calls [`super::Quorum::register`].
    pub is_controller: bool,
    /// A controller lists them all, or none if it is the only one. A broker needs only some.
    pub controllers: Vec<Controller>,
    /// Where others reach this node's controller listener, if it has one.
    pub advertised: Option<Address>,
    /// For how long a broker may be silent before it is fenced.
    pub session_timeout: Duration,
    /// For how long the active controller may be silent before the voters elect another. At least 300 ms are given.
    pub leader_timeout: Duration,
    /// What this node puts in force whenever it becomes the active controller.
    pub defaults: SetDefaults,
    /// How often leadership returns to preferred replicas, if at all.
    pub balance_interval: Option<Duration>,
    /// Of the controller listener: its connections, and the large messages that it is reading.
    pub max_connections: usize,
    pub max_incoming_bytes: usize,
    /// What the controller listener accepts. A node without one drops the sender.
    pub accepted: mpsc::Receiver<Box<dyn Stream>>,
    pub dir: DataDir,
    pub threads: Arc<dyn Threads>,
    pub random: Arc<dyn Random>,
    pub transport: Arc<dyn Transport>,
}

/// An item of `controller.quorum.voters`, or without an id, of `controller.quorum.bootstrap.servers`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Controller {
    pub id: Option<NodeId>,
    pub address: Address,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// The controllers as one node's settings list them.
#[derive(Clone, Debug)]
pub(super) struct Roster {
    pub(super) node_id: NodeId,
    pub(super) is_controller: bool,
    pub(super) listed: Vec<Controller>,
    pub(super) advertised: Option<Address>,
}

impl Roster {
    /// Refuses a list that is wrong whatever the other nodes say.
    pub(super) fn check(&self) -> Result<(), QuorumError> {
        let me = self.node_id;
        if self.listed.len() > MAX_CONTROLLERS {
            return Err(self.refuse(format!("lists more than {MAX_CONTROLLERS} controllers: list 3 or 5")));
        }
        for (index, Controller { id, address }) in self.listed.iter().enumerate() {
            let earlier = &self.listed[..index];
            if let Some(id) = id.filter(|&id| earlier.iter().any(|other| other.id == Some(id))) {
                return Err(self.refuse(format!("lists node {id} twice: give each controller its own id")));
            }
            if earlier.iter().any(|other| other.address == *address) {
                return Err(self.refuse(format!("lists {address} twice: give each controller its own address")));
            }
        }
        let problem = match (self.is_controller, self.address_of(me)) {
            (true, None) if self.has_ids() => {
                format!("does not list node {me}: add it, or take controller out of process.roles")
            }
            (false, Some(_)) => format!("lists node {me}: change node.id, or add controller to process.roles"),
            (false, None) if self.listed.is_empty() => "is empty: list the controllers".to_owned(),
            _ => return Ok(()),
        };
        Err(self.refuse(problem))
    }

    /// Refuses a controller's list that is not of the voters with which its cluster formed.
    pub(super) fn check_against(&self, voters: &[NodeId]) -> Result<(), QuorumError> {
        let mut ids = self.listed.iter().filter_map(|controller| controller.id);
        if self.listed.len().max(1) == voters.len() && ids.all(|id| voters.contains(&id)) {
            return Ok(());
        }
        let voters = voters.iter().map(NodeId::to_string).collect::<Vec<_>>().join(", ");
        Err(self.refuse(format!("must list exactly the voters that this cluster formed with, which are: {voters}")))
    }

    /// Whether this node is the only voter, and knows it without asking.
    pub(super) fn is_lone(&self) -> bool {
        self.is_controller
            && match self.listed.as_slice() {
                [] => true,
                [only] => only.id.is_some() || self.advertised.as_ref().is_none_or(|own| *own == only.address),
                _ => false,
            }
    }

    pub(super) fn address_of(&self, id: NodeId) -> Option<&Address> {
        self.listed.iter().find(|controller| controller.id == Some(id)).map(|controller| &controller.address)
    }

    pub(super) fn refuse(&self, problem: String) -> QuorumError {
        let setting = if self.has_ids() { "controller.quorum.voters" } else { "controller.quorum.bootstrap.servers" };
        QuorumError::Voters { setting, problem }
    }

    fn has_ids(&self) -> bool {
        self.listed.iter().any(|controller| controller.id.is_some())
    }
}
