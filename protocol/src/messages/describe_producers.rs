// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 61 DescribeProducers: DescribeProducersRequest => DescribeProducersResponse, 0..=0, flexible 0 }

structs! {
    DescribeProducersRequest {
        topics: Vec<TopicRequest> [0..],
    }
    TopicRequest {
        name: String [0..],
        partition_indexes: Vec<PartitionIndex> [0..],
    }
    DescribeProducersResponse {
        throttle_time_ms: i32 [0..],
        topics: Vec<TopicResponse> [0..],
    }
    TopicResponse {
        name: String [0..],
        partitions: Vec<PartitionResponse> [0..],
    }
    PartitionResponse {
        partition_index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..],
        active_producers: Vec<ProducerState> [0..],
    }
    ProducerState {
        producer_id: ProducerId [0..],
        producer_epoch: i32 [0..],
        last_sequence: i32 [0..] = -1,
        last_timestamp: Timestamp [0..] = Timestamp(-1),
        coordinator_epoch: i32 [0..],
        current_txn_start_offset: Offset [0..] = Offset(-1),
    }
}
