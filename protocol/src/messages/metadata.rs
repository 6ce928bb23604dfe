// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 3 Metadata: MetadataRequest => MetadataResponse, 0..=13, flexible 9 }

structs! {
    MetadataRequest {
        topics: Option<Vec<MetadataRequestTopic>> [0..] nullable 1 = Some(Vec::default()),
        allow_auto_topic_creation: bool [4..] = true,
        include_cluster_authorized_operations: bool [8..=10],
        include_topic_authorized_operations: bool [8..],
    }
    MetadataRequestTopic {
        topic_id: TopicId [10..],
        name: Option<String> [0..] nullable 10 = Some(String::default()),
    }
    MetadataResponse {
        throttle_time_ms: i32 [3..],
        brokers: Vec<MetadataResponseBroker> [0..],
        cluster_id: Option<String> [2..],
        controller_id: NodeId [1..] = NodeId(-1),
        topics: Streamed<MetadataResponseTopic> [0..],
        cluster_authorized_operations: i32 [8..=10] = -2147483648,
        error_code: ErrorCode [13..],
    }
    MetadataResponseBroker {
        node_id: NodeId [0..],
        host: String [0..],
        port: i32 [0..],
        rack: Option<String> [1..],
    }
    MetadataResponseTopic {
        error_code: ErrorCode [0..],
        name: Option<String> [0..] nullable 12 = Some(String::default()),
        topic_id: TopicId [10..],
        is_internal: bool [1..],
        partitions: Streamed<MetadataResponsePartition> [0..],
        topic_authorized_operations: i32 [8..] = -2147483648,
    }
    MetadataResponsePartition {
        error_code: ErrorCode [0..],
        partition_index: PartitionIndex [0..],
        leader_id: NodeId [0..],
        leader_epoch: LeaderEpoch [7..] = LeaderEpoch(-1),
        replica_nodes: Vec<NodeId> [0..],
        isr_nodes: Vec<NodeId> [0..],
        offline_replicas: Vec<NodeId> [5..],
    }
}
