// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 43 ElectLeaders: ElectLeadersRequest => ElectLeadersResponse, 0..=2, flexible 2 }

structs! {
    ElectLeadersRequest {
        election_type: i8 [1..],
        topic_partitions: Option<Vec<TopicPartitions>> [0..] = Some(Vec::default()),
        timeout_ms: i32 [0..] = 60000,
    }
    TopicPartitions {
        topic: String [0..],
        partitions: Vec<PartitionIndex> [0..],
    }
    ElectLeadersResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [1..],
        replica_election_results: Vec<ReplicaElectionResult> [0..],
    }
    ReplicaElectionResult {
        topic: String [0..],
        partition_result: Vec<PartitionResult> [0..],
    }
    PartitionResult {
        partition_id: PartitionIndex [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
    }
}
