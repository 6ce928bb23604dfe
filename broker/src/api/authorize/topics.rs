//! The rights that it takes to describe and change topics.

use klamm_protocol::messages::alter_partition_reassignments::AlterPartitionReassignmentsRequest;
use klamm_protocol::messages::alter_replica_log_dirs::AlterReplicaLogDirsRequest;
use klamm_protocol::messages::create_partitions::CreatePartitionsRequest;
use klamm_protocol::messages::create_topics::{CreateTopicsRequest, CreateTopicsResponse};
use klamm_protocol::messages::delete_topics::DeleteTopicsRequest;
use klamm_protocol::messages::describe_topic_partitions::DescribeTopicPartitionsRequest;
use klamm_protocol::messages::elect_leaders::ElectLeadersRequest;
use klamm_protocol::messages::metadata::MetadataRequest;
use klamm_protocol::{ErrorCode, TopicId};
use klamm_raft::metadata::Image;
use klamm_raft::metadata::acl::Operation::{Alter, Delete, Describe, DescribeConfigs};
use klamm_raft::metadata::acl::Resource;

use super::{Check, Guarded, Judged, Rights};

// Replies about all topics are streamed or paged, so they must leave out what is hidden as they are made.
rules! {
    MetadataRequest: handler;
    DescribeTopicPartitionsRequest: handler;
    CreatePartitionsRequest: topics(Alter);
    AlterReplicaLogDirsRequest: cluster(Alter);
}

impl Guarded for CreateTopicsRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        check.each(self, |part| check.rights.demand_creation(part.topic.unwrap_or_default()))
    }

    fn censor(response: &mut CreateTopicsResponse, rights: &Rights, _: &Image) {
        for topic in response.topics.iter_mut().filter(|topic| topic.error_code == ErrorCode::NONE) {
            if !rights.has(DescribeConfigs, Resource::topic(&topic.name)) {
                (topic.num_partitions, topic.replication_factor, topic.configs) = (-1, -1, Some(Vec::new()));
                topic.topic_config_error_code = ErrorCode::TOPIC_AUTHORIZATION_FAILED;
            }
        }
    }
}

/// Only those who may describe a topic learn whether it exists, or the name that goes with its id.
impl Guarded for DeleteTopicsRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let (rights, image) = (check.rights, check.call.image());
        if rights.has(Delete, Resource::CLUSTER) {
            return Ok(());
        }
        let by_name = |name: &str| {
            rights.demand(Describe, Resource::topic(name))?;
            image.topic(name).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?;
            rights.demand(Delete, Resource::topic(name))
        };
        // The controller may know an id that this node has yet to hear of.
        let name_of = |id| image.topic_by_id(id).map(|topic| &*topic.name).ok_or(ErrorCode::UNKNOWN_TOPIC_ID);
        let others = self.topics.iter().map(|asked| match (&asked.name, asked.topic_id) {
            // The handler refuses these.
            (None, TopicId::NONE) => Ok(()),
            (Some(name), TopicId::NONE) => by_name(name),
            (Some(_), _) => Ok(()),
            (None, id) => rights.demand(Delete, Resource::topic(name_of(id)?)),
        });
        let verdicts = self.topic_names.iter().map(|name| by_name(name)).chain(others).collect();
        check.in_turn(self, verdicts).map_err(|mut refusal| {
            for result in refusal.response.responses.iter_mut().filter(|result| result.name.is_none()) {
                result.name = name_of(result.topic_id).ok().filter(|name| rights.may_see_topic(name)).map(Into::into);
            }
            refusal
        })
    }
}

impl Guarded for ElectLeadersRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        check.whole(self, Alter, Resource::CLUSTER).map_err(|mut refusal| {
            refusal.response.error_code = ErrorCode::CLUSTER_AUTHORIZATION_FAILED;
            refusal
        })
    }
}

impl Guarded for AlterPartitionReassignmentsRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        check.whole(self, Alter, Resource::CLUSTER).map_err(|mut refusal| {
            (refusal.response.error_code, refusal.response.error_message) =
                (ErrorCode::CLUSTER_AUTHORIZATION_FAILED, None);
            refusal
        })
    }
}
