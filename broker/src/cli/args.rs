//! The flags, and the settings that they make together with the file and the environment.

use std::env;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand};
use clap_complete::Shell;

use super::bench::BenchArgs;
use super::commands::ClientCommand;
use super::doctor::DoctorArgs;
use super::fault::FaultArgs;
use super::pair::SettingParser;
use crate::config::{Advertised, ConfigError, Settings, TopicSpec};

/// A Kafka-compatible broker. With no arguments it serves on localhost:9092, and keeps its data in ./klamm-data.
#[derive(Debug, Parser)]
#[command(name = "klamm", version, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(after_help = "Settings have Kafka's names. Later wins: defaults, the file, KAFKA_* variables, options.")]
pub(super) struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub serve: ServeArgs,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Run the broker (the default)
    Serve(ServeArgs),
    #[command(flatten)]
    Client(ClientCommand),
    /// Print what a running klamm advises about its clients; the status is 3 if there is any
    Doctor(DoctorArgs),
    /// Make a running klamm fail, to test what its clients do then
    Fault(FaultArgs),
    /// Measure klamm, or any Kafka broker, under load
    Bench(Box<BenchArgs>),
    /// Print a script that makes a shell complete these commands
    Completions { shell: Shell },
}

#[derive(Debug, Args)]
pub(super) struct ServeArgs {
    /// A properties file of broker settings, such as Kafka's own
    #[arg(value_name = "server.properties")]
    file: Option<PathBuf>,
    /// Client port; 0 picks free ports for every listener, HTTP too [default: 9092]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Port for metrics and health [default: 9404]
    #[arg(long, value_name = "N")]
    http_port: Option<u16>,
    /// Where clients and HTTP may connect [default: loopback, IPv4 and IPv6]
    // An empty host means every interface, which an unset shell variable must not bring about.
    #[arg(long, value_name = "ADDR", value_parser = NonEmptyStringValueParser::new())]
    host: Option<String>,
    /// What clients are told to connect to, behind a port mapping [default: the address that they reached]
    #[arg(long, value_name = "HOST[:PORT]")]
    advertise: Option<Advertised>,
    /// Where the data is kept; made on the first start [default: ./klamm-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Keep the data in a temporary directory, removed at exit
    #[arg(long, conflicts_with = "data_dir")]
    pub ephemeral: bool,
    /// Stop when standard input closes, and so never outlive the program at the other end of that pipe
    #[arg(long)]
    pub watch_stdin: bool,
    /// Run N real nodes in this process, with ids 1 to N, on consecutive client ports
    #[arg(long, value_name = "N")]
    pub brokers: Option<u16>,
    /// A topic that exists before the ready line, and is kept if present; repeatable
    #[arg(long = "topic", value_name = "NAME[:PARTITIONS[:REPLICAS[:KEY=VALUE]...]]")]
    topics: Vec<TopicSpec>,
    /// Serve TLS with certificates of a local CA, kept with the data, and print the settings for clients
    #[arg(long)]
    tls: bool,
    /// A user for SASL PLAIN and SCRAM, which clients must then use; repeatable
    // Checked later, since clap would print the text of a bad one.
    #[arg(long = "user", value_name = "NAME:PASSWORD")]
    users: Vec<String>,
    /// Any Kafka broker setting; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = SettingParser)]
    pairs: Vec<(String, String)>,
    /// Kafka's own defaults and rough edges, in place of the friendly ones
    #[arg(long)]
    strict: bool,
    /// Offer clients no newer API versions and features than this release of Kafka does: 2.8 or 3.9
    #[arg(long, value_name = "RELEASE")]
    kafka_version: Option<String>,
    /// Log each request and reply, or those that meet conditions on api, topic, group, client-id or node
    #[arg(long, value_name = "FIELD=VALUE,...", num_args = 0..=1, default_missing_value = "all")]
    trace: Vec<String>,
    /// Once ready, also log the lines of Kafka's that Testcontainers waits for
    #[arg(long)]
    pub container: bool,
}

impl ServeArgs {
    pub(super) fn into_settings(self) -> Result<Settings, ConfigError> {
        let variables = env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()));
        let from_file = self.file.into_iter().try_fold(Settings::default(), Settings::file)?;
        let mut settings = from_file.variables(variables).strict(self.strict).tls(self.tls);
        settings = self.host.into_iter().fold(settings, Settings::host);
        // After --host, so that HTTP can be given a host of its own.
        settings = self.pairs.into_iter().fold(settings, |settings, (key, value)| settings.set(key, value));
        settings = self.brokers.into_iter().fold(settings, Settings::brokers);
        settings = self.port.into_iter().fold(settings, Settings::port);
        settings = self.http_port.into_iter().fold(settings, Settings::http_port);
        settings = self.advertise.into_iter().fold(settings, Settings::advertise);
        settings = self.data_dir.into_iter().fold(settings, Settings::data_dir);
        settings = self.kafka_version.into_iter().fold(settings, Settings::kafka_version);
        for user in &self.users {
            let (name, password) = user.split_once(':').unwrap_or_default();
            settings = settings.user(name, password);
        }
        if !self.trace.is_empty() {
            settings = settings.trace(self.trace.join(","));
        }
        Ok(self.topics.into_iter().fold(settings, Settings::topic))
    }
}
