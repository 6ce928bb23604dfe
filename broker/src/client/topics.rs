//! Listing, creating and deleting topics, and reading their settings.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use klamm_protocol::NodeId;
use klamm_protocol::messages::create_topics::{CreatableTopic, CreatableTopicConfig, CreateTopicsRequest};
use klamm_protocol::messages::delete_topics::DeleteTopicsRequest;
use klamm_protocol::messages::describe_configs::{DescribeConfigsRequest, DescribeConfigsResource};
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataResponseTopic};
use serde::Serialize;

use super::kafka::checked;
use super::topic::judge_topic;
use super::{Isolation, Kafka, Position, Topic, judge};

const TOPIC_RESOURCE: i8 = 2;
const TOPIC_SOURCE: i8 = 1;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct ListedTopic {
    pub name: String,
    #[serde(rename = "internal")]
    pub is_internal: bool,
    pub partitions: usize,
    pub replicas: usize,
    /// Counts partitions, as does `offline`.
    pub under_replicated: usize,
    pub offline: usize,
}

/// What is `None` is the broker's choice.
#[derive(Clone, Debug)]
pub(crate) struct NewTopic {
    pub name: String,
    pub partitions: Option<i32>,
    pub replicas: Option<i16>,
    pub configs: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub(crate) struct TopicConfig {
    pub value: Option<String>,
    /// Whether it was set on the topic, and is no default.
    pub is_own: bool,
}

impl Kafka {
    /// In order of name. The broker sends every partition of the cluster for it.
    pub(crate) async fn topics(&self) -> Result<Vec<ListedTopic>> {
        let request = MetadataRequest { topics: None, allow_auto_topic_creation: false, ..Default::default() };
        let (response, _) = self.retries().persist(|| self.metadata(&request)).await?;
        let mut topics = Vec::new();
        response.topics.for_each(|topic| topics.push(summarize(topic)));
        topics.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(topics)
    }

    /// Returns once every leader serves it. It asks only once, since a second try could not tell whose topic it met.
    pub(crate) async fn create_topic(&self, new: &NewTopic) -> Result<Topic> {
        let configs = new.configs.iter();
        let configs =
            configs.map(|(key, value)| Ok(CreatableTopicConfig { name: checked(key)?, value: Some(checked(value)?) }));
        let topics = vec![CreatableTopic {
            name: checked(&new.name)?,
            num_partitions: new.partitions.unwrap_or(-1),
            replication_factor: new.replicas.unwrap_or(-1),
            configs: configs.collect::<Result<_>>()?,
            ..Default::default()
        }];
        let request = CreateTopicsRequest { topics, timeout_ms: self.timeout_ms(), validate_only: false };
        let created = self.call(&self.controller().await?, &request).await?.topics.pop();
        let created = created.context("the broker's reply names no topic")?;
        judge(created.error_code, created.error_message)?;
        self.served_topic(&new.name)
            .await
            .with_context(|| format!("topic {} was created, but is not served yet", new.name))
    }

    /// Waits for a topic that is known to exist, until every leader serves it.
    pub(crate) async fn served_topic(&self, name: &str) -> Result<Topic> {
        let topic = self.await_topic(name, false, self.patience).await?;
        self.offsets(&topic, &topic.indexes(), Position::End, Isolation::Uncommitted).await.map(|_| topic)
    }

    pub(crate) async fn delete_topic(&self, name: &str) -> Result<()> {
        let request = DeleteTopicsRequest {
            topic_names: vec![checked(name)?],
            timeout_ms: self.timeout_ms(),
            topics: Vec::new(),
        };
        let deleted = self.call(&self.controller().await?, &request).await?.responses.pop();
        let deleted = deleted.context("the broker's reply names no topic")?;
        judge_topic(name, deleted.error_code, deleted.error_message)
    }

    pub(crate) async fn topic_configs(&self, name: &str) -> Result<BTreeMap<String, TopicConfig>> {
        let resource = DescribeConfigsResource {
            resource_type: TOPIC_RESOURCE,
            resource_name: checked(name)?,
            configuration_keys: None,
        };
        let request = DescribeConfigsRequest { resources: vec![resource], ..Default::default() };
        let asking = self.retries().persist(|| async {
            let result = self.call_any(&request).await?.results.to_vec().pop();
            let result = result.context("the broker's reply names no topic")?;
            judge_topic(name, result.error_code, result.error_message).map(|()| result.configs)
        });
        let configs = asking.await?.into_iter();
        Ok(configs
            .map(|it| (it.name, TopicConfig { value: it.value, is_own: it.config_source == TOPIC_SOURCE }))
            .collect())
    }
}

fn summarize(topic: &MetadataResponseTopic) -> ListedTopic {
    let name = topic.name.clone().unwrap_or_default();
    let mut listed = ListedTopic { name, is_internal: topic.is_internal, ..Default::default() };
    topic.partitions.for_each(|partition| {
        listed.partitions += 1;
        listed.replicas = listed.replicas.max(partition.replica_nodes.len());
        listed.under_replicated += usize::from(partition.isr_nodes.len() < partition.replica_nodes.len());
        listed.offline += usize::from(partition.leader_id == NodeId::NONE);
    });
    listed
}
