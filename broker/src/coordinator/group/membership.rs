//! Who belongs to a group, under either protocol: what the rest of a shard asks without caring which.

use std::sync::Arc;

use klamm_protocol::messages::consumer_offsets::GroupMetadataValue;
use klamm_protocol::messages::leave_group::MemberIdentity;
use klamm_protocol::messages::list_groups::ListedGroup;
use klamm_protocol::{ErrorCode, Timestamp, TopicPartition};
use klamm_raft::metadata::Image;
use tokio::time::Instant;

use super::GroupId;
use super::classic::{self, Classic};
use super::committer::Committer;
use super::consumer::Consumer;
use super::offsets::Retention;
use super::records;
use super::rules::Rules;
use crate::coordinator::machine::Step;
use crate::net::{ClosedBy, ConnectionId};

/// A group that has only ever stored offsets is a classic one.
pub(super) enum Membership {
    Classic(Box<Classic>),
    Consumer(Box<Consumer>),
}

/// Changes whenever the retention of a group's offsets may.
#[derive(PartialEq, Eq)]
pub(super) enum Stage {
    Classic(classic::State, i32),
    Consumer(i32),
}

/// Calls the method that both protocols have under one name.
macro_rules! either {
    ($membership:ident.$($call:tt)*) => {
        match $membership {
            Membership::Classic(group) => group.$($call)*,
            Membership::Consumer(group) => group.$($call)*,
        }
    };
}

impl Membership {
    pub(super) fn new_classic(id: &GroupId, rules: &Arc<Rules>, now: Timestamp) -> Self {
        Self::Classic(Box::new(Classic::new(id.clone(), rules.clone(), now)))
    }

    pub(super) fn restored_classic(id: &GroupId, rules: &Arc<Rules>, value: GroupMetadataValue) -> Self {
        let mut group = Classic::new(id.clone(), rules.clone(), value.current_state_timestamp);
        group.restore(value);
        Self::Classic(Box::new(group))
    }

    pub(super) fn new_consumer(id: &GroupId, rules: &Arc<Rules>) -> Self {
        Self::Consumer(Box::new(Consumer::new(id.clone(), rules.clone())))
    }

    pub(super) fn classic(&mut self) -> Option<&mut Classic> {
        if let Self::Classic(group) = self { Some(group) } else { None }
    }

    pub(super) fn consumer(&mut self) -> Option<&mut Consumer> {
        if let Self::Consumer(group) = self { Some(group) } else { None }
    }

    pub(super) fn stage(&self) -> Stage {
        match self {
            Self::Classic(group) => Stage::Classic(group.state(), group.generation()),
            Self::Consumer(group) => Stage::Consumer(group.epoch().0),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        either!(self.is_empty())
    }

    pub(super) fn size(&self) -> usize {
        either!(self.size())
    }

    /// Whether every member has its assignment. It may look at each of them.
    pub(super) fn is_at_rest(&self) -> bool {
        either!(self.is_at_rest())
    }

    /// `None` where the members' subscriptions cannot be read.
    pub(super) fn subscribed_partitions(&self, image: &Image) -> Option<usize> {
        either!(self.subscribed_partitions(image))
    }

    pub(super) fn has_pending_members(&self) -> bool {
        matches!(self, Self::Classic(group) if group.has_pending_members())
    }

    pub(super) fn listed(&self) -> ListedGroup {
        either!(self.listed())
    }

    pub(super) fn is_subscribed_to(&self, topic: &str) -> bool {
        either!(self.is_subscribed_to(topic))
    }

    /// `None` while the offsets on `topic` are kept whatever their age.
    pub(super) fn retention(&self, topic: &str) -> Option<Retention> {
        match self {
            Self::Classic(group) => group.retention(topic),
            Self::Consumer(group) => (!group.is_subscribed_to(topic)).then_some(Retention::FromCommit),
        }
    }

    /// Says whether `committer` may commit all of `partitions`. While a group has no members, anyone outside it may.
    pub(super) fn admit_commit(
        &mut self,
        committer: &Committer<'_>,
        partitions: impl Iterator<Item = TopicPartition>,
        step: &Step<'_>,
    ) -> Result<(), ErrorCode> {
        match self {
            _ if self.is_empty() && committer.is_outsider() || committer.is_bare_producer() => Ok(()),
            Self::Classic(group) => group.admit_commit(committer, step),
            Self::Consumer(group) => group.admit_commit(committer, partitions),
        }
    }

    pub(super) fn admit_fetch(&self, member_id: Option<&str>, epoch: i32) -> Result<(), ErrorCode> {
        if let Self::Consumer(group) = self { group.admit_fetch(member_id, epoch) } else { Ok(()) }
    }

    pub(super) fn admit_offset_delete(&self) -> Result<(), ErrorCode> {
        if let Self::Classic(group) = self { group.admit_offset_delete() } else { Ok(()) }
    }

    /// Gives a code for each of `leaving`.
    pub(super) fn leave(&mut self, leaving: &[MemberIdentity], step: &mut Step<'_>) -> Vec<ErrorCode> {
        either!(self.leave(leaving, step))
    }

    pub(super) fn force_rebalance(&mut self, step: &mut Step<'_>) {
        either!(self.force_rebalance("a fault was injected", step));
    }

    pub(super) fn connection_closed(&mut self, connection: ConnectionId, by: ClosedBy, step: &Step<'_>) {
        either!(self.presence.connection_closed(connection, by, step.now));
    }

    pub(super) fn loaded(&mut self, step: &mut Step<'_>) {
        either!(self.loaded(step));
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        either!(self.next_deadline())
    }

    /// Does all that has become due, through time or through the last change.
    pub(super) fn settle(&mut self, step: &mut Step<'_>) {
        either!(self.settle(step));
    }

    /// Removes a membership with no members from the log.
    pub(super) fn erase(&self, id: &str, step: &mut Step<'_>) {
        match self {
            Self::Classic(_) => records::write_group(id, None, step),
            Self::Consumer(group) => group.erase(step),
        }
    }
}
