//! A group as the log holds it: a record for each of its two epochs, and three for each member.
//!
//! Compaction keeps only the last of each, so a replay may meet them in any order. A failover may also keep only the
//! first batches of a large change, so the group epoch is written before what it is about, and the assignment epoch
//! after: then the next coordinator finds the work undone, and does it again.

use std::sync::Arc;
use std::{iter, mem};

use klamm_protocol::messages::TaggedStruct;
use klamm_protocol::messages::consumer_group_records::{
    ConsumerGroupCurrentMemberAssignmentValue as CurrentValue, ConsumerGroupMemberMetadataValue as ProfileValue,
    ConsumerGroupMetadataValue, ConsumerGroupTargetAssignmentMemberValue as TargetValue,
    ConsumerGroupTargetAssignmentMetadataValue, TopicPartition, TopicPartitions,
};

use super::Consumer;
use super::assignor::Assignor;
use super::member::{Current, Epoch, Member, Profile, Progress};
use super::partitions::{Partitions, listed};
use super::subscriptions::{Fingerprint, Selector, Subscription};
use crate::coordinator::group::MemberId;
use crate::coordinator::group::records::{self, ConsumerEntry};
use crate::coordinator::machine::Step;
use crate::pattern::Pattern;

/// A member's last records so far.
#[derive(Default, PartialEq)]
pub(super) struct Replayed {
    profile: Option<ProfileValue>,
    current: Option<CurrentValue>,
    target: Option<TargetValue>,
}

impl Consumer {
    pub(super) fn store_epoch(&self, step: &mut Step<'_>) {
        let value = ConsumerGroupMetadataValue { epoch: self.epoch.0, metadata_hash: self.fingerprint.0 };
        self.write(ConsumerEntry::Epoch(Some(value)), step);
    }

    pub(super) fn store_assignment_epoch(&self, step: &mut Step<'_>) {
        let (assignment_epoch, assignment_timestamp) = (self.assignment_epoch.0, step.wall);
        let value = ConsumerGroupTargetAssignmentMetadataValue { assignment_epoch, assignment_timestamp };
        self.write(ConsumerEntry::AssignmentEpoch(Some(value)), step);
    }

    pub(super) fn store_profile(&self, id: &MemberId, step: &mut Step<'_>) {
        self.write(ConsumerEntry::Profile(id.to_string(), Some((&self.members[id].profile).into())), step);
    }

    pub(super) fn store_current(&self, id: &MemberId, step: &mut Step<'_>) {
        self.write(ConsumerEntry::Current(id.to_string(), Some((&self.members[id].current).into())), step);
    }

    pub(super) fn store_target(&self, id: &MemberId, step: &mut Step<'_>) {
        let topics =
            self.members[id].target.lists().map(|(topic_id, partitions)| TopicPartition { topic_id, partitions });
        self.write(
            ConsumerEntry::Target(id.to_string(), Some(TargetValue { topic_partitions: topics.collect() })),
            step,
        );
    }

    pub(super) fn erase_member(&self, id: &str, step: &mut Step<'_>) {
        self.write(ConsumerEntry::Current(id.to_owned(), None), step);
        self.write(ConsumerEntry::Target(id.to_owned(), None), step);
        self.write(ConsumerEntry::Profile(id.to_owned(), None), step);
    }

    /// Only for a group with no members.
    pub(in crate::coordinator::group) fn erase(&self, step: &mut Step<'_>) {
        self.write(ConsumerEntry::AssignmentEpoch(None), step);
        self.write(ConsumerEntry::Epoch(None), step);
    }

    fn write(&self, entry: ConsumerEntry, step: &mut Step<'_>) {
        records::write_consumer(&self.id, entry, step);
    }

    pub(in crate::coordinator::group) fn replay(&mut self, entry: ConsumerEntry) {
        match entry {
            ConsumerEntry::Epoch(value) => {
                let value = value.unwrap_or_default();
                (self.epoch, self.fingerprint) = (Epoch(value.epoch), Fingerprint(value.metadata_hash));
            }
            ConsumerEntry::AssignmentEpoch(value) => {
                self.assignment_epoch = value.map_or(Epoch::FIRST, |value| Epoch(value.assignment_epoch));
            }
            ConsumerEntry::Profile(id, value) => self.replay_member(id, |member| member.profile = value),
            ConsumerEntry::Current(id, value) => self.replay_member(id, |member| member.current = value),
            ConsumerEntry::Target(id, value) => self.replay_member(id, |member| member.target = value),
        }
    }

    fn replay_member(&mut self, id: String, change: impl FnOnce(&mut Replayed)) {
        let mut member = self.replayed.remove(id.as_str()).unwrap_or_default();
        change(&mut member);
        if member != Replayed::default() {
            self.replayed.insert(id.into(), member);
        }
    }

    /// Gives each member a whole session in which to find the coordinator again.
    pub(in crate::coordinator::group) fn loaded(&mut self, step: &mut Step<'_>) {
        for (id, Replayed { profile, current, target }) in mem::take(&mut self.replayed) {
            let target = target.unwrap_or_default().topic_partitions;
            let member = Member {
                profile: profile.map(Into::into).unwrap_or_default(),
                current: current.map(Into::into).unwrap_or_default(),
                target: target.iter().flat_map(|topic| listed(topic.topic_id, &topic.partitions)).collect(),
            };
            self.insert(&id, member, step);
            self.renew_session(&id, step);
            self.time_revocation(&id, step);
        }
        // Topics may have changed while no coordinator looked, and a static member's return may be half written.
        self.topics_in_doubt = true;
    }
}

impl From<&Profile> for ProfileValue {
    fn from(profile: &Profile) -> Self {
        Self {
            instance_id: profile.instance_id.clone(),
            rack_id: profile.rack_id.clone(),
            client_id: profile.client_id.clone(),
            client_host: profile.client_host.clone(),
            subscribed_topic_names: profile.subscription.names.iter().cloned().collect(),
            subscribed_topic_regex: Some(profile.subscription.regex().to_owned()),
            rebalance_timeout_ms: profile.rebalance_timeout_ms,
            server_assignor: profile.assignor.map(|assignor| assignor.name().to_owned()),
            classic_member_metadata: TaggedStruct(None),
        }
    }
}

impl From<ProfileValue> for Profile {
    fn from(value: ProfileValue) -> Self {
        let source = value.subscribed_topic_regex.filter(|source| !source.is_empty());
        let pattern = source.and_then(|source| {
            let compiled = Pattern::compile(&source);
            compiled.inspect_err(|reason| tracing::warn!(?source, "dropping a stored pattern, since {reason}")).ok()
        });
        // The log does not say who the member is. Its next heartbeat does, before it is given anything.
        let selector = pattern.map(|pattern| Selector { pattern: Arc::new(pattern), viewer: None });
        let names = Arc::new(value.subscribed_topic_names.into_iter().collect());
        Self {
            instance_id: value.instance_id,
            rack_id: value.rack_id,
            client_id: value.client_id,
            client_host: value.client_host,
            rebalance_timeout_ms: value.rebalance_timeout_ms,
            assignor: value.server_assignor.as_deref().and_then(Assignor::named),
            subscription: Subscription { names, selector },
        }
    }
}

impl From<&Current> for CurrentValue {
    fn from(current: &Current) -> Self {
        let write = |partitions: &Partitions<Epoch>| {
            let topics = partitions.topics().map(|(topic_id, entries)| {
                let (partitions, epochs) = entries.iter().map(|&(index, since)| (index, since.0)).unzip();
                TopicPartitions { topic_id, partitions, assignment_epochs: Some(epochs) }
            });
            topics.collect()
        };
        Self {
            member_epoch: current.epoch.0,
            previous_member_epoch: current.previous_epoch.0,
            state: current.progress as i8,
            assigned_partitions: write(&current.assigned),
            partitions_pending_revocation: write(&current.revoking),
        }
    }
}

impl From<CurrentValue> for Current {
    fn from(value: CurrentValue) -> Self {
        let read = |topics: &[TopicPartitions]| {
            let entries = topics.iter().flat_map(|topic| {
                let epochs = topic.assignment_epochs.iter().flatten().copied().chain(iter::repeat(value.member_epoch));
                listed(topic.topic_id, &topic.partitions).zip(epochs.map(Epoch))
            });
            entries.filter(|(held, _)| held.partition.known().is_some()).collect()
        };
        Self {
            epoch: Epoch(value.member_epoch),
            previous_epoch: Epoch(value.previous_member_epoch),
            progress: match value.state {
                0 => Progress::Stable,
                1 => Progress::Revoking,
                _ => Progress::Waiting,
            },
            assigned: read(&value.assigned_partitions),
            revoking: read(&value.partitions_pending_revocation),
        }
    }
}
