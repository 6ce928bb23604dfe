// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 8 OffsetCommit: OffsetCommitRequest => OffsetCommitResponse, 2..=10, flexible 8 }

structs! {
    OffsetCommitRequest {
        group_id: String [0..],
        generation_id_or_member_epoch: i32 [1..] = -1,
        member_id: String [1..],
        group_instance_id: Option<String> [7..],
        retention_time_ms: i64 [2..=4] = -1,
        topics: Vec<OffsetCommitRequestTopic> [0..],
    }
    OffsetCommitRequestTopic {
        name: String [0..=9],
        topic_id: TopicId [10..],
        partitions: Vec<OffsetCommitRequestPartition> [0..],
    }
    OffsetCommitRequestPartition {
        partition_index: PartitionIndex [0..],
        committed_offset: Offset [0..],
        committed_leader_epoch: LeaderEpoch [6..] = LeaderEpoch(-1),
        committed_metadata: Option<String> [0..] = Some(String::default()),
    }
    OffsetCommitResponse {
        throttle_time_ms: i32 [3..],
        topics: Vec<OffsetCommitResponseTopic> [0..],
    }
    OffsetCommitResponseTopic {
        name: String [0..=9],
        topic_id: TopicId [10..],
        partitions: Vec<OffsetCommitResponsePartition> [0..],
    }
    OffsetCommitResponsePartition {
        partition_index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
    }
}
