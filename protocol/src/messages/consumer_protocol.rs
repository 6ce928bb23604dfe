// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

message! { ConsumerProtocolSubscription, 0..=3 }

structs! {
    ConsumerProtocolSubscription {
        topics: Vec<String> [0..],
        user_data: Option<Bytes> [0..],
        owned_partitions: Vec<TopicPartition> [1..],
        generation_id: i32 [2..] = -1,
        rack_id: Option<String> [3..],
    }
    TopicPartition {
        topic: String [1..],
        partitions: Vec<PartitionIndex> [1..],
    }
}
