//! Telling the batches of aborted transactions, in one stretch of a log.

use std::collections::BTreeMap;
use std::ops::Range;

use klamm_protocol::records::BatchHeader;
use klamm_protocol::{Offset, ProducerId};

use crate::Error;
use crate::disk::Wait;
use crate::log::Log;

/// The offset of each one's marker, by its producer and its first offset.
#[derive(Default)]
pub(super) struct Rollbacks(BTreeMap<(ProducerId, Offset), Offset>);

impl Rollbacks {
    /// Whether a batch holds aborted records.
    pub(super) fn cover(&self, batch: &BatchHeader) -> bool {
        let (producer, offset) = (batch.producer_id, batch.base_offset);
        let latest = self.0.range((producer, Offset(0))..=(producer, offset)).next_back();
        batch.is_transactional() && latest.is_some_and(|(_, &marker)| offset < marker)
    }
}

impl Log {
    /// `range` must be stable.
    pub(super) fn rollbacks(&self, range: Range<Offset>) -> Result<Rollbacks, Error> {
        loop {
            let state = self.lock_usable()?;
            let Some(aborted) = &state.summary.aborted else { return Ok(Rollbacks::default()) };
            let (index, last) = (aborted.around(range.clone()), state.last);
            drop(state);
            let found = match index.find(self.files(), self.id(), range.clone(), Wait::Allowed) {
                Err(error) if self.is_outdated(&error, last) => continue,
                found => self.judged(found)?,
            };
            return Ok(Rollbacks(found.iter().map(|ended| ((ended.producer, ended.first), ended.marker)).collect()));
        }
    }
}
