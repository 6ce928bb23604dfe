// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 45 AlterPartitionReassignments: AlterPartitionReassignmentsRequest => AlterPartitionReassignmentsResponse, 0..=1, flexible 0 }

structs! {
    AlterPartitionReassignmentsRequest {
        timeout_ms: i32 [0..] = 60000,
        allow_replication_factor_change: bool [1..] = true,
        topics: Vec<ReassignableTopic> [0..],
    }
    ReassignableTopic {
        name: String [0..],
        partitions: Vec<ReassignablePartition> [0..],
    }
    ReassignablePartition {
        partition_index: PartitionIndex [0..],
        replicas: Option<Vec<NodeId>> [0..],
    }
    AlterPartitionReassignmentsResponse {
        throttle_time_ms: i32 [0..],
        allow_replication_factor_change: bool [1..] = true,
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        responses: Vec<ReassignableTopicResponse> [0..],
    }
    ReassignableTopicResponse {
        name: String [0..],
        partitions: Vec<ReassignablePartitionResponse> [0..],
    }
    ReassignablePartitionResponse {
        partition_index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
    }
}
