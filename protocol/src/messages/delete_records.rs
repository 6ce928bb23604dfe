// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 21 DeleteRecords: DeleteRecordsRequest => DeleteRecordsResponse, 0..=2, flexible 2 }

structs! {
    DeleteRecordsRequest {
        topics: Vec<DeleteRecordsTopic> [0..],
        timeout_ms: i32 [0..],
    }
    DeleteRecordsTopic {
        name: String [0..],
        partitions: Vec<DeleteRecordsPartition> [0..],
    }
    DeleteRecordsPartition {
        partition_index: PartitionIndex [0..],
        offset: Offset [0..],
    }
    DeleteRecordsResponse {
        throttle_time_ms: i32 [0..],
        topics: Vec<DeleteRecordsTopicResult> [0..],
    }
    DeleteRecordsTopicResult {
        name: String [0..],
        partitions: Vec<DeleteRecordsPartitionResult> [0..],
    }
    DeleteRecordsPartitionResult {
        partition_index: PartitionIndex [0..],
        low_watermark: Offset [0..],
        error_code: ErrorCode [0..],
    }
}
