//! How far compaction has got in a log.

use klamm_protocol::records::BatchHeader;
use klamm_protocol::{Offset, Timestamp};

use crate::agenda::NEVER;
use crate::format::stored;

#[derive(Clone, Copy, Debug)]
pub(super) struct Cleaned {
    /// The records before this are clean: each has a key, and no two the same.
    pub(super) up_to: Offset,
    /// No tombstone among them may go sooner.
    pub(super) delete_horizon: Timestamp,
    /// The time of the first dirty batch and the size of all, for a shared log, which has no segments to tell them.
    pub(super) dirty_since: Timestamp,
    pub(super) dirty_bytes: u32,
}

stored!(Cleaned { up_to, delete_horizon, dirty_since, dirty_bytes });

impl Default for Cleaned {
    fn default() -> Self {
        Self { up_to: Offset(0), delete_horizon: NEVER, dirty_since: Timestamp::NONE, dirty_bytes: 0 }
    }
}

impl Cleaned {
    /// Takes account of a batch that follows `end`.
    pub(super) fn note(&mut self, batch: &BatchHeader, end: Offset, now: Timestamp) {
        if end <= self.up_to {
            (self.dirty_since, self.dirty_bytes) = (batch.max_timestamp.known().unwrap_or(now), 0);
        }
        self.dirty_bytes = self.dirty_bytes.saturating_add(batch.size_bytes() as u32);
    }

    pub(super) fn cut(self, end: Offset) -> Self {
        Self { up_to: self.up_to.min(end), ..self }
    }
}
