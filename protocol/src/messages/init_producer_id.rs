// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 22 InitProducerId: InitProducerIdRequest => InitProducerIdResponse, 0..=5, flexible 2 }

structs! {
    InitProducerIdRequest {
        transactional_id: Option<String> [0..] = Some(String::default()),
        transaction_timeout_ms: i32 [0..],
        producer_id: ProducerId [3..] = ProducerId(-1),
        producer_epoch: ProducerEpoch [3..] = ProducerEpoch(-1),
        enable2_pc: bool [6..],
        keep_prepared_txn: bool [6..],
    }
    InitProducerIdResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        producer_id: ProducerId [0..] = ProducerId(-1),
        producer_epoch: ProducerEpoch [0..],
        ongoing_txn_producer_id: ProducerId [6..] = ProducerId(-1),
        ongoing_txn_producer_epoch: ProducerEpoch [6..] = ProducerEpoch(-1),
    }
}
