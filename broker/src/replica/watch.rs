//! How a request that waits on many partitions learns which of them changed.

use std::sync::Arc;

use parking_lot::Mutex;
use smallvec::SmallVec;
use tokio::sync::Notify;

/// A waiter's own number for one of the partitions that it watches.
pub(super) type WatchKey = u32;

/// The partitions that changed since a waiter last looked. Each reports once for each time that it was watched.
#[derive(Default)]
pub(super) struct Changes {
    keys: Mutex<Vec<WatchKey>>,
    wake: Notify,
}

impl Changes {
    pub(super) fn take(&self) -> Vec<WatchKey> {
        std::mem::take(&mut self.keys.lock())
    }

    /// Returns once there is something to take.
    pub(super) async fn arrived(&self) {
        while self.keys.lock().is_empty() {
            self.wake.notified().await;
        }
    }
}

/// Those who wait for one partition's next change. A busy partition that nobody waits for pays nothing.
#[derive(Default)]
#[must_use]
pub(super) struct Watchers(SmallVec<[(Arc<Changes>, WatchKey); 1]>);

impl Watchers {
    pub(super) fn add(&mut self, changes: &Arc<Changes>, key: WatchKey) {
        self.0.push((changes.clone(), key));
    }

    pub(super) fn remove(&mut self, changes: &Arc<Changes>, key: WatchKey) {
        self.0.retain(|watcher| !Arc::ptr_eq(&watcher.0, changes) || watcher.1 != key);
    }

    /// Call this with the partition unlocked, since those who wake will want its lock.
    pub(super) fn wake(self) {
        for (changes, key) in self.0 {
            changes.keys.lock().push(key);
            changes.wake.notify_one();
        }
    }
}
