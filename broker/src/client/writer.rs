//! Writing records to one topic: idempotently, with acks=all, and in order within each partition.

use std::collections::BTreeMap;
use std::mem;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use futures_util::future::join_all;
use klamm_protocol::messages::init_producer_id::InitProducerIdRequest;
use klamm_protocol::messages::produce::{
    PartitionProduceData, PartitionProduceResponse, ProduceRequest, TopicProduceData,
};
use klamm_protocol::records::{BatchBuilder, BatchHeader, Compression, Producer, RecordHeader};
use klamm_protocol::wire::Records;
use klamm_protocol::{ErrorCode, Offset, PartitionIndex, Timestamp};
use rand::Rng;

use super::limits::Limits;
use super::partitioner::partition_of;
use super::{Draft, Kafka, Setback, Topic, judge};

const MAX_GATHERED_BYTES: usize = 4 << 20;
/// The most that a record's lengths, deltas and attributes take.
const RECORD_OVERHEAD_BYTES: usize = 31;
/// The refusals for which a record is to blame, and not the cluster or the user's rights.
const RECORD_FAULTS: [ErrorCode; 4] = [
    ErrorCode::MESSAGE_TOO_LARGE,
    ErrorCode::RECORD_LIST_TOO_LARGE,
    ErrorCode::INVALID_RECORD,
    ErrorCode::INVALID_TIMESTAMP,
];

/// It gathers one batch for each partition, and sends them all before it takes more. After a failure it is spent.
pub(crate) struct Writer {
    kafka: Kafka,
    topic: Topic,
    limits: Limits,
    compression: Compression,
    producer: Producer,
    sequences: BTreeMap<PartitionIndex, i32>,
    /// Takes the records without a key, until the next flush.
    sticky: usize,
    gathering: BTreeMap<PartitionIndex, (BatchBuilder, Vec<u64>)>,
    gathered_bytes: usize,
    /// Batches that have not been acknowledged, each with the numbers of its records.
    pending: BTreeMap<PartitionIndex, (Bytes, Vec<u64>)>,
    written: u64,
    last_written: Option<(PartitionIndex, Offset)>,
    culprit: Option<u64>,
}

impl Writer {
    /// `topic` must hold all its partitions, unless each record names its own.
    pub(crate) async fn open(kafka: &Kafka, topic: Topic, compression: Compression) -> Result<Self> {
        let request = InitProducerIdRequest { transactional_id: None, ..Default::default() };
        let asking = kafka.retries().persist(|| async {
            let granted = kafka.call_any(&request).await?;
            judge(granted.error_code, None)
                .map(|()| Producer { id: granted.producer_id, epoch: granted.producer_epoch })
        });
        let producer = asking.await.context("cannot get a producer id")?;
        let limits = Limits::of(kafka, &topic.name).await;
        Ok(Self {
            kafka: kafka.clone(),
            sticky: rand::thread_rng().gen_range(0..topic.partitions.len()),
            topic,
            limits,
            compression,
            producer,
            sequences: BTreeMap::new(),
            gathering: BTreeMap::new(),
            gathered_bytes: 0,
            pending: BTreeMap::new(),
            written: 0,
            last_written: None,
            culprit: None,
        })
    }

    /// How many records have been acknowledged.
    pub(crate) fn written(&self) -> u64 {
        self.written
    }

    /// Where the record that was acknowledged last went, if the broker said.
    pub(crate) fn last_written(&self) -> Option<(PartitionIndex, Offset)> {
        self.last_written
    }

    /// The number of the record that caused the failure, if one did.
    pub(crate) fn culprit(&self) -> Option<u64> {
        self.culprit
    }

    /// The lowest number of a record that was taken, and has not been acknowledged.
    pub(crate) fn first_unacknowledged(&self) -> Option<u64> {
        let sent = self.pending.values().map(|(_, numbers)| numbers);
        sent.chain(self.gathering.values().map(|(_, numbers)| numbers)).filter_map(|it| it.first().copied()).min()
    }

    /// Sends what has been gathered whenever that is much. `number` is the caller's name for the record, and must rise.
    pub(crate) async fn push(&mut self, number: u64, draft: Draft) -> Result<()> {
        let now = Timestamp(jiff::Timestamp::now().as_millisecond());
        let (timestamp, headers) = (draft.timestamp.unwrap_or(now), RecordHeader::encode_all(&draft.headers));
        let (key, value) = (draft.key.as_deref(), draft.value.as_deref());
        let size = RECORD_OVERHEAD_BYTES + headers.len() + key.unwrap_or(&[]).len() + value.unwrap_or(&[]).len();
        if let Err(refusal) = self.check(&draft, size - RECORD_OVERHEAD_BYTES) {
            self.flush().await?;
            self.culprit = Some(number);
            return Err(refusal);
        }
        // What the broker may well refuse goes alone, so that all before it is written, and nothing after it.
        let is_doubtful = !self.limits.allow(BatchHeader::LEN + size, key.is_some(), timestamp - now);
        let batch_bytes = self.gathering.get(&self.partition_for(&draft)).map_or(0, |(batch, _)| batch.size_bytes());
        if is_doubtful || batch_bytes + size > self.limits.batch_bytes || self.gathered_bytes > MAX_GATHERED_BYTES {
            self.flush().await?;
        }
        let index = self.partition_for(&draft);
        let (batch, numbers) = self.gathering.entry(index).or_insert_with(|| {
            let sequence = *self.sequences.entry(index).or_default();
            (BatchBuilder::new().producer(self.producer.id, self.producer.epoch, sequence), Vec::new())
        });
        batch.push_with_headers(timestamp, key, value, &headers);
        numbers.push(number);
        self.gathered_bytes += size;
        if is_doubtful { self.flush().await } else { Ok(()) }
    }

    /// A broker would not answer a request that is far too large, but close the connection.
    fn check(&self, draft: &Draft, bytes: usize) -> Result<()> {
        draft.partition.map(|index| self.topic.partition(index)).transpose()?;
        let max = self.limits.max_message_bytes;
        let too_large = || format!("the record has {bytes} bytes, and the topic's max.message.bytes is {max}");
        let may_fit = bytes <= max || self.compression != Compression::None;
        ensure!(may_fit, ErrorCode::MESSAGE_TOO_LARGE.because(too_large()));
        Ok(())
    }

    fn partition_for(&self, draft: &Draft) -> PartitionIndex {
        let keyed = || draft.key.as_ref().map(|key| partition_of(key, self.topic.partitions.len()));
        draft.partition.or_else(keyed).unwrap_or(self.topic.partitions[self.sticky].index)
    }

    /// Returns once all that was pushed has been acknowledged.
    pub(crate) async fn flush(&mut self) -> Result<()> {
        if self.gathering.is_empty() {
            return Ok(());
        }
        for (index, (batch, numbers)) in mem::take(&mut self.gathering) {
            let sequence = self.sequences.entry(index).or_default();
            *sequence = sequence.wrapping_add(numbers.len() as i32) & i32::MAX;
            self.pending.insert(index, (batch.build(self.compression).to_bytes(), numbers));
        }
        self.gathered_bytes = 0;
        let (retries, mut is_stale) = (self.kafka.retries(), false);
        while retries.settle(self.send(is_stale).await).await?.is_none() {
            is_stale = true;
        }
        let (partitions, next) = (self.topic.partitions.len(), self.sticky + 1);
        let mut turns = (next..next + partitions).map(|place| place % partitions);
        self.sticky = turns.find(|&place| self.topic.partitions[place].leader.is_some()).unwrap_or(0);
        Ok(())
    }

    /// One try at the pending batches.
    async fn send(&mut self, is_stale: bool) -> Result<()> {
        if is_stale {
            self.topic = self.kafka.refresh(&self.topic).await?;
        }
        let mut sending = Vec::new();
        for (leader, led) in self.topic.by_leader(self.pending.keys().copied())? {
            let (kafka, request) = (&self.kafka, self.request(&led));
            sending.push(async move { kafka.call(leader, &request).await });
        }
        let mut failures = Vec::new();
        for response in join_all(sending).await {
            match response {
                Ok(response) => {
                    let answers = response.responses.into_iter().flat_map(|topic| topic.partition_responses);
                    failures.extend(answers.filter_map(|answer| self.acknowledge(answer).err()));
                }
                Err(failure) => failures.push(failure),
            }
        }
        // A refusal counts for more than any setback.
        match failures.into_iter().min_by_key(Setback::explains) {
            Some(failure) => Err(failure),
            None if self.pending.is_empty() => Ok(()),
            None => bail!("a broker's reply leaves out a partition"),
        }
    }

    fn request(&self, partitions: &[PartitionIndex]) -> ProduceRequest {
        let data =
            |&index| PartitionProduceData { index, records: Some(Records::Bytes(self.pending[&index].0.clone())) };
        let (name, topic_id) = (self.topic.name.clone(), self.topic.id);
        let topic_data =
            vec![TopicProduceData { name, topic_id, partition_data: partitions.iter().map(data).collect() }];
        ProduceRequest { transactional_id: None, acks: -1, timeout_ms: self.kafka.timeout_ms(), topic_data }
    }

    fn acknowledge(&mut self, answer: PartitionProduceResponse) -> Result<()> {
        let PartitionProduceResponse { index, error_code, base_offset, record_errors, error_message, .. } = answer;
        let (bytes, numbers) = self.pending.get(&index).context("a reply is about another partition")?;
        if matches!(error_code, ErrorCode::NONE | ErrorCode::DUPLICATE_SEQUENCE_NUMBER) {
            self.written += numbers.len() as u64;
            self.last_written = base_offset.known().map(|first| (index, first + (numbers.len() as i64 - 1)));
            self.pending.remove(&index);
            return Ok(());
        }
        let (place, message) = match record_errors.into_iter().next() {
            Some(error) => (error.batch_index as usize, error.batch_index_error_message.or(error_message)),
            None if error_code == ErrorCode::MESSAGE_TOO_LARGE => {
                (0, Some(format!("a batch of {} bytes is above the topic's max.message.bytes", bytes.len())))
            }
            None => (0, error_message),
        };
        if RECORD_FAULTS.contains(&error_code) {
            self.culprit = self.culprit.or(numbers.get(place).copied());
        }
        judge(error_code, message)
    }
}
