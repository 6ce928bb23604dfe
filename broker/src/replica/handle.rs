//! What requests do with one replica: append to it, and read from it.

use std::sync::Arc;

use bytes::Bytes;
use klamm_protocol::records::Batch;
use klamm_protocol::{ApiError, ErrorCode, LeaderEpoch, Offset, PartitionIndex, Timestamp};
use klamm_storage::disk::Wait;
use klamm_storage::{AppendError, Error, Generation, LogId, Offsets, Read, ReadError, Slice};
use parking_lot::MutexGuard;
use tracing::error;

use super::commit::Commit;
use super::slot::{Figures, Run, Slot, Written};

/// This node's part in one partition.
#[derive(Clone)]
pub(crate) struct Replica {
    pub(super) run: Arc<Run>,
    index: u32,
}

pub(crate) struct Appended {
    pub base_offset: Offset,
    pub log_start_offset: Offset,
    pub log_append_time: Timestamp,
    /// `None` where the batch is committed already.
    pub commit: Option<Commit>,
}

/// Committed records, and the offsets of the log that they were read from.
pub(crate) struct Fetched {
    pub offsets: Offsets,
    pub records: Slice,
}

impl Replica {
    pub(super) fn within(run: &Arc<Run>, partition: PartitionIndex) -> Option<Self> {
        let index = partition.0.abs_diff(run.first.0);
        ((index as usize) < run.slots.len()).then(|| Self { run: run.clone(), index })
    }

    pub(super) fn all(run: Arc<Run>) -> impl Iterator<Item = Self> {
        (0..run.slots.len() as u32).map(move |index| Self { run: run.clone(), index })
    }

    pub(crate) fn partition(&self) -> PartitionIndex {
        PartitionIndex(self.run.first.0 + self.index as i32)
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Slot> {
        self.run.slots[self.index as usize].lock()
    }

    /// Locks the replica if this node leads it. `known_epoch` fences a caller that knows another, unless it is `NONE`.
    pub(super) fn lead(&self, known_epoch: LeaderEpoch) -> Result<MutexGuard<'_, Slot>, ErrorCode> {
        let slot = self.lock();
        slot.check_leads(known_epoch)?;
        Ok(slot)
    }

    pub(crate) fn offsets(&self, known_epoch: LeaderEpoch) -> Result<Offsets, ErrorCode> {
        Ok(self.lead(known_epoch)?.offsets())
    }

    pub(crate) fn figures(&self) -> Figures {
        self.lock().figures()
    }

    /// Gives a checked batch its offsets, and writes it to the page cache.
    pub(crate) fn append(&self, batch: Batch, known_epoch: LeaderEpoch, now: Timestamp) -> Result<Appended, ApiError> {
        let (records, bytes) = (batch.header.record_count as u64, batch.size_bytes() as u64);
        let mut slot = self.lead(known_epoch)?;
        let (epoch, generation) = (slot.leader_epoch, Generation(slot.generation));
        let written = slot.written.get_or_insert_with(|| {
            let id = LogId { topic: self.run.topic, partition: self.partition(), generation };
            Written::new(self.run.shared.store.create(id, self.run.config.read().log.clone()))
        });
        let stored = written.log.append(batch, epoch, now).map_err(|error| self.refusal(error))?;
        if !stored.is_duplicate {
            written.traffic.records_in += records;
            written.traffic.batches_in += 1;
            written.traffic.bytes_in += bytes;
        }
        if stored.needs_flush {
            written.sync_due = written.sync_due.max(stored.end_offset);
        }
        let watchers = slot.advance_high_watermark();
        let offsets = slot.offsets();
        drop(slot);
        watchers.wake();
        if stored.needs_flush {
            self.sync_soon();
        }
        Ok(Appended {
            base_offset: stored.base_offset,
            log_start_offset: offsets.start,
            log_append_time: stored.log_append_time.unwrap_or(Timestamp::NONE),
            commit: (offsets.high_watermark < stored.end_offset).then(|| Commit::new(self, epoch, stored.end_offset)),
        })
    }

    /// Starts the sync that `flush.messages` has asked for. One thread serves all appends that come meanwhile.
    pub(super) fn sync_soon(&self) {
        let idle = self.lock().written.as_mut().is_some_and(|written| !std::mem::replace(&mut written.syncing, true));
        if idle {
            let replica = self.clone();
            self.run.shared.env.threads.offload(Box::new(move || while replica.sync_once() {}));
        }
    }

    /// Gives whether another sync is due.
    fn sync_once(&self) -> bool {
        let Some(log) = self.lock().log().cloned() else { return false };
        let synced = log.flush().map_err(|cause| self.storage_error(&cause)).is_ok();
        let mut slot = self.lock();
        let Some(written) = &mut slot.written else { return false };
        written.syncing = synced && written.log.offsets().synced_end < written.sync_due;
        let (again, watchers) = (written.syncing, slot.advance_high_watermark());
        drop(slot);
        watchers.wake();
        again
    }

    /// Reads committed batches from `offset` on. Gives `None` where that takes a wait for the disk that is not allowed.
    pub(crate) fn read(
        &self,
        known_epoch: LeaderEpoch,
        offset: Offset,
        limit: ReadLimit,
        wait: Wait,
    ) -> Result<Option<Fetched>, ErrorCode> {
        let slot = self.lead(known_epoch)?;
        let offsets = slot.offsets();
        if !(offsets.start..=offsets.end).contains(&offset) {
            return Err(ErrorCode::OFFSET_OUT_OF_RANGE);
        }
        let has_room = limit.at_least_one || limit.max_bytes > 0;
        let Some(log) = slot.log().filter(|_| has_room && offset < offsets.high_watermark).cloned() else {
            return Ok(Some(Fetched { offsets, records: Slice::Bytes(Bytes::new()) }));
        };
        drop(slot);

        let ReadLimit { max_bytes, at_least_one } = limit;
        let read = log.read(Read { offset, limit: offsets.high_watermark, max_bytes, at_least_one }, wait);
        // The log was read unlocked, so what came out counts only if this node has led all along.
        let mut slot = self.lead(known_epoch)?;
        let records = match read {
            Ok(excerpt) => excerpt.batches,
            Err(ReadError::WouldBlock) => return Ok(None),
            Err(ReadError::OutOfRange) => return Err(ErrorCode::OFFSET_OUT_OF_RANGE),
            Err(ReadError::Storage(cause)) => return Err(self.storage_error(&cause)),
        };
        if let Some(written) = &mut slot.written {
            written.traffic.bytes_out += records.len() as u64;
        }
        Ok(Some(Fetched { offsets, records }))
    }

    fn refusal(&self, error: AppendError) -> ApiError {
        let code = match &error {
            AppendError::OutOfOrderSequence { .. } => ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER,
            AppendError::StaleProducerEpoch { .. } => ErrorCode::INVALID_PRODUCER_EPOCH,
            AppendError::LargerThanSegment { .. } => ErrorCode::RECORD_LIST_TOO_LARGE,
            AppendError::StaleLeaderEpoch { .. } | AppendError::OffsetsOutOfOrder { .. } => {
                ErrorCode::UNKNOWN_SERVER_ERROR
            }
            AppendError::Storage(cause) => self.storage_error(cause),
        };
        code.because(error.to_string())
    }

    pub(super) fn storage_error(&self, cause: &Error) -> ErrorCode {
        match cause {
            Error::Deleted | Error::Closed => ErrorCode::NOT_LEADER_OR_FOLLOWER,
            // The store has logged these when they arose.
            Error::Full | Error::Offline(_) | Error::Failed(_) => ErrorCode::KAFKA_STORAGE_ERROR,
            Error::Io(cause) => {
                error!("partition {} of topic {}: {cause}", self.partition(), self.run.topic);
                ErrorCode::KAFKA_STORAGE_ERROR
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ReadLimit {
    pub max_bytes: usize,
    /// Whether the first batch comes whole, however large it is.
    pub at_least_one: bool,
}
