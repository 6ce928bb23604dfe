//! Broker processes that are started for one run, and killed and started again during it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use java_properties::PropertiesWriter;
use klamm_protocol::NodeId;
use klamm_protocol::messages::describe_quorum::{AskedPartitionData, AskedTopicData, DescribeQuorumRequest};
use klamm_protocol::messages::metadata::MetadataRequest;
use parking_lot::Mutex;
use rand::Rng;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::time::sleep;

use super::link::{Bootstrap, connect, judge, persist};
use super::program::Kind;
use super::topics::needed_settings;
use crate::cli::bench::point::Point;
use crate::client::{Address, Setback};
use crate::env::Tcp;
use crate::net::Dialer;

/// Room for the internal topics.
const SPARE_PARTITIONS: u64 = 10_000;

pub(in crate::cli::bench) struct Nodes {
    kind: Kind,
    addresses: BTreeMap<NodeId, Address>,
    /// Before the directory, so that they have ended when it is removed.
    running: Mutex<BTreeMap<NodeId, Running>>,
    directory: TempDir,
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Nodes {
    pub(in crate::cli::bench) async fn start(
        kind: &Kind,
        settings: &[(String, String)],
        home: &Path,
        point: &Point,
    ) -> Result<Self> {
        let directory = TempDir::with_prefix_in("klamm-bench-", home)
            .with_context(|| format!("cannot make a directory in {}", home.display()))?;
        let count = point.brokers.0 as usize;
        // Of two voters, neither could be killed.
        let mut controllers = quiet_addresses(count + if count < 3 { 1 } else { 3 })?;
        let addresses = (1..).map(NodeId).zip(controllers.drain(..count)).collect();
        let nodes = Self { kind: kind.clone(), addresses, running: Mutex::default(), directory };
        for (&id, address) in &nodes.addresses {
            let mut pairs = properties(id, address, &controllers, point);
            pairs.extend(settings.iter().cloned());
            let mut writer =
                PropertiesWriter::new_with_encoding(File::create(nodes.file(id, "properties"))?, encoding_rs::UTF_8);
            pairs.iter().try_for_each(|(key, value)| writer.write(key, value))?;
            writer.finish()?;
            if let Some(command) = kind.format(&nodes.file(id, "properties"))? {
                let status = tokio::process::Command::from(nodes.for_node(id, command)?).status().await;
                ensure!(status.context("cannot run java")?.success(), nodes.obituary(id));
            }
        }
        nodes.addresses.keys().try_for_each(|&id| nodes.launch(id))?;
        Ok(nodes)
    }

    pub(in crate::cli::bench) fn bootstrap(&self) -> Bootstrap {
        Bootstrap { addresses: self.addresses.values().cloned().collect(), dialer: Dialer::plaintext(Arc::new(Tcp)) }
    }

    pub(in crate::cli::bench) fn pids(&self) -> Vec<u32> {
        self.running.lock().values().map(|node| node.0.id()).collect()
    }

    pub(in crate::cli::bench) fn launch(&self, id: NodeId) -> Result<()> {
        let mut command = self.for_node(id, self.kind.serve(&self.file(id, "properties"))?)?;
        self.running.lock().insert(id, Running(command.spawn().context("cannot start a node")?));
        Ok(())
    }

    /// Waits until the process has ended.
    pub(in crate::cli::bench) async fn stop(&self, id: NodeId, signal: Signal) -> Result<()> {
        let mut node = self.running.lock().remove(&id).with_context(|| format!("node {id} is not running"))?;
        kill_process(Pid::from_child(&node.0), signal)?;
        while node.0.try_wait()?.is_none() {
            sleep(Duration::from_millis(1)).await;
        }
        Ok(())
    }

    /// Waits until each running node lists those that are running, and no others.
    pub(in crate::cli::bench) async fn await_agreement(&self) -> Result<()> {
        let running: Vec<_> = self.running.lock().keys().copied().collect();
        for id in &running {
            persist(|| async {
                let mut client = connect(&self.bootstrap().dialer, &self.addresses[id]).await?;
                let brokers = client.call(&MetadataRequest::default()).await?.brokers;
                let mut listed: Vec<_> = brokers.iter().map(|broker| broker.node_id).collect();
                listed.sort_unstable();
                ensure!(listed == running, Setback(format!("node {id} lists the brokers {listed:?}")));
                Ok(())
            })
            .await?;
        }
        Ok(())
    }

    /// The node whose loss costs the most, of those that the quorum can spare.
    pub(in crate::cli::bench) async fn victim(&self) -> Result<NodeId> {
        if self.addresses.len() < 3 {
            return Ok(NodeId(self.addresses.len() as i32));
        }
        let partitions = vec![AskedPartitionData::default()];
        let topics = vec![AskedTopicData { topic_name: "__cluster_metadata".into(), partitions }];
        let request = DescribeQuorumRequest { topics };
        persist(|| async {
            let response = self.bootstrap().connect().await?.call(&request).await?;
            let quorum = response.topics.into_iter().flat_map(|topic| topic.partitions).next();
            let quorum = quorum.ok_or(Setback(format!("the quorum is not described: {}", response.error_code)))?;
            judge(quorum.error_code, quorum.error_message).map(|()| quorum.leader_id)
        })
        .await
    }

    /// Waits until a node ends that was not told to.
    pub(in crate::cli::bench) async fn failed(&self) -> anyhow::Error {
        loop {
            sleep(Duration::from_millis(100)).await;
            for (&id, node) in self.running.lock().iter_mut() {
                if !matches!(node.0.try_wait(), Ok(None)) {
                    return self.obituary(id);
                }
            }
        }
    }

    fn obituary(&self, id: NodeId) -> anyhow::Error {
        let log = fs::read(self.file(id, "log")).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        // Java indents the frames of a stack trace.
        let last_words = log.lines().rfind(|line| line.starts_with(|first: char| !first.is_whitespace()));
        anyhow!("node {id} has ended: {}", last_words.unwrap_or("it logged nothing"))
    }

    fn for_node(&self, id: NodeId, mut command: Command) -> Result<Command> {
        let log = File::create(self.file(id, "log"))?;
        command.current_dir(&self.directory).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        Ok(command)
    }

    fn file(&self, id: NodeId, extension: &str) -> PathBuf {
        self.directory.path().join(format!("node-{id}.{extension}"))
    }
}

/// The first nodes are also the `controllers`.
fn properties(id: NodeId, address: &Address, controllers: &[Address], point: &Point) -> Vec<(String, String)> {
    let (roles, listeners) = match controllers.get(id.0 as usize - 1) {
        Some(controller) => ("broker,controller", format!("PLAINTEXT://{address},CONTROLLER://{controller}")),
        None => ("broker", format!("PLAINTEXT://{address}")),
    };
    let voters: Vec<_> = (1..).zip(controllers).map(|(id, address)| format!("{id}@{address}")).collect();
    let own = [
        ("node.id", id.to_string()),
        ("process.roles", roles.into()),
        ("listeners", listeners),
        ("controller.listener.names", "CONTROLLER".into()),
        ("controller.quorum.voters", voters.join(",")),
        ("log.dirs", format!("node-{id}")),
        ("num.replica.fetchers", point.fetchers.to_string()),
        ("klamm.faults.delay.ms", point.link_delay_ms.to_string()),
        ("klamm.max.partitions", (point.places() + SPARE_PARTITIONS).to_string()),
    ];
    let needed = needed_settings(point).map(|(_, key, value)| (key, value.into()));
    own.into_iter().chain(needed).map(|(key, value)| (key.into(), value)).collect()
}

/// Free ports below those that the kernel hands out, so that no connection takes one while its node is down.
fn quiet_addresses(count: usize) -> Result<Vec<Address>> {
    let ports = rand::thread_rng().gen_range(10_000..19_000)..20_000;
    let free = ports.filter(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok());
    let addresses: Vec<_> =
        free.take(count).map(|port| Address { host: Ipv4Addr::LOCALHOST.to_string(), port }).collect();
    ensure!(addresses.len() == count, "too few ports are free below 20000");
    Ok(addresses)
}
