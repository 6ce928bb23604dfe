//! A leader's appends, and the syncs that `flush.messages` asks for.

use std::pin::pin;

use klamm_protocol::records::Batch;
use klamm_protocol::{ApiError, ErrorCode, LeaderEpoch, Offset, Timestamp};
use klamm_storage::AppendError;
use tokio::time::{Instant, timeout};

use super::commit::{Commit, Goal};
use super::handle::{Event, Replica};
use super::slot::Shared;
use super::transactions::Origin;

/// Who must have stored a batch before it is acknowledged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Acks {
    Leader,
    All,
}

pub(crate) struct Appended {
    pub base_offset: Offset,
    pub log_start_offset: Offset,
    pub log_append_time: Timestamp,
    /// The log had the batch already.
    pub is_duplicate: bool,
    /// `None` where the batch may be acknowledged at once.
    pub commit: Option<Commit>,
}

impl Replica {
    /// Gives a checked batch its offsets, and writes it to the page cache.
    pub(crate) fn append(
        &self,
        batch: Batch,
        origin: Origin,
        known_epoch: LeaderEpoch,
        acks: Acks,
        now: Timestamp,
    ) -> Result<Appended, ApiError> {
        let header = batch.header;
        let mut slot = self.lead(known_epoch)?;
        if acks == Acks::All && !slot.has_min_isr() {
            return Err(ErrorCode::NOT_ENOUGH_REPLICAS.because("the ISR is smaller than min.insync.replicas"));
        }
        slot.admit(header.producer(), origin, now)?;
        let epoch = slot.leader_epoch;
        let written = self.written(&mut slot);
        let stored = written.log.append(batch, epoch, now).map_err(|error| self.refusal(error))?;
        if stored.needs_flush {
            written.sync_due = written.sync_due.max(stored.end_offset);
        }
        if !stored.is_duplicate {
            written.count_in(&header, now);
            if let Some(leading) = &mut slot.leading {
                leading.followers.appended(stored.base_offset, Instant::now());
            }
        }
        let offsets = self.settle(slot, Event::Appended);
        if stored.needs_flush {
            self.sync_soon();
        }
        // A retry waits too, since the batch that it repeats may not have got there yet.
        let goal = match acks {
            Acks::All => (offsets.high_watermark < stored.end_offset).then_some(Goal::Committed(stored.end_offset)),
            Acks::Leader => stored.needs_flush.then_some(Goal::Stored(stored.end_offset)),
        };
        Ok(Appended {
            base_offset: stored.base_offset,
            log_start_offset: offsets.start,
            log_append_time: stored.log_append_time.unwrap_or(Timestamp::NONE),
            is_duplicate: stored.is_duplicate,
            commit: goal.map(|goal| Commit::of(self, epoch, goal)),
        })
    }

    /// Starts the sync that is due. One sync serves all appends that come meanwhile.
    pub(super) fn sync_soon(&self) {
        let idle = self.lock().written.as_mut().is_some_and(|written| !std::mem::replace(&mut written.syncing, true));
        if idle {
            self.run.shared.env.spawn(self.clone().sync_while_due());
        }
    }

    async fn sync_while_due(self) {
        let Shared { env, agenda, .. } = &*self.run.shared;
        loop {
            let replica = self.clone();
            let mut sync = pin!(env.threads.run(move || replica.sync_once()));
            let is_due = loop {
                match timeout(agenda.max_lag, &mut sync).await {
                    Ok(is_due) => break is_due,
                    Err(_) => drop(self.stalled()),
                }
            };
            if !is_due {
                return;
            }
        }
    }

    /// A disk that hangs reports no error, so a leader that has waited as long as a follower may lag makes way.
    pub(crate) fn stalled(&self) -> ApiError {
        self.run.shared.agenda.leave_isr(self.id());
        ErrorCode::KAFKA_STORAGE_ERROR.because("the disk has been stalled for longer than replica.lag.time.max.ms")
    }

    /// Gives whether another sync is due.
    fn sync_once(&self) -> bool {
        let Some(log) = self.lock().log().cloned() else { return false };
        let synced = log.flush().map_err(|cause| self.storage_error(&cause)).is_ok();
        let mut slot = self.lock();
        let Some(written) = &mut slot.written else { return false };
        written.syncing = synced && written.log.offsets().synced_end < written.sync_due;
        let again = written.syncing;
        self.settle(slot, Event::Changed);
        again
    }

    pub(super) fn refusal(&self, error: AppendError) -> ApiError {
        let code = match &error {
            AppendError::OutOfOrderSequence { .. } => ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER,
            AppendError::StaleProducerEpoch { .. } => ErrorCode::INVALID_PRODUCER_EPOCH,
            AppendError::OutsideTransaction { .. } => ErrorCode::INVALID_TXN_STATE,
            AppendError::TooManyProducers { .. } => ErrorCode::REQUEST_TIMED_OUT,
            AppendError::LargerThanSegment { .. } => ErrorCode::RECORD_LIST_TOO_LARGE,
            AppendError::StaleLeaderEpoch { .. } | AppendError::OffsetsOutOfOrder { .. } => {
                ErrorCode::UNKNOWN_SERVER_ERROR
            }
            AppendError::Storage(cause) => self.storage_error(cause),
        };
        code.because(error.to_string())
    }
}
