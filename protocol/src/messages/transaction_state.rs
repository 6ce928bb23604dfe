// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

message! { TransactionLogKey, 0..=0 }
message! { TransactionLogValue, 0..=1, flexible 1 }

structs! {
    TransactionLogKey {
        transactional_id: String [0..=0],
    }
    TransactionLogValue {
        producer_id: ProducerId [0..],
        producer_epoch: ProducerEpoch [0..],
        transaction_timeout_ms: i32 [0..],
        transaction_status: i8 [0..],
        transaction_partitions: Option<Vec<PartitionsSchema>> [0..] = Some(Vec::default()),
        transaction_last_update_timestamp_ms: Timestamp [0..],
        transaction_start_timestamp_ms: Timestamp [0..],
        #0 previous_producer_id: ProducerId [1..] = ProducerId(-1),
        #1 next_producer_id: ProducerId [1..] = ProducerId(-1),
        #2 client_transaction_version: i16 [1..],
        #3 next_producer_epoch: ProducerEpoch [1..] = ProducerEpoch(-1),
    }
    PartitionsSchema {
        topic: String [0..],
        partition_ids: Vec<PartitionIndex> [0..],
    }
}
