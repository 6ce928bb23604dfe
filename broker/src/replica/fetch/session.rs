//! The partitions that one client fetches, and which of them are due for a look.
//!
//! A fetch without a session uses one too, for that fetch alone.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, PartitionIndex};
use klamm_storage::{Read, Wait};
use tokio::time::Instant;

use super::Position;
use crate::replica::watch::{Changes, WatchKey};
use crate::replica::{Replica, TopicRef, View};

#[derive(Default)]
pub(super) struct Session {
    /// By key. A forgotten partition leaves a hole, for the next new one.
    pub entries: Vec<Option<Entry>>,
    holes: Vec<WatchKey>,
    keys: HashMap<TopicRef, HashMap<PartitionIndex, WatchKey>>,
    /// The partitions that the next reply may have to mention, in the order in which they get a share of its bytes.
    pub due: VecDeque<WatchKey>,
    pub changes: Arc<Changes>,
}

pub(super) struct Entry {
    pub topic: TopicRef,
    pub position: Position,
    /// The start offset and high watermark that the client last heard of.
    pub sent: Option<(Offset, Offset)>,
    pub is_due: bool,
    /// The replica that will report its next change, or has reported one that the session has yet to take.
    watched: Option<Replica>,
}

/// What a look at a partition found.
pub(super) struct Sight {
    pub replica: Replica,
    pub log_start_offset: Offset,
    pub high_watermark: Offset,
    pub diverging: Option<(LeaderEpoch, Offset)>,
}

impl Session {
    pub(super) fn len(&self) -> usize {
        self.entries.len() - self.holes.len()
    }

    pub(super) fn update(
        &mut self,
        wanted: Vec<(TopicRef, Vec<Position>)>,
        forgotten: Vec<(TopicRef, Vec<PartitionIndex>)>,
    ) {
        for (topic, positions) in wanted.into_iter().filter(|(_, positions)| !positions.is_empty()) {
            let keys = self.keys.entry(topic.clone()).or_default();
            for position in positions {
                let key = *keys.entry(position.partition).or_insert_with(|| {
                    self.holes.pop().unwrap_or_else(|| {
                        self.entries.push(None);
                        self.entries.len() as WatchKey - 1
                    })
                });
                let new = || Entry { topic: topic.clone(), position, sent: None, is_due: false, watched: None };
                let entry = self.entries[key as usize].get_or_insert_with(new);
                entry.position = position;
                entry.make_due(key, &mut self.due);
            }
        }
        if !forgotten.is_empty() {
            forgotten.into_iter().for_each(|(topic, partitions)| self.forget(&topic, partitions));
            self.due.retain(|&key| self.entries[key as usize].is_some());
        }
    }

    fn forget(&mut self, topic: &TopicRef, partitions: Vec<PartitionIndex>) {
        let Some(keys) = self.keys.get_mut(topic) else { return };
        for key in partitions.iter().filter_map(|partition| keys.remove(partition)) {
            if let Some(mut entry) = self.entries[key as usize].take() {
                entry.unwatch(&self.changes, key);
            }
            self.holes.push(key);
        }
        if keys.is_empty() {
            self.keys.remove(topic);
        }
    }

    /// Whether to reply now: there are enough bytes, or there is something that the client must hear at once.
    pub(super) fn is_ready(&mut self, view: &View, min_bytes: usize) -> bool {
        self.take_changes();
        let (mut available_bytes, mut unknown) = (0, 0);
        for &key in &self.due {
            let Some(entry) = &mut self.entries[key as usize] else { continue };
            match entry.look(view, &self.changes, key) {
                Ok(sight) if sight.diverging.is_some() => return true,
                Ok(sight) => available_bytes += entry.available_bytes(&sight, min_bytes),
                // A partition that does not exist must not make the client spin while others do.
                Err(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION | ErrorCode::UNKNOWN_TOPIC_ID) if entry.sent.is_none() => {
                    unknown += 1;
                }
                Err(_) => return true,
            }
            if available_bytes >= min_bytes {
                return true;
            }
        }
        min_bytes == 0 || unknown == self.len()
    }

    pub(super) async fn changed_before(&self, deadline: Instant) -> bool {
        Instant::now() < deadline && tokio::time::timeout_at(deadline, self.changes.arrived()).await.is_ok()
    }

    pub(super) fn take_changes(&mut self) {
        for key in self.changes.take() {
            if let Some(entry) = &mut self.entries[key as usize] {
                // A report can outlive the entry that asked for it, and then reach another that is still watching.
                entry.unwatch(&self.changes, key);
                entry.make_due(key, &mut self.due);
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        for (key, entry) in (0..).zip(&mut self.entries) {
            if let Some(entry) = entry {
                entry.unwatch(&self.changes, key);
            }
        }
    }
}

impl Entry {
    /// Checks the position against the log. From here on, no change to the partition goes unreported.
    pub(super) fn look(&mut self, view: &View, changes: &Arc<Changes>, key: WatchKey) -> Result<Sight, ErrorCode> {
        let Position { partition, offset, known_epoch, last_fetched_epoch, .. } = self.position;
        let replica = match &self.watched {
            Some(replica) => replica.clone(),
            None => view.resolve(&self.topic)?.replica(partition)?,
        };
        let mut slot = replica.lead(known_epoch)?;
        if self.watched.is_none() {
            slot.watchers.add(changes, key);
            self.watched = Some(replica.clone());
        }
        let offsets = slot.offsets();
        let diverging = match last_fetched_epoch.known() {
            Some(last) => {
                let (epoch, end) = slot.end_of_epoch(last).ok_or(ErrorCode::OFFSET_OUT_OF_RANGE)?;
                (epoch < last || end < offset).then_some((epoch, end))
            }
            None => None,
        };
        drop(slot);
        if offset < offsets.start || offset > offsets.end && diverging.is_none() {
            return Err(ErrorCode::OFFSET_OUT_OF_RANGE);
        }
        Ok(Sight { replica, log_start_offset: offsets.start, high_watermark: offsets.high_watermark, diverging })
    }

    fn available_bytes(&self, sight: &Sight, min_bytes: usize) -> usize {
        let Position { offset, max_bytes, .. } = self.position;
        if offset >= sight.high_watermark {
            return 0;
        }
        // Most clients wait for a single byte, and are spared the measuring.
        let Some(log) = (min_bytes > 1).then(|| sight.replica.lock().log().cloned()).flatten() else { return 1 };
        match log.read(Read { offset, limit: sight.high_watermark, max_bytes, at_least_one: true }, Wait::Never) {
            Ok(excerpt) if excerpt.reached_limit => excerpt.batches.len(),
            // There is more than one read gives, or it is old enough to be cold: waiting would add nothing.
            _ => max_bytes.max(1),
        }
    }

    fn make_due(&mut self, key: WatchKey, due: &mut VecDeque<WatchKey>) {
        if !std::mem::replace(&mut self.is_due, true) {
            due.push_back(key);
        }
    }

    fn unwatch(&mut self, changes: &Arc<Changes>, key: WatchKey) {
        if let Some(replica) = self.watched.take() {
            replica.lock().watchers.remove(changes, key);
        }
    }
}
