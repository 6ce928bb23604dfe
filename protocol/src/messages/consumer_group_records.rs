// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

message! { ConsumerGroupMetadataKey, 0..=0 }
message! { ConsumerGroupMetadataValue, 0..=0, flexible 0 }
message! { ConsumerGroupMemberMetadataKey, 0..=0 }
message! { ConsumerGroupMemberMetadataValue, 0..=0, flexible 0 }
message! { ConsumerGroupTargetAssignmentMetadataKey, 0..=0 }
message! { ConsumerGroupTargetAssignmentMetadataValue, 0..=0, flexible 0 }
message! { ConsumerGroupTargetAssignmentMemberKey, 0..=0 }
message! { ConsumerGroupTargetAssignmentMemberValue, 0..=0, flexible 0 }
message! { ConsumerGroupCurrentMemberAssignmentKey, 0..=0 }
message! { ConsumerGroupCurrentMemberAssignmentValue, 0..=0, flexible 0 }

structs! {
    ConsumerGroupMetadataKey {
        group_id: String [0..=0],
    }
    ConsumerGroupMetadataValue {
        epoch: i32 [0..],
        #0 metadata_hash: i64 [0..],
    }
    ConsumerGroupMemberMetadataKey {
        group_id: String [0..=0],
        member_id: String [0..=0],
    }
    ConsumerGroupMemberMetadataValue {
        instance_id: Option<String> [0..] = Some(String::default()),
        rack_id: Option<String> [0..] = Some(String::default()),
        client_id: String [0..],
        client_host: String [0..],
        subscribed_topic_names: Vec<String> [0..],
        subscribed_topic_regex: Option<String> [0..] = Some(String::default()),
        rebalance_timeout_ms: i32 [0..] = -1,
        server_assignor: Option<String> [0..] = Some(String::default()),
        #0 classic_member_metadata: TaggedStruct<ClassicMemberMetadata> [0..] = TaggedStruct(Some(ClassicMemberMetadata::default())),
    }
    ClassicMemberMetadata {
        session_timeout_ms: i32 [0..],
        supported_protocols: Vec<ClassicProtocol> [0..],
    }
    ClassicProtocol {
        name: String [0..],
        metadata: Bytes [0..],
    }
    ConsumerGroupTargetAssignmentMetadataKey {
        group_id: String [0..=0],
    }
    ConsumerGroupTargetAssignmentMetadataValue {
        assignment_epoch: i32 [0..],
        #0 assignment_timestamp: Timestamp [0..],
    }
    ConsumerGroupTargetAssignmentMemberKey {
        group_id: String [0..=0],
        member_id: String [0..=0],
    }
    ConsumerGroupTargetAssignmentMemberValue {
        topic_partitions: Vec<TopicPartition> [0..],
    }
    TopicPartition {
        topic_id: TopicId [0..],
        partitions: Vec<PartitionIndex> [0..],
    }
    ConsumerGroupCurrentMemberAssignmentKey {
        group_id: String [0..=0],
        member_id: String [0..=0],
    }
    ConsumerGroupCurrentMemberAssignmentValue {
        member_epoch: i32 [0..],
        previous_member_epoch: i32 [0..],
        state: i8 [0..],
        assigned_partitions: Vec<TopicPartitions> [0..],
        partitions_pending_revocation: Vec<TopicPartitions> [0..],
    }
    TopicPartitions {
        topic_id: TopicId [0..],
        partitions: Vec<PartitionIndex> [0..],
        #0 assignment_epochs: Option<Vec<i32>> [0..] = Some(Vec::default()),
    }
}
