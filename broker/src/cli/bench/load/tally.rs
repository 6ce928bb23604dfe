//! What producers or consumers have done, and how long it took.

use std::time::Duration;

use hdrhistogram::Histogram;

#[derive(Default)]
pub(in crate::cli::bench) struct Tally {
    pub requests: u64,
    pub batches: u64,
    pub records: u64,
    /// Of the batches, as they travel.
    pub bytes: u64,
    pub latencies: Latencies,
}

impl Tally {
    pub(super) fn count_batch(&mut self, records: u32, bytes: usize) {
        self.batches += 1;
        self.records += u64::from(records);
        self.bytes += bytes as u64;
    }

    pub(in crate::cli::bench) fn add(&mut self, other: &Self) {
        self.requests += other.requests;
        self.batches += other.batches;
        self.records += other.records;
        self.bytes += other.bytes;
        self.latencies.0 += &other.latencies.0;
    }
}

/// In microseconds, to three digits.
pub(in crate::cli::bench) struct Latencies(Histogram<u64>);

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(3).expect("three digits are within its range"))
    }
}

impl Latencies {
    pub(super) fn record(&mut self, latency: Duration, times: u32) {
        self.0.record_n(latency.as_micros() as u64, times.into()).expect("it grows to fit any value");
    }

    pub(in crate::cli::bench) fn quantile_ms(&self, quantile: f64) -> f64 {
        self.0.value_at_quantile(quantile) as f64 / 1e3
    }
}
