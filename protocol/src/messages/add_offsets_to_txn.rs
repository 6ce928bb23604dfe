// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 25 AddOffsetsToTxn: AddOffsetsToTxnRequest => AddOffsetsToTxnResponse, 0..=4, flexible 3 }

structs! {
    AddOffsetsToTxnRequest {
        transactional_id: String [0..],
        producer_id: ProducerId [0..],
        producer_epoch: ProducerEpoch [0..],
        group_id: String [0..],
    }
    AddOffsetsToTxnResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
    }
}
