//! A client that commits ever higher offsets, and checks that the stored one never goes back.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use klamm_protocol::messages::offset_commit::*;
use klamm_protocol::messages::offset_fetch::{OffsetFetchRequest, OffsetFetchRequestTopic};
use klamm_protocol::{ErrorCode, Offset, PartitionIndex};

use crate::client::{Client, eventually};

const GROUP: &str = "committer";
const COUNTED: PartitionIndex = PartitionIndex(0);
const SCRATCH: PartitionIndex = PartitionIndex(1);

/// It needs a topic with two partitions.
pub struct Committer {
    client: Client,
    topic: String,
    sent: Offset,
    acknowledged: Offset,
    /// These may land at any time, and so set the offset back by no fault of the cluster.
    unanswered: BTreeSet<Offset>,
}

impl Committer {
    pub fn new(bootstrap: &str, topic: &str) -> Self {
        let (sent, acknowledged, unanswered) = (Offset::NONE, Offset::NONE, BTreeSet::new());
        Self { client: Client::new(bootstrap), topic: topic.into(), sent, acknowledged, unanswered }
    }

    /// Checks the stored offset, and then tries once to commit the next. Gives whether that was acknowledged.
    pub async fn advance(&mut self) -> Result<bool> {
        let (coordinator, stored) = eventually(async || self.stored().await).await?;
        ensure!(self.is_possible(stored), "the stored offset went back from {} to {stored}", self.acknowledged);
        self.sent = self.sent + 1;
        match self.commit(&coordinator, COUNTED).await {
            Ok(ErrorCode::NONE) => self.acknowledged = self.sent,
            Ok(_) => {}
            Err(_) => drop(self.unanswered.insert(self.sent)),
        }
        Ok(self.acknowledged == self.sent)
    }

    fn is_possible(&self, stored: Offset) -> bool {
        stored >= self.acknowledged || self.unanswered.contains(&stored)
    }

    async fn stored(&mut self) -> Result<(String, Offset)> {
        let coordinator = self.client.coordinator(GROUP).await?;
        let mut stored = self.fetch(&coordinator).await?;
        if !self.is_possible(stored) {
            // As in Kafka, a coordinator that is cut off answers from what it has. But it cannot commit.
            self.commit(&coordinator, SCRATCH).await?.into_result()?;
            stored = self.fetch(&coordinator).await?;
        }
        Ok((coordinator, stored))
    }

    async fn fetch(&mut self, coordinator: &str) -> Result<Offset> {
        let topic = OffsetFetchRequestTopic { name: self.topic.clone(), partition_indexes: vec![COUNTED] };
        let request = OffsetFetchRequest { group_id: GROUP.into(), topics: Some(vec![topic]), ..Default::default() };
        let response = self.client.call(coordinator, 7, &request).await?;
        response.error_code.into_result()?;
        Ok(response.topics[0].partitions[0].committed_offset)
    }

    async fn commit(&mut self, coordinator: &str, partition_index: PartitionIndex) -> Result<ErrorCode> {
        let partitions =
            vec![OffsetCommitRequestPartition { partition_index, committed_offset: self.sent, ..Default::default() }];
        let topics = vec![OffsetCommitRequestTopic { name: self.topic.clone(), partitions, ..Default::default() }];
        let request = OffsetCommitRequest { group_id: GROUP.into(), topics, ..Default::default() };
        Ok(self.client.call(coordinator, 9, &request).await?.topics[0].partitions[0].error_code)
    }
}
