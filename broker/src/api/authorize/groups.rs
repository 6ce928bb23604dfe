//! The rights that requests about groups and their offsets need.

use klamm_protocol::messages::consumer_group_describe::*;
use klamm_protocol::messages::consumer_group_heartbeat::ConsumerGroupHeartbeatRequest;
use klamm_protocol::messages::delete_groups::DeleteGroupsRequest;
use klamm_protocol::messages::describe_groups::DescribeGroupsRequest;
use klamm_protocol::messages::find_coordinator::FindCoordinatorRequest;
use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::join_group::JoinGroupRequest;
use klamm_protocol::messages::leave_group::LeaveGroupRequest;
use klamm_protocol::messages::list_groups::{ListGroupsRequest, ListGroupsResponse};
use klamm_protocol::messages::offset_commit::OffsetCommitRequest;
use klamm_protocol::messages::offset_delete::OffsetDeleteRequest;
use klamm_protocol::messages::offset_fetch::{OffsetFetchRequest, OffsetFetchResponse};
use klamm_protocol::messages::sync_group::SyncGroupRequest;
use klamm_protocol::{ErrorCode, TopicId};
use klamm_raft::metadata::Image;
use klamm_raft::metadata::acl::Operation::{Delete, Describe, Read};
use klamm_raft::metadata::acl::Resource;

use super::{Check, Guarded, Judged, Rights};
use crate::api::find_coordinator::{FIRST_VERSION_WITH_MANY_KEYS, GROUP, TRANSACTION};
use crate::api::parts::topic_name;

rules! {
    JoinGroupRequest: groups(Read);
    SyncGroupRequest: groups(Read);
    HeartbeatRequest: groups(Read);
    LeaveGroupRequest: groups(Read);
    DescribeGroupsRequest: groups(Describe);
    DeleteGroupsRequest: groups(Delete);
}

impl Guarded for FindCoordinatorRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let has_many = check.call.version >= FIRST_VERSION_WITH_MANY_KEYS;
        let keys = if has_many { &self.coordinator_keys[..] } else { std::slice::from_ref(&self.key) };
        let verdicts = keys.iter().map(|key| match self.key_type {
            GROUP => check.rights.demand(Describe, Resource::group(key)),
            TRANSACTION => check.rights.demand(Describe, Resource::transactional_id(key)),
            // The handler refuses it.
            _ => Ok(()),
        });
        let verdicts = verdicts.collect();
        check.in_turn(self, verdicts)
    }
}

/// The coordinator keeps a regular expression to the topics that the member may describe.
impl Guarded for ConsumerGroupHeartbeatRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        check.groups(self, Read)?;
        let mut names = self.subscribed_topic_names.iter().flatten();
        let verdict = names.try_for_each(|name| check.rights.demand(Describe, Resource::topic(name)));
        check.all_or_nothing(self, verdict)
    }
}

impl Guarded for OffsetCommitRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let verdict = check.rights.demand(Read, Resource::group(&self.group_id));
        check.all_or_nothing(self, verdict)?;
        check.topics(self, Read)
    }
}

impl Guarded for OffsetDeleteRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let verdict = check.rights.demand(Delete, Resource::group(&self.group_id));
        check.all_or_nothing(self, verdict)?;
        check.topics(self, Read)
    }
}

impl Guarded for OffsetFetchRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let may_see = |group: &str| check.rights.demand(Describe, Resource::group(group));
        // Version 1 has no code for the group, and so does not show it to the sieve.
        if check.call.version == 1 {
            let verdict = may_see(&self.group_id);
            check.all_or_nothing(self, verdict)?;
        }
        let mut judge_topic = check.topic_judge(Describe);
        check.each(self, |part| match part.partition {
            Some(_) => judge_topic(part),
            None => may_see(part.group.unwrap_or_default()),
        })
    }

    fn censor(response: &mut OffsetFetchResponse, rights: &Rights, image: &Image) {
        let may_see = |name: &str, id| topic_name(image, name, id).is_some_and(|name| rights.may_see_topic(name));
        response.topics.retain(|topic| may_see(&topic.name, TopicId::NONE));
        response.groups.iter_mut().for_each(|group| group.topics.retain(|it| may_see(&it.name, it.topic_id)));
    }
}

impl Guarded for ListGroupsRequest {
    fn authorize(&mut self, _: &Check<'_>) -> Judged<Self> {
        Ok(())
    }

    fn censor(response: &mut ListGroupsResponse, rights: &Rights, _: &Image) {
        if !rights.has(Describe, Resource::CLUSTER) {
            response.groups.retain(|group| rights.has(Describe, Resource::group(&group.group_id)));
        }
    }
}

impl Guarded for ConsumerGroupDescribeRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        check.groups(self, Describe)
    }

    fn censor(response: &mut ConsumerGroupDescribeResponse, rights: &Rights, _: &Image) {
        for group in &mut response.groups {
            let assignments = group.members.iter().flat_map(|member| [&member.assignment, &member.target_assignment]);
            let is_hidden =
                |topic: &TopicPartitions| rights.demand(Describe, Resource::topic(&topic.topic_name)).is_err();
            if assignments.flat_map(|assignment| &assignment.topic_partitions).any(is_hidden) {
                *group = DescribedGroup {
                    group_id: std::mem::take(&mut group.group_id),
                    error_code: ErrorCode::TOPIC_AUTHORIZATION_FAILED,
                    error_message: Some("The group is assigned a topic that the client may not describe.".into()),
                    ..Default::default()
                };
            }
        }
    }
}
