// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 75 DescribeTopicPartitions: DescribeTopicPartitionsRequest => DescribeTopicPartitionsResponse, 0..=0, flexible 0 }

structs! {
    DescribeTopicPartitionsRequest {
        topics: Vec<TopicRequest> [0..],
        response_partition_limit: i32 [0..] = 2000,
        cursor: Option<Cursor> [0..],
    }
    TopicRequest {
        name: String [0..],
    }
    DescribeTopicPartitionsResponse {
        throttle_time_ms: i32 [0..],
        topics: Vec<DescribeTopicPartitionsResponseTopic> [0..],
        next_cursor: Option<Cursor> [0..],
    }
    DescribeTopicPartitionsResponseTopic {
        error_code: ErrorCode [0..],
        name: Option<String> [0..] = Some(String::default()),
        topic_id: TopicId [0..],
        is_internal: bool [0..],
        partitions: Vec<DescribeTopicPartitionsResponsePartition> [0..],
        topic_authorized_operations: i32 [0..] = -2147483648,
    }
    DescribeTopicPartitionsResponsePartition {
        error_code: ErrorCode [0..],
        partition_index: PartitionIndex [0..],
        leader_id: NodeId [0..],
        leader_epoch: LeaderEpoch [0..] = LeaderEpoch(-1),
        replica_nodes: Vec<NodeId> [0..],
        isr_nodes: Vec<NodeId> [0..],
        eligible_leader_replicas: Option<Vec<NodeId>> [0..],
        last_known_elr: Option<Vec<NodeId>> [0..],
        offline_replicas: Vec<NodeId> [0..],
    }
    Cursor {
        topic_name: String [0..],
        partition_index: PartitionIndex [0..],
    }
}
