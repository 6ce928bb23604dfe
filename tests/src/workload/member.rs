//! A member of a consumer group that reads one topic, under either protocol.

use std::iter;

use anyhow::{Context, Result};
use bytes::Bytes;
use klamm_protocol::messages::Request;
use klamm_protocol::messages::consumer_group_heartbeat::{ConsumerGroupHeartbeatRequest, TopicPartitions};
use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::join_group::{JoinGroupRequest, JoinGroupRequestProtocol};
use klamm_protocol::messages::leave_group::LeaveGroupRequest;
use klamm_protocol::messages::offset_commit::*;
use klamm_protocol::messages::offset_fetch::{OffsetFetchRequest, OffsetFetchRequestTopic};
use klamm_protocol::messages::sync_group::{SyncGroupRequest, SyncGroupRequestAssignment};
use klamm_protocol::wire::Writer;
use klamm_protocol::{ErrorCode, Offset, PartitionIndex};

use crate::client::Client;

const REBALANCE_TIMEOUT_MS: i32 = 10_000;
const LEAVING: i32 = -1;

pub struct Member {
    client: Client,
    coordinator: Option<String>,
    group: String,
    topic: String,
    partitions: i32,
    is_classic: bool,
    /// Under the classic protocol the coordinator chooses it.
    id: String,
    /// Its generation or its epoch, or 0 when it has to join.
    epoch: i32,
    /// A classic member's has no topic id.
    owned: Vec<TopicPartitions>,
    pub session_timeout_ms: i32,
}

impl Member {
    pub fn new(bootstrap: &str, group: &str, id: &str, (topic, partitions): (&str, i32), is_classic: bool) -> Self {
        Self {
            client: Client::new(bootstrap),
            coordinator: None,
            group: group.into(),
            topic: topic.into(),
            partitions,
            is_classic,
            id: if is_classic { String::new() } else { id.into() },
            epoch: 0,
            owned: Vec::new(),
            session_timeout_ms: 10_000,
        }
    }

    /// Tries once to stay in the group or to join it, and gives the partitions that are this member's.
    pub async fn heartbeat(&mut self) -> Result<Vec<PartitionIndex>> {
        match (self.is_classic, self.epoch) {
            (true, 0) => self.join().await?,
            (true, generation_id) => {
                let (group_id, member_id) = (self.group.clone(), self.id.clone());
                let request = HeartbeatRequest { group_id, generation_id, member_id, ..Default::default() };
                let code = self.call(3, &request).await?.error_code;
                self.heed(code)?;
            }
            (false, epoch) => self.report(epoch).await?,
        }
        Ok(self.owned.iter().flat_map(|topic| topic.partitions.clone()).collect())
    }

    pub async fn leave(&mut self) -> Result<()> {
        if self.is_classic {
            let (group_id, member_id) = (self.group.clone(), self.id.clone());
            let code = self.call(2, &LeaveGroupRequest { group_id, member_id, ..Default::default() }).await?.error_code;
            if code == ErrorCode::UNKNOWN_MEMBER_ID { Ok(()) } else { self.heed(code) }
        } else if self.epoch == 0 {
            Ok(())
        } else {
            self.report(LEAVING).await
        }
    }

    pub async fn commit(&mut self, partition_index: PartitionIndex, committed_offset: Offset) -> Result<()> {
        let partitions = vec![OffsetCommitRequestPartition { partition_index, committed_offset, ..Default::default() }];
        let request = OffsetCommitRequest {
            group_id: self.group.clone(),
            generation_id_or_member_epoch: self.epoch,
            member_id: self.id.clone(),
            topics: vec![OffsetCommitRequestTopic { name: self.topic.clone(), partitions, ..Default::default() }],
            ..Default::default()
        };
        let code = self.call(9, &request).await?.topics[0].partitions[0].error_code;
        self.heed(code)
    }

    pub async fn committed(&mut self, partition: PartitionIndex) -> Result<Offset> {
        let topic = OffsetFetchRequestTopic { name: self.topic.clone(), partition_indexes: vec![partition] };
        let request =
            OffsetFetchRequest { group_id: self.group.clone(), topics: Some(vec![topic]), ..Default::default() };
        let response = self.call(7, &request).await?;
        self.heed(response.error_code)?;
        let answer = &response.topics[0].partitions[0];
        self.heed(answer.error_code).map(|()| answer.committed_offset)
    }

    async fn report(&mut self, member_epoch: i32) -> Result<()> {
        let request = ConsumerGroupHeartbeatRequest {
            group_id: self.group.clone(),
            member_id: self.id.clone(),
            member_epoch,
            rebalance_timeout_ms: REBALANCE_TIMEOUT_MS,
            subscribed_topic_names: Some(vec![self.topic.clone()]),
            topic_partitions: Some(self.owned.clone()),
            ..Default::default()
        };
        let response = self.call(1, &request).await?;
        self.heed(response.error_code)?;
        self.epoch = response.member_epoch;
        if let Some(assignment) = response.assignment {
            self.owned = assignment.topic_partitions;
        }
        Ok(())
    }

    /// The leader deals the partitions out in turn, as a byte each.
    async fn join(&mut self) -> Result<()> {
        let mut subscription = Writer::new();
        subscription.put(&0i16);
        subscription.put(&vec![self.topic.clone()]);
        subscription.put(&None::<Bytes>);
        let request = JoinGroupRequest {
            group_id: self.group.clone(),
            session_timeout_ms: self.session_timeout_ms,
            rebalance_timeout_ms: REBALANCE_TIMEOUT_MS,
            member_id: self.id.clone(),
            protocol_type: "consumer".into(),
            protocols: vec![JoinGroupRequestProtocol {
                name: "deal".into(),
                metadata: subscription.into_bytes().into(),
            }],
            ..Default::default()
        };
        let joined = self.call(5, &request).await?;
        if [ErrorCode::NONE, ErrorCode::MEMBER_ID_REQUIRED].contains(&joined.error_code) {
            self.id = joined.member_id;
        }
        self.heed(joined.error_code)?;
        let hands = (0..).map(|first| (first..self.partitions as u8).step_by(joined.members.len()).collect());
        let assignments = iter::zip(&joined.members, hands)
            .map(|(member, assignment)| SyncGroupRequestAssignment { member_id: member.member_id.clone(), assignment });
        let request = SyncGroupRequest {
            group_id: self.group.clone(),
            generation_id: joined.generation_id,
            member_id: self.id.clone(),
            assignments: assignments.collect(),
            ..Default::default()
        };
        let synced = self.call(3, &request).await?;
        self.heed(synced.error_code)?;
        let partitions = synced.assignment.iter().map(|&index| PartitionIndex(index.into())).collect();
        (self.epoch, self.owned) = (joined.generation_id, vec![TopicPartitions { partitions, ..Default::default() }]);
        Ok(())
    }

    fn heed(&mut self, code: ErrorCode) -> Result<()> {
        match code {
            ErrorCode::NONE => {}
            ErrorCode::REBALANCE_IN_PROGRESS
            | ErrorCode::ILLEGAL_GENERATION
            | ErrorCode::FENCED_MEMBER_EPOCH
            | ErrorCode::GROUP_ID_NOT_FOUND
            | ErrorCode::UNKNOWN_MEMBER_ID => (self.epoch, self.owned) = (0, Vec::new()),
            _ => self.coordinator = None,
        }
        if self.is_classic && code == ErrorCode::UNKNOWN_MEMBER_ID {
            self.id.clear();
        }
        code.into_result().with_context(|| format!("a member of {}", self.group))
    }

    async fn call<R: Request>(&mut self, version: i16, request: &R) -> Result<R::Response> {
        let coordinator = match self.coordinator.take() {
            Some(coordinator) => coordinator,
            None => self.client.coordinator(&self.group).await?,
        };
        let response = self.client.call(&coordinator, version, request).await?;
        self.coordinator = Some(coordinator);
        Ok(response)
    }
}
