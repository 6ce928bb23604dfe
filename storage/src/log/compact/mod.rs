//! Compaction: removing the records that a later one with the same key has replaced.
//!
//! A pass maps each key of the dirty records to its last offset, and then sifts all batches up to there. It reads and
//! writes without the log's lock, and takes that only to put the result in place.

mod due;
mod keys;
mod own;
mod rollback;
mod shared;
mod sieve;

use klamm_protocol::{Offset, Timestamp};

use super::Log;
use super::state::State;
use crate::agenda::NEVER;
use crate::{Compaction, Error, LogId};
use due::Due;
pub(super) use own::Swap;
use sieve::Terms;

/// The bounds of the wait before tombstones that are kept for an absent replica get another look.
const MIN_HOLD_MS: i64 = 100;
const MAX_HOLD_MS: i64 = 60_000;

/// What compaction needs from the store's owner.
#[derive(Clone, Copy)]
pub struct Cleaner<'a> {
    /// Asked once for each log, since a round can take long.
    pub clock: &'a dyn Fn() -> Timestamp,
    /// The most memory for the keys of one pass.
    pub map_bytes: u64,
    /// Whether every replica of a log holds all that is below its high watermark. Until then its tombstones and
    /// markers stay: a replica that missed one would keep the deleted key, or the transaction open.
    pub is_replicated: &'a dyn Fn(LogId) -> bool,
}

/// The same for every pass of one visit to a log.
struct Visit {
    rules: Compaction,
    now: Timestamp,
    map_bytes: u64,
    drops_tombstones: bool,
}

/// What a pass has left to do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// It is done, or the log has changed under it and so is listed anew.
    Finished,
    /// The keys did not fit, and the dirty records before this offset need another pass.
    Short(Offset),
}

impl Log {
    /// When the cleaner should next visit the log, if it does not change. Its next change lists it again.
    pub(crate) fn compaction_due(&self) -> Timestamp {
        let mut state = self.lock();
        state.is_listed_for_cleaner = false;
        Due::of(&state).first()
    }

    /// Compacts the log if that is due, and returns when to visit it again. Blocking.
    pub(crate) fn compact(&self, cleaner: &Cleaner) -> Result<Timestamp, Error> {
        let (now, mut state) = ((cleaner.clock)(), self.lock_usable()?);
        let Some(rules) = state.config().compaction else { return Ok(NEVER) };
        if Due::of(&state).roll <= now && !self.files().dir.is_full() {
            self.change(&mut state, |state| self.roll(state, now))?;
        }
        let due = Due::of(&state);
        drop(state);

        let drops_tombstones = (cleaner.is_replicated)(self.id());
        if due.dirty <= now || due.tombstones <= now && drops_tombstones {
            let visit = Visit { rules, now, map_bytes: cleaner.map_bytes, drops_tombstones };
            let mut limit = Offset(i64::MAX);
            while let Outcome::Short(end) = self.pass(&visit, limit)? {
                limit = end;
            }
        }
        let mut due = Due::of(&self.lock());
        if !drops_tombstones {
            due.tombstones = due.tombstones.max(now + rules.delete_retention_ms.clamp(MIN_HOLD_MS, MAX_HOLD_MS));
        }
        Ok(due.first())
    }

    /// Lists a compacted log that has changed, so that the cleaner looks at no others.
    pub(super) fn schedule_compaction(&self, state: &mut State) {
        let Some(rules) = state.config().compaction else { return };
        let agenda = &self.context().agenda;
        if !std::mem::replace(&mut state.is_listed_for_cleaner, true) {
            agenda.uncleaned.lock().insert(state.slot);
        }
        if rules.is_eager && Due::of(state).is_at_once() && agenda.eager.lock().insert(state.slot) {
            agenda.alarm.ring();
        }
    }

    /// Takes in no dirty record at or past `limit`, or a log that is written fast would never let go of the cleaner.
    fn pass(&self, visit: &Visit, limit: Offset) -> Result<Outcome, Error> {
        let is_shared = self.lock().chain().is_some();
        if is_shared { self.pass_over_chain(visit, limit) } else { self.pass_over_segments(visit, limit) }
    }

    fn terms(&self, state: &State, visit: &Visit) -> Terms {
        let (summary, expired_up_to) = (&state.summary, self.expired_up_to(visit.now));
        Terms {
            start: summary.start,
            last_batches: summary.producers.last_batches(summary.high_watermark, expired_up_to),
            expired_up_to: visit.drops_tombstones.then_some(visit.now),
            new_horizon: visit.now + visit.rules.delete_retention_ms,
        }
    }
}
