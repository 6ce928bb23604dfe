//! Kafka's wire messages and record batches. Nothing here does I/O.

mod error;
pub mod frame;
pub mod identify;
mod ids;
pub mod messages;
pub mod records;
pub mod wire;

pub use error::{ApiError, ErrorCode};
pub use ids::{
    ClusterId, LeaderEpoch, NodeId, Offset, ParseUuidError, PartitionIndex, ProducerEpoch, ProducerId, Timestamp,
    TopicId, TopicPartition, Uuid,
};
