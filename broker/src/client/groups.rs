//! Groups of both protocols, and their members.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use klamm_protocol::messages::consumer_group_describe::ConsumerGroupDescribeRequest;
use klamm_protocol::messages::consumer_protocol::TopicPartition;
use klamm_protocol::messages::describe_groups::DescribeGroupsRequest;
use klamm_protocol::messages::list_groups::ListGroupsRequest;
use klamm_protocol::wire::{Format, Reader};
use klamm_protocol::{ErrorCode, NodeId, PartitionIndex};
use serde::Serialize;

use super::plain::plain;
use super::{Address, Kafka, Missing, judge};

/// The protocol type of groups that read topics, and the group type of those whose coordinator assigns.
const CONSUMER: &str = "consumer";
const CLASSIC: &str = "classic";

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ListedGroup {
    pub name: String,
    /// `classic` or `consumer`, and on Kafka also `share` or `streams`.
    pub protocol: String,
    pub state: String,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Group {
    pub name: String,
    pub protocol: &'static str,
    pub state: String,
    pub assignor: String,
    #[serde(serialize_with = "plain")]
    pub coordinator: NodeId,
    /// In order of id.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Member {
    pub id: String,
    pub instance_id: Option<String>,
    pub client_id: String,
    pub host: String,
    pub assignment: Vec<Assigned>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Assigned {
    pub topic: String,
    #[serde(serialize_with = "plain")]
    pub partitions: Vec<PartitionIndex>,
}

impl Kafka {
    /// In order of name.
    pub(crate) async fn groups(&self) -> Result<Vec<ListedGroup>> {
        let asking = self.retries().persist(|| async {
            let brokers = self.brokers().await?.into_values();
            try_join_all(brokers.map(|broker| self.groups_of(broker))).await
        });
        // While a group moves, two brokers may list it.
        let groups: BTreeMap<_, _> = asking.await?.into_iter().flatten().map(|it| (it.name.clone(), it)).collect();
        Ok(groups.into_values().collect())
    }

    async fn groups_of(&self, broker: Address) -> Result<Vec<ListedGroup>> {
        let response = self.call(&broker, &ListGroupsRequest::default()).await?;
        judge(response.error_code, None)?;
        let groups = response.groups.into_iter().map(|it| {
            let protocol = if it.group_type.is_empty() { CLASSIC.into() } else { it.group_type.to_lowercase() };
            ListedGroup { name: it.group_id, protocol, state: it.group_state }
        });
        Ok(groups.collect())
    }

    pub(crate) async fn group(&self, name: &str) -> Result<Group> {
        let asking = self.retries().persist(|| async {
            let (id, coordinator) = self.coordinator(name).await?;
            match self.consumer_group(name, id, &coordinator).await? {
                Some(group) => Ok(group),
                None => self.classic_group(name, id, &coordinator).await,
            }
        });
        let mut group = asking.await?;
        group.members.sort_unstable_by(|a, b| a.id.cmp(&b.id));
        for member in &mut group.members {
            member.assignment.iter_mut().for_each(|assigned| assigned.partitions.sort_unstable());
            member.assignment.sort_unstable();
        }
        Ok(group)
    }

    async fn consumer_group(&self, name: &str, coordinator: NodeId, address: &Address) -> Result<Option<Group>> {
        let request = ConsumerGroupDescribeRequest { group_ids: vec![name.into()], ..Default::default() };
        let described = self.call_if_offered(address, &request).await?.and_then(|mut response| response.groups.pop());
        let is_other = |code| matches!(code, ErrorCode::GROUP_ID_NOT_FOUND | ErrorCode::UNSUPPORTED_VERSION);
        let Some(group) = described.filter(|group| !is_other(group.error_code)) else { return Ok(None) };
        judge(group.error_code, group.error_message)?;
        let members = group.members.into_iter().map(|it| {
            let assignment = it.assignment.topic_partitions.into_iter();
            Member {
                id: it.member_id,
                instance_id: it.instance_id,
                client_id: it.client_id,
                host: it.client_host.trim_start_matches('/').into(),
                assignment: assignment.map(|it| Assigned { topic: it.topic_name, partitions: it.partitions }).collect(),
            }
        });
        let (state, assignor, members) = (group.group_state, group.assignor_name, members.collect());
        Ok(Some(Group { name: name.into(), protocol: CONSUMER, state, assignor, coordinator, members }))
    }

    async fn classic_group(&self, name: &str, coordinator: NodeId, address: &Address) -> Result<Group> {
        let request = DescribeGroupsRequest { groups: vec![name.into()], ..Default::default() };
        let group = self.call(address, &request).await?.groups.pop().context("the broker's reply names no group")?;
        // Before version 6, a group that does not exist is dead.
        let is_dead = group.error_code == ErrorCode::NONE && group.group_state == "Dead";
        let is_missing = is_dead || group.error_code == ErrorCode::GROUP_ID_NOT_FOUND;
        ensure!(!is_missing, Missing(format!("there is no consumer group {name}")));
        judge(group.error_code, group.error_message)?;
        let reads_topics = group.protocol_type == CONSUMER;
        let members = group.members.into_iter().map(|it| Member {
            id: it.member_id,
            instance_id: it.group_instance_id,
            client_id: it.client_id,
            host: it.client_host.trim_start_matches('/').into(),
            assignment: assignment(&it.member_assignment).filter(|_| reads_topics).unwrap_or_default(),
        });
        let (state, assignor, members) = (group.group_state, group.protocol_data, members.collect());
        Ok(Group { name: name.into(), protocol: CLASSIC, state, assignor, coordinator, members })
    }
}

/// Every version of a consumer's assignment opens with its number, and then lists partitions as a subscription does.
fn assignment(bytes: &[u8]) -> Option<Vec<Assigned>> {
    let mut reader = Reader::new(bytes.get(size_of::<i16>()..)?);
    reader.set_format(Format { version: 1, flexible: false });
    let topics = reader.get::<Vec<TopicPartition>>().ok()?.into_iter();
    Some(topics.map(|TopicPartition { topic, partitions }| Assigned { topic, partitions }).collect())
}
