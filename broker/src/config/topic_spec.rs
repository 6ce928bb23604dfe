//! A topic that exists from the start, and its form on the command line.

use std::str::FromStr;

use klamm_protocol::TopicId;
use klamm_raft::controller::{CreateTopic, Layout};
use klamm_raft::metadata::{CONSUMER_OFFSETS, Configs, TRANSACTION_STATE};

use super::{BrokerConfig, keys};

/// A topic that is created at the start, unless it exists. It parses from `NAME[:PARTITIONS[:REPLICAS[:KEY=VALUE]...]]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicSpec {
    pub name: String,
    /// Without one, `num.partitions` decides.
    pub partitions: Option<i32>,
    /// Without one, `default.replication.factor` decides.
    pub replicas: Option<i16>,
    /// The topic's own settings.
    pub overrides: Configs,
}

impl BrokerConfig {
    /// The replicas that a new topic gets when it asks for so many.
    pub(super) fn capped_replicas(&self, asked: i16) -> i16 {
        asked.min(self.get(keys::MAX_REPLICATION_FACTOR).unwrap_or(i16::MAX))
    }
}

impl TopicSpec {
    pub(crate) fn replication_factor(&self, broker: &BrokerConfig) -> i16 {
        broker.capped_replicas(self.replicas.unwrap_or_else(|| broker.get(keys::DEFAULT_REPLICATION_FACTOR) as i16))
    }

    /// What the controller needs to create it, with the broker's defaults filled in.
    pub(crate) fn into_command(mut self, id: TopicId, broker: &BrokerConfig) -> CreateTopic {
        // Whoever creates it, retention must not take a coordinator's state that seldom changes.
        if [CONSUMER_OFFSETS, TRANSACTION_STATE].contains(&&*self.name) {
            self.overrides.entry("cleanup.policy".into()).or_insert_with(|| "compact".into());
        }
        let layout = Layout::Spread {
            partitions: self.partitions.unwrap_or_else(|| broker.get(keys::NUM_PARTITIONS)),
            replication_factor: self.replication_factor(broker),
        };
        let max_cluster_partitions = broker.get(keys::MAX_PARTITIONS) as u64;
        CreateTopic { id, name: self.name, layout, configs: self.overrides, max_cluster_partitions }
    }
}

impl FromStr for TopicSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(':');
        let name = parts.next().unwrap_or_default().to_owned();
        let partitions = count(parts.next(), "PARTITIONS", i32::MAX)?;
        let replicas = count(parts.next(), "REPLICAS", i16::MAX)?;
        let overrides = parts.map(|part| match part.split_once('=') {
            Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
            None => Err(format!("expected KEY=VALUE, found {part:?}")),
        });
        Ok(Self { name, partitions, replicas, overrides: overrides.collect::<Result<_, _>>()? })
    }
}

/// An empty part leaves its count to the default, as in `orders:::cleanup.policy=compact`.
fn count<T>(part: Option<&str>, what: &str, max: T) -> Result<Option<T>, String>
where
    T: FromStr + From<i8> + Ord + std::fmt::Display,
{
    let Some(text) = part.filter(|text| !text.is_empty()) else { return Ok(None) };
    match text.parse() {
        Ok(count) if count > T::from(0) => Ok(Some(count)),
        _ => Err(format!("{what} must be a number from 1 to {max}, not {text:?}")),
    }
}
