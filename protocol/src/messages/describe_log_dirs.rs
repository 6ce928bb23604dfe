// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 35 DescribeLogDirs: DescribeLogDirsRequest => DescribeLogDirsResponse, 1..=5, flexible 2 }

structs! {
    DescribeLogDirsRequest {
        topics: Option<Vec<DescribableLogDirTopic>> [0..] = Some(Vec::default()),
    }
    DescribableLogDirTopic {
        topic: String [0..],
        partitions: Vec<PartitionIndex> [0..],
    }
    DescribeLogDirsResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [3..],
        results: Vec<DescribeLogDirsResult> [0..],
    }
    DescribeLogDirsResult {
        error_code: ErrorCode [0..],
        log_dir: String [0..],
        topics: Vec<DescribeLogDirsTopic> [0..],
        total_bytes: i64 [4..] = -1,
        usable_bytes: i64 [4..] = -1,
        is_cordoned: bool [5..],
    }
    DescribeLogDirsTopic {
        name: String [0..],
        partitions: Vec<DescribeLogDirsPartition> [0..],
    }
    DescribeLogDirsPartition {
        partition_index: PartitionIndex [0..],
        partition_size: i64 [0..],
        offset_lag: i64 [0..],
        is_future_key: bool [0..],
    }
}
