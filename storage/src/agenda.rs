//! The work that logs leave for maintenance, so that it never has to visit them to find any.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};

use klamm_protocol::Timestamp;
use parking_lot::Mutex;

use crate::StoreConfig;
use crate::files::FileName;
use crate::files::SegmentName;
use crate::health::Alarm;

/// A log's place in the store's table.
pub(crate) type Slot = u32;

pub(crate) const NEVER: Timestamp = Timestamp(i64::MAX);
pub(crate) const AT_ONCE: Timestamp = Timestamp(i64::MIN);

const PACING_MS: u64 = 30_000;

pub(crate) struct Agenda {
    pub(crate) alarm: Arc<Alarm>,
    pub(crate) changes: Mutex<Changes>,
    pub(crate) retention: Deadlines,
    pub(crate) flushes: Deadlines,
    pub(crate) write_backs: Mutex<Vec<(FileName, Range<u32>)>>,
    /// Shared logs that were due to move or be restated when their batches were not in memory.
    pub(crate) overgrown: Mutex<BTreeSet<Slot>>,
    /// Compacted logs that have changed since the cleaner last looked at them.
    pub(crate) uncleaned: Mutex<BTreeSet<Slot>>,
    /// Those of them that are eager, and due.
    pub(crate) eager: Mutex<BTreeSet<Slot>>,
    /// The bytes of the shared files that some log still needs.
    pub(crate) live_shared_bytes: AtomicI64,
    /// The producers that logs remember besides their first.
    pub(crate) further_producers: AtomicI64,
    pub(crate) checkpoint_wanted: AtomicBool,
    unsynced_bytes: AtomicU64,
    unsynced_batches: AtomicU64,
    limit: Backlog,
    max_unsynced_bytes: u64,
    /// Since when the backlog has been in the last third of that.
    paced_since: Mutex<Option<Timestamp>>,
}

/// What has happened since the last checkpoint began.
#[derive(Default)]
pub(crate) struct Changes {
    pub(crate) logs: Vec<Slot>,
    /// Recovery may need these segments until a checkpoint has covered their logs.
    pub(crate) dropped: Vec<SegmentName>,
}

/// How much recovery would have to read.
#[derive(Clone, Copy)]
pub(crate) struct Backlog {
    pub(crate) bytes: u64,
    batches: u64,
}

impl Agenda {
    pub(crate) fn new(config: &StoreConfig, alarm: Arc<Alarm>) -> Self {
        Self {
            alarm,
            changes: Mutex::default(),
            retention: Deadlines::default(),
            flushes: Deadlines::default(),
            write_backs: Mutex::default(),
            overgrown: Mutex::default(),
            uncleaned: Mutex::default(),
            eager: Mutex::default(),
            live_shared_bytes: 0.into(),
            further_producers: 0.into(),
            checkpoint_wanted: false.into(),
            unsynced_bytes: 0.into(),
            unsynced_batches: 0.into(),
            limit: Backlog {
                bytes: config.checkpoint_bytes.min(config.max_unsynced_bytes / 3 * 2),
                batches: config.checkpoint_batches,
            },
            max_unsynced_bytes: config.max_unsynced_bytes,
            paced_since: Mutex::default(),
        }
    }

    pub(crate) fn count_write(&self, bytes: usize) {
        self.unsynced_bytes.fetch_add(bytes as u64, Relaxed);
        self.unsynced_batches.fetch_add(1, Relaxed);
        if self.is_backlog_over_limit() {
            self.alarm.ring();
        }
    }

    pub(crate) fn backlog(&self) -> Backlog {
        Backlog { bytes: self.unsynced_bytes.load(Relaxed), batches: self.unsynced_batches.load(Relaxed) }
    }

    pub(crate) fn is_backlog_over_limit(&self) -> bool {
        let backlog = self.backlog();
        backlog.bytes >= self.limit.bytes || backlog.batches >= self.limit.batches
    }

    /// The last third of the room is given out evenly over [`PACING_MS`], so that writers slow down for a long
    /// checkpoint, where they would otherwise run into a wall and stand for the rest of it.
    pub(crate) fn is_congested(&self, now: Timestamp) -> bool {
        let paced_bytes = self.paced_bytes();
        if paced_bytes == 0 {
            return false;
        }
        let mut paced_since = self.paced_since.lock();
        // The clock may have been set back.
        let since = paced_since.map_or(now, |since| since.min(now));
        *paced_since = Some(since);
        paced_bytes > self.max_unsynced_bytes / 3 / PACING_MS * ((now - since) as u64).min(PACING_MS)
    }

    /// Maintenance then copies no more, since its bytes would take the room of appends until its next checkpoint.
    pub(crate) fn is_paced(&self) -> bool {
        self.paced_bytes() > 0
    }

    fn paced_bytes(&self) -> u64 {
        self.backlog().bytes.saturating_sub(self.max_unsynced_bytes / 3 * 2)
    }

    pub(crate) fn clear_backlog(&self, covered: Backlog) {
        self.unsynced_bytes.fetch_sub(covered.bytes, Relaxed);
        self.unsynced_batches.fetch_sub(covered.batches, Relaxed);
        self.paced_since.lock().take_if(|_| !self.is_paced());
    }

    pub(crate) fn want_checkpoint(&self) {
        self.checkpoint_wanted.store(true, Relaxed);
        self.alarm.ring();
    }

    pub(crate) fn drop_segments(&self, segments: Vec<SegmentName>) {
        if !segments.is_empty() {
            self.changes.lock().dropped.extend(segments);
            self.want_checkpoint();
        }
    }
}

#[derive(Default)]
pub(crate) struct Deadlines(Mutex<BTreeSet<(Timestamp, Slot)>>);

impl Deadlines {
    /// Moves a log's deadline, either end of which may be [`NEVER`]. Returns whether it is now the first.
    pub(crate) fn change(&self, slot: Slot, from: Timestamp, to: Timestamp) -> bool {
        let mut deadlines = self.0.lock();
        if from != NEVER {
            deadlines.remove(&(from, slot));
        }
        to != NEVER && deadlines.insert((to, slot)) && deadlines.first() == Some(&(to, slot))
    }

    pub(crate) fn first(&self) -> Option<Timestamp> {
        self.0.lock().first().map(|(deadline, _)| *deadline)
    }

    pub(crate) fn take_due(&self, now: Timestamp) -> impl Iterator<Item = Slot> + use<> {
        let mut deadlines = self.0.lock();
        let later = deadlines.split_off(&(now + 1, 0));
        std::mem::replace(&mut *deadlines, later).into_iter().map(|(_, slot)| slot)
    }
}
