//! Three processes of one broker, each with both roles, from the same properties files whichever broker it is.

use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use klamm_protocol::NodeId;
use tempfile::TempDir;

use crate::bench::ask;
use crate::bench::lab::{self, Broker, Lab};
use crate::process::Process;

pub(super) const NODES: [NodeId; 3] = [NodeId(1), NodeId(2), NodeId(3)];

pub(in crate::bench) struct Trio<'lab> {
    lab: &'lab Lab,
    broker: Broker,
    processes: [Option<Process>; 3],
    addresses: Vec<SocketAddr>,
    directory: TempDir,
}

impl<'lab> Trio<'lab> {
    /// Returns once each node knows of all three.
    pub(in crate::bench) fn start(lab: &'lab Lab, broker: Broker) -> Result<Self> {
        let mut addresses = lab::quiet_addresses(6)?;
        let controllers = addresses.split_off(3);
        let voters: Vec<_> =
            NODES.iter().zip(&controllers).map(|(node, address)| format!("{node}@{address}")).collect();
        let mut trio = Self { lab, broker, processes: Default::default(), addresses, directory: lab.directory()? };
        for (node, controller) in NODES.into_iter().zip(controllers) {
            let data = trio.directory.path().join(node.to_string());
            fs::write(
                trio.properties(node),
                lab::properties(node.0, trio.address(node), controller, &voters.join(","), &data),
            )?;
            if broker == Broker::Kafka {
                lab::output_of(&mut lab.format_kafka(&trio.properties(node))?)?;
            }
        }
        NODES.into_iter().try_for_each(|node| trio.launch(node))?;
        for node in NODES {
            ask::until(|| {
                ensure!(ask::live_brokers(trio.address(node))? == NODES.len(), "node {node} lacks a broker");
                Ok(())
            })?;
        }
        Ok(trio)
    }

    pub(super) fn launch(&mut self, node: NodeId) -> Result<()> {
        let mut command = self.lab.serve(self.broker, &self.properties(node))?;
        self.processes[slot(node)] = Some(self.lab.spawn(&mut command, &format!("{}-{node}", self.broker))?);
        Ok(())
    }

    pub(super) fn process(&self, node: NodeId) -> Result<&Process> {
        self.processes[slot(node)].as_ref().context("the node is down")
    }

    pub(in crate::bench) fn processes(&self) -> Vec<&Process> {
        self.processes.iter().flatten().collect()
    }

    /// Dropping the process is `kill -9`.
    pub(super) fn take(&mut self, node: NodeId) -> Result<Process> {
        self.processes[slot(node)].take().context("the node is down")
    }

    pub(super) fn address(&self, node: NodeId) -> SocketAddr {
        self.addresses[slot(node)]
    }

    pub(in crate::bench) fn bootstrap(&self) -> String {
        self.addresses.iter().map(SocketAddr::to_string).collect::<Vec<_>>().join(",")
    }

    pub(super) fn controller(&self) -> Result<NodeId> {
        Ok(ask::until(|| ask::quorum(self.address(NODES[0])))?.leader_id)
    }

    /// Waits until the topic's ISRs are whole, by a node's own account.
    pub(super) fn await_isrs(&self, node: NodeId, topic: &str) -> Result<()> {
        ask::until_all(self.address(node), topic, |partition| partition.isr_nodes.len() == NODES.len())
    }

    /// Waits until the other two nodes name a leader other than `lost` for each partition.
    pub(super) fn await_failover(&self, lost: NodeId, topic: &str) -> Result<()> {
        others(lost).try_for_each(|node| {
            ask::until_all(self.address(node), topic, |partition| {
                partition.leader_id.known().is_some_and(|it| it != lost)
            })
        })
    }

    fn properties(&self, node: NodeId) -> PathBuf {
        self.directory.path().join(format!("{node}.properties"))
    }
}

pub(super) fn others(node: NodeId) -> impl Iterator<Item = NodeId> {
    NODES.into_iter().filter(move |&other| other != node)
}

fn slot(node: NodeId) -> usize {
    node.0 as usize - 1
}
