// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 19 CreateTopics: CreateTopicsRequest => CreateTopicsResponse, 2..=7, flexible 5 }

structs! {
    CreateTopicsRequest {
        topics: Vec<CreatableTopic> [0..],
        timeout_ms: i32 [0..] = 60000,
        validate_only: bool [1..],
    }
    CreatableTopic {
        name: String [0..],
        num_partitions: i32 [0..],
        replication_factor: i16 [0..],
        assignments: Vec<CreatableReplicaAssignment> [0..],
        configs: Vec<CreatableTopicConfig> [0..],
    }
    CreatableReplicaAssignment {
        partition_index: PartitionIndex [0..],
        broker_ids: Vec<NodeId> [0..],
    }
    CreatableTopicConfig {
        name: String [0..],
        value: Option<String> [0..] = Some(String::default()),
    }
    CreateTopicsResponse {
        throttle_time_ms: i32 [2..],
        topics: Vec<CreatableTopicResult> [0..],
    }
    CreatableTopicResult {
        name: String [0..],
        topic_id: TopicId [7..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [1..] = Some(String::default()),
        num_partitions: i32 [5..] = -1,
        replication_factor: i16 [5..] = -1,
        configs: Option<Vec<CreatableTopicConfigs>> [5..] = Some(Vec::default()),
        #0 topic_config_error_code: ErrorCode [5..],
    }
    CreatableTopicConfigs {
        name: String [5..],
        value: Option<String> [5..] = Some(String::default()),
        read_only: bool [5..],
        config_source: i8 [5..] = -1,
        is_sensitive: bool [5..],
    }
}
