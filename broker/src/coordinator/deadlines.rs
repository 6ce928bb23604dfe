//! A queue of deadlines, at most one for each key.

use std::collections::{BTreeMap, BTreeSet};

pub(super) struct Deadlines<K, T> {
    by_key: BTreeMap<K, T>,
    by_time: BTreeSet<(T, K)>,
}

impl<K, T> Default for Deadlines<K, T> {
    fn default() -> Self {
        Self { by_key: BTreeMap::new(), by_time: BTreeSet::new() }
    }
}

impl<K: Ord + Clone, T: Ord + Copy> Deadlines<K, T> {
    /// Replaces the deadline that `key` had.
    pub(super) fn set(&mut self, key: K, at: T) {
        if self.by_key.get(&key) != Some(&at) {
            self.cancel(&key);
            self.by_key.insert(key.clone(), at);
            self.by_time.insert((at, key));
        }
    }

    /// Keeps the deadline that `key` had, if that comes sooner.
    pub(super) fn set_at_latest(&mut self, key: K, at: T) {
        if self.by_key.get(&key).is_none_or(|&current| at < current) {
            self.set(key, at);
        }
    }

    pub(super) fn cancel(&mut self, key: &K) {
        if let Some((key, at)) = self.by_key.remove_entry(key) {
            self.by_time.remove(&(at, key));
        }
    }

    pub(super) fn next(&self) -> Option<T> {
        self.by_time.first().map(|&(at, _)| at)
    }

    pub(super) fn pop_due(&mut self, now: T) -> Option<K> {
        let (_, key) = self.by_time.first().filter(|(at, _)| *at <= now)?.clone();
        self.cancel(&key);
        Some(key)
    }
}
