//! The topics of one run: their names and settings, and creating and deleting them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use foldhash::HashMap;
use klamm_protocol::messages::create_topics::{CreatableTopic, CreatableTopicConfig, CreateTopicsRequest};
use klamm_protocol::messages::delete_topics::DeleteTopicsRequest;
use klamm_protocol::{ErrorCode, PartitionIndex};
use klamm_raft::controller::STRICT_PARTITIONS_PER_REQUEST;

use super::link::{Bootstrap, PATIENCE, judge};
use crate::cli::bench::point::Point;

/// A partition's number among those of all topics, which follow each other.
pub(in crate::cli::bench) type Place = u32;

const TIMEOUT_MS: i32 = PATIENCE.as_millis() as i32;
/// From the next version on, the reply repeats every setting for every topic.
const LAST_TERSE_CREATE_VERSION: i16 = 4;
const LAST_DELETE_VERSION_BY_NAME: i16 = 5;

/// What the load counts on: a topic's key, the broker's key for its default, and the value.
pub(in crate::cli::bench) fn needed_settings(point: &Point) -> [(&'static str, &'static str, &'static str); 3] {
    [
        ("min.insync.replicas", "min.insync.replicas", if point.replicas.0 >= 3 { "2" } else { "1" }),
        // Either of these could rewrite a batch, whose CRC must come back as it was sent.
        ("compression.type", "compression.type", "producer"),
        ("message.timestamp.type", "log.message.timestamp.type", "CreateTime"),
    ]
}

pub(in crate::cli::bench) struct Topics {
    pub(super) names: Vec<String>,
    pub(super) numbers: HashMap<String, u32>,
    /// Of each.
    pub(super) partitions: u32,
    template: CreatableTopic,
}

impl Topics {
    /// Of `configs` with the same key, the last counts.
    pub(in crate::cli::bench) fn new(name: &str, point: &Point, configs: Vec<(String, String)>) -> Self {
        let names: Vec<_> = match point.topics.0 {
            1 => vec![name.into()],
            topics => (0..topics).map(|number| format!("{name}-{number}")).collect(),
        };
        let configs = BTreeMap::from_iter(configs).into_iter();
        let template = CreatableTopic {
            num_partitions: point.partitions.0 as i32,
            replication_factor: point.replicas.0 as i16,
            configs: configs.map(|(name, value)| CreatableTopicConfig { name, value: Some(value) }).collect(),
            ..Default::default()
        };
        Self { numbers: names.iter().cloned().zip(0..).collect(), names, partitions: point.partitions.0, template }
    }

    pub(super) fn place(&self, number: u32, index: PartitionIndex) -> Option<Place> {
        u32::try_from(index.0)
            .ok()
            .filter(|&index| index < self.partitions)
            .map(|index| number * self.partitions + index)
    }

    /// Adds to `asked` the topics that may exist, even if it fails or is cancelled.
    pub(in crate::cli::bench) async fn create(&self, bootstrap: &Bootstrap, asked: &mut Vec<String>) -> Result<()> {
        let mut client = bootstrap.connect().await?;
        client.cap_version::<CreateTopicsRequest>(LAST_TERSE_CREATE_VERSION);
        for names in self.names.chunks((STRICT_PARTITIONS_PER_REQUEST / self.partitions as usize).max(1)) {
            asked.extend_from_slice(names);
            let topics = names.iter().map(|name| CreatableTopic { name: name.clone(), ..self.template.clone() });
            let request =
                CreateTopicsRequest { topics: topics.collect(), timeout_ms: TIMEOUT_MS, validate_only: false };
            for topic in client.call(&request).await?.topics {
                judge(topic.error_code, topic.error_message)
                    .with_context(|| format!("cannot create {}", topic.name))?;
            }
        }
        Ok(())
    }

    pub(in crate::cli::bench) async fn delete(bootstrap: &Bootstrap, names: &[String]) -> Result<()> {
        for names in names.chunks(STRICT_PARTITIONS_PER_REQUEST) {
            let mut client = bootstrap.connect().await?;
            client.cap_version::<DeleteTopicsRequest>(LAST_DELETE_VERSION_BY_NAME);
            let request = DeleteTopicsRequest { topic_names: names.into(), timeout_ms: TIMEOUT_MS, topics: Vec::new() };
            let topics = client.call(&request).await?.responses.into_iter();
            for topic in topics.filter(|topic| topic.error_code != ErrorCode::UNKNOWN_TOPIC_OR_PARTITION) {
                judge(topic.error_code, topic.error_message)
                    .with_context(|| format!("cannot delete {}", topic.name.unwrap_or_default()))?;
            }
        }
        Ok(())
    }
}
