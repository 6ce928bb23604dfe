//! Faults on demand. A verb answers once its effect holds, so what follows one is mostly checked once, with no wait.

mod clock;
pub(crate) mod http;
mod links;
mod members;
mod moves;
mod nodes;
mod resets;

use anyhow::{Context, Result, ensure};
use klamm::{Cluster, Fault, Settings};
use klamm_protocol::messages::create_topics::{CreatableTopic, CreateTopicsRequest};
use klamm_protocol::messages::list_groups::ListGroupsRequest;
use klamm_protocol::messages::list_offsets::{ListOffsetsPartition, ListOffsetsRequest, ListOffsetsTopic};
use klamm_protocol::messages::list_transactions::ListTransactionsRequest;
use klamm_protocol::{ErrorCode, NodeId, Timestamp};
use klamm_tests::client::{Client, eventually};
use klamm_tests::process::quiet_ports;
use klamm_tests::workload::{BALANCES, TRANSFERS};

use crate::requests::{FIRST, TOPIC, partitions};

const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// A cluster with the topic `t`, of one partition with a replica on each node, and the topics of a `Transactor`.
struct Rig {
    cluster: Cluster,
    bootstrap: String,
    client: Client,
}

impl Rig {
    fn new(nodes: u16) -> Result<Self> {
        Self::with(nodes, "", Settings::default())
    }

    /// `overrides` are those of `t`, each after a colon.
    fn with(nodes: u16, overrides: &str, settings: Settings) -> Result<Self> {
        let topics = [format!("{TOPIC}:1:{nodes}{overrides}"), format!("{TRANSFERS}:2:{nodes}"), BALANCES.into()];
        let settings = topics.iter().fold(settings, |settings, topic| settings.topic(topic.parse().unwrap()));
        // A transaction that follows another at once waits for its markers, however slow the machine is.
        let settings = settings.set("add.partitions.to.txn.retry.backoff.max.ms", "15000");
        let cluster = Cluster::ephemeral(settings.brokers(nodes).port(quiet_ports(nodes)))?;
        Ok(Self { bootstrap: cluster.bootstrap(), client: Client::new(&cluster.bootstrap()), cluster })
    }

    fn inject(&self, fault: Fault) -> Result<Option<i32>> {
        self.cluster.inject(fault.clone()).with_context(|| format!("{fault:?}"))
    }

    fn address(&self, node: i32) -> &str {
        self.bootstrap.split(',').nth(node as usize - 1).unwrap()
    }

    /// The leader of `t`, and the followers in its ISR, as one node tells.
    async fn roles(&self, node: i32) -> Result<(i32, Vec<i32>)> {
        let partition = partitions(self.address(node), TOPIC).await?.remove(0);
        let followers = partition.isr_nodes.iter().filter(|&&node| node != partition.leader_id);
        Ok((partition.leader_id.0, followers.map(|node| node.0).collect()))
    }

    async fn check_whole(&self) -> Result<()> {
        for node in 1..=3 {
            let (leader, followers) = self.roles(node).await?;
            ensure!(followers.len() == 2, "node {node} says that {leader} leads {followers:?}");
        }
        Ok(())
    }

    /// The start of a topic's first partition, and its last stable offset.
    async fn extent(&mut self, topic: &str) -> Result<[i64; 2]> {
        let (leader, mut extent) = (self.client.leader(topic, FIRST).await?.0, [-2, -1]);
        for edge in &mut extent {
            let timestamp = Timestamp(*edge);
            let partitions = vec![ListOffsetsPartition { partition_index: FIRST, timestamp, ..Default::default() }];
            let topics = vec![ListOffsetsTopic { name: topic.into(), partitions }];
            let request = ListOffsetsRequest { replica_id: NodeId::NONE, isolation_level: 1, topics, timeout_ms: 0 };
            let answer = self.client.call(&leader, 7, &request).await?.topics.remove(0).partitions.remove(0);
            *edge = answer.error_code.into_result().map(|()| answer.offset.0)?;
        }
        Ok(extent)
    }

    /// All groups, and all transactional ids with their states.
    async fn coordinated(&mut self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for address in self.bootstrap.split(',') {
            let groups = self.client.call(address, 4, &ListGroupsRequest::default()).await?;
            let ids = self.client.call(address, 0, &ListTransactionsRequest::default()).await?;
            groups.error_code.into_result().and(ids.error_code.into_result())?;
            names.extend(groups.groups.into_iter().map(|group| group.group_id));
            let states = ids.transaction_states.into_iter();
            names.extend(states.map(|it| format!("{} {}", it.transactional_id, it.transaction_state)));
        }
        names.sort();
        Ok(names)
    }

    async fn create(&mut self, name: &str, replication_factor: i16) -> Result<()> {
        let topic = CreatableTopic { name: name.into(), num_partitions: 3, replication_factor, ..Default::default() };
        let request = CreateTopicsRequest { topics: vec![topic], ..Default::default() };
        // After an election of the controller there is no telling whether a try has made the topic.
        eventually(async || match self.client.call_any(5, &request).await?.topics[0].error_code {
            ErrorCode::TOPIC_ALREADY_EXISTS => Ok(()),
            code => Ok(code.into_result()?),
        })
        .await
    }

    /// Has the coordinators' topics made, so that every node is ready for a first request.
    async fn await_coordinators(&mut self) -> Result<()> {
        eventually(async || self.client.coordinator("any").await).await?;
        eventually(async || self.client.transaction_coordinator("any").await).await?;
        self.settle()
    }

    /// A reply waits only briefly for the other nodes to act on a change. A verb waits until they do.
    fn settle(&self) -> Result<()> {
        self.inject(Fault::Heal {}).map(drop)
    }
}

fn crash(node: i32) -> Fault {
    Fault::Crash { node, drop_unsynced: false }
}

fn power_loss(node: i32) -> Fault {
    Fault::Crash { node, drop_unsynced: true }
}

fn restart(node: i32) -> Fault {
    Fault::Restart { nodes: vec![node] }
}

fn move_leader(to: Option<i32>) -> Fault {
    Fault::MoveLeader { topic: TOPIC.into(), partition: 0, to }
}
