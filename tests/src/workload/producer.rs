//! The one idempotent producer of a partition, which knows at which offset each of its records belongs.

use anyhow::{Result, ensure};
use bytes::Bytes;
use klamm_protocol::messages::init_producer_id::InitProducerIdRequest;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{Offset, PartitionIndex, ProducerEpoch, ProducerId, Timestamp};

use super::consumer::read_from;
use super::{delete_records, produce_request};
use crate::client::{Client, eventually};

/// It sends each batch again until it is acknowledged.
pub struct Producer {
    client: Client,
    topic: String,
    partition: PartitionIndex,
    id: ProducerId,
    leader: Option<String>,
    /// The padded size of each record, whose offset and sequence number are both its index here.
    acknowledged: Vec<usize>,
    /// It has asked for the records before this one to be deleted.
    start: usize,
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
        Ok(Self { client, topic: topic.into(), partition, id, leader: None, acknowledged: Vec::new(), start: 0 })
    }

    pub fn acknowledged(&self) -> usize {
        self.acknowledged.len()
    }

    /// Fails if the records do not land right behind the last that were acknowledged.
    pub async fn send(&mut self, records: usize, value_bytes: usize) -> Result<()> {
        self.send_batches(1, records, value_bytes).await
    }

    /// Sends up to five batches without waiting for a reply in between.
    pub async fn send_batches(&mut self, batches: usize, records: usize, value_bytes: usize) -> Result<()> {
        let (first, partition) = (self.acknowledged.len(), self.partition);
        let values: Vec<_> =
            (first..first + batches * records).map(|number| value(partition, number, value_bytes)).collect();
        let request = |(sequence, values): (usize, &[Bytes])| {
            let mut builder = BatchBuilder::new().producer(self.id, ProducerEpoch(0), sequence as i32);
            values.iter().for_each(|value| builder.push(Timestamp::NONE, None, Some(value)));
            produce_request(&self.topic, partition, &builder.build(Compression::None))
        };
        let requests: Vec<_> = (first..).step_by(records).zip(values.chunks(records)).map(request).collect();

        let mut offsets = Vec::new();
        eventually(async || self.attempt(&requests, &mut offsets).await).await?;
        let expected: Vec<_> = (first as i64..).step_by(records).take(batches).map(Offset).collect();
        ensure!(offsets == expected, "partition {partition}: batches got {offsets:?} in place of {expected:?}");
        self.acknowledged.resize(first + values.len(), value_bytes);
        Ok(())
    }

    /// Sends the batches that have no offset yet. No error is final: a deposed leader may even find a gap in the sequence.
    async fn attempt(&mut self, requests: &[ProduceRequest], offsets: &mut Vec<Offset>) -> Result<()> {
        let leader = match self.leader.take() {
            Some(leader) => leader,
            None => self.client.leader(&self.topic, self.partition).await?.0,
        };
        for response in self.client.call_all(&leader, 12, &requests[offsets.len()..]).await? {
            let answer = &response.responses[0].partition_responses[0];
            answer.error_code.into_result()?;
            offsets.push(answer.base_offset);
        }
        self.leader = Some(leader);
        Ok(())
    }

    /// Asks once for all but the last `kept` records to be deleted. A new replica learns of a producer from its
    /// batches, so at least one must stay.
    pub async fn trim(&mut self, kept: usize) -> Result<()> {
        self.start = self.start.max(self.acknowledged.len().saturating_sub(kept));
        delete_records(&mut self.client, &self.topic, self.partition, Offset(self.start as i64)).await
    }

    /// Fails unless the partition holds exactly what was acknowledged: nothing lost, repeated or out of order.
    pub async fn verify(&mut self) -> Result<()> {
        self.verify_from(self.start).await
    }

    /// The same for the records from `start` on.
    pub async fn verify_from(&mut self, start: usize) -> Result<()> {
        let (partition, sent) = (self.partition, &self.acknowledged[start..]);
        let stored = eventually(async || {
            let stored = read_from(&mut self.client, &self.topic, partition, Offset(start as i64)).await?;
            // The high watermark of a new leader, or of a deposed one, is behind for a while.
            ensure!(
                stored.len() >= sent.len(),
                "partition {partition} holds {} of {} records",
                stored.len(),
                sent.len()
            );
            Ok(stored)
        });
        let stored = stored.await?;
        let sent = |index: usize| sent.get(index).map(|&value_bytes| value(partition, start + index, value_bytes));
        let differs = stored.iter().enumerate().find(|&(index, record)| sent(index).as_ref() != Some(&record.value));
        ensure!(differs.is_none(), "partition {partition} holds a record that was not sent there: {differs:?}");
        Ok(())
    }
}

fn value(partition: PartitionIndex, number: usize, value_bytes: usize) -> Bytes {
    format!("{partition}:{number:.<value_bytes$}").into()
}
