//! What is counted beside each log, and reading it for a whole topic in one pass.

use std::sync::atomic::AtomicU64;

use klamm_protocol::records::BatchHeader;
use klamm_protocol::{Offset, PartitionIndex, Timestamp};

use super::slot::{Role, Slot};
use super::view::LocalTopic;

/// What the metrics say about one replica.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Figures {
    pub leads: bool,
    pub log_start_offset: Offset,
    pub log_end_offset: Offset,
    pub high_watermark: Offset,
    pub size_bytes: u64,
    pub traffic: Traffic,
    /// The bytes appended, each of which counts for half after every ten seconds.
    pub recent_bytes: f64,
}

/// Counted since the node started.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traffic {
    pub records_in: u64,
    pub batches_in: u64,
    pub bytes_in: u64,
    /// To consumers.
    pub bytes_out: u64,
}

/// What a node has done for all of its replicas since it started, those that are gone included.
#[derive(Default)]
pub(crate) struct Activity {
    /// To consumers.
    pub bytes_out: AtomicU64,
    pub cleaner_rounds: AtomicU64,
    pub cleaner_micros: AtomicU64,
}

/// A sum of bytes that cools with no timer. It is packed into what would be padding beside a log.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
pub(super) struct Heat {
    bytes: f32,
    /// The low bytes of the number of the half-life in which it was last added to. They repeat after five years.
    period: [u8; 3],
}

impl Figures {
    /// The steady rate, in bytes a second, that would have left as much heat at `now`.
    pub(crate) fn byte_rate(&self, now: Timestamp) -> f64 {
        // All past half-lives together count as one.
        self.recent_bytes * 1e3 / (Heat::HALF_LIFE_MS + now.0 % Heat::HALF_LIFE_MS) as f64
    }
}

impl Traffic {
    pub(super) fn count_in(&mut self, batch: &BatchHeader) {
        self.records_in += batch.record_count as u64;
        self.batches_in += 1;
        self.bytes_in += batch.size_bytes() as u64;
    }
}

impl Heat {
    const HALF_LIFE_MS: i64 = 10_000;
    const PERIODS: i64 = 1 << 24;

    pub(super) fn add(&mut self, bytes: usize, now: Timestamp) {
        let [low, middle, high, ..] = (now.0 / Self::HALF_LIFE_MS).to_le_bytes();
        *self = Self { bytes: self.at(now) + bytes as f32, period: [low, middle, high] };
    }

    fn at(self, now: Timestamp) -> f32 {
        let [low, middle, high] = self.period;
        let then = i64::from(u32::from_le_bytes([low, middle, high, 0]));
        match (now.0 / Self::HALF_LIFE_MS - then).rem_euclid(Self::PERIODS) {
            halvings @ 0..64 => self.bytes / (1u64 << halvings) as f32,
            // A reader took the time just before the writer did.
            halvings if halvings == Self::PERIODS - 1 => self.bytes,
            _ => 0.0,
        }
    }
}

impl Slot {
    /// `None` where this node holds no replica.
    pub(super) fn figures(&self, now: Timestamp) -> Option<Figures> {
        let leads = match self.role {
            Role::Bystander | Role::Deleted => return None,
            role => role == Role::Leader,
        };
        let Some(written) = &self.written else { return Some(Figures { leads, ..Default::default() }) };
        let offsets = written.log.offsets();
        Some(Figures {
            leads,
            log_start_offset: offsets.start,
            log_end_offset: offsets.end,
            high_watermark: offsets.high_watermark,
            size_bytes: written.log.size_bytes(),
            traffic: written.traffic,
            recent_bytes: written.heat.at(now).into(),
        })
    }
}

impl LocalTopic {
    /// Of each replica that this node holds, in order. It takes no handles, which would double its time.
    pub(crate) fn figures(&self, now: Timestamp) -> impl Iterator<Item = (PartitionIndex, Figures)> {
        let slots = self.runs.iter().flat_map(|run| (run.first.0..).map(PartitionIndex).zip(&run.slots));
        slots.filter_map(move |(index, slot)| Some((index, slot.lock().figures(now)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replica::slot::Written;

    #[test]
    fn heat_halves_every_ten_seconds_and_is_gone_after_a_jump_of_the_clock() {
        let (mut heat, at) = (Heat::default(), |seconds: i64| Timestamp(1_800_000_000_000 + 1_000 * seconds));
        heat.add(600, at(0));
        heat.add(200, at(9));
        heat.add(100, at(10));
        let cooled = [9, 10, 19, 20, 35, 86_400, -86_400].map(|seconds| heat.at(at(seconds)));
        assert_eq!(cooled, [500.0, 500.0, 500.0, 250.0, 125.0, 0.0, 0.0]);
    }

    #[test]
    fn a_steady_rate_reads_the_same_at_any_moment() {
        let mut heat = Heat::default();
        for tick in 0..2_000 {
            let now = Timestamp(1_800_000_000_000 + 100 * tick);
            let rate = Figures { recent_bytes: heat.at(now).into(), ..Default::default() }.byte_rate(now);
            assert!(tick < 1_000 || (rate - 500.0).abs() < 1.0, "{rate} at {tick}");
            heat.add(50, now);
        }
    }

    #[test]
    fn the_counters_of_a_log_fit_an_allocation_of_64_bytes() {
        assert!(size_of::<Written>() <= 56);
    }
}
