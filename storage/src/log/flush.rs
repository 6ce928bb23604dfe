//! Making a log durable.

use std::io::ErrorKind;

use klamm_protocol::{Offset, Timestamp};

use super::Log;
use super::state::{Body, State};
use crate::Error;
use crate::agenda::NEVER;
use crate::files::{Part, SegmentName};
use crate::journal::Link;
use crate::segment::Segment;

/// What of a log was not durable at one moment.
pub(crate) struct Unsynced {
    pub(crate) reach: Reach,
    last: Link,
    /// Each with its size.
    segments: Vec<(SegmentName, u32)>,
}

/// How far a log went at one moment.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(crate) struct Reach {
    end: Offset,
    cuts: u32,
}

impl Unsynced {
    pub(crate) fn segment_count(&self) -> usize {
        self.segments.len()
    }
}

impl Log {
    /// Makes all that the log holds now survive a power loss. Blocking; callers that wait together share a sync.
    pub fn flush(&self) -> Result<(), Error> {
        let (end, cuts, last) = self.lock_usable().map(|state| (state.summary.end, state.cuts, state.last))?;
        let _syncing = self.0.syncing.lock();
        loop {
            let state = self.lock_usable()?;
            let unsynced = if state.cuts == cuts && state.synced_end >= end {
                Unsynced { reach: Reach { end, cuts }, last, segments: Vec::new() }
            } else {
                let segments = state.segments().map(|segments| segments.after(state.synced_end));
                self.unsynced(&state, segments.unwrap_or_default().iter())
            };
            drop(state);
            // Recovery rebuilds a segment's other files from its batches.
            match self.sync_files(&unsynced, &[Part::Batches]) {
                Err(error) if error.is(ErrorKind::NotFound) && self.lock().last != unsynced.last => continue,
                synced => synced.map_err(|error| self.judge(&mut self.lock(), error))?,
            }
            self.context().journal.sync(unsynced.last.end())?;
            self.lock().note_synced(unsynced.reach);
            return self.files().health.check_not_failed();
        }
    }

    /// The segments of which some file is not synced.
    pub(super) fn unsettled(&self, state: &State) -> Unsynced {
        let segments = state.segments().into_iter().flat_map(|segments| segments.list());
        self.unsynced(state, segments.filter(|segment| !segment.is_settled()))
    }

    /// Syncs every file of these segments, so that recovery need not read them. Blocking.
    pub(crate) fn settle(&self, unsettled: &Unsynced) -> Result<(), Error> {
        if unsettled.segments.is_empty() {
            return Ok(());
        }
        let _syncing = self.0.syncing.lock();
        match self.sync_files(unsettled, &Part::ALL) {
            // Either the segment has been dropped since, or the next use of it takes the log offline.
            Err(error) if error.is(ErrorKind::NotFound) => Ok(()),
            synced => synced,
        }
    }

    /// Takes note that all of the log up to there has been synced.
    pub(crate) fn note_synced(&self, reach: Reach) {
        self.lock().note_synced(reach);
    }

    /// Takes note that every file of these segments has been synced.
    pub(crate) fn note_settled(&self, settled: &Unsynced) {
        if let Body::Own(segments) = &mut self.lock().body {
            settled.segments.iter().for_each(|(name, size_bytes)| segments.note_settled(*name, *size_bytes));
        }
    }

    /// Starts the clock of `flush.ms`, unless it is running.
    pub(super) fn schedule_flush(&self, state: &mut State, written: Timestamp) {
        let Some(flush_ms) = state.config().flush_ms else { return };
        if state.synced_end < state.summary.end && !std::mem::replace(&mut state.is_flush_due, true) {
            let agenda = &self.context().agenda;
            if agenda.flushes.change(state.slot, NEVER, written + flush_ms) {
                agenda.alarm.ring();
            }
        }
    }

    /// The flush that `flush.ms` asked for.
    pub(crate) fn flush_on_time(&self) -> Result<(), Error> {
        self.lock().is_flush_due = false;
        self.flush()
    }

    fn unsynced<'a>(&self, state: &State, segments: impl Iterator<Item = &'a Segment>) -> Unsynced {
        let segments = segments.map(|segment| (segment.name(self.id()), segment.end.position)).collect();
        Unsynced { reach: Reach { end: state.summary.end, cuts: state.cuts }, last: state.last, segments }
    }

    /// Syncs all that can be found before it reports a missing file of batches.
    fn sync_files(&self, unsynced: &Unsynced, parts: &[Part]) -> Result<(), Error> {
        let (files, mut missing) = (self.files(), Ok(()));
        for (segment, _) in &unsynced.segments {
            for &part in parts {
                match files.open(segment.file(part), 0) {
                    Ok(file) => files.health.sync(|| file.sync())?,
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                    Err(error) if part == Part::Batches => missing = Err(error.into()),
                    Err(_) => {}
                }
            }
        }
        if !unsynced.segments.is_empty() {
            files.sync_names()?;
        }
        missing
    }
}

impl State {
    fn note_synced(&mut self, Reach { end, cuts }: Reach) {
        if self.cuts == cuts {
            self.synced_end = self.synced_end.max(end);
        }
    }
}
