//! The parts of requests that describe and change topics.

use klamm_protocol::messages::alter_partition_reassignments::*;
use klamm_protocol::messages::alter_replica_log_dirs::*;
use klamm_protocol::messages::create_partitions::*;
use klamm_protocol::messages::create_topics::*;
use klamm_protocol::messages::delete_topics::*;
use klamm_protocol::messages::describe_topic_partitions::*;
use klamm_protocol::messages::elect_leaders::*;
use klamm_protocol::messages::metadata::*;
use klamm_protocol::{ErrorCode, PartitionIndex, TopicId};

use super::sieve::{chain, merge};
use super::{Name, Parts, Rest, Sieve};

const FIRST_METADATA_WITH_ERROR: i16 = 13;
const FIRST_ELECTION_WITH_ERROR: i16 = 1;

topics! {
    TopicPartitions { topic; partitions: PartitionIndex }
    ReplicaElectionResult { topic; partition_result: PartitionResult }
    ReassignableTopic { name; partitions: ReassignablePartition }
    ReassignableTopicResponse { name; partitions: ReassignablePartitionResponse }
    AlterReplicaLogDirTopic { name; partitions: PartitionIndex }
    AlterReplicaLogDirTopicResult { topic_name; partitions: AlterReplicaLogDirPartitionResult }
}

by_item! {
    CreateTopicsRequest.topics [Topic] => topics,
        |sieve, asked| sieve.topic(&asked.name, TopicId::NONE),
        |asked, error_code| {
            CreatableTopicResult { name: asked.name, error_code, error_message: None, ..Default::default() }
        };
    CreatePartitionsRequest.topics [Topic] => results,
        |sieve, asked| sieve.topic(&asked.name, TopicId::NONE),
        |asked, error_code| CreatePartitionsTopicResult { name: asked.name, error_code, error_message: None };
}

by_partition! {
    AlterPartitionReassignmentsRequest.topics => responses,
        |asked| asked.partition_index,
        |partition_index, error_code| ReassignablePartitionResponse { partition_index, error_code, error_message: None };
}

impl Parts for MetadataRequest {
    const NAMES: &'static [Name] = &[Name::Topic];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> MetadataResponse {
        let has_error_code = sieve.version >= FIRST_METADATA_WITH_ERROR;
        let Some(asked) = self.topics.as_mut().filter(|asked| !asked.is_empty()) else {
            let error_code = if has_error_code { sieve.whole() } else { ErrorCode::NONE };
            return MetadataResponse { error_code, ..Default::default() };
        };
        let topics = sieve.each(
            asked,
            |sieve, topic| sieve.topic(topic.name.as_deref().unwrap_or_default(), topic.topic_id),
            |MetadataRequestTopic { name, topic_id }, error_code| MetadataResponseTopic {
                name,
                topic_id,
                error_code,
                ..Default::default()
            },
        );
        if has_error_code && topics.iter().any(|topic| topic.error_code == ErrorCode::REBOOTSTRAP_REQUIRED) {
            sieve.rest = Rest::Nothing;
            return MetadataResponse { error_code: ErrorCode::REBOOTSTRAP_REQUIRED, ..Default::default() };
        }
        // Clients ignore a response without brokers. But in version 0, an empty list would ask for all topics.
        if sieve.version > 0 {
            sieve.rest = Rest::Handle;
        }
        MetadataResponse { topics: topics.into(), ..Default::default() }
    }

    fn join(served: &mut MetadataResponse, refused: MetadataResponse) {
        chain(&mut served.topics, refused.topics);
    }

    throttle_time!();
}

impl Parts for DescribeTopicPartitionsRequest {
    const NAMES: &'static [Name] = &[Name::Topic];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> DescribeTopicPartitionsResponse {
        let topics = sieve.each(
            &mut self.topics,
            |sieve, asked| sieve.topic(&asked.name, TopicId::NONE),
            |asked, error_code| DescribeTopicPartitionsResponseTopic {
                name: Some(asked.name),
                error_code,
                ..Default::default()
            },
        );
        // A cursor must be in a topic of the request.
        self.cursor.take_if(|cursor| topics.iter().any(|topic| topic.name.as_ref() == Some(&cursor.topic_name)));
        DescribeTopicPartitionsResponse { topics, ..Default::default() }
    }

    fn join(served: &mut DescribeTopicPartitionsResponse, refused: DescribeTopicPartitionsResponse) {
        served.topics.extend(refused.topics);
    }

    throttle_time!();
}

impl Parts for DeleteTopicsRequest {
    const NAMES: &'static [Name] = &[Name::Topic];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> DeleteTopicsResponse {
        let refusal =
            |name, topic_id, error_code| DeletableTopicResult { name, topic_id, error_code, error_message: None };
        let mut responses = sieve.each(
            &mut self.topic_names,
            |sieve, name| sieve.topic(name, TopicId::NONE),
            |name, code| refusal(Some(name), TopicId::NONE, code),
        );
        responses.extend(sieve.each(
            &mut self.topics,
            |sieve, asked| sieve.topic(asked.name.as_deref().unwrap_or_default(), asked.topic_id),
            |asked, code| refusal(asked.name, asked.topic_id, code),
        ));
        DeleteTopicsResponse { responses, ..Default::default() }
    }

    fn join(served: &mut DeleteTopicsResponse, refused: DeleteTopicsResponse) {
        served.responses.extend(refused.responses);
    }

    throttle_time!();
}

impl Parts for ElectLeadersRequest {
    const NAMES: &'static [Name] = &[Name::Topic, Name::Partition];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> ElectLeadersResponse {
        let refusal = |partition_id, error_code| PartitionResult { partition_id, error_code, error_message: None };
        let mut refused = ElectLeadersResponse::default();
        match &mut self.topic_partitions {
            Some(topics) => refused.replica_election_results = sieve.partitions(None, topics, |&index| index, refusal),
            None if sieve.version >= FIRST_ELECTION_WITH_ERROR => refused.error_code = sieve.whole(),
            None => {}
        }
        refused
    }

    fn join(served: &mut ElectLeadersResponse, refused: ElectLeadersResponse) {
        merge(&mut served.replica_election_results, refused.replica_election_results);
    }

    throttle_time!();
}

impl Parts for AlterReplicaLogDirsRequest {
    const NAMES: &'static [Name] = &[Name::Topic, Name::Partition];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> AlterReplicaLogDirsResponse {
        let refusal = |partition_index, error_code| AlterReplicaLogDirPartitionResult { partition_index, error_code };
        let results = self.dirs.iter_mut().flat_map(|dir| sieve.partitions(None, &mut dir.topics, |&it| it, refusal));
        AlterReplicaLogDirsResponse { results: results.collect(), ..Default::default() }
    }

    fn join(served: &mut AlterReplicaLogDirsResponse, refused: AlterReplicaLogDirsResponse) {
        merge(&mut served.results, refused.results);
    }

    throttle_time!();
}
