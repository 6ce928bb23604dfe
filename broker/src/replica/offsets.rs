//! Questions about a replica's offsets, and moving its start.

use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, Timestamp};
use klamm_storage::Found;

use super::commit::{Commit, Goal};
use super::handle::Replica;
use super::watch::Isolation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lookup {
    Earliest,
    Latest,
    MaxTimestamp,
    AtOrAfter(Timestamp),
}

impl Replica {
    pub(crate) async fn look_up(
        &self,
        known_epoch: LeaderEpoch,
        lookup: Lookup,
        isolation: Isolation,
    ) -> Result<Option<Found>, ErrorCode> {
        let (log, offsets, current_epoch) = {
            let slot = self.lead(known_epoch)?;
            let offsets = slot.offsets();
            // A new leader's high watermark may lie behind one that a client has already seen.
            let is_settled = slot.leading.as_ref().is_none_or(|it| it.followers.is_settled(offsets.high_watermark));
            if !is_settled && lookup != Lookup::Earliest {
                return Err(ErrorCode::OFFSET_NOT_AVAILABLE);
            }
            (slot.log().cloned(), offsets, slot.leader_epoch)
        };
        let edge = |offset, leader_epoch| Ok(Some(Found { offset, timestamp: Timestamp::NONE, leader_epoch }));
        let limit = isolation.limit(&offsets);
        let time = match lookup {
            Lookup::Latest => return edge(limit, current_epoch),
            Lookup::Earliest => {
                let epoch = log.filter(|_| offsets.start < offsets.end).and_then(|log| log.epoch_at(offsets.start));
                return edge(offsets.start, epoch.unwrap_or(current_epoch));
            }
            Lookup::MaxTimestamp => None,
            Lookup::AtOrAfter(time) => Some(time),
        };
        let Some(log) = log else { return Ok(None) };
        let _turn = self.run.shared.searches.acquire().await;
        let search = self.run.shared.env.threads.run(move || match time {
            Some(time) => log.offset_for_time(time, limit),
            None => log.offset_of_max_timestamp(limit),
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

    /// Moves the start of the log up to `offset`, or to the high watermark. Gives the new start, and a wait for the ISR.
    pub(crate) async fn delete_before(&self, offset: Option<Offset>) -> Result<(Offset, Commit), ErrorCode> {
        let epoch = self.lead(LeaderEpoch::NONE)?.leader_epoch;
        let config = self.run.config.read().clone();
        if config.compacted && !config.log.delete {
            return Err(ErrorCode::POLICY_VIOLATION);
        }
        self.move_start(epoch, offset).await
    }

    /// Waits until all that the log holds now is committed, and gives where that ends.
    pub(super) async fn commit_all(&self) -> Result<(LeaderEpoch, Offset), ErrorCode> {
        let (epoch, end) = self.lead(LeaderEpoch::NONE).map(|slot| (slot.leader_epoch, slot.offsets().end))?;
        Commit::new(self, epoch, end).wait().await.map(|()| (epoch, end))
    }

    /// Unlike [`Self::delete_before`], it does not ask for the topic's `cleanup.policy`.
    pub(super) async fn move_start(
        &self,
        epoch: LeaderEpoch,
        offset: Option<Offset>,
    ) -> Result<(Offset, Commit), ErrorCode> {
        let (log, offsets) = {
            let slot = self.lead(epoch).map_err(|_| ErrorCode::NOT_LEADER_OR_FOLLOWER)?;
            (slot.log().cloned(), slot.offsets())
        };
        let offset = offset.unwrap_or(offsets.high_watermark);
        if !(Offset(0)..=offsets.high_watermark).contains(&offset) {
            return Err(ErrorCode::OFFSET_OUT_OF_RANGE);
        }
        // A start that is there already may not be durable yet.
        if let Some(log) = log.filter(|_| offset >= offsets.start) {
            let moved = self.run.shared.env.threads.run(move || log.advance_start(offset)).await;
            moved.map_err(|cause| self.storage_error(&cause))?;
            self.announce();
        }
        Ok((offset.max(offsets.start), Commit::of(self, epoch, Goal::Started(offset))))
    }
}
