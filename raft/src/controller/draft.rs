//! One partition while a rule changes it: who is trusted with its committed records, and who leads.
//!
//! The ISR and the ELR hold every committed record. Nothing commits while the ISR is below its minimum, so whoever
//! leaves it then stays eligible, until the ISR is large enough again.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use klamm_protocol::NodeId;

use crate::metadata::{Broker, BrokerState, Nodes, Partition, Policy, Replicas};

pub(super) struct Draft<'a> {
    pub(super) leader: Option<NodeId>,
    pub(super) replicas: Replicas,
    /// Whether a leader that stays gets a new leader epoch all the same.
    pub(super) renews_leader_epoch: bool,
    /// Whether the partition epoch rises even if nothing else changes.
    pub(super) renews_partition_epoch: bool,
    pub(super) policy: Policy,
    brokers: &'a BTreeMap<NodeId, Broker>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(partition: &Partition, policy: Policy, brokers: &'a BTreeMap<NodeId, Broker>) -> Self {
        let (leader, replicas) = (partition.leader, Replicas::clone(&partition.replicas));
        Self { leader, replicas, renews_leader_epoch: false, renews_partition_epoch: false, policy, brokers }
    }

    fn state(&self, node: NodeId) -> BrokerState {
        self.brokers.get(&node).map_or(BrokerState::Fenced, |broker| broker.state)
    }

    fn is_active(&self, node: NodeId) -> bool {
        self.state(node) == BrokerState::Active
    }

    /// The size that the ISR needs for records to commit, among this many replicas.
    pub(super) fn min_isr(&self, replicas: usize) -> usize {
        replicas.min(self.policy.min_insync_replicas as usize).max(1)
    }

    pub(super) fn join_isr(&mut self, node: NodeId) {
        let Replicas { isr, elr, last_known_elr, filling, .. } = &mut self.replicas;
        for others in [elr, last_known_elr, filling] {
            remove(others, node);
        }
        insert(isr, node);
    }

    /// `node` leaves the ISR with its log whole.
    pub(super) fn leave_isr(&mut self, node: NodeId) {
        if remove(&mut self.replicas.isr, node) {
            insert(&mut self.replicas.elr, node);
        }
    }

    /// `node` may have lost the end of its log.
    pub(super) fn doubt(&mut self, node: NodeId) {
        let Replicas { isr, elr, last_known_elr, log_ends, .. } = &mut self.replicas;
        if remove(isr, node) || remove(elr, node) {
            insert(last_known_elr, node);
        }
        log_ends.retain(|end| end.node != node);
    }

    /// `node` has lost all of its log.
    pub(super) fn write_off(&mut self, node: NodeId) {
        self.doubt(node);
        remove(&mut self.replicas.last_known_elr, node);
        if self.replicas.nodes.contains(&node) {
            insert(&mut self.replicas.filling, node);
        }
    }

    /// Draws the consequences of whatever changed, in the partition, its policy or the brokers.
    pub(super) fn settle(&mut self) {
        self.settle_leader();
        if self.complete_reassignment() {
            self.settle_leader();
        }
        if self.replicas.isr.len() >= self.min_isr(self.replicas.nodes.len()) {
            self.forget_former_members();
        }
        if self.leader.is_some() {
            self.replicas.log_ends = Vec::new();
        }
        let order = self.replicas.nodes.clone();
        for subset in self.replicas.subsets_mut() {
            subset.sort_by_key(|node| order.iter().position(|replica| replica == node));
        }
    }

    fn settle_leader(&mut self) {
        self.leader = self.leader.filter(|&leader| self.may_go_on_leading(leader));
        for node in self.replicas.isr.clone() {
            if !self.is_active(node) && self.leader != Some(node) {
                self.leave_isr(node);
            }
        }
        if self.leader.is_some() {
            return;
        }
        match self.successor().or_else(|| self.longest_log()) {
            Some(node) => self.elect(node),
            None if self.policy.unclean_leader_election => self.elect_uncleanly(),
            None => {}
        }
    }

    fn may_go_on_leading(&self, leader: NodeId) -> bool {
        self.replicas.isr.contains(&leader)
            && match self.state(leader) {
                BrokerState::Active => true,
                BrokerState::ShuttingDown => self.successor().is_none(),
                BrokerState::Fenced | BrokerState::Stopped => false,
            }
    }

    fn active_replicas(&self) -> impl Iterator<Item = NodeId> {
        self.replicas.nodes.iter().copied().filter(|&node| self.is_active(node))
    }

    /// The most preferred active replica that is sure to hold every committed record.
    fn successor(&self) -> Option<NodeId> {
        let first_of = |members: &Nodes| self.active_replicas().find(|node| members.contains(node));
        first_of(&self.replicas.isr).or_else(|| first_of(&self.replicas.elr))
    }

    /// With no one left who is sure to, the best of enough last members. As long as fewer than the ISR's minimum lost
    /// anything, one of that many holds every committed record, and so does any log that ends later than that one.
    fn longest_log(&mut self) -> Option<NodeId> {
        if !self.replicas.elr.is_empty() {
            return None;
        }
        let count = self.replicas.nodes.len();
        let mut needed = self.min_isr(count);
        if self.replicas.filling.len() == count {
            // No copy is left that could be waited for, so the partition goes on from the most that any replica has.
            self.replicas.last_known_elr = self.replicas.nodes.clone();
            needed = count;
        }
        let Replicas { last_known_elr: candidates, log_ends, .. } = &self.replicas;
        if let [only] = candidates[..] {
            return self.is_active(only).then_some(only);
        }
        let end_of = |node| log_ends.iter().find(|end| end.node == node);
        let ends: Vec<_> = self.active_replicas().filter_map(end_of).collect();
        let longest = ends.iter().min_by_key(|end| Reverse((end.last_epoch, end.end_offset)))?;
        (ends.len() >= needed.min(candidates.len())).then_some(longest.node)
    }

    pub(super) fn elect(&mut self, node: NodeId) {
        self.join_isr(node);
        self.leader = Some(node);
    }

    /// Elects the active replica that is likely to lack least, if there is one. Its log is the truth from here on.
    pub(super) fn elect_uncleanly(&mut self) {
        let Replicas { filling, last_known_elr, .. } = &self.replicas;
        let best = self.active_replicas().min_by_key(|node| (filling.contains(node), !last_known_elr.contains(node)));
        if let Some(node) = best {
            self.forget_former_members();
            self.elect(node);
        }
    }

    fn forget_former_members(&mut self) {
        self.replicas.elr.clear();
        self.replicas.last_known_elr.clear();
    }
}

fn insert(nodes: &mut Nodes, node: NodeId) {
    if !nodes.contains(&node) {
        nodes.push(node);
    }
}

/// Whether it was there.
fn remove(nodes: &mut Nodes, node: NodeId) -> bool {
    nodes.iter().position(|&member| member == node).map(|at| nodes.remove(at)).is_some()
}
