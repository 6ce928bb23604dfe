//! The settings of a log and of the store.

use crate::disk::Space;

/// A topic's storage settings, under Kafka's names and with its defaults. `None` is no limit.
#[derive(Clone, Debug, PartialEq)]
pub struct LogConfig {
    pub segment_bytes: u32,
    pub segment_ms: i64,
    pub segment_jitter_ms: i64,
    pub segment_index_bytes: u32,
    pub index_interval_bytes: u32,
    pub retention_ms: Option<i64>,
    pub retention_bytes: Option<u64>,
    /// Whether `cleanup.policy` has `delete`. Without it retention removes nothing.
    pub delete: bool,
    /// Present if `cleanup.policy` has `compact`.
    pub compaction: Option<Compaction>,
    pub flush_messages: Option<i64>,
    pub flush_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compaction {
    pub delete_retention_ms: i64,
    pub min_dirty_ratio: f64,
    pub min_lag_ms: i64,
    pub max_lag_ms: i64,
    /// The log asks for compaction as soon as it is dirty enough, and counts its active segment for that.
    pub is_eager: bool,
}

impl Default for Compaction {
    fn default() -> Self {
        Self { delete_retention_ms: DAY_MS, min_dirty_ratio: 0.5, min_lag_ms: 0, max_lag_ms: i64::MAX, is_eager: false }
    }
}

const WEEK_MS: i64 = 7 * DAY_MS;
const DAY_MS: i64 = 24 * 60 * 60 * 1000;

impl LogConfig {
    /// What a recovered log goes by until it is given its topic's settings.
    pub(crate) const UNSET: Self = Self {
        segment_bytes: 1 << 30,
        segment_ms: WEEK_MS,
        segment_jitter_ms: 0,
        segment_index_bytes: 10 << 20,
        index_interval_bytes: 4096,
        retention_ms: Some(WEEK_MS),
        retention_bytes: None,
        delete: false,
        compaction: None,
        flush_messages: None,
        flush_ms: None,
    };
}

impl Default for LogConfig {
    fn default() -> Self {
        Self { delete: true, ..Self::UNSET }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreConfig {
    /// A log moves to files of its own somewhere between half of this and all of it. 0 turns sharing off.
    pub shared_bytes: u32,
    /// The size at which a shared file is closed and the next one begun.
    pub shared_file_bytes: u32,
    pub max_open_files: usize,
    pub producer_id_expiration_ms: i64,
    /// How many producers the store remembers, besides the one that each log holds itself.
    pub max_producers: usize,
    /// A checkpoint is due after so many bytes, or after `checkpoint_batches`. Together they bound recovery.
    pub checkpoint_bytes: u64,
    pub checkpoint_batches: u64,
    /// No more than this may await a checkpoint. From two thirds of it on, appends are paced.
    pub max_unsynced_bytes: u64,
    /// Write-back starts whenever a segment has grown by this much.
    pub write_back_bytes: u32,
    /// Room for a full disk is set aside in steps of this, up to a sixteenth of the disk.
    pub reserve_bytes: u64,
}

impl StoreConfig {
    /// The least size of the reserve on this disk.
    pub(crate) fn reserve_within(&self, space: Space) -> u64 {
        self.reserve_bytes.min(max_reserve_bytes(space))
    }
}

pub(crate) fn max_reserve_bytes(space: Space) -> u64 {
    (space.total_bytes / 16).max(1)
}

impl Default for StoreConfig {
    fn default() -> Self {
        Self {
            shared_bytes: 64 << 10,
            shared_file_bytes: 16 << 20,
            max_open_files: 512,
            producer_id_expiration_ms: DAY_MS,
            max_producers: 1_000_000,
            checkpoint_bytes: 1 << 30,
            checkpoint_batches: 1_000_000,
            max_unsynced_bytes: 3 << 30,
            write_back_bytes: 8 << 20,
            reserve_bytes: 8 << 20,
        }
    }
}
