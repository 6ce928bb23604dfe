//! What the cluster knows about itself: immutable images, which share whatever did not change between them.

pub mod acl;
mod broker;
mod configs;
mod diff;
mod encoding;
mod image;
mod partition;
mod partitions;
mod policy;
mod pool;
mod quotas;
mod scram;
#[cfg(test)]
mod tests;
mod topic;

pub use broker::{Broker, BrokerEpoch, BrokerState, Endpoint};
pub use configs::{ConfigResource, Configs};
pub use diff::{PartitionChange, TopicChange};
pub use image::Image;
pub(crate) use partition::{Nodes, ReportedEnd};
pub use partition::{Partition, Replicas};
pub use partitions::Partitions;
pub use policy::Policy;
pub(crate) use pool::ReplicaPool;
pub use quotas::{EntityName, QuotaEntity, QuotaKind, Quotas};
pub use scram::{ScramCredential, ScramCredentials, ScramMechanism};
pub use topic::{CONSUMER_OFFSETS, TRANSACTION_STATE, Topic, is_internal};
