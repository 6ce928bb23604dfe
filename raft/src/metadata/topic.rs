//! A topic: its identity, its own settings and its partitions.

use std::sync::Arc;

use klamm_protocol::TopicId;

use super::{Configs, Partitions};

pub const CONSUMER_OFFSETS: &str = "__consumer_offsets";
pub const TRANSACTION_STATE: &str = "__transaction_state";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topic {
    pub id: TopicId,
    pub name: Arc<str>,
    /// Only what overrides the brokers' settings.
    pub configs: Arc<Configs>,
    pub partitions: Partitions,
}

impl Topic {
    /// That of the first partition, which is what new partitions get.
    pub fn replication_factor(&self) -> usize {
        self.partitions.iter().next().map_or(0, |(_, first)| first.replicas.replication_factor())
    }

    pub(crate) fn with_partitions(&self, partitions: Partitions) -> Self {
        Self { id: self.id, name: self.name.clone(), configs: self.configs.clone(), partitions }
    }
}

/// Whether Kafka keeps this name for a coordinator's state.
pub fn is_internal(name: &str) -> bool {
    matches!(name, CONSUMER_OFFSETS | TRANSACTION_STATE | "__share_group_state")
}
