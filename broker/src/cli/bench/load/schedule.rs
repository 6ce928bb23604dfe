//! When each of a producer's records is due. At a fixed rate latency counts from then, however late it was sent.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::cli::bench::point::Point;

/// One round of writing, by all producers.
pub(in crate::cli::bench) struct Round {
    pub start: Instant,
    pub records: u64,
    /// Whether a producer waits until its last batch has been read.
    pub is_in_step: bool,
    /// Once it is set, no further record becomes due.
    pub end: OnceLock<Instant>,
}

/// One producer's part of a round. Its records are numbered from 0.
pub(super) struct Schedule<'a> {
    pub round: &'a Round,
    quota: u64,
    /// The seconds before its first record and between two, unless it writes as fast as it can.
    pace: Option<(f64, f64)>,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(round: &'a Round, point: &Point, number: u32) -> Self {
        let (producers, rate) = (point.producers.0, f64::from(point.rate.0));
        let quota = round.records.saturating_sub(number.into()).div_ceil(producers.into());
        Self { round, quota, pace: (rate > 0.0).then(|| (f64::from(number) / rate, f64::from(producers) / rate)) }
    }

    pub(super) fn due_at(&self, record: u64) -> Option<Instant> {
        let (first, interval) = self.pace?;
        Some(self.round.start + Duration::from_secs_f64(first + interval * record as f64))
    }

    /// How many records are due by `now`.
    pub(super) fn due_by(&self, now: Instant) -> u64 {
        let Some((first, interval)) = self.pace else { return self.total() };
        let now = self.round.end.get().map_or(now, |&end| end.min(now));
        let intervals = ((now - self.round.start).as_secs_f64() - first) / interval;
        self.quota.min((intervals + 1.0) as u64)
    }

    /// How many will ever be, as far as is known.
    pub(super) fn total(&self) -> u64 {
        match (self.round.end.get(), self.pace) {
            (None, _) => self.quota,
            (Some(&end), Some(_)) => self.due_by(end),
            (Some(_), None) => 0,
        }
    }

    /// At full speed the records that wait in the buffer were never due, so the end of the round drops them.
    pub(super) fn is_abandoned(&self) -> bool {
        self.pace.is_none() && self.round.end.get().is_some()
    }
}
