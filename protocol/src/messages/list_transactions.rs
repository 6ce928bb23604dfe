// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 66 ListTransactions: ListTransactionsRequest => ListTransactionsResponse, 0..=2, flexible 0 }

structs! {
    ListTransactionsRequest {
        state_filters: Vec<String> [0..],
        producer_id_filters: Vec<i64> [0..],
        duration_filter: i64 [1..] = -1,
        transactional_id_pattern: Option<String> [2..],
    }
    ListTransactionsResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        unknown_state_filters: Vec<String> [0..],
        transaction_states: Vec<TransactionState> [0..],
    }
    TransactionState {
        transactional_id: String [0..],
        producer_id: ProducerId [0..],
        transaction_state: String [0..],
    }
}
