//! Finding a page of records across partitions.
//!
//! Compaction, transactions and a search leave gaps, so offsets do not tell how far to read. A first pass reads
//! widening windows, and notes only where the records are. A second fetches those that are on the page.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use klamm_protocol::{Offset, PartitionIndex, Timestamp};

use super::shown::Shown;
use crate::client::{Isolation, Kafka, Reader, Record, Topic};

/// After this a page goes out with what has been found, and the next one goes on from there.
const SEARCH_TIME: Duration = Duration::from_secs(1);
/// Windows widen until reading them takes this long.
const ROUND_TIME: Duration = Duration::from_millis(200);
/// Shared evenly among the records that a page may have.
const PAGE_BYTES: usize = 2 << 20;

type Ranges = BTreeMap<PartitionIndex, Range<Offset>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

pub(super) struct Scan<'a> {
    pub kafka: &'a Kafka,
    pub topic: &'a Topic,
    pub isolation: Isolation,
    pub direction: Direction,
    pub limit: usize,
    /// Text that a key, a value or a header must hold.
    pub search: &'a str,
}

/// The scan of one partition.
struct Lane {
    unread: Range<Offset>,
    /// In the order of the scan. Once there are enough for a page, later ones are not noted.
    found: Vec<(Offset, Timestamp)>,
    /// How many of them are on the page.
    taken: usize,
}

impl Scan<'_> {
    /// The records, oldest first, and the part of each range that holds no others.
    pub(super) async fn page(&self, ranges: Ranges) -> Result<(Vec<Shown>, Ranges)> {
        let mut lanes = self.find(&ranges).await?;
        let chosen = self.merge(&mut lanes);
        let mut spans = Ranges::new();
        for &(index, offset) in &chosen {
            spans.entry(index).or_insert(offset..offset).end = offset + 1;
        }
        let mut shown = BTreeMap::new();
        self.read(spans, |it| drop(shown.insert((it.partition, it.offset), Shown::of(it, PAGE_BYTES / self.limit))))
            .await?;
        let covered = ranges.into_iter().map(|(index, range)| (index, self.covered(range, &lanes[&index]))).collect();
        Ok((chosen.iter().filter_map(|place| shown.remove(place)).collect(), covered))
    }

    async fn find(&self, ranges: &Ranges) -> Result<BTreeMap<PartitionIndex, Lane>> {
        let mut lanes = BTreeMap::new();
        for (&index, range) in ranges {
            lanes.insert(index, Lane { unread: range.clone(), found: Vec::new(), taken: 0 });
        }
        let (began, mut width) = (Instant::now(), self.limit as i64);
        while began.elapsed() < SEARCH_TIME {
            let (round_began, windows) = (Instant::now(), self.next_windows(&mut lanes, width));
            if windows.is_empty() {
                break;
            }
            let mut nearest = BTreeMap::<_, VecDeque<_>>::new();
            let note = |Record { partition, offset, timestamp, .. }| {
                let nearest = nearest.entry(partition).or_default();
                match self.direction {
                    Direction::Forward => nearest.push_back((offset, timestamp)),
                    Direction::Backward => nearest.push_front((offset, timestamp)),
                }
                nearest.truncate(self.limit);
            };
            self.read(windows, note).await?;
            lanes.iter_mut().for_each(|(index, lane)| lane.found.extend(nearest.remove(index).unwrap_or_default()));
            if round_began.elapsed() < ROUND_TIME {
                width = width.saturating_mul(2);
            }
        }
        Ok(lanes)
    }

    fn next_windows(&self, lanes: &mut BTreeMap<PartitionIndex, Lane>, width: i64) -> Ranges {
        let short = lanes.iter_mut().filter(|(_, lane)| lane.found.len() < self.limit && !lane.unread.is_empty());
        let windows = short.map(|(&index, lane)| {
            let Range { start, end } = lane.unread;
            let (window, rest) = match (self.direction, width.min(end - start)) {
                (Direction::Forward, width) => (start..start + width, start + width..end),
                (Direction::Backward, width) => (end - width..end, start..end - width),
            };
            lane.unread = rest;
            (index, window)
        });
        windows.collect()
    }

    /// Takes the nearest in time, again and again. A partition's own order stands, whatever its timestamps say.
    fn merge(&self, lanes: &mut BTreeMap<PartitionIndex, Lane>) -> VecDeque<(PartitionIndex, Offset)> {
        let mut chosen = VecDeque::new();
        while chosen.len() < self.limit {
            let heads = lanes.iter_mut().filter_map(|(&index, lane)| Some((*lane.found.get(lane.taken)?, index, lane)));
            let nearest = match self.direction {
                Direction::Forward => heads.min_by_key(|&((_, time), index, _)| (time, index)),
                Direction::Backward => heads.max_by_key(|&((_, time), index, _)| (time, index)),
            };
            let Some(((offset, _), index, lane)) = nearest else { break };
            lane.taken += 1;
            match self.direction {
                Direction::Forward => chosen.push_back((index, offset)),
                Direction::Backward => chosen.push_front((index, offset)),
            }
        }
        chosen
    }

    /// Up to the first record that was left for another page, or as far as there is known to be none.
    fn covered(&self, range: Range<Offset>, lane: &Lane) -> Range<Offset> {
        let left = lane.found.get(lane.taken).map(|&(offset, _)| offset);
        let last = lane.found.last().filter(|_| lane.found.len() >= self.limit).map(|&(offset, _)| offset);
        match self.direction {
            Direction::Forward => range.start..left.or(last.map(|last| last + 1)).unwrap_or(lane.unread.start),
            Direction::Backward => left.map(|left| left + 1).or(last).unwrap_or(lane.unread.end)..range.end,
        }
    }

    async fn read(&self, ranges: Ranges, mut take: impl FnMut(Record)) -> Result<()> {
        let mut reader = Reader::over(self.kafka, self.topic.clone(), ranges, self.isolation);
        while let Some(records) = reader.next().await? {
            records.into_iter().filter(|record| self.matches(record)).for_each(&mut take);
        }
        Ok(())
    }

    fn matches(&self, record: &Record) -> bool {
        let headers = record.headers.iter().flat_map(|header| [Some(&header.key), header.value.as_ref()]).flatten();
        let mut fields = record.key.iter().chain(&record.value).chain(headers);
        self.search.is_empty() || fields.any(|field| String::from_utf8_lossy(field).contains(self.search))
    }
}
