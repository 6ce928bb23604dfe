//! Moving leaders and coordinators, and shaking up a group.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::try_join_all;
use klamm_protocol::messages::list_groups::ListGroupsRequest;
use klamm_protocol::{ErrorCode, NodeId, PartitionIndex};
use klamm_raft::controller::{ElectLeaders, Election, ReassignPartitions, Reassignment};
use klamm_raft::metadata::{CONSUMER_OFFSETS, TRANSACTION_STATE, Topic};

use super::Control;
use super::settle::persist;
use crate::api::Broker;
use crate::coordinator::partition_for;
use crate::coordinator::txn::Filter;
use crate::faults::FaultError;

#[derive(Clone, Copy)]
enum Coordinated {
    Group,
    TransactionalId,
}

impl Control {
    pub(super) async fn move_leader(
        &self,
        name: &str,
        index: PartitionIndex,
        to: Option<i32>,
    ) -> Result<NodeId, FaultError> {
        let image = self.spokesman()?.quorum.image();
        let names = image.topics().map(|topic| &topic.name);
        let topic = image.topic(name);
        let topic = topic.ok_or_else(|| FaultError::choose_from(format!("there is no topic {name:?}"), names))?;
        self.elect(topic, index, to).await
    }

    pub(super) async fn move_coordinator(
        &self,
        group: Option<String>,
        transactional_id: Option<String>,
        to: Option<i32>,
    ) -> Result<NodeId, FaultError> {
        let (kind, key) = match (group, transactional_id) {
            (Some(group), None) => (Coordinated::Group, group),
            (None, Some(id)) => (Coordinated::TransactionalId, id),
            _ => return Err(FaultError::Refused("name either a group or a transactional_id".into())),
        };
        let (topic, index) = self.locate(kind, &key).await?;
        let coordinator = self.elect(&topic, index, to).await?;
        // It answers once it has loaded.
        self.list(kind).await.map(|_| coordinator)
    }

    pub(super) async fn rebalance(&self, group: &str) -> Result<(), FaultError> {
        let (topic, index) = self.locate(Coordinated::Group, group).await?;
        let refused = |why| FaultError::Refused(format!("the group {group:?} has {why}"));
        let coordinator = self
            .leader_of(&topic, index)
            .ok_or_else(|| refused("no coordinator that runs in this process and is not cut off"))?;
        match coordinator.groups.rebalance(group.to_owned()).await {
            Ok(true) => Ok(()),
            Ok(false) => Err(refused("no members")),
            Err(code) => Err(FaultError::Failed(format!("its coordinator answers {code}"))),
        }
    }

    /// The partition that holds a key, which must be known, as far as this process can tell.
    async fn locate(&self, kind: Coordinated, key: &str) -> Result<(Arc<Topic>, PartitionIndex), FaultError> {
        let (what, topic) = match kind {
            Coordinated::Group => ("group", CONSUMER_OFFSETS),
            Coordinated::TransactionalId => ("transactional id", TRANSACTION_STATE),
        };
        let image = self.spokesman()?.quorum.image();
        let known = self.list(kind).await?;
        let place = image.topic(topic).map(|topic| (topic.clone(), partition_for(key, topic)));
        place
            .filter(|(topic, index)| known.contains(key) || self.leader_of(topic, *index).is_none())
            .ok_or_else(|| FaultError::choose_from(format!("there is no {what} {key:?}"), known))
    }

    async fn list(&self, kind: Coordinated) -> Result<BTreeSet<String>, FaultError> {
        persist(async || {
            let brokers = self.connected_brokers().into_iter();
            Ok(match kind {
                Coordinated::Group => {
                    let shards = try_join_all(brokers.flat_map(|it| it.groups.list(&ListGroupsRequest::default())));
                    shards.await?.into_iter().flatten().map(|group| group.group_id).collect()
                }
                Coordinated::TransactionalId => {
                    let shards = try_join_all(brokers.flat_map(|it| it.transactions.list(Filter::default())));
                    shards.await?.into_iter().flatten().map(|state| state.transactional_id).collect()
                }
            })
        })
        .await
    }

    fn leader_of(&self, topic: &Topic, index: PartitionIndex) -> Option<Arc<Broker>> {
        let node = topic.partitions.get(index)?.leader?;
        self.connected_brokers().into_iter().find(|broker| broker.node.node_id == node)
    }

    /// Does what an operator would: makes a replica the preferred one, and has it elected. So no balancing undoes it.
    async fn elect(&self, topic: &Topic, index: PartitionIndex, to: Option<i32>) -> Result<NodeId, FaultError> {
        let (heir, target) = self.choose_heir(topic, index, to)?;
        let controller = &self.spokesman()?.controller;
        persist(async || {
            let topics = vec![(topic.id, vec![Reassignment { partition: index, target: Some(target.clone()) }])];
            let reordered = controller.report(ReassignPartitions { allow_replication_factor_change: false, topics });
            reordered.await?.into_iter().try_for_each(|outcome| outcome)?;
            let topics = Some(vec![(topic.id, vec![index])]);
            let elected = controller.submit(ElectLeaders { election: Election::Preferred, topics }).await?;
            let failure = elected.into_iter().flat_map(|(_, outcomes)| outcomes).find_map(|(_, outcome)| outcome.err());
            failure.filter(|&code| code != ErrorCode::ELECTION_NOT_NEEDED).map_or(Ok(()), |code| Err(code.into()))
        })
        .await?;
        self.settle().await;
        Ok(heir)
    }

    /// Gives the new leader, and the replicas with that one first.
    fn choose_heir(
        &self,
        topic: &Topic,
        index: PartitionIndex,
        to: Option<i32>,
    ) -> Result<(NodeId, Vec<NodeId>), FaultError> {
        let (name, last) = (&topic.name, topic.partitions.len() - 1);
        let missing = || FaultError::Refused(format!("{name:?} has no partition {index}; choose from 0 to {last}"));
        let partition = topic.partitions.get(index).ok_or_else(missing)?;
        let place = format!("partition {index} of {name:?}");
        if partition.replicas.is_reassigning() {
            return Err(FaultError::Refused(format!("{place} is being reassigned")));
        }
        let (connected, here) = (self.connected_brokers(), self.members().ids());
        let is_down = |node| here.contains(&node) && connected.iter().all(|broker| broker.node.node_id != node);
        let able: Vec<_> = partition.replicas.isr().iter().copied().filter(|&node| !is_down(node)).collect();
        let heir = able.iter().find(|&&node| to.map_or(partition.leader != Some(node), |to| node.0 == to));
        let heir = *heir.ok_or_else(|| match to {
            Some(to) => FaultError::choose_from(
                format!("node {to} is no running replica in the ISR of {place}"),
                able.iter().map(|node| node.0),
            ),
            None => FaultError::Refused(format!("{place} has no other running replica in its ISR")),
        })?;
        let others = partition.replicas.nodes().iter().copied().filter(|&node| node != heir);
        Ok((heir, [heir].into_iter().chain(others).collect()))
    }
}
