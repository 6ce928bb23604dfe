// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 27 WriteTxnMarkers: WriteTxnMarkersRequest => WriteTxnMarkersResponse, 1..=2, flexible 1 }

structs! {
    WriteTxnMarkersRequest {
        markers: Vec<WritableTxnMarker> [0..],
    }
    WritableTxnMarker {
        producer_id: ProducerId [0..],
        producer_epoch: ProducerEpoch [0..],
        transaction_result: bool [0..],
        topics: Vec<WritableTxnMarkerTopic> [0..],
        coordinator_epoch: i32 [0..],
        transaction_version: i8 [2..],
    }
    WritableTxnMarkerTopic {
        name: String [0..],
        partition_indexes: Vec<PartitionIndex> [0..],
    }
    WriteTxnMarkersResponse {
        markers: Vec<WritableTxnMarkerResult> [0..],
    }
    WritableTxnMarkerResult {
        producer_id: ProducerId [0..],
        topics: Vec<WritableTxnMarkerTopicResult> [0..],
    }
    WritableTxnMarkerTopicResult {
        name: String [0..],
        partitions: Vec<WritableTxnMarkerPartitionResult> [0..],
    }
    WritableTxnMarkerPartitionResult {
        partition_index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
    }
}
