//! What others need to know about a group's membership: tools, and the rules for its offsets.

use std::collections::BTreeSet;

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::Message;
use klamm_protocol::messages::consumer_protocol::ConsumerProtocolSubscription;
use klamm_protocol::messages::describe_groups::{DescribedGroup, DescribedGroupMember};
use klamm_protocol::messages::list_groups::ListedGroup;
use klamm_protocol::wire::Reader;
use klamm_raft::metadata::Image;

use super::{Classic, State};
use crate::coordinator::group::offsets::Retention;

impl State {
    fn name(self) -> &'static str {
        match self {
            Self::Empty => "Empty",
            Self::PreparingRebalance => "PreparingRebalance",
            Self::CompletingRebalance => "CompletingRebalance",
            Self::Stable => "Stable",
        }
    }
}

impl Classic {
    pub(in crate::coordinator::group) fn state(&self) -> State {
        self.state
    }

    pub(in crate::coordinator::group) fn generation(&self) -> i32 {
        self.generation
    }

    pub(in crate::coordinator::group) fn is_empty(&self) -> bool {
        self.state == State::Empty
    }

    pub(in crate::coordinator::group) fn size(&self) -> usize {
        self.members.len()
    }

    pub(in crate::coordinator::group) fn is_at_rest(&self) -> bool {
        matches!(self.state, State::Empty | State::Stable)
    }

    pub(in crate::coordinator::group) fn subscribed_partitions(&self, image: &Image) -> Option<usize> {
        let topics = self.subscribed_topics.as_ref()?.iter().filter_map(|name| image.topic(name));
        Some(topics.map(|topic| topic.partitions.len()).sum())
    }

    pub(in crate::coordinator::group) fn has_pending_members(&self) -> bool {
        !self.pending.is_empty()
    }

    pub(in crate::coordinator::group) fn listed(&self) -> ListedGroup {
        ListedGroup {
            group_id: self.id.to_string(),
            protocol_type: self.protocol_type.clone().unwrap_or_default(),
            group_state: self.state.name().to_owned(),
            group_type: "classic".to_owned(),
        }
    }

    /// Only a stable group shows its protocol and its members' metadata.
    pub(in crate::coordinator::group) fn described(&self) -> DescribedGroup {
        let protocol = self.protocol.as_deref().filter(|_| self.state == State::Stable);
        let members = self.members.iter().map(|(id, member)| DescribedGroupMember {
            member_id: id.to_string(),
            group_instance_id: member.instance_id.clone(),
            client_id: member.client_id.clone(),
            client_host: member.client_host.clone(),
            member_metadata: member.metadata(protocol),
            member_assignment: member.assignment.clone(),
        });
        DescribedGroup {
            group_id: self.id.to_string(),
            group_state: self.state.name().to_owned(),
            protocol_type: self.protocol_type.clone().unwrap_or_default(),
            protocol_data: protocol.unwrap_or_default().to_owned(),
            members: members.collect(),
            ..Default::default()
        }
    }

    /// `None` while the offsets on `topic` are kept whatever their age.
    pub(in crate::coordinator::group) fn retention(&self, topic: &str) -> Option<Retention> {
        match self.state {
            _ if self.protocol_type.is_none() => Some(Retention::FromCommit),
            State::Empty => Some(Retention::From(self.state_since)),
            State::Stable if self.is_of_consumers() && !self.is_subscribed_to(topic) => Some(Retention::FromCommit),
            _ => None,
        }
    }

    /// Only of consumers can the coordinator tell which offsets are in use.
    pub(in crate::coordinator::group) fn admit_offset_delete(&self) -> Result<(), ErrorCode> {
        if self.is_empty() || self.is_of_consumers() { Ok(()) } else { Err(ErrorCode::NON_EMPTY_GROUP) }
    }

    /// Consumers whose subscriptions are not known may be reading anything.
    pub(in crate::coordinator::group) fn is_subscribed_to(&self, topic: &str) -> bool {
        self.subscribed_topics.as_ref().map_or(self.is_of_consumers(), |topics| topics.contains(topic))
    }

    fn is_of_consumers(&self) -> bool {
        self.protocol_type.as_deref() == Some("consumer")
    }

    pub(super) fn read_subscriptions(&self) -> Option<BTreeSet<String>> {
        let mut topics = self.is_of_consumers().then(BTreeSet::new)?;
        for (_, member) in self.members.iter() {
            let metadata = member.metadata(self.protocol.as_deref());
            let mut reader = Reader::sharing(&metadata);
            // Every version opens as the first did, future ones too.
            let _version: i16 = reader.get().ok()?;
            topics.extend(ConsumerProtocolSubscription::read(0, &mut reader).ok()?.topics);
        }
        Some(topics)
    }
}
