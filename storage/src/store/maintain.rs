//! The store's background work, and when it is due.

use std::sync::atomic::Ordering::Relaxed;

use klamm_protocol::Timestamp;

use super::checkpoint_file::Series;
use super::{Store, report};
use crate::Error;
use crate::agenda::{AT_ONCE, NEVER};
use crate::config::max_reserve_bytes;
use crate::files::SegmentName;
use crate::log::Context;

/// The pause after a failure, and between checkpoints that only free files.
const PAUSE_MS: i64 = 1000;
/// How often a full disk is asked for room.
const FULL_POLL_MS: i64 = 250;
/// Bounds how long the other work waits for removals.
const REMOVALS_PER_ROUND: usize = 1024;
/// About twice what a small log takes in a checkpoint, since a new one is written before the old is removed.
const CHECKPOINT_BYTES_PER_LOG: u64 = 256;

/// What maintenance remembers between rounds.
pub(super) struct Books {
    pub(super) series: Series,
    /// Whether the next checkpoint must list every log.
    pub(super) needs_base: bool,
    /// Dropped segments that a checkpoint has covered.
    pub(super) removable: Vec<SegmentName>,
    /// How many shared bytes were dead when reclaiming last freed none.
    pub(super) stuck_dead_bytes: Option<u64>,
    /// The size of the reserve that is in place, before the limit that a small disk sets.
    reserved_bytes: u64,
    last_checkpoint: Timestamp,
    last_failure: Timestamp,
}

impl Books {
    pub(super) fn new(series: Series) -> Self {
        Self {
            series,
            needs_base: false,
            removable: Vec::new(),
            stuck_dead_bytes: None,
            reserved_bytes: 0,
            last_checkpoint: AT_ONCE,
            last_failure: AT_ONCE,
        }
    }
}

/// The end of a pause that began at `since`, unless it is over, or the clock has been set back.
fn paused_until(since: Timestamp, now: Timestamp) -> Option<Timestamp> {
    (since..since + PAUSE_MS).contains(&now).then_some(since + PAUSE_MS)
}

impl Store {
    /// Does the work that is due, and returns when to call again if `wake` does not ask sooner. It fails only once the
    /// store has failed or is closed. Blocking.
    pub fn maintain(&self, now: Timestamp) -> Result<Option<Timestamp>, Error> {
        let (books, Context { agenda, files, .. }) = (&mut *self.books.lock(), &*self.context);
        agenda.alarm.reset();
        self.check()?;
        self.flush_due(now);
        self.start_write_backs();
        self.reshape_overgrown(now);
        self.evict_producers();
        let mut next = paused_until(books.last_failure, now).unwrap_or_else(|| {
            self.free_and_checkpoint(books, now).unwrap_or_else(|error| {
                report("maintenance", &files.health.notice(error));
                books.last_failure = now;
                now + PAUSE_MS
            })
        });
        let was_full = files.dir.is_full();
        if let Err(error) = self.keep_reserve(books) {
            tracing::debug!("the reserve is not in place: {error}");
        }
        if files.dir.is_full() {
            next = next.min(now + FULL_POLL_MS);
        } else if was_full {
            // What was left for want of room can now be reclaimed.
            next = now;
        }
        self.check()?;
        next = next.min(agenda.flushes.first().unwrap_or(NEVER));
        Ok((next != NEVER).then_some(next.max(now)))
    }

    /// Makes every flush that `flush.ms` has scheduled due, for a clock that has been set back.
    pub fn hasten_flushes(&self) {
        let agenda = &self.context.agenda;
        for slot in agenda.flushes.take_due(Timestamp(NEVER.0 - 1)) {
            agenda.flushes.change(slot, NEVER, AT_ONCE);
        }
        agenda.alarm.ring();
    }

    fn free_and_checkpoint(&self, books: &mut Books, now: Timestamp) -> Result<Timestamp, Error> {
        let agenda = &self.context.agenda;
        let is_wanted = || agenda.checkpoint_wanted.load(Relaxed);
        if agenda.is_backlog_over_limit() || is_wanted() && paused_until(books.last_checkpoint, now).is_none() {
            self.checkpoint(books)?;
            books.last_checkpoint = now;
        }
        self.remove_dropped(books, REMOVALS_PER_ROUND)?;
        let has_more = self.reclaim(books)? || !books.removable.is_empty() || !agenda.overgrown.lock().is_empty();
        Ok(if has_more || agenda.is_backlog_over_limit() {
            now
        } else if is_wanted() {
            paused_until(books.last_checkpoint, now).unwrap_or(now)
        } else {
            NEVER
        })
    }

    pub(super) fn remove_dropped(&self, books: &mut Books, max_segments: usize) -> Result<(), Error> {
        for _ in 0..max_segments {
            let Some(&segment) = books.removable.last() else { break };
            self.context.files.remove_segment(segment)?;
            books.removable.pop();
        }
        Ok(())
    }

    fn flush_due(&self, now: Timestamp) {
        let flushes = &self.context.agenda.flushes;
        for slot in flushes.take_due(now) {
            if let Some(Err(error @ Error::Io(_))) = self.table.get(slot).map(|log| log.flush_on_time()) {
                report("a timed flush", &error);
                flushes.change(slot, NEVER, now + PAUSE_MS);
            }
        }
    }

    fn start_write_backs(&self) {
        let due = std::mem::take(&mut *self.context.agenda.write_backs.lock());
        for (name, range) in due {
            // This is only a head start: the sync that follows reports what goes wrong.
            let file = self.context.files.open(name, 0);
            _ = file.and_then(|file| file.start_write_back(range.start.into(), range.len() as u64));
        }
    }

    /// One that fails is listed again by its next append.
    fn reshape_overgrown(&self, now: Timestamp) {
        let agenda = &self.context.agenda;
        let mut overgrown = std::mem::take(&mut *agenda.overgrown.lock());
        while !agenda.is_paced()
            && let Some(slot) = overgrown.pop_first()
        {
            let reshaped = self.table.get(slot).map_or(Ok(()), |log| log.reshape(now));
            reshaped.unwrap_or_else(|error| report("moving a shared log", &error));
        }
        if !overgrown.is_empty() {
            agenda.overgrown.lock().append(&mut overgrown);
        }
    }

    /// Forgets the longest idle producers. An eighth more go than must, since finding them takes a visit to every log.
    fn evict_producers(&self) {
        let Context { agenda, config, .. } = &*self.context;
        if agenda.further_producers.load(Relaxed) <= config.max_producers as i64 {
            return;
        }
        let mut seen = Vec::new();
        self.table.iter().for_each(|(_, log)| log.list_further_producers(&mut seen));
        let Some(last) = seen.len().checked_sub(config.max_producers - config.max_producers / 8 + 1) else { return };
        let (earlier, &mut cutoff, _) = seen.select_nth_unstable(last);
        let mut ties = 1 + earlier.iter().filter(|seen| **seen == cutoff).count();
        tracing::warn!(
            "over {} producers are remembered: forgetting the {} longest idle",
            config.max_producers,
            last + 1
        );
        for (_, log) in self.table.iter() {
            log.forget_further_producers(|seen| {
                let takes_tie = seen == cutoff && ties > 0;
                ties -= usize::from(takes_tie);
                seen < cutoff || takes_tie
            });
        }
    }

    /// Puts the reserve in place. After a full disk it waits for as much room again, or the next batch would undo it.
    fn keep_reserve(&self, books: &mut Books) -> Result<(), Error> {
        let Context { files, config, .. } = &*self.context;
        let was_full = files.dir.is_full();
        // It must hold a checkpoint, without which no file is ever removed. It grows in steps, so that this is rare.
        let wanted_bytes =
            (self.table.len() as u64 * CHECKPOINT_BYTES_PER_LOG).max(1).next_multiple_of(config.reserve_bytes.max(1));
        if books.reserved_bytes >= wanted_bytes && !was_full {
            return Ok(());
        }
        let space = self.space()?;
        let reserve_bytes = wanted_bytes.min(max_reserve_bytes(space));
        if was_full && space.free_bytes < 2 * reserve_bytes {
            return Ok(());
        }
        files.dir.restore_reserve(reserve_bytes).map_err(|error| files.health.notice(error.into()))?;
        books.reserved_bytes = wanted_bytes;
        if was_full {
            books.stuck_dead_bytes = None;
            tracing::info!("the disk of {:?} has room again, and takes records", files.dir.path());
        }
        Ok(())
    }
}
