// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 23 OffsetForLeaderEpoch: OffsetForLeaderEpochRequest => OffsetForLeaderEpochResponse, 2..=4, flexible 4 }

structs! {
    OffsetForLeaderEpochRequest {
        replica_id: NodeId [3..] = NodeId(-2),
        topics: Vec<OffsetForLeaderTopic> [0..],
    }
    OffsetForLeaderTopic {
        topic: String [0..],
        partitions: Vec<OffsetForLeaderPartition> [0..],
    }
    OffsetForLeaderPartition {
        partition: PartitionIndex [0..],
        current_leader_epoch: LeaderEpoch [2..] = LeaderEpoch(-1),
        leader_epoch: LeaderEpoch [0..],
    }
    OffsetForLeaderEpochResponse {
        throttle_time_ms: i32 [2..],
        topics: Vec<OffsetForLeaderTopicResult> [0..],
    }
    OffsetForLeaderTopicResult {
        topic: String [0..],
        partitions: Vec<EpochEndOffset> [0..],
    }
    EpochEndOffset {
        error_code: ErrorCode [0..],
        partition: PartitionIndex [0..],
        leader_epoch: LeaderEpoch [1..] = LeaderEpoch(-1),
        end_offset: Offset [0..] = Offset(-1),
    }
}
