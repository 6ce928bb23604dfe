//! The membership of one group under the consumer protocol (KIP-848), in which the coordinator assigns partitions.
//!
//! Three kinds of epochs follow each other, and heartbeats drive them all:
//!
//! ```text
//! a member or a topic changes ──▶ group epoch ──assign──▶ assignment epoch ──reconcile──▶ each member's epoch
//! ```

mod assignor;
mod heartbeat;
mod member;
mod members;
mod partitions;
mod reconcile;
mod request;
mod stored;
mod subscriptions;
mod target;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::messages::leave_group::MemberIdentity;
use klamm_protocol::{ErrorCode, TopicPartition};
use tokio::time::Instant;

pub(super) use self::assignor::Assignor;
pub(super) use self::heartbeat::Answer;
use self::member::{Epoch, Member};
use self::members::Members;
pub(super) use self::request::CheckedHeartbeat;
pub(crate) use self::request::Heartbeat;
use self::stored::Replayed;
use self::subscriptions::{Fingerprint, Subscriptions};
use super::committer::{Committer, Manner};
use super::presence::Presence;
use super::rules::Rules;
use super::{GroupId, MemberId};
use crate::coordinator::deadlines::Deadlines;
use crate::coordinator::machine::Step;

/// How long a change that could not be stored waits before it is tried again.
const RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Session(MemberId),
    /// Runs while a member has partitions to give up.
    Revocation(MemberId),
}

pub(super) struct Consumer {
    id: GroupId,
    rules: Arc<Rules>,
    epoch: Epoch,
    /// The group epoch for which the members' targets were worked out.
    assignment_epoch: Epoch,
    /// No targets are worked out before this.
    assigns_from: Option<Instant>,
    members: Members,
    subscriptions: Subscriptions,
    /// The subscribed topics, as they were when the group epoch began.
    fingerprint: Fingerprint,
    /// The next heartbeat must compare the fingerprint.
    topics_in_doubt: bool,
    /// The members that a forced rebalance has yet to tell to give up all their partitions, before they get their target.
    must_release: BTreeSet<MemberId>,
    /// Empty once the shard has loaded.
    replayed: BTreeMap<MemberId, Replayed>,
    pub presence: Presence,
    timers: Deadlines<Timer, Instant>,
}

impl Consumer {
    pub(super) fn new(id: GroupId, rules: Arc<Rules>) -> Self {
        Self {
            id,
            epoch: Epoch::FIRST,
            assignment_epoch: Epoch::FIRST,
            assigns_from: None,
            members: Members::new(&rules.memory),
            subscriptions: Subscriptions::new(&rules.memory),
            fingerprint: Fingerprint::default(),
            topics_in_doubt: false,
            must_release: BTreeSet::new(),
            replayed: BTreeMap::new(),
            presence: Presence::default(),
            timers: Deadlines::default(),
            rules,
        }
    }

    /// A member's epoch can rise while its commit is on the way, so an older one counts for the partitions that the
    /// member has held since (KIP-1251).
    pub(super) fn admit_commit(
        &mut self,
        committer: &Committer<'_>,
        mut partitions: impl Iterator<Item = TopicPartition>,
    ) -> Result<(), ErrorCode> {
        let (id, Member { current, .. }) = self.members.identify(committer.member_id, None)?;
        self.presence.heard_from(id);
        if committer.manner == Manner::Classic {
            return Err(ErrorCode::UNSUPPORTED_VERSION);
        }
        let epoch = Epoch(committer.epoch);
        let held_then = |partition| current.held_since(partition).is_some_and(|since| since <= epoch);
        let counts = epoch == current.epoch || (epoch < current.epoch && partitions.all(held_then));
        if counts { Ok(()) } else { Err(ErrorCode::STALE_MEMBER_EPOCH) }
    }

    /// Anyone may read the offsets, but one who claims to be a member must be up to date.
    pub(super) fn admit_fetch(&self, member_id: Option<&str>, epoch: i32) -> Result<(), ErrorCode> {
        if member_id.is_none() && epoch < 0 {
            return Ok(());
        }
        let member = member_id.and_then(|id| self.members.get(id)).ok_or(ErrorCode::UNKNOWN_MEMBER_ID)?;
        if member.current.epoch == Epoch(epoch) { Ok(()) } else { Err(ErrorCode::STALE_MEMBER_EPOCH) }
    }

    /// LeaveGroup is how an administrator removes members under this protocol too.
    pub(super) fn leave(&mut self, leaving: &[MemberIdentity], step: &mut Step<'_>) -> Vec<ErrorCode> {
        let find = |who: &MemberIdentity| {
            let found = match (who.member_id.as_str(), who.group_instance_id.as_deref()) {
                ("", Some(instance)) => self.members.of_instance(instance).ok_or(ErrorCode::UNKNOWN_MEMBER_ID),
                (id, instance) => self.members.identify(id, instance),
            };
            found.and_then(|(id, _)| step.writable.map(|()| id.clone()))
        };
        let found: Vec<_> = leaving.iter().map(find).collect();
        self.evict(&found.iter().flatten().cloned().collect(), "it was asked to leave", step);
        found.into_iter().map(|found| found.err().unwrap_or_default()).collect()
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.timers.next().into_iter().chain(self.presence.next_deadline()).min()
    }

    pub(super) fn settle(&mut self, step: &mut Step<'_>) {
        let (mut silent, mut slow) = (BTreeSet::new(), BTreeSet::new());
        for timer in iter::from_fn(|| self.timers.pop_due(step.now)).collect::<Vec<_>>() {
            match timer {
                // Partitions may change hands only if the log says so, or a reload would give them two owners.
                _ if step.writable.is_err() => self.timers.set(timer, step.now + RETRY_DELAY),
                Timer::Session(id) => drop(silent.insert(id)),
                Timer::Revocation(id) => drop(slow.insert(id)),
            }
        }
        self.evict(&silent, "its session timed out", step);
        self.evict(&(&slow - &silent), "it did not give up its partitions in time", step);
        self.evict_gone_members(step);
    }

    /// A rebalance waits for every member that has yet to reach its target for the group epoch.
    fn evict_gone_members(&mut self, step: &mut Step<'_>) {
        // Removing some starts a rebalance that waits for the others.
        loop {
            let is_awaited =
                |id: &&MemberId| self.members.get(id).is_some_and(|it| !it.current.has_reached(self.epoch));
            let awaited: BTreeSet<MemberId> = self.presence.gone(step.now).filter(is_awaited).cloned().collect();
            if awaited.is_empty() || step.writable.is_err() {
                return;
            }
            self.evict(&awaited, "its client closed all its connections", step);
        }
    }

    /// Removes members, which frees their partitions at once.
    fn evict(&mut self, ids: &BTreeSet<MemberId>, reason: &str, step: &mut Step<'_>) {
        if ids.is_empty() {
            return;
        }
        for id in ids {
            tracing::info!(group = ?self.id, member = ?id, "removed a member because {reason}");
            self.take(id);
        }
        self.next_epoch("a member was removed", step);
        ids.iter().for_each(|id| self.erase_member(id, step));
        if self.members.is_empty() {
            // No heartbeat will come to do this, and the next member should not have to wait.
            (self.assignment_epoch, self.assigns_from) = (self.epoch, None);
            self.store_assignment_epoch(step);
        }
    }

    fn insert(&mut self, id: &MemberId, mut member: Member, step: &Step<'_>) {
        self.subscriptions.add(id, &mut member.profile.subscription, step.image);
        self.members.insert(id.clone(), member);
    }

    /// Takes a member out of memory, with all that is kept under its id.
    fn take(&mut self, id: &MemberId) -> Option<Member> {
        let member = self.members.remove(id)?;
        self.subscriptions.remove(id, &member.profile.subscription);
        self.presence.forget(id);
        self.must_release.remove(id);
        self.timers.cancel(&Timer::Session(id.clone()));
        self.timers.cancel(&Timer::Revocation(id.clone()));
        Some(member)
    }

    fn renew_session(&mut self, id: &MemberId, step: &Step<'_>) {
        self.timers.set(Timer::Session(id.clone()), step.now + self.rules.consumer.session_timeout);
    }
}
