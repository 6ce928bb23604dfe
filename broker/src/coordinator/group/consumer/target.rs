//! The group epoch, and the target that each member is given for it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::time::Duration;

use klamm_raft::metadata::Image;

use super::assignor::{Assignor, Pool};
use super::subscriptions::{Audience, Fingerprint};
use super::{Consumer, RETRY_DELAY};
use crate::coordinator::group::MemberId;
use crate::coordinator::machine::Step;

impl Consumer {
    /// The next heartbeat acts on this, so a burst of changes makes one rebalance.
    pub(in crate::coordinator::group) fn on_topics(&mut self, changed: &BTreeSet<&str>, image: &Image) {
        self.topics_in_doubt |= self.subscriptions.follow(changed, image);
    }

    /// A new epoch alone would move no partition, and so no client would notice it.
    pub(in crate::coordinator::group) fn force_rebalance(&mut self, reason: &str, step: &mut Step<'_>) {
        self.must_release = self.members.iter().map(|(id, _)| id.clone()).collect();
        self.next_epoch(reason, step);
    }

    pub(super) fn notice_topics(&mut self, step: &mut Step<'_>) {
        if self.subscriptions.follow_rights(step.image) {
            self.next_epoch("a member's rights changed", step);
        }
        if !mem::take(&mut self.topics_in_doubt) {
            return;
        }
        let topics: Vec<_> = self.subscriptions.topics(step.image).collect();
        let subscribed: usize = topics.iter().map(|topic| topic.partitions.len()).sum();
        let targeted: usize = self.members.iter().map(|(_, member)| member.target.len()).sum();
        if Fingerprint::of(topics.into_iter()) != self.fingerprint {
            self.next_epoch("a topic was created, grown or deleted", step);
        } else if self.assignment_epoch == self.epoch && targeted != subscribed {
            self.next_epoch("some partitions are in no member's target", step);
        }
    }

    pub(super) fn next_epoch(&mut self, reason: &str, step: &mut Step<'_>) {
        self.epoch = self.epoch.next();
        self.fingerprint = Fingerprint::of(self.subscriptions.topics(step.image));
        self.topics_in_doubt = false;
        tracing::info!(group = ?self.id, epoch = self.epoch.0, "rebalancing because {reason}");
        self.store_epoch(step);
    }

    /// The one that most members ask for. The order of the setting breaks a tie.
    pub(super) fn assignor(&self) -> Assignor {
        let votes = |assignor| self.members.iter().filter(|(_, it)| it.profile.assignor == Some(assignor)).count();
        self.rules.consumer.assignors.iter().copied().min_by_key(|&it| Reverse(votes(it))).unwrap_or(Assignor::Uniform)
    }

    /// Brings the targets up to the group epoch, unless the last were worked out too recently.
    pub(super) fn assign(&mut self, interval: Duration, step: &mut Step<'_>) {
        if self.assignment_epoch == self.epoch || self.assigns_from.is_some_and(|from| step.now < from) {
            return;
        }
        if !self.rules.memory.has_room(&self.id, false) {
            self.assigns_from = Some(step.now + RETRY_DELAY);
            return;
        }
        // Static members come first and by instance, so that one that returns under a new id keeps its place.
        let mut members: Vec<_> = self.members.iter().collect();
        members.sort_by_key(|&(_, member)| (member.profile.instance_id.is_none(), &member.profile.instance_id));
        let places: BTreeMap<&MemberId, usize> = members.iter().zip(0..).map(|(&(id, _), at)| (id, at)).collect();
        let pool = |Audience { topics, members }| {
            let topics = topics.iter().map(|topic| (topic.id, topic.partitions.len())).collect();
            Pool::new(topics, members.iter().map(|id| places[id]).collect())
        };
        let pools: Vec<Pool> = self.subscriptions.audiences(step.image).into_iter().map(pool).collect();
        let previous: Vec<_> = members.iter().map(|(_, member)| &member.target).collect();

        let targets = members.iter().zip(self.assignor().assign(&pools, &previous));
        let changed = targets.filter(|((_, member), target)| member.target != *target);
        for (id, target) in changed.map(|(&(id, _), target)| (id.clone(), target)).collect::<Vec<_>>() {
            self.members.set_target(&id, target);
            self.store_target(&id, step);
        }
        (self.assignment_epoch, self.assigns_from) = (self.epoch, Some(step.now + interval));
        self.store_assignment_epoch(step);
    }
}
