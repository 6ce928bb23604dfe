//! The handle on one replica: locking it, what follows each change to it, and reading from it.

use std::sync::Arc;

use klamm_protocol::{ErrorCode, LeaderEpoch, NodeId, Offset, PartitionIndex, Timestamp, TopicPartition};
use klamm_storage::{Ended, Error, Generation, Log, LogId, Offsets, Read, ReadError, Slice, Wait};
use parking_lot::MutexGuard;
use tracing::error;

use super::figures::Figures;
use super::slot::{ReplicaState, Role, Run, Slot, Written};
use super::watch::{Horizon, Isolation, Woken};

/// This node's part in one partition.
#[derive(Clone)]
pub(crate) struct Replica {
    pub(super) run: Arc<Run>,
    index: u32,
}

/// What has happened to a slot, as far as its watchers care.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    /// Nothing, unless the high watermark can now move.
    Quiet,
    Appended,
    /// Its role, its ISR, its start or its synced end.
    Changed,
}

/// Records, and the offsets of the log that they were read from.
pub(crate) struct Fetched {
    pub offsets: Offsets,
    pub records: Slice,
    pub aborted: Vec<Ended>,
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

    pub(crate) fn id(&self) -> TopicPartition {
        TopicPartition { topic: self.run.topic, partition: self.partition() }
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

    /// Whether this node holds a replica of the partition.
    pub(crate) fn is_local(&self) -> bool {
        matches!(self.lock().role, Role::Leader | Role::Follower)
    }

    pub(crate) fn state(&self) -> Option<ReplicaState> {
        let slot = self.is_local().then(|| self.lock())?;
        Some(ReplicaState {
            leads: slot.role == Role::Leader,
            leader_epoch: slot.leader_epoch,
            log: slot.log().cloned(),
        })
    }

    /// `None` where this node holds no replica.
    pub(crate) fn figures(&self, now: Timestamp) -> Option<Figures> {
        self.lock().figures(now)
    }

    pub(crate) fn size_bytes(&self) -> u64 {
        self.lock().log().map_or(0, Log::size_bytes)
    }

    /// Where this node leads, how many offsets each follower is behind.
    pub(crate) fn follower_lags(&self) -> Vec<(NodeId, i64)> {
        let slot = self.lock();
        slot.leading.iter().flat_map(|leading| leading.followers.lags(slot.offsets().end)).collect()
    }

    /// The replica's log and counters, which are made when they are first needed.
    pub(super) fn written<'a>(&self, slot: &'a mut Slot) -> &'a mut Written {
        let generation = Generation(slot.generation);
        slot.written.get_or_insert_with(|| {
            let id = LogId { topic: self.run.topic, partition: self.partition(), generation };
            Written::new(self.run.shared.store.create(id, self.run.config.read().log.clone()))
        })
    }

    /// Ends a change to a slot: moves the high watermark, unlocks, and then wakes and schedules what is due.
    pub(super) fn settle(&self, mut slot: MutexGuard<'_, Slot>, event: Event) -> Offsets {
        let (mut offsets, mut woken) = (slot.offsets(), Woken::default());
        match event {
            Event::Quiet => {}
            Event::Appended => slot.watchers.take(Horizon::LogEnd, &mut woken),
            Event::Changed => slot.watchers.take_all(&mut woken),
        }
        if slot.advance_high_watermark(&mut offsets) {
            slot.watchers.take(Horizon::HighWatermark, &mut woken);
        }
        let agenda = &self.run.shared.agenda;
        let due = slot.leading.as_mut().map(|leading| leading.take_due(offsets.end, agenda.max_lag));
        drop(slot);
        woken.wake();
        due.into_iter().for_each(|due| agenda.schedule(self.id(), due));
        offsets
    }

    /// Tells the replica's watchers of a change that was made outside its lock.
    pub(super) fn announce(&self) {
        self.settle(self.lock(), Event::Changed);
    }

    /// Reads committed batches from `offset` on. Gives `None` where that takes a wait for the disk that is not allowed.
    pub(crate) fn read(
        &self,
        known_epoch: LeaderEpoch,
        offset: Offset,
        limit: ReadLimit,
        wait: Wait,
    ) -> Result<Option<Fetched>, ErrorCode> {
        self.read_as(Isolation::ReadUncommitted, known_epoch, offset, limit, wait)
    }

    pub(super) fn read_as(
        &self,
        isolation: Isolation,
        known_epoch: LeaderEpoch,
        offset: Offset,
        ReadLimit { max_bytes, at_least_one }: ReadLimit,
        wait: Wait,
    ) -> Result<Option<Fetched>, ErrorCode> {
        let slot = self.lead(known_epoch)?;
        let (offsets, epoch) = (slot.offsets(), slot.leader_epoch);
        if !(offsets.start..=offsets.end).contains(&offset) {
            return Err(ErrorCode::OFFSET_OUT_OF_RANGE);
        }
        let limit = isolation.limit(&offsets);
        let Some(log) = slot.log().filter(|_| offset < limit).cloned() else {
            return Ok(Some(Fetched { offsets, records: Slice::default(), aborted: Vec::new() }));
        };
        drop(slot);

        let read = Read { offset, limit, max_bytes, at_least_one };
        let read =
            if isolation == Isolation::ReadCommitted { log.read_committed(read, wait) } else { log.read(read, wait) };
        // The log was read unlocked, so what came out counts only if this node has led all along.
        let mut slot = self.lead(epoch).map_err(|_| ErrorCode::NOT_LEADER_OR_FOLLOWER)?;
        let (records, aborted) = match read {
            Ok(excerpt) => (excerpt.batches, excerpt.aborted),
            Err(ReadError::WouldBlock) => return Ok(None),
            Err(ReadError::OutOfRange) => return Err(ErrorCode::OFFSET_OUT_OF_RANGE),
            Err(ReadError::Storage(cause)) => return Err(self.storage_error(&cause)),
        };
        if let Some(written) = slot.written.as_mut().filter(|_| isolation != Isolation::Follower) {
            written.traffic.bytes_out += records.len() as u64;
        }
        Ok(Some(Fetched { offsets, records, aborted }))
    }

    /// The code for a client. A replica that cannot do its job also makes way for one that can.
    pub(super) fn storage_error(&self, cause: &Error) -> ErrorCode {
        match cause {
            Error::Deleted | Error::Closed => return ErrorCode::NOT_LEADER_OR_FOLLOWER,
            // The store has logged these when they arose.
            Error::Full | Error::Offline(_) | Error::Failed(_) => {}
            Error::Io(cause) => error!("partition {} of topic {}: {cause}", self.partition(), self.run.topic),
        }
        self.run.shared.agenda.leave_isr(self.id());
        ErrorCode::KAFKA_STORAGE_ERROR
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ReadLimit {
    pub max_bytes: usize,
    /// Whether the first batch comes whole, however large it is.
    pub at_least_one: bool,
}
