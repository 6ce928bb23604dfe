//! What the store's maintenance asks of a log.

use std::ops::RangeInclusive;

use klamm_protocol::Timestamp;
use klamm_protocol::wire::Writer;

use super::chain::Chain;
use super::producers::Producers;
use super::state::{Body, State};
use super::{Footprint, Log, Unsynced};
use crate::Error;
use crate::disk::Wait;

/// The shared files that a log needs.
pub(crate) struct Span {
    pub(crate) files: RangeInclusive<u32>,
    /// What restating it would write, unless it is offline.
    pub(crate) movable_bytes: Option<u32>,
}

impl Log {
    /// Writes the log's entry in a checkpoint, and returns what must be synced for it to be true. A deleted log has none.
    pub(crate) fn capture(&self, writer: &mut Writer) -> Option<Unsynced> {
        let mut state = self.lock();
        writer.put(&self.id());
        writer.put(&!state.is_deleted);
        if state.is_deleted {
            // It stays marked, so that nothing lists its slot again.
            return None;
        }
        state.is_changed = false;
        state.encode(writer);
        Some(self.unsettled(&state))
    }

    /// Lists the log for the next checkpoint again, after one that captured it has failed.
    pub(crate) fn uncapture(&self) {
        self.mark_changed(&mut self.lock());
    }

    pub(crate) fn is_deleted(&self) -> bool {
        self.lock().is_deleted
    }

    /// Empties the log for good, and returns whether it was still there.
    pub(crate) fn delete(&self) -> bool {
        let mut state = self.lock();
        if state.is_deleted {
            return false;
        }
        self.mark_changed(&mut state);
        let before = Footprint::of(&state);
        if let Body::Own(segments) = &mut state.body {
            self.context().agenda.drop_segments(segments.cut(self.id(), None));
        }
        state.empty_for_good();
        self.account(before, &state);
        true
    }

    /// Gives up the last claim of a deleted log on its slot.
    pub(crate) fn retire(&self) {
        self.unschedule_retention(&mut self.lock());
    }

    pub(crate) fn span(&self) -> Option<Span> {
        let state = self.lock();
        state.chain().filter(|chain| chain.links > 0).map(|chain| Span {
            files: chain.oldest_file..=state.last.start.file,
            movable_bytes: state.check_usable().is_ok().then_some(chain.stored_bytes),
        })
    }

    /// Restates a shared log, so that it needs no earlier shared file. Blocking.
    pub(crate) fn renew(&self) -> Result<(), Error> {
        let (mut state, run) = self.lock_gathered()?;
        if state.chain().is_none() {
            return Ok(());
        }
        self.change(&mut state, |state| self.restate_unchanged(state, &run))
    }

    /// Does the move or the restatement that an append could not wait for. Blocking.
    pub(crate) fn reshape(&self, now: Timestamp) -> Result<(), Error> {
        self.files().health.check_room_for_records()?;
        let (mut state, _) = self.lock_gathered()?;
        self.change(&mut state, |state| self.reshape_if_overgrown(state, 0, Wait::Allowed, now))
    }

    /// When each of the log's further producers last wrote, unless it is within a transaction.
    pub(crate) fn list_further_producers(&self, seen: &mut Vec<Timestamp>) {
        seen.extend(self.lock().summary.producers.further_idle());
    }

    pub(crate) fn forget_further_producers(&self, is_forgotten: impl FnMut(Timestamp) -> bool) {
        let mut state = self.lock();
        let before = Footprint::of(&state);
        state.summary.producers.forget_further(is_forgotten);
        if Footprint::of(&state) != before {
            self.mark_changed(&mut state);
            self.account(before, &state);
        }
    }
}

impl State {
    pub(super) fn empty_for_good(&mut self) {
        self.body = Body::Shared(Chain::default());
        (self.summary.producers, self.summary.aborted) = (Producers::default(), None);
        (self.is_deleted, self.is_changed) = (true, true);
    }
}
