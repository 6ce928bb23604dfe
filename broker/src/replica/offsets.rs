//! Questions about a replica's offsets, and moving its start.

use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, Timestamp};
use klamm_storage::Found;

use super::handle::Replica;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lookup {
    Earliest,
    Latest,
    MaxTimestamp,
    AtOrAfter(Timestamp),
}

impl Replica {
    pub(crate) async fn look_up(&self, known_epoch: LeaderEpoch, lookup: Lookup) -> Result<Option<Found>, ErrorCode> {
        let (log, offsets, current_epoch) = {
            let slot = self.lead(known_epoch)?;
            (slot.log().cloned(), slot.offsets(), slot.leader_epoch)
        };
        let edge = |offset, leader_epoch| Ok(Some(Found { offset, timestamp: Timestamp::NONE, leader_epoch }));
        let time = match lookup {
            Lookup::Latest => return edge(offsets.high_watermark, current_epoch),
            Lookup::Earliest => {
                let epoch = log.filter(|_| offsets.start < offsets.end).and_then(|log| log.epoch_at(offsets.start));
                return edge(offsets.start, epoch.unwrap_or(current_epoch));
            }
            Lookup::MaxTimestamp => None,
            Lookup::AtOrAfter(time) => Some(time),
        };
        let Some(log) = log else { return Ok(None) };
        let search = self.run.shared.env.threads.run(move || match time {
            Some(time) => log.offset_for_time(time, offsets.high_watermark),
            None => log.offset_of_max_timestamp(offsets.high_watermark),
        });
        search.await.map_err(|cause| self.storage_error(&cause))
    }

    pub(crate) fn end_of_epoch(
        &self,
        known_epoch: LeaderEpoch,
        asked: LeaderEpoch,
    ) -> Result<Option<(LeaderEpoch, Offset)>, ErrorCode> {
        Ok(self.lead(known_epoch)?.end_of_epoch(asked))
    }

    /// Moves the start of the log up to `offset`, or to the high watermark, and gives the new start.
    pub(crate) async fn delete_before(&self, offset: Option<Offset>) -> Result<Offset, ErrorCode> {
        let (log, offsets) = {
            let slot = self.lead(LeaderEpoch::NONE)?;
            (slot.log().cloned(), slot.offsets())
        };
        let config = self.run.config.read().clone();
        if config.compacted && !config.log.delete {
            return Err(ErrorCode::POLICY_VIOLATION);
        }
        let offset = offset.unwrap_or(offsets.high_watermark);
        if !(Offset(0)..=offsets.high_watermark).contains(&offset) {
            return Err(ErrorCode::OFFSET_OUT_OF_RANGE);
        }
        let Some(log) = log.filter(|_| offset > offsets.start) else { return Ok(offsets.start) };
        let moved = self.run.shared.env.threads.run(move || log.advance_start(offset)).await;
        moved.map_err(|cause| self.storage_error(&cause))?;
        self.announce();
        Ok(offset)
    }

    /// Wakes the replica's watchers after a change that was made outside its lock.
    pub(super) fn announce(&self) {
        let watchers = std::mem::take(&mut self.lock().watchers);
        watchers.wake();
    }
}
