//! Reading the partitions of one topic, in no group.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchResponse, FetchTopic, PartitionData};
use klamm_protocol::records::{Batch, Batches, RecordHeader};
use klamm_protocol::{ErrorCode, Offset, PartitionIndex};
use tokio::task::JoinSet;

use super::committed::Sieve;
use super::offsets::PARTITIONS_PER_REQUEST;
use super::{Address, Isolation, Kafka, Position, Record, Retries, Setback, Topic, judge};

const MAX_WAIT_MS: i32 = 500;
const MAX_BYTES: i32 = 8 << 20;
const PARTITION_MAX_BYTES: i32 = 1 << 20;
const NEVER: Offset = Offset(i64::MAX);

/// It holds at most one reply from each leader, and one batch decompressed.
pub(crate) struct Reader {
    kafka: Kafka,
    topic: Topic,
    isolation: Isolation,
    /// What is yet to be fetched. A partition leaves when that is nothing.
    unread: BTreeMap<PartitionIndex, Range<Offset>>,
    /// Offsets below this are passed over, also where a partition had not reached it at the start.
    floor: Offset,
    /// Empty until the leaders are known.
    lanes: BTreeMap<Address, Lane>,
    /// Tasks, so that they do not time out while the caller is slow to take what has come.
    fetches: JoinSet<(Address, Result<FetchResponse>)>,
    /// With the offsets that are wanted of each.
    fetched: VecDeque<(PartitionIndex, Range<Offset>, Batch)>,
    /// Since the first setback that has not been mended.
    trouble: Option<Retries>,
}

/// The partitions of one leader.
#[derive(Default)]
struct Lane {
    waiting: VecDeque<PartitionIndex>,
    asked: Vec<PartitionIndex>,
    has_answered: bool,
}

impl Reader {
    /// Reads up to, and not including, where `until` is now. Without `until` it waits for new records for ever.
    pub(crate) async fn open(
        kafka: &Kafka,
        topic: Topic,
        from: Position,
        until: Option<Position>,
        isolation: Isolation,
    ) -> Result<Self> {
        let partitions = topic.indexes();
        let starts = kafka.offsets(&topic, &partitions, from, isolation).await?;
        let ends = match until {
            Some(until) => kafka.offsets(&topic, &partitions, until, isolation).await?,
            None => BTreeMap::new(),
        };
        let floor = if let Position::Offset(offset) = from { offset } else { Offset(0) };
        let unread = starts.into_iter().map(|(index, start)| (index, start..*ends.get(&index).unwrap_or(&NEVER)));
        Ok(Self { floor, ..Self::over(kafka, topic, unread.collect(), isolation) })
    }

    /// Reads these offsets, which the partitions must have reached.
    pub(crate) fn over(
        kafka: &Kafka,
        topic: Topic,
        mut unread: BTreeMap<PartitionIndex, Range<Offset>>,
        isolation: Isolation,
    ) -> Self {
        unread.retain(|_, range| !range.is_empty());
        Self {
            kafka: kafka.clone(),
            topic,
            isolation,
            unread,
            floor: Offset(0),
            lanes: BTreeMap::new(),
            fetches: JoinSet::new(),
            fetched: VecDeque::new(),
            trouble: None,
        }
    }

    /// How many offsets are yet to be fetched. Markers and compaction make them more than the records.
    pub(crate) fn remaining(&self) -> u64 {
        self.unread.values().fold(0, |sum, range| sum.saturating_add((range.end - range.start) as u64))
    }

    /// Whether [`Self::next`] has records at hand.
    pub(crate) fn is_ready(&self) -> bool {
        !self.fetched.is_empty()
    }

    /// The records of one batch, or none after a quiet half second, or `None` at the end. Cancelling it loses nothing.
    pub(crate) async fn next(&mut self) -> Result<Option<Vec<Record>>> {
        if self.fetched.is_empty() {
            if self.unread.is_empty() {
                return Ok(None);
            }
            self.fetch_or_pause().await?;
        }
        let Some((partition, wanted, batch)) = self.fetched.pop_front() else { return Ok(Some(Vec::new())) };
        let records = unpack(partition, &wanted, &batch);
        records.map(Some).with_context(|| format!("partition {partition}, offset {}", batch.header.base_offset))
    }

    async fn fetch_or_pause(&mut self) -> Result<()> {
        let outcome = self.fetch().await;
        if outcome.is_err() {
            self.lanes.clear();
            self.fetches = JoinSet::new();
            let retries = *self.trouble.get_or_insert(self.kafka.retries());
            retries.settle(outcome).await?;
        } else if self.lanes.values().all(|lane| lane.has_answered) {
            self.trouble = None;
        }
        Ok(())
    }

    /// Asks each leader that is not being asked, and takes the first reply.
    async fn fetch(&mut self) -> Result<()> {
        if self.lanes.is_empty() {
            if self.trouble.is_some() {
                self.topic = self.kafka.refresh(&self.topic).await?;
            }
            for (leader, led) in self.topic.by_leader(self.unread.keys().copied())? {
                self.lanes.insert(leader.clone(), Lane { waiting: led.into(), ..Lane::default() });
            }
        }
        self.dispatch();
        let (leader, response) = self.fetches.join_next().await.context("no leader was asked")??;
        self.take(&leader, response?)
    }

    fn dispatch(&mut self) {
        for (leader, lane) in &mut self.lanes {
            if !lane.asked.is_empty() || lane.waiting.is_empty() {
                continue;
            }
            let turns = lane.waiting.len().div_ceil(PARTITIONS_PER_REQUEST);
            lane.asked.extend(lane.waiting.drain(..lane.waiting.len().min(PARTITIONS_PER_REQUEST)));
            let partitions = lane.asked.iter().map(|&partition| FetchPartition {
                partition,
                fetch_offset: self.unread[&partition].start,
                partition_max_bytes: PARTITION_MAX_BYTES,
                ..Default::default()
            });
            let (topic, topic_id) = (self.topic.name.clone(), self.topic.id);
            let request = FetchRequest {
                max_wait_ms: MAX_WAIT_MS / turns as i32,
                min_bytes: 1,
                max_bytes: MAX_BYTES,
                isolation_level: self.isolation as i8,
                topics: vec![FetchTopic { topic, topic_id, partitions: partitions.collect() }],
                ..Default::default()
            };
            let (kafka, leader) = (self.kafka.clone(), leader.clone());
            self.fetches.spawn(async move { (leader.clone(), kafka.call(&leader, &request).await) });
        }
    }

    fn take(&mut self, leader: &Address, response: FetchResponse) -> Result<()> {
        judge(response.error_code, None)?;
        let mut lane = self.lanes.remove(leader).unwrap_or_default();
        lane.asked.sort_unstable();
        let mut fed = Vec::new();
        for data in response.responses.into_iter().flat_map(|topic| topic.partitions) {
            let index = data.partition_index;
            ensure!(lane.asked.binary_search(&index).is_ok(), "partition {index} was not asked for");
            if self.take_partition(data)? {
                fed.push(index);
            }
        }
        // Records that are known to exist must come, or this would wait for them without end.
        let is_due = lane.asked.iter().any(|index| self.unread.get(index).is_some_and(|range| range.end != NEVER));
        let is_stuck = is_due && fed.is_empty() && response.throttle_time_ms == 0;
        ensure!(!is_stuck, Setback(format!("the broker at {leader} gives none of the records that it has listed")));
        // Those that gave records go last, so that a full reply starves none.
        fed.sort_unstable();
        lane.asked.sort_by_key(|index| fed.binary_search(index).is_ok());
        lane.waiting.extend(lane.asked.drain(..).filter(|index| self.unread.contains_key(index)));
        self.lanes.insert(leader.clone(), Lane { has_answered: true, ..lane });
        Ok(())
    }

    /// Says whether the partition has moved on.
    fn take_partition(&mut self, data: PartitionData) -> Result<bool> {
        let index = data.partition_index;
        let Some(unread) = self.unread.get_mut(&index) else { return Ok(false) };
        let start = unread.start;
        if data.error_code == ErrorCode::OFFSET_OUT_OF_RANGE {
            bail!(
                data.error_code.because(format!("offset {start} of partition {index} was deleted before it was read"))
            );
        }
        judge(data.error_code, None)?;
        let mut sieve = Sieve::new(data.aborted_transactions.unwrap_or_default());
        for batch in Batches(data.records.unwrap_or_default().into_bytes()) {
            let batch = batch.with_context(|| format!("partition {index}, offset {}", unread.start))?;
            let wanted = unread.start.max(self.floor)..unread.end;
            unread.start = unread.start.max(batch.header.end_offset());
            if sieve.admits(&batch) && !wanted.is_empty() {
                self.fetched.push_back((index, wanted, batch));
            }
        }
        let has_moved = unread.start > start;
        if unread.start >= unread.end {
            self.unread.remove(&index);
        }
        Ok(has_moved)
    }
}

fn unpack(partition: PartitionIndex, wanted: &Range<Offset>, batch: &Batch) -> Result<Vec<Record>> {
    batch.verify_crc()?;
    let records = batch.records()?.into_iter().filter(|record| wanted.contains(&record.offset));
    let records = records.map(|it| {
        let headers = RecordHeader::decode_all(&it.headers)?;
        Ok(Record { partition, offset: it.offset, timestamp: it.timestamp, key: it.key, value: it.value, headers })
    });
    records.collect()
}
