//! A read-only look at a cluster's running nodes, for the HTTP port.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use klamm_protocol::{NodeId, PartitionIndex};
use klamm_raft::metadata::Broker;
use klamm_raft::quorum::{Quorum, Status};
use parking_lot::Mutex;

use crate::node::Node;
use crate::replica::{Figures, LocalTopic, Replica, Replicas};

/// A node that has run, and no longer does, is `None`.
#[derive(Clone, Default)]
pub(crate) struct Observer(Arc<Mutex<BTreeMap<NodeId, Option<Running>>>>);

#[derive(Clone)]
struct Running {
    id: NodeId,
    quorum: Quorum,
    /// `None` on a node that is only a controller.
    replicas: Option<Arc<Replicas>>,
}

#[derive(Clone)]
pub(crate) struct NodeFigures {
    pub node: NodeId,
    pub quorum: Status,
    pub replication_bytes_in: u64,
    pub replication_bytes_out: u64,
    /// Of the partitions that this node leads.
    pub under_replicated: usize,
    /// Of the whole cluster's partitions.
    pub offline: usize,
}

/// What one node knows of a partition of which it holds a replica.
pub(crate) struct PartitionFigures {
    pub node: NodeId,
    pub topic: Arc<str>,
    pub partition: PartitionIndex,
    pub leader: Option<NodeId>,
    pub isr_size: usize,
    pub log: Figures,
    replica: Replica,
}

impl PartitionFigures {
    pub(crate) fn follower_lags(&self) -> Vec<(NodeId, i64)> {
        self.replica.follower_lags()
    }
}

impl Observer {
    pub(super) fn watch(&self, id: NodeId, node: &Node) {
        let running = Running { id, quorum: node.quorum().clone(), replicas: node.replicas().cloned() };
        self.0.lock().insert(id, Some(running));
    }

    pub(super) fn forget(&self, node: NodeId) {
        self.0.lock().insert(node, None);
    }

    /// A lost quorum does not count, since leaders go on serving without one.
    pub(crate) fn is_ready(&self) -> bool {
        self.0.lock().values().all(|node| node.as_ref().is_some_and(Running::is_ready))
    }

    pub(crate) fn nodes(&self) -> Vec<NodeFigures> {
        self.running().iter().map(Running::figures).collect()
    }

    /// Those of one topic or of all, by node, topic and partition. Each is read as its turn comes.
    pub(crate) fn partitions(&self, topic: Option<&str>) -> impl Iterator<Item = PartitionFigures> + use<> {
        let mut topics = Vec::new();
        for Running { id, replicas, .. } in self.running() {
            let Some(view) = replicas.map(|replicas| replicas.view()) else { continue };
            match topic {
                Some(name) => topics.extend(view.topic(name).map(|topic| (id, topic.clone()))),
                None => topics.extend(view.topics().map(|topic| (id, topic.clone()))),
            }
        }
        topics.into_iter().flat_map(|(node, topic)| partition_figures(node, topic))
    }

    fn running(&self) -> Vec<Running> {
        self.0.lock().values().flatten().cloned().collect()
    }
}

impl Running {
    fn is_ready(&self) -> bool {
        self.replicas.is_none() || self.quorum.image().broker(self.id).is_some_and(Broker::is_active)
    }

    fn figures(&self) -> NodeFigures {
        let (mut under_replicated, mut offline) = (0, 0);
        for (_, partition) in self.quorum.image().topics().flat_map(|topic| topic.partitions.iter()) {
            let is_short = || partition.replicas.isr().len() < partition.replicas.replication_factor();
            under_replicated += usize::from(partition.leader == Some(self.id) && is_short());
            offline += usize::from(partition.leader.is_none());
        }
        let replication = self.replicas.as_ref().map(|replicas| &replicas.replication);
        NodeFigures {
            node: self.id,
            quorum: self.quorum.status(),
            replication_bytes_in: replication.map_or(0, |it| it.bytes_in.load(Relaxed)),
            replication_bytes_out: replication.map_or(0, |it| it.bytes_out.load(Relaxed)),
            under_replicated,
            offline,
        }
    }
}

fn partition_figures(node: NodeId, topic: Arc<LocalTopic>) -> impl Iterator<Item = PartitionFigures> {
    topic.replicas().filter(Replica::is_local).filter_map(move |replica| {
        let partition = topic.metadata.partitions.get(replica.partition())?;
        Some(PartitionFigures {
            node,
            topic: topic.metadata.name.clone(),
            partition: replica.partition(),
            leader: partition.leader,
            isr_size: partition.replicas.isr().len(),
            log: replica.figures(),
            replica,
        })
    })
}
