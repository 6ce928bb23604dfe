//! How a request that waits on many partitions learns which of them changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use klamm_protocol::Offset;
use klamm_storage::Offsets;
use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::Notify;

/// A waiter's own number for one of the partitions that it watches.
pub(super) type WatchKey = u32;

/// The end of the log that a waiter reads up to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Horizon {
    /// Consumers, and writes that await their commit. The last stable offset moves only when this or the start does.
    HighWatermark,
    /// Followers.
    LogEnd,
}

/// How much of a log a reader is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Isolation {
    ReadCommitted,
    ReadUncommitted,
    Follower,
}

impl Isolation {
    pub(crate) fn of_level(isolation_level: i8) -> Self {
        if isolation_level == 1 { Self::ReadCommitted } else { Self::ReadUncommitted }
    }

    pub(super) fn limit(self, offsets: &Offsets) -> Offset {
        match self {
            Self::ReadCommitted => offsets.last_stable,
            Self::ReadUncommitted => offsets.high_watermark,
            Self::Follower => offsets.end,
        }
    }
}

/// The partitions that changed since a waiter last looked.
pub(super) struct Changes {
    horizon: Horizon,
    keys: Mutex<Vec<WatchKey>>,
    interrupted: AtomicBool,
    wake: Notify,
}

impl Changes {
    pub(super) fn new(horizon: Horizon) -> Arc<Self> {
        Arc::new(Self { horizon, keys: Mutex::default(), interrupted: false.into(), wake: Notify::new() })
    }

    pub(super) fn take(&self) -> Vec<WatchKey> {
        std::mem::take(&mut self.keys.lock())
    }

    /// Waits until there is something to take, and gives `false` if the wait is interrupted first.
    pub(super) async fn arrived(&self) -> bool {
        loop {
            if self.interrupted.load(Ordering::Acquire) {
                return false;
            }
            if !self.keys.lock().is_empty() {
                return true;
            }
            self.wake.notified().await;
        }
    }

    pub(super) fn set_interrupted(&self, interrupted: bool) {
        self.interrupted.store(interrupted, Ordering::Release);
        if interrupted {
            self.wake.notify_one();
        }
    }
}

type Watcher = (Arc<Changes>, WatchKey);

/// Those who wait for one partition's next change. A watch ends with the change that wakes its waiter, so a busy
/// partition pays nothing for waiters that are busy too.
#[derive(Default)]
pub(super) struct Watchers(SmallVec<[Watcher; 1]>);

/// Waiters to wake once the partition is unlocked, since they will want its lock.
#[derive(Default)]
#[must_use]
pub(super) struct Woken(SmallVec<[Watcher; 4]>);

impl Watchers {
    pub(super) fn add(&mut self, changes: &Arc<Changes>, key: WatchKey) {
        self.0.push((changes.clone(), key));
    }

    pub(super) fn remove(&mut self, changes: &Arc<Changes>, key: WatchKey) {
        let before = self.0.len();
        self.0.retain(|watcher| !Arc::ptr_eq(&watcher.0, changes) || watcher.1 != key);
        if before > 0 && self.0.is_empty() {
            self.0.shrink_to_fit();
        }
    }

    pub(super) fn take_all(&mut self, woken: &mut Woken) {
        woken.0.extend(self.0.drain(..));
    }

    /// Takes those whose horizon has moved.
    pub(super) fn take(&mut self, moved: Horizon, woken: &mut Woken) {
        woken.0.extend(self.0.drain_filter(|(changes, _)| changes.horizon == moved));
        if moved == Horizon::HighWatermark {
            // Followers must hear of it too, but that is not worth a reply of its own.
            self.0.iter().for_each(|(changes, key)| changes.keys.lock().push(*key));
        }
    }
}

impl Woken {
    pub(super) fn wake(self) {
        for (changes, key) in self.0 {
            changes.keys.lock().push(key);
            changes.wake.notify_one();
        }
    }
}
