//! Moving a log's start: by retention, and on request.

use std::io;

use klamm_protocol::{Offset, Timestamp};

use super::Log;
use super::state::{Body, State};
use crate::agenda::{AT_ONCE, NEVER};
use crate::journal::Kind;
use crate::segment::{Bound, Run};
use crate::{Error, LogConfig};

/// What retention removes whole: a segment, or a batch of a shared log.
struct Unit {
    size_bytes: u32,
    newest: Timestamp,
}

impl Unit {
    /// When it may go, if it is the first of a log of `log_bytes`.
    fn deadline(&self, log_bytes: u64, config: &LogConfig) -> Timestamp {
        if !config.delete || self.size_bytes == 0 {
            NEVER
        } else if config.retention_bytes.is_some_and(|limit| log_bytes.saturating_sub(self.size_bytes.into()) >= limit)
        {
            AT_ONCE
        } else {
            config.retention_ms.map_or(NEVER, |retention_ms| self.newest + retention_ms + 1)
        }
    }
}

impl Log {
    /// Moves the start up to `offset`, but not past the high watermark, and returns it. Blocking and durable.
    pub fn advance_start(&self, offset: Offset) -> Result<Offset, Error> {
        let start = self.trim(offset)?;
        self.flush().map(|()| start)
    }

    /// The same, but durable only with the next flush, whose sync many logs can then share. Blocking.
    pub fn trim(&self, offset: Offset) -> Result<Offset, Error> {
        let (mut state, run) = self.lock_gathered()?;
        let start = offset.min(state.summary.high_watermark).max(state.summary.start);
        self.move_start(&mut state, &run, start).map(|_| start)
    }

    /// Removes the batches and the producers that are due to go, and returns whether the start moved. Blocking.
    pub(crate) fn enforce_retention(&self, now: Timestamp) -> Result<bool, Error> {
        let moved = self.lock_gathered().and_then(|(mut state, run)| {
            let start = retained_start(&state, &run, now)?;
            self.move_start(&mut state, &run, start)
        });
        let expired_up_to = self.expired_up_to(now);
        self.forget_further_producers(|seen| seen <= expired_up_to);
        // The queue has given up this log's deadline, unless an append has set another since.
        let mut state = self.lock();
        self.unschedule_retention(&mut state);
        self.schedule_retention(&mut state);
        moved
    }

    /// Brings the log's deadline forward if need be. One that comes too early costs only a visit.
    pub(super) fn schedule_retention(&self, state: &mut State) {
        let first = match &state.body {
            Body::Shared(chain) => Some(Unit { size_bytes: chain.first_bytes, newest: chain.first_time }),
            Body::Own(segments) => (segments.list().iter().find(|segment| segment.end.position > 0))
                .map(|segment| Unit { size_bytes: segment.end.position, newest: segment.newest() }),
        };
        let batches = first.map_or(NEVER, |unit| unit.deadline(state.size_bytes(), state.config()));
        let expiration_ms = self.context().config.producer_id_expiration_ms;
        let producers = state.summary.producers.further_seen_since() + expiration_ms;
        let due = batches.min(producers);
        if due < state.retention_due && state.check_usable().is_ok() {
            self.context().agenda.retention.change(state.slot, state.retention_due, due);
            state.retention_due = due;
        }
    }

    pub(super) fn unschedule_retention(&self, state: &mut State) {
        self.context().agenda.retention.change(state.slot, state.retention_due, NEVER);
        state.retention_due = NEVER;
    }

    fn move_start(&self, state: &mut State, run: &Run, start: Offset) -> Result<bool, Error> {
        if start <= state.summary.start {
            return Ok(false);
        }
        self.change(state, |state| {
            if state.chain().is_some() {
                let (mut summary, kept) = (state.summary.clone(), run.seek(Bound::Offset(start))?.position);
                summary.trim(start);
                self.restate(state, summary, &run.bytes(kept, run.last.position - kept)?)?;
                self.context().agenda.alarm.ring();
            } else {
                self.record(state, Kind::Trim, &[&start.0.to_be_bytes()])?;
                self.context().agenda.drop_segments(state.trim_own(self.id(), start));
            }
            Ok(true)
        })
    }
}

/// Where the log starts once all that is due has gone. Nothing at or past the high watermark goes.
fn retained_start(state: &State, run: &Run, now: Timestamp) -> io::Result<Offset> {
    let units: Vec<(Offset, Unit)> = match &state.body {
        Body::Shared(chain) => {
            let units = run.walk(run.first).map(|step| {
                let (_, batch) = step?;
                let newest = batch.max_timestamp.known().unwrap_or(chain.written);
                Ok((batch.end_offset(), Unit { size_bytes: batch.size_bytes() as u32, newest }))
            });
            units.collect::<io::Result<_>>()?
        }
        Body::Own(segments) => (segments.list().iter().filter(|segment| segment.end.position > 0))
            .map(|segment| (segment.end.offset, Unit { size_bytes: segment.end.position, newest: segment.newest() }))
            .collect(),
    };
    let (mut start, mut log_bytes) = (state.summary.start, state.size_bytes());
    for (end, unit) in units {
        if end > state.summary.high_watermark || unit.deadline(log_bytes, state.config()) > now {
            break;
        }
        (start, log_bytes) = (end, log_bytes.saturating_sub(unit.size_bytes.into()));
    }
    Ok(start)
}
