//! The bytes of the last few seconds, counted in windows as Kafka's quotas count them.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

/// `quota.window.num` and `quota.window.size.seconds`.
#[derive(Clone, Copy)]
pub(super) struct Windows {
    pub count: u32,
    pub size: Duration,
}

#[derive(Default)]
pub(super) struct Rate {
    /// The oldest is first.
    samples: VecDeque<Sample>,
}

struct Sample {
    start: Instant,
    last: Instant,
    bytes: u64,
}

impl Windows {
    /// What a client that has been quiet may send at once.
    pub(super) fn burst_bytes(self, bytes_per_second: u64) -> u64 {
        bytes_per_second.saturating_mul(u64::from(self.count - 1) * self.size.as_secs())
    }

    fn has_passed(self, sample: &Sample, now: Instant) -> bool {
        now - sample.last >= self.size * self.count
    }
}

impl Rate {
    pub(super) fn record(&mut self, bytes: u64, windows: Windows, now: Instant) {
        while self.samples.pop_front_if(|sample| windows.has_passed(sample, now)).is_some() {}
        match self.samples.back_mut().filter(|sample| now - sample.start < windows.size) {
            Some(sample) => (sample.last, sample.bytes) = (now, sample.bytes + bytes),
            None => self.samples.push_back(Sample { start: now, last: now, bytes }),
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.samples.iter().map(|sample| sample.bytes).sum()
    }

    /// The pause that would bring the rate down to the quota, if it had so many bytes more.
    pub(super) fn throttle(&self, more_bytes: u64, bytes_per_second: u64, windows: Windows, now: Instant) -> Duration {
        let elapsed = self.samples.front().map_or(Duration::ZERO, |oldest| now - oldest.start);
        // A young rate is spread over all windows but the open one, as if those had been quiet.
        let full_windows = u32::try_from(elapsed.as_secs() / windows.size.as_secs()).unwrap_or(u32::MAX);
        let span = elapsed + windows.size * (windows.count - 1).saturating_sub(full_windows);
        let due = (self.bytes() + more_bytes) as f64 / bytes_per_second as f64;
        Duration::from_millis(((due - span.as_secs_f64()) * 1e3).round().clamp(0.0, i32::MAX.into()) as u64)
    }

    pub(super) fn has_expired(&self, windows: Windows, now: Instant) -> bool {
        self.samples.back().is_none_or(|newest| windows.has_passed(newest, now))
    }
}
