//! Settings that were changed through the API, and what they can belong to.

use std::collections::BTreeMap;

use klamm_protocol::{NodeId, TopicId};

/// Values by key, as users wrote them. The broker gives them their meaning.
pub type Configs = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConfigResource {
    Topic(TopicId),
    Broker(NodeId),
    /// The default for all brokers.
    Cluster,
    /// A subscription to clients' telemetry, by its name. It exists while it has a setting.
    ClientMetrics(String),
}
