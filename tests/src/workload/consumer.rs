//! Reading a partition, and a consumer that checks that what it once read stays as it was.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use bytes::Bytes;
use klamm_protocol::messages::list_offsets::{ListOffsetsPartition, ListOffsetsRequest, ListOffsetsTopic};
use klamm_protocol::records::Batches;
use klamm_protocol::{LeaderEpoch, NodeId, Offset, PartitionIndex, Timestamp};

use super::fetch_request;
use crate::client::{Client, eventually};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Record {
    pub offset: Offset,
    pub leader_epoch: LeaderEpoch,
    pub value: Bytes,
}

/// The values from offset 0 to the high watermark.
pub async fn read_all(client: &mut Client, topic: &str, partition: PartitionIndex) -> Result<Vec<Bytes>> {
    Ok(read_from(client, topic, partition, Offset(0)).await?.into_iter().map(|record| record.value).collect())
}

/// The records from `first` to the high watermark.
pub(super) async fn read_from(
    client: &mut Client,
    topic: &str,
    partition: PartitionIndex,
    first: Offset,
) -> Result<Vec<Record>> {
    let (leader, _) = client.leader(topic, partition).await?;
    let (mut records, mut next) = (Vec::new(), first);
    loop {
        let request = fetch_request(topic, partition, next);
        let data = client.call(&leader, 12, &request).await?.responses.remove(0).partitions.remove(0);
        data.error_code.into_result()?;
        for batch in Batches(data.records.unwrap_or_default().into_bytes()) {
            let batch = batch?;
            batch.verify_crc()?;
            for record in batch.records()?.into_iter().filter(|record| record.offset >= first) {
                ensure!(record.offset == next, "the offsets have a gap or an overlap at {next}");
                let value = record.value.unwrap_or_default();
                records.push(Record { offset: next, leader_epoch: batch.header.leader_epoch, value });
                next = next + 1;
            }
        }
        if next >= data.high_watermark {
            return Ok(records);
        }
    }
}

pub async fn earliest_offset(client: &mut Client, topic: &str, partition_index: PartitionIndex) -> Result<Offset> {
    const EARLIEST: Timestamp = Timestamp(-2);
    let partitions = vec![ListOffsetsPartition { partition_index, timestamp: EARLIEST, ..Default::default() }];
    let topics = vec![ListOffsetsTopic { name: topic.into(), partitions }];
    let request = ListOffsetsRequest { replica_id: NodeId::NONE, topics, ..Default::default() };
    let (leader, _) = client.leader(topic, partition_index).await?;
    let answer = client.call(&leader, 7, &request).await?.topics.remove(0).partitions.remove(0);
    Ok(answer.error_code.into_result().map(|()| answer.offset)?)
}

pub struct Consumer {
    client: Client,
    topic: String,
    partition: PartitionIndex,
    seen: BTreeMap<Offset, Record>,
    /// The highest start of the log that it has heard of.
    start: Offset,
}

impl Consumer {
    pub fn new(bootstrap: &str, topic: &str, partition: PartitionIndex) -> Self {
        Self { client: Client::new(bootstrap), topic: topic.into(), partition, seen: BTreeMap::new(), start: Offset(0) }
    }

    /// Goes back by `rewind` records and reads to the end. Fails if a record that it has read is gone, or is another.
    pub async fn poll(&mut self, rewind: i64) -> Result<()> {
        let records = eventually(async || self.read(rewind).await).await?;
        for record in records {
            let before = self.seen.entry(record.offset).or_insert_with(|| record.clone());
            ensure!(*before == record, "partition {}: a consumer read {before:?}, and now {record:?}", self.partition);
        }
        Ok(())
    }

    async fn read(&mut self, rewind: i64) -> Result<Vec<Record>> {
        let (partition, end) = (self.partition, self.seen.last_key_value().map_or(Offset(0), |(&last, _)| last + 1));
        let first = self.start.max(Offset(end.0 - rewind));
        let records = read_from(&mut self.client, &self.topic, partition, first).await;
        if records.is_err() {
            self.start = self.start.max(earliest_offset(&mut self.client, &self.topic, partition).await?);
        }
        let records = records?;
        // The high watermark of a new leader, or of a deposed one, is behind for a while.
        let found = first + records.len() as i64;
        ensure!(found >= end, "partition {partition} ends at {found}, and a consumer has read up to {end}");
        Ok(records)
    }
}
