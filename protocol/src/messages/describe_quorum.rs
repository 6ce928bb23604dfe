// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 55 DescribeQuorum: DescribeQuorumRequest => DescribeQuorumResponse, 0..=2, flexible 0 }

structs! {
    DescribeQuorumRequest {
        topics: Vec<AskedTopicData> [0..],
    }
    AskedTopicData {
        topic_name: String [0..],
        partitions: Vec<AskedPartitionData> [0..],
    }
    AskedPartitionData {
        partition_index: PartitionIndex [0..],
    }
    DescribeQuorumResponse {
        error_code: ErrorCode [0..],
        error_message: Option<String> [2..] = Some(String::default()),
        topics: Vec<TopicData> [0..],
        nodes: Vec<Node> [2..],
    }
    TopicData {
        topic_name: String [0..],
        partitions: Vec<PartitionData> [0..],
    }
    PartitionData {
        partition_index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [2..] = Some(String::default()),
        leader_id: NodeId [0..],
        leader_epoch: LeaderEpoch [0..],
        high_watermark: Offset [0..],
        current_voters: Vec<ReplicaState> [0..],
        observers: Vec<ReplicaState> [0..],
    }
    Node {
        node_id: NodeId [2..],
        listeners: Vec<Listener> [2..],
    }
    Listener {
        name: String [2..],
        host: String [2..],
        port: u16 [2..],
    }
    ReplicaState {
        replica_id: NodeId [0..],
        replica_directory_id: Uuid [2..],
        log_end_offset: Offset [0..],
        last_fetch_timestamp: Timestamp [1..] = Timestamp(-1),
        last_caught_up_timestamp: Timestamp [1..] = Timestamp(-1),
    }
}
