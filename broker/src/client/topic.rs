//! A topic's partitions and their leaders, and the ways to look them up.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use klamm_protocol::messages::describe_topic_partitions::{Cursor, DescribeTopicPartitionsRequest, TopicRequest};
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataRequestTopic};
use klamm_protocol::{ErrorCode, NodeId, PartitionIndex, TopicId};
use serde::Serialize;

use super::kafka::{Brokers, checked};
use super::plain::plain;
use super::{Address, Kafka, Missing, Retries, Setback, judge};

/// Kafka calls a topic unknown both while it creates it and if it never will.
const CREATION_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Topic {
    pub name: String,
    #[serde(serialize_with = "plain")]
    pub id: TopicId,
    #[serde(rename = "internal")]
    pub is_internal: bool,
    /// In order: all of them, or the one that was asked for.
    #[serde(skip)]
    pub partitions: Vec<Partition>,
    #[serde(skip)]
    only: Option<PartitionIndex>,
    #[serde(skip)]
    brokers: Brokers,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Partition {
    #[serde(rename = "partition", serialize_with = "plain")]
    pub index: PartitionIndex,
    #[serde(serialize_with = "plain")]
    pub leader: Option<NodeId>,
    #[serde(serialize_with = "plain")]
    pub replicas: Vec<NodeId>,
    #[serde(serialize_with = "plain")]
    pub isr: Vec<NodeId>,
}

impl Topic {
    pub(crate) fn indexes(&self) -> Vec<PartitionIndex> {
        self.partitions.iter().map(|partition| partition.index).collect()
    }

    pub(crate) fn partition(&self, index: PartitionIndex) -> Result<&Partition, Missing> {
        let place = self.partitions.binary_search_by_key(&index, |partition| partition.index);
        place.map(|place| &self.partitions[place]).map_err(|_| no_partition(&self.name, index))
    }

    pub(super) fn leader(&self, index: PartitionIndex) -> Option<&Address> {
        self.brokers.get(&self.partition(index).ok()?.leader?)
    }

    /// It is a setback if one has no leader.
    pub(super) fn by_leader(
        &self,
        indexes: impl IntoIterator<Item = PartitionIndex>,
    ) -> Result<BTreeMap<&Address, Vec<PartitionIndex>>, Setback> {
        let mut led = BTreeMap::<_, Vec<_>>::new();
        for index in indexes {
            let leaderless = || Setback(format!("partition {index} of {} has no leader", self.name));
            led.entry(self.leader(index).ok_or_else(leaderless)?).or_default().push(index);
        }
        Ok(led)
    }
}

impl Kafka {
    /// With `only`, the result holds just that partition, and costs little however many the topic has.
    pub(crate) async fn topic(&self, name: &str, only: Option<PartitionIndex>) -> Result<Topic> {
        self.retries().persist(|| self.look_up(name, only, false)).await
    }

    /// Lets the broker create the topic, if it does so for producers.
    pub(crate) async fn topic_to_write(&self, name: &str) -> Result<Topic> {
        self.await_topic(name, true, CREATION_PATIENCE).await
    }

    pub(super) async fn await_topic(&self, name: &str, may_create: bool, patience: Duration) -> Result<Topic> {
        let retries = Retries::begin(patience);
        loop {
            match self.retries().persist(|| self.look_up(name, None, may_create)).await {
                Err(failure) if failure.is::<Missing>() && retries.pause().await => {}
                outcome => return outcome,
            }
        }
    }

    /// One try at finding the leaders anew.
    pub(super) async fn refresh(&self, topic: &Topic) -> Result<Topic> {
        let fresh = self.look_up(&topic.name, topic.only, false).await?;
        ensure!(fresh.id == topic.id, Missing(format!("topic {} was deleted and made again", topic.name)));
        Ok(fresh)
    }

    async fn look_up(&self, name: &str, only: Option<PartitionIndex>, may_create: bool) -> Result<Topic> {
        let Some(index) = only else { return self.look_up_whole(name, may_create).await };
        ensure!(index.known().is_some(), no_partition(name, index));
        let mut topic = match self.look_up_page(name, index).await? {
            Some(topic) => topic,
            None => self.look_up_whole(name, may_create).await?,
        };
        topic.partitions = vec![topic.partition(index)?.clone()];
        Ok(Topic { only, ..topic })
    }

    async fn look_up_whole(&self, name: &str, allow_auto_topic_creation: bool) -> Result<Topic> {
        let topics = Some(vec![MetadataRequestTopic { name: Some(checked(name)?), ..Default::default() }]);
        let request = MetadataRequest { topics, allow_auto_topic_creation, ..Default::default() };
        let (response, brokers) = self.metadata(&request).await?;
        let found = response.topics.to_vec().pop().context("the broker's reply names no topic")?;
        judge_topic(name, found.error_code, None)?;
        let mut partitions = Vec::new();
        found.partitions.for_each(|it| {
            let (replicas, isr) = (it.replica_nodes.clone(), it.isr_nodes.clone());
            partitions.push(Partition { index: it.partition_index, leader: it.leader_id.known(), replicas, isr });
        });
        ensure!(!partitions.is_empty(), Setback(format!("topic {name} has no partitions yet")));
        partitions.sort_unstable_by_key(|partition| partition.index);
        let (id, is_internal) = (found.topic_id, found.is_internal);
        Ok(Topic { name: name.into(), id, is_internal, partitions, only: None, brokers })
    }

    /// Gives `None` where the broker can only describe whole topics.
    async fn look_up_page(&self, name: &str, partition_index: PartitionIndex) -> Result<Option<Topic>> {
        let request = DescribeTopicPartitionsRequest {
            topics: vec![TopicRequest { name: checked(name)? }],
            response_partition_limit: 1,
            cursor: Some(Cursor { topic_name: name.into(), partition_index }),
        };
        let response = self.call_if_offered(&self.any_broker().await?, &request).await?;
        let Some(found) = response.and_then(|mut response| response.topics.pop()) else { return Ok(None) };
        judge_topic(name, found.error_code, None)?;
        let partitions = found.partitions.into_iter().map(|it| {
            let (replicas, isr) = (it.replica_nodes, it.isr_nodes);
            Partition { index: it.partition_index, leader: it.leader_id.known(), replicas, isr }
        });
        let (id, is_internal, partitions) = (found.topic_id, found.is_internal, partitions.collect());
        Ok(Some(Topic { name: name.into(), id, is_internal, partitions, only: None, brokers: self.brokers().await? }))
    }
}

/// For a reply about a topic that was asked for by name.
pub(super) fn judge_topic(name: &str, code: ErrorCode, message: Option<String>) -> Result<()> {
    match code {
        ErrorCode::UNKNOWN_TOPIC_OR_PARTITION => bail!(Missing(format!("there is no topic {name}"))),
        ErrorCode::INVALID_TOPIC_EXCEPTION => bail!(code.because(format!("{name:?} cannot be a topic's name"))),
        _ => judge(code, message),
    }
}

fn no_partition(name: &str, index: PartitionIndex) -> Missing {
    Missing(format!("topic {name} has no partition {index}"))
}
