// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 26 EndTxn: EndTxnRequest => EndTxnResponse, 0..=5, flexible 3 }

structs! {
    EndTxnRequest {
        transactional_id: String [0..],
        producer_id: ProducerId [0..],
        producer_epoch: ProducerEpoch [0..],
        committed: bool [0..],
    }
    EndTxnResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        producer_id: ProducerId [5..] = ProducerId(-1),
        producer_epoch: ProducerEpoch [5..] = ProducerEpoch(-1),
    }
}
