//! A read-only look at a cluster's running nodes, for the HTTP port.
//!
//! What goes through all partitions or groups says "blocking": at a million of them it takes a tenth of a second.

mod advice;
mod busiest;
mod census;
mod clients;
mod groups;
mod logs;
mod survey;

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::NodeId;
use klamm_raft::metadata;
use klamm_raft::quorum::{Quorum, Status};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::task::{JoinError, spawn_blocking};

pub(crate) use self::busiest::Busiest;
pub(crate) use self::census::{Census, Counted};
pub(crate) use self::logs::{Logs, PartitionFigures};
pub(crate) use self::survey::{Sums, Survey, TopicFigures};
use crate::api::Broker;
use crate::net::Dialers;
use crate::node::Node;
use crate::replica::Replicas;
use crate::stats::Stats;

/// Each takes a core, and memory for every committed offset.
const MAX_LOOKS: usize = 2;

#[derive(Clone)]
pub(crate) struct Observer {
    /// A node that has run, and no longer does, is `None`.
    nodes: Arc<Mutex<BTreeMap<NodeId, Option<Running>>>>,
    /// That of the node which ended last.
    last_image: Arc<Mutex<Option<Arc<metadata::Image>>>>,
    looks: Arc<Semaphore>,
}

impl Default for Observer {
    fn default() -> Self {
        Self { nodes: Arc::default(), last_image: Arc::default(), looks: Arc::new(Semaphore::new(MAX_LOOKS)) }
    }
}

#[derive(Clone)]
struct Running {
    id: NodeId,
    quorum: Quorum,
    dialers: Arc<Dialers>,
    /// `None` on a node that is only a controller.
    broker: Option<Arc<Broker>>,
}

#[derive(Clone)]
pub(crate) struct NodeFigures {
    pub node: NodeId,
    pub quorum: Status,
    /// Of the partitions that this node leads.
    pub under_replicated: usize,
    /// Of the whole cluster's partitions.
    pub offline: usize,
    /// `None` on a node that is only a controller.
    pub broker: Option<BrokerFigures>,
}

#[derive(Clone)]
pub(crate) struct BrokerFigures {
    pub stats: Arc<Stats>,
    pub replicas: Arc<Replicas>,
    pub open_transactions: usize,
}

impl Observer {
    pub(super) fn watch(&self, id: NodeId, node: &Node) {
        let running = Running {
            id,
            quorum: node.quorum().clone(),
            dialers: node.dialers.clone(),
            broker: node.broker().cloned(),
        };
        self.nodes.lock().insert(id, Some(running));
    }

    pub(super) fn forget(&self, node: NodeId) {
        let image = self.image();
        *self.last_image.lock() = image;
        self.nodes.lock().insert(node, None);
    }

    /// The newest that a node of this process has had. Whoever restarts the last node is judged by it.
    pub(crate) fn image(&self) -> Option<Arc<metadata::Image>> {
        let of_running: Vec<_> = self.nodes.lock().values().flatten().map(|node| node.quorum.image()).collect();
        of_running.into_iter().chain(self.last_image.lock().clone()).max_by_key(|image| image.position())
    }

    /// A lost quorum does not count, since leaders go on serving without one.
    pub(crate) fn is_ready(&self) -> bool {
        self.nodes.lock().values().all(|node| node.as_ref().is_some_and(Running::is_ready))
    }

    /// Runs what is blocking on another thread, when its turn has come.
    pub(crate) async fn look<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, JoinError> {
        let (turn, observer) = (self.looks.clone().acquire_owned().await, self.clone());
        spawn_blocking(move || {
            let _turn = turn;
            work(&observer)
        })
        .await
    }

    /// Blocking.
    pub(crate) fn nodes(&self) -> Vec<NodeFigures> {
        self.running().iter().map(Running::figures).collect()
    }

    pub(crate) fn logs(&self) -> Logs {
        Logs::of(&self.brokers())
    }

    fn running(&self) -> Vec<Running> {
        self.nodes.lock().values().flatten().cloned().collect()
    }

    fn brokers(&self) -> Vec<Arc<Broker>> {
        self.running().into_iter().filter_map(|node| node.broker).collect()
    }
}

impl Running {
    fn is_ready(&self) -> bool {
        self.broker.is_none() || self.quorum.image().broker(self.id).is_some_and(metadata::Broker::is_active)
    }

    fn figures(&self) -> NodeFigures {
        let (mut under_replicated, mut offline) = (0, 0);
        for (_, partition) in self.quorum.image().topics().flat_map(|topic| topic.partitions.iter()) {
            let is_short = || partition.replicas.isr().len() < partition.replicas.replication_factor();
            under_replicated += usize::from(partition.leader == Some(self.id) && is_short());
            offline += usize::from(partition.leader.is_none());
        }
        let broker = self.broker.as_ref().map(|broker| BrokerFigures {
            stats: broker.stats.clone(),
            replicas: broker.replicas.clone(),
            open_transactions: broker.transactions.open().len(),
        });
        NodeFigures { node: self.id, quorum: self.quorum.status(), under_replicated, offline, broker }
    }
}
