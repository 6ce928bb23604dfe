//! Moving one member towards its target, so that no partition ever has two owners.
//!
//! A member first gives up what it must, at its old epoch. Only then does it move to the assignment's epoch, and take
//! each new partition as soon as the last owner has let go of it.

use std::time::Duration;

use klamm_protocol::messages::consumer_group_heartbeat::TopicPartitions;

use super::member::{Current, Epoch, Member, Progress};
use super::partitions::{Partitions, listed};
use super::{Consumer, Timer};
use crate::coordinator::group::MemberId;
use crate::coordinator::machine::Step;

/// What a heartbeat says its sender owns. A client says so only when that has changed.
#[derive(Clone, Copy)]
pub(super) struct Owned<'a>(pub Option<&'a [TopicPartitions]>);

impl Owned<'_> {
    pub(super) fn may_include_any_of(self, partitions: &Partitions<Epoch>) -> bool {
        let includes = |it: &TopicPartitions| listed(it.topic_id, &it.partitions).any(|it| partitions.contains(it));
        !partitions.is_empty() && self.0.is_none_or(|owned| owned.iter().any(includes))
    }

    pub(super) fn is_known_to_be_within(self, partitions: &Partitions<Epoch>) -> bool {
        let is_within = |it: &TopicPartitions| listed(it.topic_id, &it.partitions).all(|it| partitions.contains(it));
        self.0.is_some_and(|owned| owned.iter().all(is_within))
    }
}

impl Consumer {
    /// Says whether the member's assigned partitions changed.
    pub(super) fn reconcile(
        &mut self,
        id: &MemberId,
        owned: Owned<'_>,
        resubscribed: bool,
        step: &mut Step<'_>,
    ) -> bool {
        let member = &self.members[id];
        let old = &member.current;
        let is_revoking = owned.may_include_any_of(&old.revoking);
        if !resubscribed && (is_revoking || old.has_reached(self.assignment_epoch)) {
            return false;
        }
        let releases = self.must_release.remove(id) && owned.may_include_any_of(&old.assigned);
        let target = if releases { &Partitions::default() } else { &member.target };
        let new = self.next_current(member, target, owned, is_revoking, step);
        if new == *old {
            return false;
        }
        let reassigned = !new.assigned.keys().eq(old.assigned.keys());
        self.set_current(id, new, step);
        reassigned
    }

    fn next_current(
        &self,
        member: &Member,
        target: &Partitions,
        owned: Owned<'_>,
        is_revoking: bool,
        step: &Step<'_>,
    ) -> Current {
        // The target may be older than the member's subscription, or than a topic's deletion.
        let is_wanted = |name: &str| self.subscriptions.covers(&member.profile.subscription, name);
        let target = target.of_topics(|id| step.image.topic_by_id(id).is_some_and(|it| is_wanted(&it.name)));

        let old = &member.current;
        let kept = old.assigned.filter(|partition| target.contains(partition));
        let lost = old.assigned.iter().filter(|&(partition, _)| !target.contains(partition));
        let revoking = lost.chain(old.revoking.iter().filter(|_| is_revoking)).collect();
        if owned.may_include_any_of(&revoking) {
            let (epoch, progress) = (old.epoch, Progress::Revoking);
            return Current { epoch, previous_epoch: epoch, progress, assigned: kept, revoking };
        }

        let epoch = self.assignment_epoch;
        let is_free = |partition| !self.members.is_held(partition) || old.revoking.contains(partition);
        let gained = target.keys().filter(|&partition| is_free(partition)).map(|partition| (partition, epoch));
        let assigned: Partitions<Epoch> = kept.iter().chain(gained).collect();
        let progress = if assigned.len() == target.len() { Progress::Stable } else { Progress::Waiting };
        Current { epoch, previous_epoch: old.epoch, progress, assigned, revoking: Partitions::default() }
    }

    pub(super) fn set_current(&mut self, id: &MemberId, current: Current, step: &mut Step<'_>) {
        self.members.set_current(id, current);
        self.store_current(id, step);
        self.time_revocation(id, step);
    }

    pub(super) fn time_revocation(&mut self, id: &MemberId, step: &Step<'_>) {
        let (Member { profile, current, .. }, timer) = (&self.members[id], Timer::Revocation(id.clone()));
        if current.revoking.is_empty() {
            return self.timers.cancel(&timer);
        }
        self.timers.set(timer, step.now + Duration::from_millis(profile.rebalance_timeout_ms.try_into().unwrap_or(0)));
    }
}
