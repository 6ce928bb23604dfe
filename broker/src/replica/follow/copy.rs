//! What a follower does to its log with each answer of the leader.

use std::sync::atomic::Ordering;

use klamm_protocol::messages::fetch::{FetchPartition, PartitionData};
use klamm_protocol::records::{Batch, Batches};
use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, Timestamp};
use klamm_storage::{AppendError, Error, Log};
use tracing::{info, warn};

use crate::replica::Replica;
use crate::replica::replicas::Replication;

pub(super) enum Copied {
    Nothing,
    Records,
    /// Something that waits for the disk must be done before the follower reports its position again.
    Needs(Chore),
}

pub(super) enum Chore {
    /// The logs agree at most up to the end of this epoch, which in the leader's is at this offset.
    Truncate(LeaderEpoch, Offset),
    /// The leader has dropped all that this log holds, and starts here.
    Restart(Offset),
    /// The leader's start lies inside this batch, so the log must begin again where the batch does.
    RestartWith(Batch),
    /// The log must be synced, after its start has moved up to the leader's if that is given.
    Tidy { start: Option<Offset> },
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// It is ordinary, or has been logged.
    #[error(transparent)]
    Passing(#[from] ErrorCode),
    #[error("{0}")]
    Unsound(String),
}

impl Replica {
    /// What to tell the leader, which counts everything before the offset as stored. `None` while that is not so, or
    /// while the log can take nothing more: silence keeps this replica out of the ISR.
    pub(super) fn fetch_position(&self, current_leader_epoch: LeaderEpoch) -> Option<FetchPartition> {
        let slot = self.lock();
        let offsets = slot.offsets();
        let is_sound = slot.log().is_none_or(|log| log.check().is_ok()) && !self.run.shared.dir.is_full();
        if !is_sound || !slot.follows_in(current_leader_epoch) {
            return None;
        }
        if slot.owes_sync(&offsets) {
            // A failure came between an append and its sync, and no further reply would ask for one.
            drop(slot);
            self.sync_soon();
            return None;
        }
        Some(FetchPartition {
            partition: self.partition(),
            current_leader_epoch,
            fetch_offset: offsets.end,
            last_fetched_epoch: slot.log().and_then(Log::latest_epoch).unwrap_or(LeaderEpoch::NONE),
            log_start_offset: offsets.start,
            ..Default::default()
        })
    }

    /// Takes in the answer to a request that was made in `epoch`. One that comes after that epoch is dropped.
    pub(super) fn copy(
        &self,
        epoch: LeaderEpoch,
        data: PartitionData,
        now: Timestamp,
        totals: &Replication,
    ) -> Result<Copied, Failure> {
        data.error_code.into_result()?;
        if let Some(end) = data.diverging_epoch.end_offset.known() {
            return Ok(Copied::Needs(Chore::Truncate(data.diverging_epoch.epoch, end)));
        }
        let records = data.records.unwrap_or_default().into_bytes();
        totals.bytes_in.fetch_add(records.len() as u64, Ordering::Relaxed);
        let sound = Batches(records).map(|batch| batch.and_then(|batch| batch.verify_crc().map(|()| batch)));
        let batches: Vec<_> = sound.collect::<Result<_, _>>().map_err(|cause| Failure::Unsound(cause.to_string()))?;
        if batches.last().is_some_and(|last| last.header.leader_epoch > epoch) {
            return Err(Failure::Unsound(format!("a batch is from after epoch {epoch}")));
        }

        let mut slot = self.lock();
        if !slot.follows_in(epoch) {
            return Ok(Copied::Nothing);
        }
        let (before, start) = (slot.offsets(), data.log_start_offset);
        if before.end < start {
            return Ok(Copied::Needs(Chore::Restart(start)));
        }
        let (copied, mut sync) = (if batches.is_empty() { Copied::Nothing } else { Copied::Records }, false);
        for batch in batches {
            if before.start == before.end && batch.header.base_offset < before.start {
                return Ok(Copied::Needs(Chore::RestartWith(batch)));
            }
            let (written, header) = (self.written(&mut slot), batch.header);
            let stored = written.log.append_replicated(batch, now).map_err(|error| self.append_failure(error))?;
            written.count_in(&header, now);
            if stored.needs_flush {
                (sync, written.sync_due) = (true, stored.end_offset);
            }
        }
        if let Some(log) = slot.log() {
            log.advance_high_watermark(data.high_watermark);
        }
        let start = Some(start).filter(|&start| before.start < start);
        Ok(if sync || start.is_some() { Copied::Needs(Chore::Tidy { start }) } else { copied })
    }

    /// Blocking.
    pub(super) fn do_chore(&self, epoch: LeaderEpoch, chore: Chore, now: Timestamp) -> Result<(), Failure> {
        // Were this replica elected in the middle of a cut, it would lose what it had just promised to hold.
        let cuts = !matches!(chore, Chore::Tidy { .. });
        let _roles = cuts.then(|| self.run.shared.roles.read());
        let mut slot = self.lock();
        let log = if cuts {
            slot.follows_in(epoch).then(|| self.written(&mut slot).log.clone())
        } else {
            slot.log().cloned()
        };
        drop(slot);
        let Some(log) = log else { return Ok(()) };
        let done = chore.run(&log, now);
        if let Some(written) = &mut self.lock().written {
            written.sync_due = written.sync_due.min(written.log.offsets().end);
        }
        // It may lead by now, and be waiting for this sync.
        self.announce();
        done.map_err(|error| self.append_failure(error))
    }

    fn append_failure(&self, error: AppendError) -> Failure {
        match error {
            AppendError::Storage(cause) => self.storage_error(&cause).into(),
            refusal => Failure::Unsound(refusal.to_string()),
        }
    }
}

impl Chore {
    fn run(self, log: &Log, now: Timestamp) -> Result<(), AppendError> {
        match self {
            Self::Truncate(shared_epoch, leader_end) => truncate(log, shared_epoch, leader_end)?,
            Self::Restart(start) => log.restart_at(start)?,
            Self::RestartWith(batch) => {
                log.restart_at(batch.header.base_offset)?;
                log.append_replicated(batch, now)?;
                log.flush()?;
            }
            Self::Tidy { start: Some(start) } => _ = log.advance_start(start)?,
            Self::Tidy { start: None } => log.flush()?,
        }
        Ok(())
    }
}

fn truncate(log: &Log, shared_epoch: LeaderEpoch, leader_end: Offset) -> Result<(), Error> {
    let own_end = shared_epoch.known().and_then(|epoch| log.end_of_epoch(epoch)).map(|found| found.end);
    let (target, offsets) = (own_end.map_or(leader_end, |own| own.min(leader_end)), log.offsets());
    if target < offsets.high_watermark {
        warn!(
            "the log {} loses the committed offsets {target} to {}: its leader lacks them",
            log.id(),
            offsets.high_watermark
        );
    } else {
        info!("the log {} goes back from offset {} to {target}, where it left its leader's", log.id(), offsets.end);
    }
    log.truncate(target).map(drop)
}
