// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 0 Produce: ProduceRequest => ProduceResponse, 3..=13, flexible 9 }

structs! {
    ProduceRequest {
        transactional_id: Option<String> [3..],
        acks: i16 [0..],
        timeout_ms: i32 [0..],
        topic_data: Vec<TopicProduceData> [0..],
    }
    TopicProduceData {
        name: String [0..=12],
        topic_id: TopicId [13..],
        partition_data: Vec<PartitionProduceData> [0..],
    }
    PartitionProduceData {
        index: PartitionIndex [0..],
        records: Option<Records> [0..] = Some(Records::default()),
    }
    ProduceResponse {
        responses: Vec<TopicProduceResponse> [0..],
        throttle_time_ms: i32 [1..],
        #0 node_endpoints: Vec<NodeEndpoint> [10..],
    }
    TopicProduceResponse {
        name: String [0..=12],
        topic_id: TopicId [13..],
        partition_responses: Vec<PartitionProduceResponse> [0..],
    }
    PartitionProduceResponse {
        index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
        base_offset: Offset [0..],
        log_append_time_ms: Timestamp [2..] = Timestamp(-1),
        log_start_offset: Offset [5..] = Offset(-1),
        record_errors: Vec<BatchIndexAndErrorMessage> [8..],
        error_message: Option<String> [8..],
        #0 current_leader: LeaderIdAndEpoch [10..],
    }
    BatchIndexAndErrorMessage {
        batch_index: i32 [8..],
        batch_index_error_message: Option<String> [8..],
    }
    LeaderIdAndEpoch {
        leader_id: NodeId [10..] = NodeId(-1),
        leader_epoch: LeaderEpoch [10..] = LeaderEpoch(-1),
    }
    NodeEndpoint {
        node_id: NodeId [10..],
        host: String [10..],
        port: i32 [10..],
        rack: Option<String> [10..],
    }
}
