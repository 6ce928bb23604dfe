//! Clients that remember what was acknowledged to them, and check it against what the cluster holds.

use anyhow::{Result, ensure};
use bytes::Bytes;
use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchTopic};
use klamm_protocol::messages::init_producer_id::InitProducerIdRequest;
use klamm_protocol::messages::offset_commit::*;
use klamm_protocol::messages::offset_fetch::{OffsetFetchRequest, OffsetFetchRequestTopic};
use klamm_protocol::messages::produce::{PartitionProduceData, ProduceRequest, TopicProduceData};
use klamm_protocol::records::{Batch, BatchBuilder, Batches, Compression};
use klamm_protocol::wire::Records;
use klamm_protocol::{ErrorCode, Offset, PartitionIndex, ProducerEpoch, ProducerId, Timestamp};

use crate::client::{Client, eventually};

/// A request that holds one batch, with acks=all.
pub fn produce_request(topic: &str, index: PartitionIndex, batch: &Batch) -> ProduceRequest {
    let partition_data = vec![PartitionProduceData { index, records: Some(Records::Bytes(batch.to_bytes())) }];
    let topic_data = vec![TopicProduceData { name: topic.into(), partition_data, ..Default::default() }];
    ProduceRequest { transactional_id: None, acks: -1, timeout_ms: 5_000, topic_data }
}

/// A request for one partition, which does not wait.
pub fn fetch_request(topic: &str, partition: PartitionIndex, fetch_offset: Offset) -> FetchRequest {
    let partitions =
        vec![FetchPartition { partition, fetch_offset, partition_max_bytes: 1 << 20, ..Default::default() }];
    FetchRequest {
        topics: vec![FetchTopic { topic: topic.into(), partitions, ..Default::default() }],
        ..Default::default()
    }
}

/// The one idempotent producer of a partition. It sends each batch again until it is acknowledged.
pub struct Producer {
    client: Client,
    topic: String,
    partition: PartitionIndex,
    id: ProducerId,
    leader: Option<String>,
    /// The value of each record, whose offset and sequence number are both its index here.
    acknowledged: Vec<Bytes>,
}

impl Producer {
    pub async fn new(bootstrap: &str, topic: &str, partition: PartitionIndex) -> Result<Self> {
        let mut client = Client::new(bootstrap);
        let request = InitProducerIdRequest { transactional_id: None, ..Default::default() };
        let id = eventually(async || {
            let response = client.call_any(4, &request).await?;
            Ok(response.error_code.into_result().map(|()| response.producer_id)?)
        });
        let id = id.await?;
        Ok(Self { client, topic: topic.into(), partition, id, leader: None, acknowledged: Vec::new() })
    }

    pub fn acknowledged(&self) -> usize {
        self.acknowledged.len()
    }

    /// Fails if the records do not land right behind the last that were acknowledged.
    pub async fn send(&mut self, records: usize, value_bytes: usize) -> Result<()> {
        let first = self.acknowledged.len();
        let value = |number| Bytes::from(format!("{}:{number:.<value_bytes$}", self.partition));
        let values: Vec<_> = (first..first + records).map(value).collect();
        let mut builder = BatchBuilder::new().producer(self.id, ProducerEpoch(0), first as i32);
        values.iter().for_each(|value| builder.push(Timestamp::NONE, None, Some(value)));
        let request = produce_request(&self.topic, self.partition, &builder.build(Compression::None));

        let outcome = eventually(async || self.attempt(&request).await).await?;
        let expected = Ok(Offset(first as i64));
        ensure!(outcome == expected, "partition {}: a batch got {outcome:?} in place of {expected:?}", self.partition);
        self.acknowledged.extend(values);
        Ok(())
    }

    /// The outer error is worth another try, and the inner one is final.
    async fn attempt(&mut self, request: &ProduceRequest) -> Result<Result<Offset, ErrorCode>> {
        let leader = match self.leader.take() {
            Some(leader) => leader,
            None => self.client.leader(&self.topic, self.partition).await?.0,
        };
        let response = self.client.call(&leader, 12, request).await?;
        let answer = &response.responses[0].partition_responses[0];
        match answer.error_code {
            ErrorCode::NONE => self.leader = Some(leader),
            ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER => return Ok(Err(answer.error_code)),
            code => return Err(code.into()),
        }
        Ok(Ok(answer.base_offset))
    }

    /// Fails unless the partition holds exactly what was acknowledged: nothing lost, repeated or out of order.
    pub async fn verify(&mut self) -> Result<()> {
        let stored = eventually(async || read_all(&mut self.client, &self.topic, self.partition).await).await?;
        let (found, sent) = (stored.len(), self.acknowledged.len());
        let differs = stored.iter().zip(&self.acknowledged).position(|(stored, sent)| stored != sent);
        ensure!(
            stored == self.acknowledged,
            "partition {} holds {found} records of {sent}, and the first that differs is {differs:?}",
            self.partition
        );
        Ok(())
    }
}

/// The values from offset 0 to the high watermark.
pub async fn read_all(client: &mut Client, topic: &str, partition: PartitionIndex) -> Result<Vec<Bytes>> {
    let (leader, _) = client.leader(topic, partition).await?;
    let mut values = Vec::new();
    loop {
        let request = fetch_request(topic, partition, Offset(values.len() as i64));
        let data = client.call(&leader, 12, &request).await?.responses.remove(0).partitions.remove(0);
        data.error_code.into_result()?;
        for batch in Batches(data.records.unwrap_or_default().into_bytes()) {
            let batch = batch?;
            batch.verify_crc()?;
            ensure!(batch.header.base_offset == Offset(values.len() as i64), "the offsets have a gap or an overlap");
            values.extend(batch.records()?.into_iter().map(|record| record.value.unwrap_or_default()));
        }
        if values.len() as i64 >= data.high_watermark.0 {
            return Ok(values);
        }
    }
}

/// Commits ever higher offsets for partition 0 of a topic, in a group of its own.
pub struct Committer {
    client: Client,
    topic: String,
    acknowledged: Offset,
}

impl Committer {
    const GROUP: &str = "committer";

    pub fn new(bootstrap: &str, topic: &str) -> Self {
        Self { client: Client::new(bootstrap), topic: topic.into(), acknowledged: Offset::NONE }
    }

    /// Fails if the stored offset has gone back behind one that was acknowledged.
    pub async fn advance(&mut self) -> Result<()> {
        let stored = eventually(async || self.fetch().await).await?;
        ensure!(stored >= self.acknowledged, "the stored offset went back from {} to {stored}", self.acknowledged);
        let next = stored + 1;
        // A second try could overtake the first, which would then set the offset back by the client's own fault.
        if self.commit(next).await.is_ok() {
            self.acknowledged = next;
        }
        Ok(())
    }

    async fn fetch(&mut self) -> Result<Offset> {
        let topic = OffsetFetchRequestTopic { name: self.topic.clone(), partition_indexes: vec![PartitionIndex(0)] };
        let request =
            OffsetFetchRequest { group_id: Self::GROUP.into(), topics: Some(vec![topic]), ..Default::default() };
        let coordinator = self.client.coordinator(Self::GROUP).await?;
        let response = self.client.call(&coordinator, 7, &request).await?;
        response.error_code.into_result()?;
        Ok(response.topics[0].partitions[0].committed_offset)
    }

    async fn commit(&mut self, committed_offset: Offset) -> Result<()> {
        let partitions = vec![OffsetCommitRequestPartition { committed_offset, ..Default::default() }];
        let topics = vec![OffsetCommitRequestTopic { name: self.topic.clone(), partitions, ..Default::default() }];
        let request = OffsetCommitRequest { group_id: Self::GROUP.into(), topics, ..Default::default() };
        let coordinator = self.client.coordinator(Self::GROUP).await?;
        Ok(self.client.call(&coordinator, 9, &request).await?.topics[0].partitions[0].error_code.into_result()?)
    }
}
