// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

message! { OffsetCommitKey, 0..=0 }
message! { OffsetCommitValue, 0..=4, flexible 4 }
message! { GroupMetadataKey, 0..=0 }
message! { GroupMetadataValue, 0..=4, flexible 4 }

structs! {
    OffsetCommitKey {
        group: String [0..=0],
        topic: String [0..=0],
        partition: PartitionIndex [0..=0],
    }
    OffsetCommitValue {
        offset: Offset [0..],
        leader_epoch: LeaderEpoch [3..] = LeaderEpoch(-1),
        metadata: String [0..],
        commit_timestamp: Timestamp [0..],
        expire_timestamp: Timestamp [1..=1] = Timestamp(-1),
        #0 topic_id: TopicId [4..],
    }
    GroupMetadataKey {
        group: String [0..=0],
    }
    GroupMetadataValue {
        protocol_type: String [0..],
        generation: i32 [0..],
        protocol: Option<String> [0..] = Some(String::default()),
        leader: Option<String> [0..] = Some(String::default()),
        current_state_timestamp: Timestamp [2..] = Timestamp(-1),
        members: Vec<MemberMetadata> [0..],
    }
    MemberMetadata {
        member_id: String [0..],
        group_instance_id: Option<String> [3..],
        client_id: String [0..],
        client_host: String [0..],
        rebalance_timeout: i32 [1..] = -1,
        session_timeout: i32 [0..],
        subscription: Bytes [0..],
        assignment: Bytes [0..],
    }
}
