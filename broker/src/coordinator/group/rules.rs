//! The settings that the group coordinator goes by.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::consumer::Assignor;
use crate::config::{BrokerConfig, keys};
use crate::coordinator::memory::Memory;

#[derive(Clone, Debug)]
pub(super) struct Rules {
    pub session_timeout_ms: RangeInclusive<i32>,
    pub initial_rebalance_delay: Duration,
    pub max_size: usize,
    pub consumer: ConsumerRules,
    pub memory: Memory,
    /// Whether a rebalance gives up on a member whose client has closed all its connections.
    pub removes_gone_members: bool,
    /// In UTF-16 units, as Kafka counts in spite of the setting's name.
    pub max_metadata_len: usize,
    pub offsets_retention_ms: i64,
    pub offsets_retention_check_interval: Duration,
}

/// Under the consumer protocol the broker decides what classic members choose for themselves.
#[derive(Clone, Debug)]
pub(super) struct ConsumerRules {
    pub heartbeat_interval_ms: i32,
    pub session_timeout: Duration,
    pub max_size: usize,
    /// The first is the default.
    pub assignors: Vec<Assignor>,
}

impl From<&BrokerConfig> for Rules {
    /// The table of settings keeps all these numbers from being negative.
    fn from(config: &BrokerConfig) -> Self {
        Self {
            session_timeout_ms: config.get(keys::GROUP_MIN_SESSION_TIMEOUT_MS)
                ..=config.get(keys::GROUP_MAX_SESSION_TIMEOUT_MS),
            initial_rebalance_delay: Duration::from_millis(config.get(keys::GROUP_INITIAL_REBALANCE_DELAY_MS) as u64),
            max_size: config.get(keys::GROUP_MAX_SIZE) as usize,
            consumer: config.into(),
            memory: Memory::new(
                config.get(keys::MAX_GROUP_BYTES).try_into().unwrap_or(usize::MAX),
                keys::MAX_GROUP_BYTES.name(),
            ),
            removes_gone_members: !config.strict(),
            max_metadata_len: config.get(keys::OFFSET_METADATA_MAX_BYTES) as usize,
            offsets_retention_ms: i64::from(config.get(keys::OFFSETS_RETENTION_MINUTES)) * 60_000,
            offsets_retention_check_interval: Duration::from_millis(
                config.get(keys::OFFSETS_RETENTION_CHECK_INTERVAL_MS) as u64,
            ),
        }
    }
}

impl From<&BrokerConfig> for ConsumerRules {
    fn from(config: &BrokerConfig) -> Self {
        let mut assignors = Vec::new();
        for name in config.get(keys::CONSUMER_ASSIGNORS) {
            match Assignor::named(&name) {
                Some(assignor) => assignors.push(assignor),
                None => tracing::warn!("ignoring {name:?} in group.consumer.assignors: klamm has uniform and range"),
            }
        }
        Self {
            heartbeat_interval_ms: config.get(keys::CONSUMER_HEARTBEAT_INTERVAL_MS),
            session_timeout: Duration::from_millis(config.get(keys::CONSUMER_SESSION_TIMEOUT_MS) as u64),
            max_size: config.get(keys::CONSUMER_MAX_SIZE) as usize,
            assignors: if assignors.is_empty() { vec![Assignor::Uniform] } else { assignors },
        }
    }
}
