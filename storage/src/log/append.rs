//! Appending a batch.

use std::io::ErrorKind;

use klamm_protocol::records::{Batch, BatchHeader, TimestampType};
use klamm_protocol::wire::Writer;
use klamm_protocol::{LeaderEpoch, Offset, Timestamp};

use super::Log;
use super::state::{Body, State};
use crate::disk::Wait;
use crate::files::Part;
use crate::journal::Kind;
use crate::segment::Mark;
use crate::{AppendError, Error, LogConfig};

/// Where a batch is in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Appended {
    pub base_offset: Offset,
    /// The offset after its last.
    pub end_offset: Offset,
    /// The batch's timestamp, if that is of the broker's clock.
    pub log_append_time: Option<Timestamp>,
    /// It was a retry. Nothing was written, and the fields above are the original's.
    pub is_duplicate: bool,
    /// `flush.messages` asks for a [`Log::flush`] before the batch counts as stored.
    pub needs_flush: bool,
}

impl Appended {
    fn new(batch: &BatchHeader, is_duplicate: bool, state: &State) -> Self {
        let unsynced = state.summary.end - state.synced_end;
        Self {
            base_offset: batch.base_offset,
            end_offset: batch.end_offset(),
            log_append_time: (batch.timestamp_type() == TimestampType::LogAppendTime).then_some(batch.max_timestamp),
            is_duplicate,
            needs_flush: state.config().flush_messages.is_some_and(|limit| unsynced >= limit),
        }
    }
}

impl Log {
    /// Gives a batch that the caller has checked the next offsets, and appends it. It is in the page cache when
    /// this returns.
    pub fn append(&self, mut batch: Batch, epoch: LeaderEpoch, now: Timestamp) -> Result<Appended, AppendError> {
        let mut state = self.lock_usable()?;
        let (size_bytes, segment_bytes) = (batch.size_bytes(), state.config().segment_bytes);
        if size_bytes > segment_bytes as usize {
            return Err(AppendError::LargerThanSegment { size_bytes, segment_bytes });
        }
        let (header, end) = (&mut batch.header, state.summary.end);
        if let Some(original) = state.summary.producers.check(header, end > Offset(0), self.expired_up_to(now))? {
            (header.base_offset, header.max_timestamp) = (original.base_offset, original.timestamp);
            return Ok(Appended::new(header, true, &state));
        }
        // Forgetting goes on in the background. It can fall behind, and it spares producers within transactions.
        let count = self.context().agenda.further_producers.load(std::sync::atomic::Ordering::Relaxed);
        if count >= 2 * self.context().config.max_producers as i64 && state.summary.producers.would_grow(header) {
            return Err(AppendError::TooManyProducers { count });
        }
        (header.base_offset, header.leader_epoch) = (end, epoch);
        self.write(&mut state, &batch, now)
    }

    /// Appends a leader's batch, whose CRC the caller has checked, with the offsets and the epoch that it has.
    pub fn append_replicated(&self, batch: Batch, now: Timestamp) -> Result<Appended, AppendError> {
        self.write(&mut *self.lock_usable()?, &batch, now)
    }

    fn write(&self, state: &mut State, batch: &Batch, now: Timestamp) -> Result<Appended, AppendError> {
        let header = &batch.header;
        check_order(state, header)?;
        self.change(state, |state| {
            self.files().health.check_room_for_records()?;
            match self.reshape_if_overgrown(state, batch.size_bytes(), Wait::Never, now) {
                Err(error) if error.is(ErrorKind::WouldBlock) => {
                    self.context().agenda.overgrown.lock().insert(state.slot);
                    self.context().agenda.alarm.ring();
                }
                other => other?,
            }
            self.store(state, batch, now)?;
            state.summary.note(batch, now);
            Ok(())
        })?;
        self.schedule_flush(state, now);
        Ok(Appended::new(header, false, state))
    }

    fn store(&self, state: &mut State, batch: &Batch, now: Timestamp) -> Result<(), Error> {
        let (header, parts) = (&batch.header, [&batch.header.to_bytes()[..], &batch.body]);
        let Some(segments) = state.segments() else {
            let link = self.record(state, Kind::Batch, &parts)?;
            if let Body::Shared(chain) = &mut state.body {
                chain.push(link, header, now);
            }
            return Ok(());
        };
        let must_save_aborted = state.summary.aborted.as_ref().is_some_and(|aborted| aborted.is_full());
        let (segment, size_bytes) = match segments.room_for(header, state.config(), now).filter(|_| !must_save_aborted)
        {
            Some(segment) => (segment.name(self.id()), segment.end.position),
            None => (self.roll(state, now)?, 0),
        };
        if let Some(outline) = state.summary.outline_changed_by(header) {
            let mut writer = Writer::new();
            writer.put(&outline);
            self.record(state, Kind::Outline, &[writer.as_bytes()])?;
        }
        let (name, context) = (segment.file(Part::Batches), self.context());
        context.files.append(&*context.files.open(name, size_bytes)?, &parts, size_bytes)?;
        context.agenda.count_write(batch.size_bytes());
        if let Body::Own(segments) = &mut state.body {
            segments.note(&context.files, self.id(), header, state.config.as_deref().unwrap_or(&LogConfig::UNSET), now);
            if let Some(range) = segments.take_write_back(context.config.write_back_bytes) {
                context.agenda.write_backs.lock().push((name, range));
                context.agenda.alarm.ring();
            }
        }
        Ok(())
    }
}

pub(super) fn check_order(state: &State, batch: &BatchHeader) -> Result<(), AppendError> {
    let end = state.summary.end;
    let boundary = Mark { position: u32::from(state.size_bytes() > 0), ..Mark::first(end) };
    if !boundary.admits(batch) {
        return Err(AppendError::OffsetsOutOfOrder { base: batch.base_offset, last: batch.last_offset(), end });
    }
    match state.summary.epochs.latest() {
        Some(latest) if batch.leader_epoch < latest => {
            Err(AppendError::StaleLeaderEpoch { received: batch.leader_epoch, latest })
        }
        _ => Ok(()),
    }
}
