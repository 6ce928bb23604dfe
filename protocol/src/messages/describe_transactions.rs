// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 65 DescribeTransactions: DescribeTransactionsRequest => DescribeTransactionsResponse, 0..=0, flexible 0 }

structs! {
    DescribeTransactionsRequest {
        transactional_ids: Vec<String> [0..],
    }
    DescribeTransactionsResponse {
        throttle_time_ms: i32 [0..],
        transaction_states: Vec<TransactionState> [0..],
    }
    TransactionState {
        error_code: ErrorCode [0..],
        transactional_id: String [0..],
        transaction_state: String [0..],
        transaction_timeout_ms: i32 [0..],
        transaction_start_time_ms: Timestamp [0..],
        producer_id: ProducerId [0..],
        producer_epoch: ProducerEpoch [0..],
        topics: Vec<TopicData> [0..],
    }
    TopicData {
        topic: String [0..],
        partitions: Vec<PartitionIndex> [0..],
    }
}
