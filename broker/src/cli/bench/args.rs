//! The options of `klamm bench`, and the runs that follow from them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use super::point::{Axes, Count, Point};
use super::subject::{Kind, Remote, Subject};
use crate::cli::access::Access;
use crate::cli::pair::{SettingParser, key_and_value};

const MAX_POINTS: usize = 10_000;
const MAX_PLACES: u64 = 100_000_000;
/// A broker remembers no more of a producer's batches.
const MAX_IDEMPOTENT_IN_FLIGHT: u32 = 5;

#[derive(Debug, Args)]
#[command(after_help = "Example: klamm bench --partitions 10,1k,100k,1M --failover")]
pub(in crate::cli) struct BenchArgs {
    /// A running cluster to measure, in place of klamm processes of its own; repeatable
    #[arg(long, value_name = "[NAME=]HOST:PORT[,...]")]
    bootstrap_server: Vec<Remote>,
    /// That cluster's processes, if they are on this machine, for their CPU and memory
    #[arg(long, value_name = "PID[,...]", value_delimiter = ',', requires = "bootstrap_server")]
    broker_pid: Vec<u32>,
    #[command(flatten)]
    access: Access,
    /// Start and measure klamm beside the running clusters
    #[arg(long, requires = "bootstrap_server")]
    with_klamm: bool,
    /// Also start and measure Apache Kafka, from these jars, such as 'kafka/libs/*'
    #[arg(long, value_name = "CLASSPATH")]
    kafka_classpath: Option<String>,
    /// A setting for the brokers that are started; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = SettingParser)]
    settings: Vec<(String, String)>,
    /// Where those brokers get a temporary directory
    #[arg(long, value_name = "DIR", default_value = ".")]
    data_dir: PathBuf,
    /// The results go to PATH.json and PATH.svg
    #[arg(long, value_name = "PATH", default_value = "klamm-bench")]
    pub(super) output: PathBuf,
    #[command(flatten)]
    pub(super) plan: Plan,
    #[command(flatten)]
    axes: Axes,
}

/// What is done at each point.
#[derive(Debug, Args)]
#[command(next_help_heading = "Each run")]
pub(super) struct Plan {
    /// How long a round of writing lasts
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = seconds)]
    pub duration: Duration,
    /// It ends sooner if it has written this much, before compression
    #[arg(long, value_name = "MIB", default_value = "2048")]
    pub volume: Count<1, 1_000_000>,
    /// Write this many records in a round, however long it takes
    #[arg(long, value_name = "N", conflicts_with_all = ["duration", "volume"])]
    pub records: Option<Count<1, 4_000_000_000>>,
    /// The same, times the number of partitions
    #[arg(long, value_name = "N", conflicts_with_all = ["duration", "volume", "records"])]
    pub records_per_partition: Option<Count<1, 4_000_000_000>>,
    /// Rounds of writing; the table has their medians, and the JSON each
    #[arg(long, value_name = "N", default_value = "1")]
    pub rounds: Count<1, 10_000>,
    /// Rounds before those, which are not measured
    #[arg(long, value_name = "N", default_value = "0")]
    pub warm_up_rounds: Count<0, 10_000>,
    /// When the records are read back and verified
    #[arg(long, value_name = "WHEN", default_value = "after")]
    pub read: Read,
    /// Then kill a node under load, time the failover, and count the acknowledged records that are lost
    #[arg(long, conflicts_with = "bootstrap_server")]
    pub failover: bool,
    /// Then time a node's restart, after kill -9 and after a clean stop
    #[arg(long, conflicts_with = "bootstrap_server")]
    pub restart: bool,
    /// At the end, measure the brokers' CPU for this long with no load
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub idle: Option<Duration>,
    /// A setting for the topics; repeatable
    #[arg(long = "topic-config", value_name = "KEY=VALUE", value_parser = key_and_value)]
    pub topic_configs: Vec<(String, String)>,
    /// Give the topic this name, and leave it on the running cluster
    #[arg(long, value_name = "NAME", requires = "bootstrap_server")]
    pub keep: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Read {
    /// Once all is written
    After,
    /// As they arrive, which also measures their delivery
    During,
    /// Likewise, and a producer sends no batch before its last has been read
    InStep,
}

impl Plan {
    pub(super) fn kills(&self) -> bool {
        self.failover || self.restart
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.trim_end_matches('s').parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 to 1000000")
}

impl BenchArgs {
    pub(super) fn subjects(&self) -> Result<Vec<Subject>> {
        let is_in_vain = self.access.is_given() && self.bootstrap_server.is_empty();
        ensure!(!is_in_vain, "--command-config, --user and --ca-file are for --bootstrap-server");
        let dialer = self.access.dialer()?;
        let klamm = (self.with_klamm || self.bootstrap_server.is_empty()).then_some(Kind::Klamm);
        let kinds = klamm.into_iter().chain(self.kafka_classpath.clone().map(|classpath| Kind::Kafka { classpath }));
        let own = kinds.map(|kind| Subject::Own { kind, settings: self.settings.clone(), home: self.data_dir.clone() });
        let running = self
            .bootstrap_server
            .iter()
            .map(|remote| Subject::Running(remote.clone(), dialer.clone(), self.broker_pid.clone()));
        Ok(own.chain(running).collect())
    }

    /// Leaves out the combinations that cannot be run, and those that come to the same.
    pub(super) fn points(&self) -> Result<Vec<Point>> {
        ensure!(self.axes.count() <= MAX_POINTS, "the axes make more than {MAX_POINTS} combinations");
        ensure!(self.broker_pid.is_empty() || self.bootstrap_server.len() == 1, "--broker-pid is for one cluster");
        let most_replicas = self.axes.replicas.iter().max().map_or(1, |replicas| replicas.0);
        let mut points = Vec::new();
        for mut point in self.axes.combinations() {
            ensure!(point.places() <= MAX_PLACES, "--topics times --partitions is more than {MAX_PLACES}");
            ensure!(!self.plan.failover || point.replicas.0 > 1, "--failover needs --replicas of 2 or more");
            point.brokers = if point.brokers.0 == 0 { Count(most_replicas) } else { point.brokers };
            point.idempotence &= point.acks.is_all() && point.in_flight.0 <= MAX_IDEMPOTENT_IN_FLIGHT;
            if point.replicas.0 <= point.brokers.0 && !points.contains(&point) {
                points.push(point);
            }
        }
        ensure!(!points.is_empty(), "--replicas is more than --brokers");
        ensure!(self.plan.keep.is_none() || points.len() == 1, "--keep names one topic, and so allows no sweep");
        Ok(points)
    }
}
