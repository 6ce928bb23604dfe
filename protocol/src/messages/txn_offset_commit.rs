// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 28 TxnOffsetCommit: TxnOffsetCommitRequest => TxnOffsetCommitResponse, 0..=6, flexible 3 }

structs! {
    TxnOffsetCommitRequest {
        transactional_id: String [0..],
        group_id: String [0..],
        producer_id: ProducerId [0..],
        producer_epoch: ProducerEpoch [0..],
        generation_id_or_member_epoch: i32 [3..] = -1,
        member_id: String [3..],
        group_instance_id: Option<String> [3..],
        topics: Vec<TxnOffsetCommitRequestTopic> [0..],
    }
    TxnOffsetCommitRequestTopic {
        name: String [0..=5],
        topic_id: TopicId [6..],
        partitions: Vec<TxnOffsetCommitRequestPartition> [0..],
    }
    TxnOffsetCommitRequestPartition {
        partition_index: PartitionIndex [0..],
        committed_offset: Offset [0..],
        committed_leader_epoch: LeaderEpoch [2..] = LeaderEpoch(-1),
        committed_metadata: Option<String> [0..] = Some(String::default()),
    }
    TxnOffsetCommitResponse {
        throttle_time_ms: i32 [0..],
        topics: Vec<TxnOffsetCommitResponseTopic> [0..],
    }
    TxnOffsetCommitResponseTopic {
        name: String [0..=5],
        topic_id: TopicId [6..],
        partitions: Vec<TxnOffsetCommitResponsePartition> [0..],
    }
    TxnOffsetCommitResponsePartition {
        partition_index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
    }
}
