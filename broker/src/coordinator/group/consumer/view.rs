//! What others need to know about a group's membership: tools, and the rules for its offsets.

use klamm_protocol::messages::consumer_group_describe::{
    self as describe, Assignment, DescribedGroup, TopicPartitions,
};
use klamm_protocol::messages::list_groups::ListedGroup;
use klamm_raft::metadata::Image;

use super::Consumer;
use super::member::{Epoch, Member};
use super::partitions::Partitions;

/// The type of a member that speaks this protocol. Kafka's groups can also hold classic ones.
const CONSUMER_MEMBER: i8 = 1;

impl Consumer {
    pub(in crate::coordinator::group) fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub(in crate::coordinator::group) fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub(in crate::coordinator::group) fn is_subscribed_to(&self, topic: &str) -> bool {
        self.subscriptions.contains(topic)
    }

    pub(in crate::coordinator::group) fn size(&self) -> usize {
        self.members.len()
    }

    pub(in crate::coordinator::group) fn is_at_rest(&self) -> bool {
        matches!(self.state(), "Empty" | "Stable")
    }

    pub(in crate::coordinator::group) fn subscribed_partitions(&self, image: &Image) -> Option<usize> {
        Some(self.subscriptions.topics(image).map(|topic| topic.partitions.len()).sum())
    }

    fn state(&self) -> &'static str {
        if self.is_empty() {
            "Empty"
        } else if self.assignment_epoch < self.epoch {
            "Assigning"
        } else if self.members.iter().all(|(_, member)| member.current.has_reached(self.epoch)) {
            "Stable"
        } else {
            "Reconciling"
        }
    }

    pub(in crate::coordinator::group) fn listed(&self) -> ListedGroup {
        ListedGroup {
            group_id: self.id.to_string(),
            protocol_type: "consumer".to_owned(),
            group_state: self.state().to_owned(),
            group_type: "consumer".to_owned(),
        }
    }

    pub(in crate::coordinator::group) fn described(&self, image: &Image) -> DescribedGroup {
        let members = self.members.iter().map(|(id, Member { profile, current, target })| describe::Member {
            member_id: id.to_string(),
            instance_id: profile.instance_id.clone(),
            rack_id: profile.rack_id.clone(),
            member_epoch: current.epoch.0,
            client_id: profile.client_id.clone(),
            client_host: profile.client_host.clone(),
            subscribed_topic_names: profile.subscription.names.iter().cloned().collect(),
            subscribed_topic_regex: Some(profile.subscription.regex().to_owned()),
            assignment: with_names(&current.assigned, image),
            target_assignment: with_names(target, image),
            member_type: CONSUMER_MEMBER,
        });
        DescribedGroup {
            group_id: self.id.to_string(),
            group_state: self.state().to_owned(),
            group_epoch: self.epoch.0,
            assignment_epoch: self.assignment_epoch.0,
            assignor_name: self.assignor().name().to_owned(),
            members: members.collect(),
            ..Default::default()
        }
    }
}

/// A deleted topic has no name, and is left out.
fn with_names<T: Copy>(partitions: &Partitions<T>, image: &Image) -> Assignment {
    let topics = partitions.lists().filter_map(|(topic_id, partitions)| {
        Some(TopicPartitions { topic_id, topic_name: image.topic_by_id(topic_id)?.name.to_string(), partitions })
    });
    Assignment { topic_partitions: topics.collect() }
}
