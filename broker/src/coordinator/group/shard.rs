//! The groups of one partition of `__consumer_offsets`, and the queues of their deadlines.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_protocol::records::{Marker, Record};
use klamm_protocol::wire::DecodeError;
use klamm_protocol::{ProducerId, Timestamp};
use klamm_raft::metadata::Image;
use tokio::time::Instant;

use super::GroupId;
use super::figures::Rebalances;
use super::membership::Membership;
use super::offsets::Offsets;
use super::records::{ConsumerEntry, Entry};
use super::rules::Rules;
use crate::coordinator::deadlines::Deadlines;
use crate::coordinator::machine::{Machine, Step};
use crate::coordinator::memory::Charge;
use crate::net::ConnectionId;

/// About what an empty group takes, with its places in the queues.
const GROUP_OVERHEAD_BYTES: usize = 2048;

pub(super) struct Shard {
    pub rules: Arc<Rules>,
    pub groups: BTreeMap<GroupId, Group>,
    /// Each group's next timer.
    timers: Deadlines<GroupId, Instant>,
    /// When each group may next have something to expire.
    pub expiries: Deadlines<GroupId, Timestamp>,
    /// When `expiries` is next drained. An empty queue needs no check.
    pub next_expiry_check: Option<Instant>,
    /// The groups that each open connection has spoken for.
    pub connections: BTreeMap<ConnectionId, BTreeSet<GroupId>>,
    /// The groups to which each open transaction has sent offsets.
    pub transactions: BTreeMap<ProducerId, BTreeSet<GroupId>>,
}

pub(super) struct Group {
    pub id: GroupId,
    pub membership: Membership,
    pub offsets: Offsets,
    pub rebalances: Rebalances,
    /// Where [`Shard::connections`] names this group.
    pub connections: BTreeSet<ConnectionId>,
    _charge: Charge,
}

impl Shard {
    pub(super) fn new(rules: Arc<Rules>) -> Self {
        Self {
            rules,
            groups: BTreeMap::new(),
            timers: Deadlines::default(),
            expiries: Deadlines::default(),
            next_expiry_check: None,
            connections: BTreeMap::new(),
            transactions: BTreeMap::new(),
        }
    }

    /// Whether the group may be created, or take more memory if it exists.
    pub(super) fn has_room_for(&self, id: &str) -> bool {
        self.rules.memory.has_room(id, !self.groups.contains_key(id))
    }

    pub(super) fn group_or_new(&mut self, id: &str, step: &Step<'_>) -> &mut Group {
        if !self.groups.contains_key(id) {
            // A group that nothing comes of must go again.
            self.check_expiry_by(id.into(), step.wall, step);
        }
        self.get_or_insert(id, step.wall)
    }

    fn get_or_insert(&mut self, id: &str, now: Timestamp) -> &mut Group {
        self.groups.entry(id.into()).or_insert_with_key(|id| Group {
            id: id.clone(),
            membership: Membership::new_classic(id, &self.rules, now),
            offsets: Offsets::new(id.clone(), &self.rules.memory),
            rebalances: Rebalances::default(),
            connections: BTreeSet::new(),
            _charge: self.rules.memory.charge(GROUP_OVERHEAD_BYTES + 2 * id.len()),
        })
    }

    /// The one way to change a group's membership, which keeps the queues in step with it. `None` for an unknown group.
    pub(super) fn update<T>(
        &mut self,
        id: &str,
        step: &mut Step<'_>,
        change: impl FnOnce(&mut Membership, &mut Step<'_>) -> T,
    ) -> Option<T> {
        let Group { id, membership, rebalances, .. } = self.groups.get_mut(id)?;
        let before = membership.stage();
        let outcome = change(membership, step);
        membership.settle(step);
        match membership.next_deadline() {
            Some(at) => self.timers.set(id.clone(), at),
            None => self.timers.cancel(id),
        }
        let has_moved = before != membership.stage();
        if has_moved {
            rebalances.begin(step.now);
        }
        if rebalances.is_under_way() && membership.is_at_rest() {
            rebalances.end(membership.size(), step.now);
        }
        if has_moved {
            let id = id.clone();
            self.check_expiry_by(id, step.wall, step);
        }
        Some(outcome)
    }

    /// Has a group with no members start over under the other protocol. Its offsets stay.
    pub(super) fn switch_protocol(&mut self, id: &str, step: &mut Step<'_>) {
        let (id, rules) = (GroupId::from(id), self.rules.clone());
        self.update(&id, step, |membership, step| {
            membership.erase(&id, step);
            *membership = match membership {
                Membership::Classic(_) => Membership::new_consumer(&id, &rules),
                Membership::Consumer(_) => Membership::new_classic(&id, &rules, step.wall),
            };
        });
    }

    /// Takes note of topics that were created, grown or deleted.
    pub(super) fn on_topics(&mut self, changed: &BTreeSet<&str>, image: &Image) {
        let consumers = self.groups.values_mut().filter_map(|group| group.membership.consumer());
        consumers.for_each(|group| group.on_topics(changed, image));
    }

    /// Removes a group and its offsets from the log.
    pub(super) fn delete(&mut self, id: &str, step: &mut Step<'_>) {
        let Some(mut group) = self.groups.remove(id) else { return };
        group.offsets.remove_where(|_| Some(|_: &_| true), step);
        group.membership.erase(id, step);
        self.timers.cancel(&group.id);
        self.expiries.cancel(&group.id);
        for connection in &group.connections {
            self.connections.get_mut(connection).map(|groups| groups.remove(id));
        }
    }

    /// Writes a marker, which commits or drops the offsets of its transaction.
    pub(super) fn end_transaction(&mut self, marker: Marker, step: &mut Step<'_>) {
        step.write_marker(marker);
        self.settle_transaction(marker).into_iter().for_each(|id| self.check_expiry_by(id, step.wall, step));
    }

    /// Gives the groups that it concerned.
    fn settle_transaction(&mut self, marker: Marker) -> BTreeSet<GroupId> {
        let mut ids = self.transactions.remove(&marker.producer.id).unwrap_or_default();
        ids.retain(|id| self.groups.get_mut(id).map(|group| group.offsets.end_transaction(marker)).is_some());
        ids
    }

    /// The tombstone of a membership. The group goes with it, unless it has offsets and so only changed its protocol.
    fn replay_end(&mut self, id: &str, at: Timestamp) {
        match self.groups.get_mut(id).filter(|group| !group.offsets.is_empty()) {
            Some(group) => group.membership = Membership::new_classic(&group.id, &self.rules, at),
            None => drop(self.groups.remove(id)),
        }
    }

    fn replay_consumer(&mut self, id: &str, entry: ConsumerEntry, at: Timestamp) {
        // Compaction may have taken all that a tombstone was about.
        if !entry.is_tombstone() {
            let rules = self.rules.clone();
            let Group { id, membership, .. } = self.get_or_insert(id, at);
            if membership.consumer().is_none() {
                *membership = Membership::new_consumer(id, &rules);
            }
        }
        if let Some(group) = self.groups.get_mut(id).and_then(|group| group.membership.consumer()) {
            group.replay(entry);
        }
    }
}

impl Machine for Shard {
    fn replay(&mut self, record: &Record) -> Result<(), DecodeError> {
        match Entry::read(record)? {
            Some(Entry::Offset(key, None)) if !self.groups.contains_key(key.group.as_str()) => {}
            Some(Entry::Offset(key, value)) => {
                self.get_or_insert(&key.group, record.timestamp).offsets.replay(&key.topic, key.partition, value);
            }
            Some(Entry::Group(key, Some(value))) => {
                let rules = self.rules.clone();
                let group = self.get_or_insert(&key.group, record.timestamp);
                group.membership = Membership::restored_classic(&group.id, &rules, value);
            }
            Some(Entry::Group(key, None)) => self.replay_end(&key.group, record.timestamp),
            Some(Entry::Consumer(id, ConsumerEntry::Epoch(None))) => self.replay_end(&id, record.timestamp),
            Some(Entry::Consumer(id, entry)) => self.replay_consumer(&id, entry, record.timestamp),
            None => tracing::warn!(offset = %record.offset, "skipping a group record of an unknown type"),
        }
        Ok(())
    }

    fn replay_pending(&mut self, producer: ProducerId, record: &Record) -> Result<(), DecodeError> {
        let Some(Entry::Offset(key, Some(value))) = Entry::read(record)? else {
            return Err(DecodeError::Invalid("a transaction holds something other than an offset"));
        };
        let group = self.get_or_insert(&key.group, record.timestamp);
        group.offsets.replay_pending(producer, (&key.topic, key.partition), value);
        let id = group.id.clone();
        self.transactions.entry(producer).or_default().insert(id);
        Ok(())
    }

    fn replay_marker(&mut self, marker: Marker) {
        self.settle_transaction(marker);
    }

    fn loaded(&mut self, step: &mut Step<'_>) {
        // A topic may have been deleted while no coordinator was there to see it.
        self.drop_offsets_of_lost_topics(|_| true, step);
        for id in self.groups.keys().cloned().collect::<Vec<_>>() {
            self.update(&id, step, Membership::loaded);
            self.check_expiry_by(id, step.wall, step);
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.timers.next().into_iter().chain(self.next_expiry_check).min()
    }

    fn expire(&mut self, step: &mut Step<'_>) {
        while let Some(id) = self.timers.pop_due(step.now) {
            self.update(&id, step, Membership::settle);
        }
        if self.next_expiry_check.is_some_and(|at| at <= step.now) {
            self.expire_offsets(step);
        }
    }
}
