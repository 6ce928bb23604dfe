// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 46 ListPartitionReassignments: ListPartitionReassignmentsRequest => ListPartitionReassignmentsResponse, 0..=0, flexible 0 }

structs! {
    ListPartitionReassignmentsRequest {
        timeout_ms: i32 [0..] = 60000,
        topics: Option<Vec<ListPartitionReassignmentsTopics>> [0..],
    }
    ListPartitionReassignmentsTopics {
        name: String [0..],
        partition_indexes: Vec<PartitionIndex> [0..],
    }
    ListPartitionReassignmentsResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        topics: Vec<OngoingTopicReassignment> [0..],
    }
    OngoingTopicReassignment {
        name: String [0..],
        partitions: Vec<OngoingPartitionReassignment> [0..],
    }
    OngoingPartitionReassignment {
        partition_index: PartitionIndex [0..],
        replicas: Vec<NodeId> [0..],
        adding_replicas: Vec<NodeId> [0..],
        removing_replicas: Vec<NodeId> [0..],
    }
}
