//! Settings: the table that defines them, the layered input, and the views that a running node reads.
//!
//! [`Settings`] resolves to a [`NodeConfig`], which holds the first [`BrokerConfig`]. Each metadata image lays the
//! dynamic settings over that, and a [`TopicConfig`] lays one topic's overrides over the result.

mod access;
mod address;
mod alter;
mod broker;
mod brokers;
mod certificates;
mod client_metrics;
mod client_settings;
mod describe;
mod error;
mod http_security;
mod inert;
pub(crate) mod keys;
mod limits;
mod listeners;
mod node;
mod notices;
mod password;
mod properties;
mod quorum;
mod reach;
mod sasl;
mod security;
mod setting;
mod settings;
#[cfg(test)]
mod tests;
mod topic;
mod topic_spec;
mod unhonoured;
mod userinfo;
mod value;
mod variables;

pub use self::{address::Advertised, error::ConfigError, settings::Settings, topic_spec::TopicSpec};
pub(crate) use self::{
    address::{BindAddress, split_host_port},
    alter::{Alteration, Edit, Owner},
    broker::{BrokerConfig, cluster_configs},
    brokers::record_count,
    client_metrics::{Selector, Subscription},
    client_settings::ClientSettings,
    describe::{
        ConfigEntry, describe_broker, describe_cluster_defaults, describe_subscription, describe_topic, is_sensitive,
    },
    listeners::Listener,
    node::{HttpConfig, NodeConfig},
    password::Password,
    quorum::QuorumConfig,
    sasl::{Login, Mechanism, SaslConfig, login_line},
    security::{NodeSecurity, Protocol, Security},
    topic::{TopicConfig, validate_topic_overrides},
};
