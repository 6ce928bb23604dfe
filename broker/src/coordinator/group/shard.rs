//! The groups of one partition of `__consumer_offsets`, and the queues of their deadlines.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_protocol::Timestamp;
use klamm_protocol::records::Record;
use klamm_protocol::wire::DecodeError;
use tokio::time::Instant;

use super::GroupId;
use super::classic::Classic;
use super::memory::Charge;
use super::offsets::Offsets;
use super::records::{self, Entry};
use super::rules::Rules;
use crate::coordinator::deadlines::Deadlines;
use crate::coordinator::machine::{Machine, Step};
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
}

pub(super) struct Group {
    pub id: GroupId,
    pub membership: Classic,
    pub offsets: Offsets,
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
            membership: Classic::new(id.clone(), self.rules.clone(), now),
            offsets: Offsets::new(id.clone(), &self.rules.memory),
            connections: BTreeSet::new(),
            _charge: self.rules.memory.charge(GROUP_OVERHEAD_BYTES + 2 * id.len()),
        })
    }

    /// The one way to change a group's membership, which keeps the queues in step with it. `None` for an unknown group.
    pub(super) fn update<T>(
        &mut self,
        id: &str,
        step: &mut Step<'_>,
        change: impl FnOnce(&mut Classic, &mut Step<'_>) -> T,
    ) -> Option<T> {
        let Group { id, membership, .. } = self.groups.get_mut(id)?;
        let before = (membership.state(), membership.generation());
        let outcome = change(membership, step);
        membership.settle(step);
        match membership.next_deadline() {
            Some(at) => self.timers.set(id.clone(), at),
            None => self.timers.cancel(id),
        }
        // How long offsets live depends on the state.
        if before != (membership.state(), membership.generation()) {
            let id = id.clone();
            self.check_expiry_by(id, step.wall, step);
        }
        Some(outcome)
    }

    /// Removes a group and its offsets from the log.
    pub(super) fn delete(&mut self, id: &str, step: &mut Step<'_>) {
        let Some(mut group) = self.groups.remove(id) else { return };
        group.offsets.remove_where(|_| Some(|_: &_| true), step);
        records::write_group(id, None, step);
        self.timers.cancel(&group.id);
        self.expiries.cancel(&group.id);
        for connection in &group.connections {
            self.connections.get_mut(connection).map(|groups| groups.remove(id));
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
                self.get_or_insert(&key.group, record.timestamp).membership.restore(value);
            }
            Some(Entry::Group(key, None)) => drop(self.groups.remove(key.group.as_str())),
            None => tracing::warn!(offset = %record.offset, "skipping a group record of an unknown type"),
        }
        Ok(())
    }

    fn loaded(&mut self, step: &mut Step<'_>) {
        // A topic may have been deleted while no coordinator was there to see it.
        self.drop_offsets_of_lost_topics(|_| true, step);
        for id in self.groups.keys().cloned().collect::<Vec<_>>() {
            self.update(&id, step, Classic::loaded);
            self.check_expiry_by(id, step.wall, step);
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.timers.next().into_iter().chain(self.next_expiry_check).min()
    }

    fn expire(&mut self, step: &mut Step<'_>) {
        while let Some(id) = self.timers.pop_due(step.now) {
            self.update(&id, step, Classic::settle);
        }
        if self.next_expiry_check.is_some_and(|at| at <= step.now) {
            self.expire_offsets(step);
        }
    }
}
