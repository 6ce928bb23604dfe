// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 1 Fetch: FetchRequest => FetchResponse, 4..=18, flexible 12 }

structs! {
    FetchRequest {
        replica_id: NodeId [0..=14] = NodeId(-1),
        max_wait_ms: i32 [0..],
        min_bytes: i32 [0..],
        max_bytes: i32 [3..] = 0x7fffffff,
        isolation_level: i8 [4..],
        session_id: i32 [7..],
        session_epoch: i32 [7..] = -1,
        topics: Vec<FetchTopic> [0..],
        forgotten_topics_data: Vec<ForgottenTopic> [7..],
        rack_id: String [11..],
        #0 cluster_id: Option<String> [12..],
        #1 replica_state: ReplicaState [15..],
    }
    ReplicaState {
        replica_id: NodeId [15..] = NodeId(-1),
        replica_epoch: i64 [15..] = -1,
    }
    FetchTopic {
        topic: String [0..=12],
        topic_id: TopicId [13..],
        partitions: Vec<FetchPartition> [0..],
    }
    FetchPartition {
        partition: PartitionIndex [0..],
        current_leader_epoch: LeaderEpoch [9..] = LeaderEpoch(-1),
        fetch_offset: Offset [0..],
        last_fetched_epoch: LeaderEpoch [12..] = LeaderEpoch(-1),
        log_start_offset: Offset [5..] = Offset(-1),
        partition_max_bytes: i32 [0..],
        #0 replica_directory_id: Uuid [17..],
        #1 high_watermark: Offset [18..] = Offset(9223372036854775807),
    }
    ForgottenTopic {
        topic: String [7..=12],
        topic_id: TopicId [13..],
        partitions: Vec<PartitionIndex> [7..],
    }
    FetchResponse {
        throttle_time_ms: i32 [1..],
        error_code: ErrorCode [7..],
        session_id: i32 [7..],
        responses: Vec<FetchableTopicResponse> [0..],
        #0 node_endpoints: Vec<NodeEndpoint> [16..],
    }
    FetchableTopicResponse {
        topic: String [0..=12],
        topic_id: TopicId [13..],
        partitions: Vec<PartitionData> [0..],
    }
    PartitionData {
        partition_index: PartitionIndex [0..],
        error_code: ErrorCode [0..],
        high_watermark: Offset [0..],
        last_stable_offset: Offset [4..] = Offset(-1),
        log_start_offset: Offset [5..] = Offset(-1),
        aborted_transactions: Option<Vec<AbortedTransaction>> [4..] = Some(Vec::default()),
        preferred_read_replica: NodeId [11..] = NodeId(-1),
        records: Option<Records> [0..] = Some(Records::default()),
        #0 diverging_epoch: EpochEndOffset [12..],
        #1 current_leader: LeaderIdAndEpoch [12..],
        #2 snapshot_id: SnapshotId [12..],
    }
    EpochEndOffset {
        epoch: LeaderEpoch [12..] = LeaderEpoch(-1),
        end_offset: Offset [12..] = Offset(-1),
    }
    LeaderIdAndEpoch {
        leader_id: NodeId [12..] = NodeId(-1),
        leader_epoch: LeaderEpoch [12..] = LeaderEpoch(-1),
    }
    SnapshotId {
        end_offset: Offset [0..] = Offset(-1),
        epoch: LeaderEpoch [0..] = LeaderEpoch(-1),
    }
    AbortedTransaction {
        producer_id: ProducerId [4..],
        first_offset: Offset [4..],
    }
    NodeEndpoint {
        node_id: NodeId [16..],
        host: String [16..],
        port: i32 [16..],
        rack: Option<String> [16..],
    }
}
