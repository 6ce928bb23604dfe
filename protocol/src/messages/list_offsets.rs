// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 2 ListOffsets: ListOffsetsRequest => ListOffsetsResponse, 1..=11, flexible 6 }

structs! {
    ListOffsetsRequest {
        replica_id: NodeId [0..],
        isolation_level: i8 [2..],
        topics: Vec<ListOffsetsTopic> [0..],
        timeout_ms: i32 [10..],
    }
    ListOffsetsTopic {
        name: String [0..],
        partitions: Vec<ListOffsetsPartition> [0..],
    }
    ListOffsetsPartition {
        partition_index: PartitionIndex [0..],
        current_leader_epoch: LeaderEpoch [4..] = LeaderEpoch(-1),
        timestamp: Timestamp [0..],
    }
    ListOffsetsResponse {
        throttle_time_ms: i32 [2..],
        topics: Vec<ListOffsetsTopicResponse> [0..],
    }
    ListOffsetsTopicResponse {
        name: String [0..],
        partitions: Vec<ListOffsetsPartitionResponse> [0..],
    }
    ListOffsetsPartitionResponse {
        partition_index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
        timestamp: Timestamp [1..] = Timestamp(-1),
        offset: Offset [1..] = Offset(-1),
        leader_epoch: LeaderEpoch [4..] = LeaderEpoch(-1),
    }
}
