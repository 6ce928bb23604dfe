//! How many requests each API has had, how they ended, and how long they took.

use std::array;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::ApiKey;
use parking_lot::Mutex;

/// Above every key in the table of APIs.
const API_KEYS: usize = 128;

const BOUNDS_US: [u64; 15] = [
    25, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 100_000, 250_000, 500_000, 1_000_000, 5_000_000, 30_000_000,
];

/// By key. An API that has had no request has no figures.
pub(crate) struct Requests([Mutex<Option<Box<ApiFigures>>>; API_KEYS]);

#[derive(Clone, Default)]
pub(crate) struct ApiFigures {
    pub name: &'static str,
    pub durations: Histogram,
    /// By [`Ending`], which is kept as its code.
    failures: BTreeMap<Option<i16>, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    /// With the first error in the reply, if there was one.
    Answered(ErrorCode),
    Closed,
}

#[derive(Clone, Default)]
pub(crate) struct Histogram {
    /// The last is for what exceeds every bound.
    counts: [u64; BOUNDS_US.len() + 1],
    pub sum: Duration,
}

impl Default for Requests {
    fn default() -> Self {
        Self(array::from_fn(|_| Mutex::default()))
    }
}

impl Requests {
    pub(crate) fn count(&self, key: ApiKey, name: &'static str, ending: Ending, took: Duration) {
        let mut api = self.0[key.0 as usize].lock();
        let api = api.get_or_insert_with(|| Box::new(ApiFigures { name, ..Default::default() }));
        api.durations.add(took);
        match ending {
            Ending::Answered(ErrorCode::NONE) => {}
            Ending::Answered(code) => *api.failures.entry(Some(code.0)).or_default() += 1,
            Ending::Closed => *api.failures.entry(None).or_default() += 1,
        }
    }

    pub(crate) fn figures(&self) -> impl Iterator<Item = ApiFigures> {
        self.0.iter().filter_map(|api| api.lock().as_deref().cloned())
    }
}

impl ApiFigures {
    pub(crate) fn failures(&self) -> impl Iterator<Item = (Ending, u64)> {
        self.failures.iter().map(|(code, count)| (code.map(ErrorCode).map_or(Ending::Closed, Ending::Answered), *count))
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Answered(code) => code.fmt(f),
            Self::Closed => f.write_str("CONNECTION_CLOSED"),
        }
    }
}

impl Histogram {
    fn add(&mut self, took: Duration) {
        self.counts[BOUNDS_US.partition_point(|&bound| Duration::from_micros(bound) < took)] += 1;
        self.sum += took;
    }

    pub(crate) fn count(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// Each bound, and how many took no longer.
    pub(crate) fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> {
        BOUNDS_US.into_iter().zip(self.counts).scan(0, |so_far, (bound, count)| {
            *so_far += count;
            Some((Duration::from_micros(bound), *so_far))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_counts_all_that_took_no_longer_than_its_bound() {
        let mut histogram = Histogram::default();
        [25_000, 25_001, 100_000, 31_000_000_000]
            .into_iter()
            .for_each(|nanos| histogram.add(Duration::from_nanos(nanos)));
        let counts: Vec<_> = histogram.buckets().map(|(_, count)| count).collect();
        assert_eq!((&counts[..3], counts.last(), histogram.count()), (&[1, 3, 3][..], Some(&3), 4));
    }
}
