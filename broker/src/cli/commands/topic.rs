//! `klamm topic`: creates, lists, describes and deletes topics.

use std::collections::BTreeMap;

use anyhow::Result;
use clap::{Args, Subcommand, value_parser};
use klamm_protocol::{ApiError, ErrorCode, NodeId};
use serde::Serialize;
use serde_json::json;

use super::{Session, cell, counted};
use crate::cli::output::Output;
use crate::cli::pair::key_and_value;
use crate::client::{Missing, NewTopic, Partition, Topic};

#[derive(Debug, Subcommand)]
pub(in crate::cli) enum TopicCommand {
    /// Create a topic, and wait until all its partitions are served
    Create(CreateArgs),
    /// List the topics
    List {
        /// Also the brokers' own, such as __consumer_offsets
        #[arg(long)]
        internal: bool,
    },
    /// Print a topic's settings, and each partition's replicas and offsets
    Describe {
        topic: String,
        /// Also the settings that the topic takes from the broker
        #[arg(long)]
        all_configs: bool,
    },
    /// Delete a topic and all its records
    Delete {
        topic: String,
        /// Succeed if there is no such topic
        #[arg(long)]
        if_exists: bool,
    },
}

#[derive(Debug, Args)]
pub(in crate::cli) struct CreateArgs {
    topic: String,
    /// [default: the broker's num.partitions]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(i32).range(1..))]
    partitions: Option<i32>,
    /// Copies of each partition [default: the broker's default.replication.factor]
    #[arg(short, long, alias = "replication-factor", value_name = "N", value_parser = value_parser!(i16).range(1..))]
    replicas: Option<i16>,
    /// A topic setting, such as retention.ms=60000; repeatable
    #[arg(short, long = "config", value_name = "KEY=VALUE", value_parser = key_and_value)]
    configs: Vec<(String, String)>,
    /// Succeed if the topic exists, and leave it as it is
    #[arg(long)]
    if_not_exists: bool,
}

#[derive(Serialize)]
struct Description<'a> {
    #[serde(flatten)]
    topic: &'a Topic,
    configs: BTreeMap<String, Option<String>>,
    partitions: Vec<Extent<'a>>,
}

/// A partition with its offsets, which only a leader can tell.
#[derive(Serialize)]
struct Extent<'a> {
    #[serde(flatten)]
    partition: &'a Partition,
    start: Option<i64>,
    end: Option<i64>,
}

pub(super) async fn run(command: TopicCommand, session: &mut Session) -> Result<()> {
    match command {
        TopicCommand::Create(args) => create(args, session).await,
        TopicCommand::List { internal } => list(internal, session).await,
        TopicCommand::Describe { topic, all_configs } => describe(&topic, all_configs, session).await,
        TopicCommand::Delete { topic, if_exists } => delete(&topic, if_exists, session).await,
    }
}

async fn create(args: CreateArgs, session: &mut Session) -> Result<()> {
    let CreateArgs { topic: name, partitions, replicas, configs, if_not_exists } = args;
    let new = NewTopic { name, partitions, replicas, configs: configs.into_iter().collect() };
    let exists = |refusal: &ApiError| refusal.code == ErrorCode::TOPIC_ALREADY_EXISTS;
    let (topic, is_new) = match session.kafka.create_topic(&new).await {
        Err(failure) if if_not_exists && failure.downcast_ref().is_some_and(exists) => {
            (session.kafka.served_topic(&new.name).await?, false)
        }
        created => (created?, true),
    };
    let (name, partitions) = (&topic.name, topic.partitions.len() as u64);
    let replicas = topic.partitions.first().map_or(0, |partition| partition.replicas.len() as u64);
    let shape = format!("{} of {}", counted(partitions, "partition"), counted(replicas, "replica"));
    let json = json!({"name": name, "created": is_new, "partitions": partitions, "replicas": replicas});
    session.tell(&json, format_args!("{} topic {name}, with {shape}.", if is_new { "Created" } else { "Kept" }))
}

async fn list(with_internal: bool, session: &mut Session) -> Result<()> {
    let mut topics = session.kafka.topics().await?;
    topics.retain(|topic| with_internal || !topic.is_internal);
    if session.is_json {
        return topics.iter().try_for_each(|topic| session.output.json(topic));
    }
    let rows = topics.iter().map(|it| {
        let [a, b, c, d] = [it.partitions, it.replicas, it.under_replicated, it.offline].map(|count| count.to_string());
        [it.name.clone(), a, b, c, d]
    });
    session.output.table(["TOPIC", "PARTITIONS", "REPLICAS", "UNDER-REPLICATED", "OFFLINE"], rows)
}

async fn describe(name: &str, with_defaults: bool, session: &mut Session) -> Result<()> {
    let kafka = &session.kafka;
    let topic = kafka.topic(name, None).await?;
    let configs = kafka.topic_configs(name).await?.into_iter().filter(|(_, config)| with_defaults || config.is_own);
    let indexes = topic.indexes();
    let (starts, ends) = (kafka.start_offsets(&topic, &indexes).await?, kafka.end_offsets(&topic, &indexes).await?);
    let partitions = topic.partitions.iter().map(|partition| {
        let [start, end] = [&starts, &ends].map(|offsets| offsets.get(&partition.index).map(|offset| offset.0));
        Extent { partition, start, end }
    });
    let configs = configs.map(|(key, config)| (key, config.value)).collect();
    let description = Description { topic: &topic, configs, partitions: partitions.collect() };
    if session.is_json { session.output.json(&description) } else { print(&description, &mut session.output) }
}

fn print(Description { topic, configs, partitions }: &Description<'_>, output: &mut Output) -> Result<()> {
    let size = counted(partitions.len() as u64, "partition");
    output.line(format_args!("Topic {}: {size}, id {}", topic.name, topic.id))?;
    configs.iter().try_for_each(|(key, value)| output.line(format_args!("  {key}={}", cell(value.as_ref()))))?;
    output.line("")?;
    let nodes = |ids: &[NodeId]| ids.iter().map(NodeId::to_string).collect::<Vec<_>>().join(",");
    let rows = partitions.iter().map(|Extent { partition: it, start, end }| {
        [it.index.to_string(), cell(it.leader), nodes(&it.replicas), nodes(&it.isr), cell(*start), cell(*end)]
    });
    output.table(["PARTITION", "LEADER", "REPLICAS", "ISR", "START", "END"], rows)
}

async fn delete(name: &str, may_be_missing: bool, session: &mut Session) -> Result<()> {
    let (existed, text) = match session.kafka.delete_topic(name).await {
        Err(failure) if may_be_missing && failure.is::<Missing>() => (false, "There is no"),
        outcome => outcome.map(|()| (true, "Deleted"))?,
    };
    session.tell(&json!({"name": name, "deleted": existed}), format_args!("{text} topic {name}."))
}
