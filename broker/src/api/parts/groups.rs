//! The parts of requests about groups and their offsets.

use std::collections::BTreeMap;

use klamm_protocol::messages::consumer_group_describe::{self, ConsumerGroupDescribeRequest};
use klamm_protocol::messages::consumer_group_heartbeat::ConsumerGroupHeartbeatRequest;
use klamm_protocol::messages::delete_groups::*;
use klamm_protocol::messages::describe_groups::{DescribeGroupsRequest, DescribedGroup};
use klamm_protocol::messages::find_coordinator::*;
use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::join_group::JoinGroupRequest;
use klamm_protocol::messages::leave_group::LeaveGroupRequest;
use klamm_protocol::messages::list_groups::ListGroupsRequest;
use klamm_protocol::messages::offset_commit::*;
use klamm_protocol::messages::offset_delete::*;
use klamm_protocol::messages::offset_fetch::*;
use klamm_protocol::messages::sync_group::SyncGroupRequest;
use klamm_protocol::{ErrorCode, NodeId, Offset, PartitionIndex};

use super::sieve::merge;
use super::{Name, Parts, Rest, Sieve};
use crate::api::find_coordinator::{FIRST_VERSION_WITH_MANY_KEYS, GROUP};
use crate::coordinator::group::no_offset;

const FIRST_FETCH_WITH_GROUP_ERROR: i16 = 2;
const FIRST_FETCH_WITH_MANY_GROUPS: i16 = 8;

topics! {
    OffsetCommitRequestTopic { name, topic_id; partitions: OffsetCommitRequestPartition }
    OffsetCommitResponseTopic { name, topic_id; partitions: OffsetCommitResponsePartition }
    OffsetDeleteRequestTopic { name; partitions: OffsetDeleteRequestPartition }
    OffsetDeleteResponseTopic { name; partitions: OffsetDeleteResponsePartition }
    OffsetFetchRequestTopic { name; partition_indexes: PartitionIndex }
    OffsetFetchResponseTopic { name; partitions: OffsetFetchResponsePartition }
    OffsetFetchRequestTopics { name, topic_id; partition_indexes: PartitionIndex }
    OffsetFetchResponseTopics { name, topic_id; partitions: OffsetFetchResponsePartitions }
}

whole! {
    JoinGroupRequest [group_id];
    SyncGroupRequest [group_id];
    HeartbeatRequest [group_id];
    LeaveGroupRequest [group_id];
    ConsumerGroupHeartbeatRequest [group_id];
    ListGroupsRequest;
}

by_item! {
    DescribeGroupsRequest.groups [Group] => groups,
        |sieve, id| sieve.group(id),
        |group_id, error_code| DescribedGroup { group_id, error_code, ..Default::default() };
    ConsumerGroupDescribeRequest.group_ids [Group] => groups,
        |sieve, id| sieve.group(id),
        |group_id, error_code| consumer_group_describe::DescribedGroup { group_id, error_code, ..Default::default() };
    DeleteGroupsRequest.groups_names [Group] => results,
        |sieve, id| sieve.group(id),
        |group_id, error_code| DeletableGroupResult { group_id, error_code, error_message: None };
}

by_partition! {
    OffsetCommitRequest.topics [group_id] => topics,
        |asked| asked.partition_index,
        |partition_index, error_code| OffsetCommitResponsePartition { partition_index, error_code };
}

impl Parts for FindCoordinatorRequest {
    const NAMES: &'static [Name] = &[Name::Group];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> FindCoordinatorResponse {
        let is_for_groups = self.key_type == GROUP;
        let judge = |sieve: &mut Sieve<'_>, key: &String| if is_for_groups { sieve.group(key) } else { sieve.whole() };
        let (node_id, port) = (NodeId::NONE, -1);
        if sieve.version < FIRST_VERSION_WITH_MANY_KEYS {
            let error_code = judge(sieve, &self.key);
            return FindCoordinatorResponse { error_code, error_message: None, node_id, port, ..Default::default() };
        }
        let refusal =
            |key, error_code| Coordinator { key, error_code, error_message: None, node_id, port, host: String::new() };
        let coordinators = sieve.each(&mut self.coordinator_keys, judge, refusal);
        FindCoordinatorResponse { coordinators, ..Default::default() }
    }

    fn join(served: &mut FindCoordinatorResponse, refused: FindCoordinatorResponse) {
        served.coordinators.extend(refused.coordinators);
    }

    throttle_time!();
}

/// Clients look for a coordinator's errors beside the group, and take them for fatal beside a partition.
impl Parts for OffsetFetchRequest {
    const NAMES: &'static [Name] = &[Name::Group, Name::Topic, Name::Partition];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> OffsetFetchResponse {
        let mut refused = OffsetFetchResponse::default();
        if sieve.version >= FIRST_FETCH_WITH_MANY_GROUPS {
            self.groups.retain_mut(|OffsetFetchRequestGroup { group_id, topics, .. }| {
                let error_code = sieve.group(group_id);
                let mut refusal = OffsetFetchResponseGroup { group_id: group_id.clone(), topics: vec![], error_code };
                if let (ErrorCode::NONE, Some(topics)) = (error_code, &mut *topics) {
                    refusal.topics = sieve.partitions(Some(group_id), topics, |&index| index, no_offset);
                }
                if error_code == ErrorCode::NONE && refusal.topics.is_empty() {
                    return true;
                }
                refused.groups.push(refusal);
                error_code == ErrorCode::NONE && topics.as_ref().is_some_and(|rest| !rest.is_empty())
            });
            return refused;
        }
        if sieve.version >= FIRST_FETCH_WITH_GROUP_ERROR {
            refused.error_code = sieve.group(&self.group_id);
        }
        if let (ErrorCode::NONE, Some(topics)) = (refused.error_code, &mut self.topics) {
            let refusal = |partition_index, error_code| OffsetFetchResponsePartition {
                partition_index,
                error_code,
                committed_offset: Offset::NONE,
                ..Default::default()
            };
            sieve.rest = Rest::Nothing;
            refused.topics = sieve.partitions(Some(&self.group_id), topics, |&index| index, refusal);
        }
        refused
    }

    fn join(served: &mut OffsetFetchResponse, refused: OffsetFetchResponse) {
        merge(&mut served.topics, refused.topics);
        let places: BTreeMap<_, _> = served.groups.iter().map(|group| group.group_id.clone()).zip(0..).collect();
        for group in refused.groups {
            match places.get(&group.group_id).filter(|_| group.error_code == ErrorCode::NONE) {
                Some(&place) => merge(&mut served.groups[place].topics, group.topics),
                None => served.groups.push(group),
            }
        }
    }

    throttle_time!();
}

impl Parts for OffsetDeleteRequest {
    const NAMES: &'static [Name] = &[Name::Group, Name::Topic, Name::Partition];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> OffsetDeleteResponse {
        if let Err(error_code) = sieve.group(&self.group_id).into_result() {
            return OffsetDeleteResponse { error_code, ..Default::default() };
        }
        sieve.rest = Rest::Nothing;
        let refusal = |partition_index, error_code| OffsetDeleteResponsePartition { partition_index, error_code };
        let topics = sieve.partitions(Some(&self.group_id), &mut self.topics, |it| it.partition_index, refusal);
        OffsetDeleteResponse { topics, ..Default::default() }
    }

    fn join(served: &mut OffsetDeleteResponse, refused: OffsetDeleteResponse) {
        merge(&mut served.topics, refused.topics);
    }

    throttle_time!();
}
