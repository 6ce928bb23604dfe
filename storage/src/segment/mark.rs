//! A boundary between batches, by which every lookup goes.

use klamm_protocol::records::BatchHeader;
use klamm_protocol::{Offset, Timestamp};

use crate::format::stored;

/// What a run of batches comes to at one boundary. No field falls from one boundary to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub(crate) position: u32,
    /// The end of the batches before.
    pub(crate) offset: Offset,
    /// The largest timestamp of the batches before.
    pub(crate) max_timestamp: Timestamp,
}

stored!(Mark { position, offset, max_timestamp });

impl Mark {
    pub(crate) fn first(offset: Offset) -> Self {
        Self { position: 0, offset, max_timestamp: Timestamp::NONE }
    }

    pub(crate) fn after(self, batch: &BatchHeader) -> Self {
        Self {
            position: self.position.saturating_add(batch.size_bytes() as u32),
            offset: batch.end_offset(),
            max_timestamp: self.max_timestamp.max(batch.max_timestamp),
        }
    }

    /// Whether a batch can come next. It may leave a gap, and the first may begin before the log does.
    pub(crate) fn admits(self, batch: &BatchHeader) -> bool {
        batch.last_offset_delta >= 0
            && batch.base_offset.known().is_some()
            && batch.end_offset() > self.offset
            && (batch.base_offset >= self.offset || self.position == 0)
    }
}

/// An upper limit on one field of a mark.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Bound {
    Position(u32),
    Offset(Offset),
    Timestamp(Timestamp),
}

impl Bound {
    /// How far a mark lies below the limit, or past it if negative.
    pub(super) fn room(self, mark: Mark) -> i64 {
        match self {
            Self::Position(position) => i64::from(position) - i64::from(mark.position),
            Self::Offset(offset) => offset - mark.offset,
            Self::Timestamp(timestamp) => timestamp - mark.max_timestamp,
        }
    }

    /// Whether no later mark can be within the limit.
    pub(super) fn is_met_by(self, mark: Mark) -> bool {
        !matches!(self, Self::Timestamp(_)) && self.room(mark) == 0
    }
}
