//! How offsets and groups end by themselves: with their topic, or when retention runs out.

use std::collections::BTreeSet;
use std::iter;

use klamm_protocol::Timestamp;
use klamm_protocol::messages::consumer_offsets::OffsetCommitValue;

use super::GroupId;
use super::offsets::Retention;
use super::shard::{Group, Shard};
use crate::coordinator::machine::Step;

impl Shard {
    /// Among the topics that `suspect` picks by name, forgets those that were deleted, or deleted and made again.
    pub(super) fn drop_offsets_of_lost_topics(&mut self, suspect: impl Fn(&str) -> bool, step: &mut Step<'_>) {
        let image = step.image;
        let lost = |topic: &str| {
            let current = suspect(topic).then(|| image.topic(topic).map(|topic| topic.id))?;
            Some(move |offset: &OffsetCommitValue| Some(offset.topic_id) != current)
        };
        let mut emptied = Vec::new();
        for group in self.groups.values_mut().filter(|group| !group.offsets.is_empty()) {
            group.offsets.remove_where(lost, step);
            if group.offsets.is_empty() {
                emptied.push(group.id.clone());
            }
        }
        emptied.into_iter().for_each(|id| self.check_expiry_by(id, step.wall, step));
    }

    /// Has the first check from `at` on look at this group.
    pub(super) fn check_expiry_by(&mut self, id: GroupId, at: Timestamp, step: &Step<'_>) {
        self.expiries.set_at_latest(id, at);
        if self.next_expiry_check.is_none() {
            self.next_expiry_check = step.now.checked_add(self.rules.offsets_retention_check_interval);
        }
    }

    pub(super) fn expire_offsets(&mut self, step: &mut Step<'_>) {
        // While the log takes nothing, what is due stays so until a later check.
        let due: Vec<GroupId> =
            iter::from_fn(|| step.writable.ok().and_then(|()| self.expiries.pop_due(step.wall))).collect();
        for id in due {
            let Some(group) = self.groups.get_mut(&id) else { continue };
            let next = group.expire_offsets(self.rules.offsets_retention_ms, step);
            if !group.offsets.is_empty() || !group.membership.is_empty() {
                next.into_iter().for_each(|at| self.expiries.set(id.clone(), at));
            } else if group.membership.has_pending_members() {
                self.expiries.set(id, step.wall);
            } else {
                tracing::info!(group = ?id, "removing a group that has no members and no offsets");
                self.delete(&id, step);
            }
        }
        let interval = self.rules.offsets_retention_check_interval;
        self.next_expiry_check = self.expiries.next().and_then(|_| step.now.checked_add(interval));
    }
}

impl Group {
    /// Returns when the next offset will expire, unless the group changes state first.
    fn expire_offsets(&mut self, retention_ms: i64, step: &mut Step<'_>) -> Option<Timestamp> {
        let now = step.wall;
        // A tombstone would take the pending offsets too. Their marker brings the next check.
        let held: BTreeSet<_> = self.offsets.pending().iter().map(|((topic, _), _)| topic.clone()).collect();
        let expired = |topic: &str| {
            let retention = self.membership.retention(topic).filter(|_| !held.contains(topic))?;
            Some(move |offset: &OffsetCommitValue| expiry(offset, retention, retention_ms) <= now)
        };
        self.offsets.remove_where(expired, step);
        self.offsets
            .topics()
            .filter_map(|(topic, offsets)| {
                let retention = self.membership.retention(topic)?;
                offsets.values().map(|offset| expiry(offset, retention, retention_ms)).min()
            })
            .min()
    }
}

fn expiry(offset: &OffsetCommitValue, retention: Retention, retention_ms: i64) -> Timestamp {
    match retention {
        _ if offset.expire_timestamp != Timestamp::NONE => offset.expire_timestamp,
        Retention::FromCommit => offset.commit_timestamp + retention_ms,
        Retention::From(start) => start + retention_ms,
    }
}
