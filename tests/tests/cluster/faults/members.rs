//! The only member of a group, under each protocol.

use anyhow::{Context, Result};
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::consumer_group_heartbeat::{ConsumerGroupHeartbeatRequest, TopicPartitions};
use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::join_group::{JoinGroupRequest, JoinGroupRequestProtocol};
use klamm_protocol::messages::sync_group::SyncGroupRequest;
use klamm_tests::client::Client;

use crate::requests::TOPIC;

pub(super) const CLASSIC: &str = "classic";
pub(super) const CONSUMERS: &str = "consumers";

pub(super) struct Classic {
    client: Client,
    id: String,
    pub generation: i32,
}

impl Classic {
    pub(super) async fn joined(bootstrap: &str) -> Result<Self> {
        let mut member = Self { client: Client::new(bootstrap), id: String::new(), generation: 0 };
        member.join().await.map(|()| member)
    }

    pub(super) async fn join(&mut self) -> Result<()> {
        let coordinator = self.client.coordinator(CLASSIC).await?;
        let join = JoinGroupRequest {
            group_id: CLASSIC.into(),
            session_timeout_ms: 60_000,
            rebalance_timeout_ms: 60_000,
            member_id: self.id.clone(),
            protocol_type: "test".into(),
            protocols: vec![JoinGroupRequestProtocol { name: "any".into(), ..Default::default() }],
            ..Default::default()
        };
        let joined = self.client.call(&coordinator, 3, &join).await?;
        joined.error_code.into_result()?;
        (self.id, self.generation) = (joined.member_id, joined.generation_id);
        let (group_id, member_id) = (CLASSIC.into(), self.id.clone());
        let sync = SyncGroupRequest { group_id, member_id, generation_id: self.generation, ..Default::default() };
        Ok(self.client.call(&coordinator, 3, &sync).await?.error_code.into_result()?)
    }

    pub(super) async fn beat(&mut self) -> Result<ErrorCode> {
        let (coordinator, member_id) = (self.client.coordinator(CLASSIC).await?, self.id.clone());
        let beat = HeartbeatRequest {
            group_id: CLASSIC.into(),
            member_id,
            generation_id: self.generation,
            ..Default::default()
        };
        Ok(self.client.call(&coordinator, 3, &beat).await?.error_code)
    }
}

pub(super) struct Consumer {
    client: Client,
    pub epoch: i32,
    owned: Vec<TopicPartitions>,
}

impl Consumer {
    pub(super) async fn joined(bootstrap: &str) -> Result<Self> {
        let mut member = Self { client: Client::new(bootstrap), epoch: 0, owned: Vec::new() };
        member.beat().await.context("cannot join").map(|_| member)
    }

    /// Takes what it is given, and says how many partitions that is.
    pub(super) async fn beat(&mut self) -> Result<usize> {
        let coordinator = self.client.coordinator(CONSUMERS).await?;
        let beat = ConsumerGroupHeartbeatRequest {
            group_id: CONSUMERS.into(),
            member_id: "only".into(),
            member_epoch: self.epoch,
            rebalance_timeout_ms: 60_000,
            subscribed_topic_names: Some(vec![TOPIC.into()]),
            topic_partitions: Some(self.owned.clone()),
            ..Default::default()
        };
        let answer = self.client.call(&coordinator, 1, &beat).await?;
        answer.error_code.into_result()?;
        self.epoch = answer.member_epoch;
        answer.assignment.into_iter().for_each(|assignment| self.owned = assignment.topic_partitions);
        Ok(self.owned.iter().map(|topic| topic.partitions.len()).sum())
    }
}
