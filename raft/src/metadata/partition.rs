//! One partition's leader, epochs and replicas.

use std::sync::Arc;

use klamm_protocol::{LeaderEpoch, NodeId, Offset};
use smallvec::SmallVec;

pub(crate) type Nodes = SmallVec<[NodeId; 4]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    /// In the ISR, and never fenced. Without a leader the ISR is empty.
    pub leader: Option<NodeId>,
    pub leader_epoch: LeaderEpoch,
    /// Rises with every change to this partition.
    pub partition_epoch: i32,
    /// Shared with other partitions that are placed alike and in the same state.
    pub replicas: Arc<Replicas>,
}

/// The brokers that hold a partition, and how far each can be trusted. Every list is in the order of `nodes`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Replicas {
    pub(crate) nodes: Nodes,
    /// For each of `nodes`, the partition epoch at which it became a replica.
    pub(crate) generations: SmallVec<[u32; 4]>,
    pub(crate) isr: Nodes,
    pub(crate) elr: Nodes,
    pub(crate) last_known_elr: Nodes,
    /// Those that began with nothing, new or on a wiped disk, and have not been in the ISR since.
    pub(crate) filling: Nodes,
    pub(crate) adding: Nodes,
    pub(crate) removing: Nodes,
    /// What members of `last_known_elr` have reported for the election in progress.
    pub(crate) log_ends: Vec<ReportedEnd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ReportedEnd {
    pub(crate) node: NodeId,
    pub(crate) last_epoch: LeaderEpoch,
    pub(crate) end_offset: Offset,
}

impl Partition {
    /// A partition as it is created: led by its first replica in sync.
    pub fn new(replicas: Arc<Replicas>) -> Self {
        Self { leader: replicas.isr.first().copied(), leader_epoch: LeaderEpoch(0), partition_epoch: 0, replicas }
    }

    /// Whether an election waits for `node` to report where its log ends.
    pub fn awaits_log_end_of(&self, node: NodeId) -> bool {
        let Replicas { elr, last_known_elr, log_ends, .. } = &*self.replicas;
        self.leader.is_none()
            && elr.is_empty()
            && last_known_elr.contains(&node)
            && log_ends.iter().all(|end| end.node != node)
    }
}

impl Replicas {
    /// The replicas of a new partition, all in sync.
    pub fn new(nodes: &[NodeId]) -> Self {
        let generations = SmallVec::from_elem(0, nodes.len());
        Self { nodes: nodes.into(), generations, isr: nodes.into(), ..Self::default() }
    }

    /// In order of preference for leadership. During a reassignment: its target, and then those being removed.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    pub fn isr(&self) -> &[NodeId] {
        &self.isr
    }

    /// The eligible leader replicas (KIP-966). They left an ISR that has since been too small to commit anything, so
    /// they still hold every committed record.
    pub fn elr(&self) -> &[NodeId] {
        &self.elr
    }

    /// Those that would be eligible, had they not perhaps lost the end of their log.
    pub fn last_known_elr(&self) -> &[NodeId] {
        &self.last_known_elr
    }

    /// Those that the reassignment in progress brought in.
    pub fn adding(&self) -> &[NodeId] {
        &self.adding
    }

    /// Those that go once the reassignment in progress is complete.
    pub fn removing(&self) -> &[NodeId] {
        &self.removing
    }

    pub fn is_reassigning(&self) -> bool {
        !self.adding.is_empty() || !self.removing.is_empty()
    }

    /// How many there are once any reassignment is complete.
    pub fn replication_factor(&self) -> usize {
        self.nodes.len() - self.removing.len()
    }

    /// What tells `node`'s log from that of an earlier replica on the same node, or `None` if it holds no replica.
    pub fn generation(&self, node: NodeId) -> Option<u32> {
        self.nodes.iter().position(|&replica| replica == node).map(|at| self.generations[at])
    }

    /// Every list but `nodes`.
    pub(crate) fn subsets(&self) -> [&Nodes; 6] {
        [&self.isr, &self.elr, &self.last_known_elr, &self.filling, &self.adding, &self.removing]
    }

    pub(crate) fn subsets_mut(&mut self) -> [&mut Nodes; 6] {
        [
            &mut self.isr,
            &mut self.elr,
            &mut self.last_known_elr,
            &mut self.filling,
            &mut self.adding,
            &mut self.removing,
        ]
    }
}
