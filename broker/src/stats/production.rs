//! Sums over Produce requests, second by second, and the averages that they give.

use std::collections::{BTreeMap, VecDeque};
use std::iter::Sum;
use std::ops::AddAssign;
use std::time::Duration;

use klamm_protocol::records::{BatchHeader, Compression, Sent};
use serde::Serialize;
use tokio::time::Instant;

const SECOND: Duration = Duration::from_secs(1);
const KEPT_SECONDS: usize = 60;
/// What averages are taken over.
const WINDOW: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Produced {
    pub requests: u64,
    pub latency: Duration,
    /// For each request, those that were unanswered on its connection as its turn came, itself included.
    pub in_flight: u64,
    /// These and the rest count only what the log took.
    pub batches: u64,
    pub compressed_batches: u64,
    /// Those to a partition with followers that did not wait for them.
    pub unreplicated_batches: u64,
    pub records: u64,
    /// As they were sent.
    pub bytes: u64,
    /// Without compression and the batches' headers.
    pub record_bytes: u64,
}

/// A producer as the broker sees it. An average of nothing is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Seen {
    pub request_rate: f64,
    pub batch_rate: f64,
    pub record_rate: f64,
    pub byte_rate: f64,
    pub batch_size_avg: f64,
    pub records_per_batch_avg: f64,
    pub records_per_request_avg: f64,
    pub record_size_avg: f64,
    pub requests_in_flight: f64,
    pub request_latency_avg_ms: f64,
    /// The records' bytes as they were sent, over those without compression.
    pub compression_ratio: f64,
    /// Of the batches.
    pub compressed_share: f64,
    pub unreplicated_share: f64,
}

/// The last seconds in which a producer sent anything, each by its start, oldest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timeline {
    first: Option<Instant>,
    seconds: VecDeque<(Instant, Produced)>,
}

impl Produced {
    pub(crate) fn add_batch(&mut self, sent: Sent, is_unreplicated: bool) {
        self.batches += 1;
        self.compressed_batches += u64::from(sent.compression != Compression::None);
        self.unreplicated_batches += u64::from(is_unreplicated);
        self.records += sent.records as u64;
        self.bytes += sent.bytes as u64;
        self.record_bytes += sent.record_bytes as u64;
    }

    fn over(&self, span: Duration) -> Seen {
        let rate = |count| count as f64 / span.as_secs_f64();
        let ratio = |part, whole| if whole == 0 { 0.0 } else { part as f64 / whole as f64 };
        Seen {
            request_rate: rate(self.requests),
            batch_rate: rate(self.batches),
            record_rate: rate(self.records),
            byte_rate: rate(self.bytes),
            batch_size_avg: ratio(self.bytes, self.batches),
            records_per_batch_avg: ratio(self.records, self.batches),
            records_per_request_avg: ratio(self.records, self.requests),
            record_size_avg: ratio(self.record_bytes, self.records),
            requests_in_flight: ratio(self.in_flight, self.requests),
            request_latency_avg_ms: ratio(self.latency.as_nanos() as u64, self.requests) / 1e6,
            compression_ratio: ratio(self.bytes - self.batches * BatchHeader::LEN as u64, self.record_bytes),
            compressed_share: ratio(self.compressed_batches, self.batches),
            unreplicated_share: ratio(self.unreplicated_batches, self.batches),
        }
    }
}

impl AddAssign<&Self> for Produced {
    fn add_assign(&mut self, other: &Self) {
        self.requests += other.requests;
        self.latency += other.latency;
        self.in_flight += other.in_flight;
        self.batches += other.batches;
        self.compressed_batches += other.compressed_batches;
        self.unreplicated_batches += other.unreplicated_batches;
        self.records += other.records;
        self.bytes += other.bytes;
        self.record_bytes += other.record_bytes;
    }
}

impl<'a> Sum<&'a Self> for Produced {
    fn sum<I: Iterator<Item = &'a Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|produced| sum += produced);
        sum
    }
}

impl Timeline {
    /// Seconds count from `beat`. Nodes that share it agree on them, so a producer that goes from node to node looks steady.
    pub(super) fn add(&mut self, produced: &Produced, beat: Instant, now: Instant) {
        match self.seconds.back_mut() {
            Some((start, sum)) if now < *start + SECOND => *sum += produced,
            _ => {
                self.first.get_or_insert(now);
                if self.seconds.len() == KEPT_SECONDS {
                    self.seconds.pop_front();
                }
                self.seconds.push_back((beat + Duration::from_secs((now - beat).as_secs()), *produced));
            }
        }
    }

    /// Takes in what another node saw of the same producer.
    pub(crate) fn merge(&mut self, other: Self) {
        self.first = self.first.into_iter().chain(other.first).min();
        self.seconds.extend(other.seconds);
        self.seconds.make_contiguous().sort_by_key(|(start, _)| *start);
    }

    /// Over the ten seconds up to `end`. `None` if it sent nothing in them.
    pub(crate) fn seen(&self, end: Instant) -> Option<Seen> {
        let within = self.seconds.iter().filter(|(start, _)| end - *start < WINDOW);
        let (earliest, _) = within.clone().next()?;
        // The window takes in whole seconds, so it reaches back only to the start of one.
        let reach = end - *earliest + Duration::from_secs((WINDOW - (end - *earliest)).as_secs());
        let span = reach.min(end - self.first?);
        Some(within.map(|(_, produced)| produced).sum::<Produced>().over(span.max(SECOND)))
    }

    /// The finished seconds of the last minute, oldest first, each with how long ago it began.
    pub(crate) fn history(&self, now: Instant) -> impl Iterator<Item = (Duration, Seen)> + use<> {
        let mut by_age = BTreeMap::<u64, Produced>::new();
        for (start, produced) in &self.seconds {
            *by_age.entry((now - *start).as_secs()).or_default() += produced;
        }
        let finished = by_age.into_iter().rev().filter(|(age, _)| (1..=KEPT_SECONDS as u64).contains(age));
        finished.map(|(age, produced)| (Duration::from_secs(age), produced.over(SECOND)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(records: usize) -> Produced {
        let mut produced =
            Produced { requests: 1, latency: Duration::from_millis(2), in_flight: 3, ..Default::default() };
        let (compression, record_bytes) = (Compression::Lz4, 100 * records);
        produced
            .add_batch(Sent { records, bytes: BatchHeader::LEN + record_bytes / 4, compression, record_bytes }, false);
        produced
    }

    fn steady(start: Instant, times_ms: impl Iterator<Item = u64>, records: usize) -> Timeline {
        let mut timeline = Timeline::default();
        times_ms.for_each(|ms| timeline.add(&request(records), start, start + Duration::from_millis(ms)));
        timeline
    }

    #[test]
    fn averages_are_over_the_last_ten_seconds() {
        let start = Instant::now();
        let timeline = steady(start, (0..100_500).step_by(100), 4);
        let seen = timeline.seen(start + Duration::from_millis(100_500)).unwrap();
        let expected = Seen {
            request_rate: 10.0,
            batch_rate: 10.0,
            record_rate: 40.0,
            byte_rate: 1610.0,
            batch_size_avg: 161.0,
            records_per_batch_avg: 4.0,
            records_per_request_avg: 4.0,
            record_size_avg: 100.0,
            requests_in_flight: 3.0,
            request_latency_avg_ms: 2.0,
            compression_ratio: 0.25,
            compressed_share: 1.0,
            unreplicated_share: 0.0,
        };
        assert_eq!(seen, expected);
        assert_eq!(timeline.seconds.len(), KEPT_SECONDS);
        assert_eq!(timeline.seen(start + Duration::from_secs(110)), None);
    }

    #[test]
    fn a_rate_counts_quiet_seconds_but_not_those_before_the_first_request() {
        let start = Instant::now();
        let rate =
            |timeline: Timeline, seconds| timeline.seen(start + Duration::from_secs(seconds)).unwrap().request_rate;
        assert_eq!(rate(steady(start, (0..2_000).step_by(10), 1), 2), 100.0);
        assert_eq!(rate(steady(start, [0, 29_000].into_iter(), 1), 30), 0.1);
    }

    #[test]
    fn the_seconds_of_several_nodes_add_up() {
        let start = Instant::now();
        let turns = |node| (0..3_000).step_by(100).filter(move |ms| ms / 700 % 2 == node);
        let mut timeline = steady(start, turns(0), 1);
        timeline.merge(steady(start, turns(1), 1));
        let history = timeline.history(start + Duration::from_millis(2_999));
        let rates = Vec::from_iter(history.map(|(ago, seen)| (ago.as_secs(), seen.request_rate)));
        assert_eq!(rates, [(2, 10.0), (1, 10.0)]);
    }
}
