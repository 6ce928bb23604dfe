//! A check of the two fields that a batch's CRC leaves out: its offset and its leader epoch.

use klamm_protocol::LeaderEpoch;
use klamm_protocol::records::BatchHeader;

use super::Mark;
use crate::format::stored;

/// What a log's offsets and epochs are known to look like. It changes seldom, so the journal can record each change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Outline {
    pub(crate) has_gaps: bool,
    pub(crate) latest_epoch: LeaderEpoch,
}

stored!(Outline { has_gaps, latest_epoch });

impl Outline {
    /// The outline that admits what either does.
    pub(crate) fn widened(self, other: Self) -> Self {
        Self { has_gaps: self.has_gaps || other.has_gaps, latest_epoch: self.latest_epoch.max(other.latest_epoch) }
    }

    /// Whether a batch that was read at `mark` can have been written there.
    pub(crate) fn admits(self, mark: Mark, batch: &BatchHeader) -> bool {
        mark.admits(batch)
            && (self.has_gaps || batch.base_offset <= mark.offset)
            && (LeaderEpoch::NONE..=self.latest_epoch).contains(&batch.leader_epoch)
    }
}
