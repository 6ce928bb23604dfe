//! Giving one replica the role that a metadata image says it has.

use klamm_protocol::{NodeId, TopicPartition};
use klamm_raft::metadata::Partition;
use klamm_storage::Log;
use tokio::time::Instant;

use super::follow::Order;
use super::handle::{Event, Replica};
use super::isr::Leading;
use super::slot::{Role, Slot, Written};

/// What follows from new roles, and must wait until the view that shows them is out.
#[derive(Default)]
pub(super) struct Consequences {
    /// Each with the leader that it is about.
    pub orders: Vec<(NodeId, Order)>,
    pub awaited_log_ends: Vec<TopicPartition>,
    pub dead_logs: Vec<Log>,
}

impl Replica {
    /// Gives a recovered log to a replica that has no role yet.
    pub(super) fn adopt(&self, log: Log) {
        let config = self.run.config.read().log.clone();
        let offsets = log.offsets();
        // What recovery found after `kill -9` is only in the page cache, and may have been waiting for its sync.
        let needs_sync = config.flush_messages.is_some() && offsets.synced_end < offsets.end;
        log.set_config(config);
        if let Err(cause) = log.check() {
            self.storage_error(&cause);
        }
        let mut slot = self.lock();
        slot.generation = log.id().generation.0;
        let written = slot.written.insert(Written::new(log));
        if needs_sync {
            written.sync_due = offsets.end;
            drop(slot);
            self.sync_soon();
        }
    }

    /// Images can be skipped, so a new leader epoch is a change of role even under the same leader.
    pub(super) fn assign(&self, old: Option<&Partition>, new: &Partition, min_isr: usize, then: &mut Consequences) {
        let node = self.run.shared.node;
        let generation = new.replicas.generation(node);
        let mut slot = self.lock();
        let is_same_replica = generation == Some(slot.generation);
        if !is_same_replica {
            then.dead_logs.extend(slot.written.take().map(|written| written.log));
        }
        let role = match generation {
            None => Role::Bystander,
            Some(_) if new.leader == Some(node) => Role::Leader,
            Some(_) => Role::Follower,
        };
        if (role, new.leader_epoch) != (slot.role, slot.leader_epoch) || role == Role::Follower && !is_same_replica {
            self.stop_following(&slot, old, then);
            let order = Order { replica: self.clone(), epoch: Some(new.leader_epoch) };
            then.orders.extend(new.leader.filter(|_| role == Role::Follower).map(|leader| (leader, order)));
            slot.leading = None;
        }
        (slot.role, slot.leader_epoch, slot.generation) = (role, new.leader_epoch, generation.unwrap_or_default());

        let (nodes, isr) = (new.replicas.nodes(), new.replicas.isr());
        if role == Role::Leader && (nodes.len() > 1 || slot.leading.is_some()) {
            let offsets = slot.offsets();
            // A lone leader that gains followers has shown no high watermark beyond its own.
            let leads_on = old.is_some_and(|old| old.leader_epoch == new.leader_epoch);
            let epoch_start = if leads_on { offsets.high_watermark } else { offsets.end };
            let leading = slot.leading.get_or_insert_with(|| Leading::new(epoch_start));
            leading.enter(new.partition_epoch);
            leading.followers.set_min_isr(min_isr);
            let followers = nodes.iter().filter(|&&other| other != node).map(|other| (*other, isr.contains(other)));
            leading.followers.assign(followers, Instant::now());
        }
        then.awaited_log_ends.extend(new.awaits_log_end_of(node).then(|| self.id()));
        // As a follower it may have failed between an append and its sync.
        let owes_sync = role == Role::Leader && slot.owes_sync(&slot.offsets());
        self.settle(slot, Event::Changed);
        if owes_sync {
            self.sync_soon();
        }
    }

    pub(super) fn set_min_isr(&self, min_isr: usize) {
        let mut slot = self.lock();
        if let Some(leading) = &mut slot.leading {
            leading.followers.set_min_isr(min_isr);
            self.settle(slot, Event::Changed);
        }
    }

    /// Ends a replica of a deleted topic.
    pub(super) fn retire(&self, last: &Partition, then: &mut Consequences) {
        let mut slot = self.lock();
        self.stop_following(&slot, Some(last), then);
        then.dead_logs.extend(slot.written.take().map(|written| written.log));
        (slot.role, slot.leading) = (Role::Deleted, None);
        self.settle(slot, Event::Changed);
    }

    fn stop_following(&self, slot: &Slot, old: Option<&Partition>, then: &mut Consequences) {
        let followed = old.and_then(|old| old.leader).filter(|_| slot.role == Role::Follower);
        then.orders.extend(followed.map(|leader| (leader, Order { replica: self.clone(), epoch: None })));
    }
}
