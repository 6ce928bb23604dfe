//! One partition's leader, epochs and replicas.

use std::sync::Arc;

use klamm_protocol::{LeaderEpoch, NodeId};
use smallvec::SmallVec;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    pub leader: Option<NodeId>,
    pub leader_epoch: LeaderEpoch,
    /// Rises with every change to this partition.
    pub partition_epoch: i32,
    /// Shared with the topic's other partitions that are placed alike.
    pub replicas: Arc<Replicas>,
}

/// The brokers that hold a partition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Replicas {
    pub(crate) nodes: SmallVec<[NodeId; 4]>,
    /// For each of `nodes`, the partition epoch at which it became a replica.
    pub(crate) generations: SmallVec<[u32; 4]>,
    pub(crate) isr: SmallVec<[NodeId; 4]>,
}

impl Partition {
    /// A partition as it is created: led by its first replica.
    pub fn new(replicas: Arc<Replicas>) -> Self {
        Self { leader: replicas.nodes.first().copied(), leader_epoch: LeaderEpoch(0), partition_epoch: 0, replicas }
    }
}

impl Replicas {
    /// The replicas of a new partition, all in sync.
    pub fn new(nodes: &[NodeId]) -> Self {
        Self { nodes: nodes.into(), generations: SmallVec::from_elem(0, nodes.len()), isr: nodes.into() }
    }

    /// In order of preference for leadership.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    pub fn isr(&self) -> &[NodeId] {
        &self.isr
    }

    /// What tells `node`'s log from that of an earlier replica on the same node, or `None` if it holds no replica.
    pub fn generation(&self, node: NodeId) -> Option<u32> {
        self.nodes.iter().position(|&replica| replica == node).map(|at| self.generations[at])
    }
}
