//! The memory that all of one coordinator's shards on a node take, and its bound.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Clones share one count.
#[derive(Clone, Debug)]
pub(super) struct Memory {
    used_bytes: Arc<AtomicUsize>,
    max_bytes: usize,
    /// The name of the setting behind the bound.
    setting: &'static str,
}

/// A part of the count, which ends with whatever holds it.
pub(super) struct Charge {
    used_bytes: Arc<AtomicUsize>,
    bytes: usize,
}

impl Memory {
    pub(super) fn new(max_bytes: usize, setting: &'static str) -> Self {
        Self { used_bytes: Arc::default(), max_bytes, setting }
    }

    /// This never fails, since a load must take in all that was acknowledged. Requests ask first.
    pub(super) fn charge(&self, bytes: usize) -> Charge {
        self.used_bytes.fetch_add(bytes, Relaxed);
        Charge { used_bytes: self.used_bytes.clone(), bytes }
    }

    /// Whether a group or a transactional id may take more, and if not, says so in the log. The last quarter is kept
    /// from new ones, so that a flood of them does not stop those that exist.
    pub(super) fn has_room(&self, id: &str, is_new: bool) -> bool {
        let used_bytes = self.used_bytes.load(Relaxed);
        let has_room = used_bytes < if is_new { self.max_bytes / 4 * 3 } else { self.max_bytes };
        if !has_room {
            tracing::warn!(
                ?id,
                used_bytes,
                "a coordinator is out of memory: delete some ids, or raise {}",
                self.setting
            );
        }
        has_room
    }
}

impl Charge {
    pub(super) fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
        self.used_bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn subtract(&mut self, bytes: usize) {
        self.bytes -= bytes;
        self.used_bytes.fetch_sub(bytes, Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.subtract(self.bytes);
    }
}
