// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 9 OffsetFetch: OffsetFetchRequest => OffsetFetchResponse, 1..=10, flexible 6 }

structs! {
    OffsetFetchRequest {
        group_id: String [0..=7],
        topics: Option<Vec<OffsetFetchRequestTopic>> [0..=7] nullable 2 = Some(Vec::default()),
        groups: Vec<OffsetFetchRequestGroup> [8..],
        require_stable: bool [7..],
    }
    OffsetFetchRequestTopic {
        name: String [0..=7],
        partition_indexes: Vec<PartitionIndex> [0..=7],
    }
    OffsetFetchRequestGroup {
        group_id: String [8..],
        member_id: Option<String> [9..],
        member_epoch: i32 [9..] = -1,
        topics: Option<Vec<OffsetFetchRequestTopics>> [8..] = Some(Vec::default()),
    }
    OffsetFetchRequestTopics {
        name: String [8..=9],
        topic_id: TopicId [10..],
        partition_indexes: Vec<PartitionIndex> [8..],
    }
    OffsetFetchResponse {
        throttle_time_ms: i32 [3..],
        topics: Vec<OffsetFetchResponseTopic> [0..=7],
        error_code: ErrorCode [2..=7],
        groups: Vec<OffsetFetchResponseGroup> [8..],
    }
    OffsetFetchResponseTopic {
        name: String [0..=7],
        partitions: Vec<OffsetFetchResponsePartition> [0..=7],
    }
    OffsetFetchResponsePartition {
        partition_index: PartitionIndex [0..=7],
        committed_offset: Offset [0..=7],
        committed_leader_epoch: LeaderEpoch [5..=7] = LeaderEpoch(-1),
        metadata: Option<String> [0..=7] = Some(String::default()),
        error_code: ErrorCode [0..=7],
    }
    OffsetFetchResponseGroup {
        group_id: String [8..],
        topics: Vec<OffsetFetchResponseTopics> [8..],
        error_code: ErrorCode [8..],
    }
    OffsetFetchResponseTopics {
        name: String [8..=9],
        topic_id: TopicId [10..],
        partitions: Vec<OffsetFetchResponsePartitions> [8..],
    }
    OffsetFetchResponsePartitions {
        partition_index: PartitionIndex [8..],
        committed_offset: Offset [8..],
        committed_leader_epoch: LeaderEpoch [8..] = LeaderEpoch(-1),
        metadata: Option<String> [8..] = Some(String::default()),
        error_code: ErrorCode [8..],
    }
}
