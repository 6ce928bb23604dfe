//! The commands that are clients of a broker, which need not be klamm.

mod cluster;
mod consume;
mod format;
mod group;
mod lines;
mod produce;
mod progress;
mod reset;
mod topic;

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, Subcommand, value_parser};
use klamm_protocol::PartitionIndex;

use self::consume::ConsumeArgs;
use self::group::GroupCommand;
pub(super) use self::produce::BadLine;
use self::produce::ProduceArgs;
use self::topic::TopicCommand;
use super::access::Access;
use super::output::Output;
use crate::client::{Address, Kafka};

#[derive(Debug, Subcommand)]
pub(super) enum ClientCommand {
    /// Create, list, describe or delete topics
    #[command(alias = "topics", arg_required_else_help = false)]
    Topic {
        #[command(subcommand)]
        command: TopicCommand,
        #[command(flatten)]
        common: Common,
    },
    /// Write a record for each line of standard input
    Produce {
        #[command(flatten)]
        args: ProduceArgs,
        #[command(flatten)]
        common: Common,
    },
    /// Print a topic's records, in no group
    Consume {
        #[command(flatten)]
        args: ConsumeArgs,
        #[command(flatten)]
        common: Common,
    },
    /// List or describe consumer groups, or move their offsets
    #[command(alias = "groups", arg_required_else_help = false)]
    Group {
        #[command(subcommand)]
        command: GroupCommand,
        #[command(flatten)]
        common: Common,
    },
    /// Describe the brokers and the metadata quorum
    Cluster(Common),
}

#[derive(Debug, Args)]
#[command(next_display_order = 100)]
pub(super) struct Common {
    /// Brokers to ask first, with commas between them
    #[arg(
        short,
        long,
        global = true,
        value_name = "HOST:PORT",
        value_delimiter = ',',
        value_parser = broker_address,
        default_value = "localhost:9092"
    )]
    bootstrap_server: Vec<Address>,
    /// JSON Lines in place of text
    #[arg(long, global = true)]
    json: bool,
    /// How long each step goes on trying while a leader or coordinator is away
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    access: Access,
}

/// What a command works with.
struct Session {
    kafka: Kafka,
    output: Output,
    is_json: bool,
}

pub(super) fn run(command: ClientCommand) -> Result<()> {
    match command {
        ClientCommand::Topic { command, common } => common.run(async |session| topic::run(command, session).await),
        ClientCommand::Produce { args, common } => common.run(async |session| produce::run(args, session).await),
        ClientCommand::Consume { args, common } => common.run(async |session| consume::run(args, session).await),
        ClientCommand::Group { command, common } => common.run(async |session| group::run(command, session).await),
        ClientCommand::Cluster(common) => common.run(cluster::run),
    }
}

impl Common {
    fn run(self, command: impl AsyncFnOnce(&mut Session) -> Result<()>) -> Result<()> {
        let patience = Duration::from_secs(self.timeout.into());
        let kafka = Kafka::new(self.access.dialer()?, self.bootstrap_server, "klamm-cli", patience);
        let mut session = Session { kafka, output: Output::new(), is_json: self.json };
        // The command's own thread blocks on a slow pipe, and another goes on taking replies meanwhile.
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let outcome = runtime.context("cannot start a runtime")?.block_on(command(&mut session));
        // What came before a failure is printed before it.
        outcome.and(session.output.flush())
    }
}

impl Session {
    /// What a command has done: an object for a program, or a sentence for a person.
    fn tell(&mut self, json: &serde_json::Value, text: impl Display) -> Result<()> {
        if self.is_json { self.output.json(json) } else { self.output.line(text) }
    }
}

/// Also as a listener is spelled, which Kafka's tools take and Testcontainers hands out. As there, its name means nothing.
fn broker_address(text: &str) -> Result<Address, String> {
    text.split_once("://").map_or(text, |(_, address)| address).parse()
}

fn partition_index(text: &str) -> Result<PartitionIndex, &'static str> {
    text.parse().ok().and_then(|index| PartitionIndex(index).known()).ok_or("expected a partition's number, from 0")
}

/// A table's cell, which is empty for what is not known.
fn cell(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
