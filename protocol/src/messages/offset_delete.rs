// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 47 OffsetDelete: OffsetDeleteRequest => OffsetDeleteResponse, 0..=0 }

structs! {
    OffsetDeleteRequest {
        group_id: String [0..],
        topics: Vec<OffsetDeleteRequestTopic> [0..],
    }
    OffsetDeleteRequestTopic {
        name: String [0..],
        partitions: Vec<OffsetDeleteRequestPartition> [0..],
    }
    OffsetDeleteRequestPartition {
        partition_index: PartitionIndex [0..],
    }
    OffsetDeleteResponse {
        error_code: ErrorCode [0..],
        throttle_time_ms: i32 [0..],
        topics: Vec<OffsetDeleteResponseTopic> [0..],
    }
    OffsetDeleteResponseTopic {
        name: String [0..],
        partitions: Vec<OffsetDeleteResponsePartition> [0..],
    }
    OffsetDeleteResponsePartition {
        partition_index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
    }
}
