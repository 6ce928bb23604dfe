//! The partitions that one client fetches, and which of them are due for a look.
//!
//! A fetch without a session uses one too, for that fetch alone.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use klamm_protocol::{ErrorCode, PartitionIndex};
use tokio::time::Instant;

use super::Position;
use super::entry::{Asker, Entry, UNHEARD};
use super::permit::Permit;
use crate::replica::watch::{Changes, Isolation, WatchKey};
use crate::replica::{TopicRef, View};

pub(super) struct Session {
    /// By key. A forgotten partition leaves a hole, for the next new one.
    pub entries: Vec<Option<Entry>>,
    holes: Vec<WatchKey>,
    keys: HashMap<Arc<TopicRef>, HashMap<PartitionIndex, WatchKey>>,
    /// What the topics' names add to its weight.
    name_weight: usize,
    /// The partitions that the next reply may have to mention, in the order in which they get a share of its bytes.
    pub due: VecDeque<WatchKey>,
    pub changes: Arc<Changes>,
    pub asker: Asker,
    pub permit: Permit,
}

impl Session {
    pub(super) fn new(changes: Arc<Changes>) -> Self {
        let (entries, holes, keys, due, permit) = Default::default();
        Self {
            entries,
            holes,
            keys,
            name_weight: 0,
            due,
            changes,
            permit,
            asker: Asker::Consumer(Isolation::ReadUncommitted),
        }
    }

    fn len(&self) -> usize {
        self.entries.len() - self.holes.len()
    }

    /// The most partitions that it has had, and as many again as would take the memory of any overlong names.
    pub(super) fn weight(&self) -> usize {
        self.entries.len() + self.name_weight
    }

    pub(super) fn update(
        &mut self,
        wanted: Vec<(TopicRef, Vec<Position>)>,
        forgotten: Vec<(TopicRef, Vec<PartitionIndex>)>,
    ) {
        for (topic, positions) in wanted.into_iter().filter(|(_, positions)| !positions.is_empty()) {
            let keys = self.keys.entry(Arc::new(topic));
            let topic = keys.key().clone();
            let keys = keys.or_insert_with(|| {
                self.name_weight += name_weight(&topic);
                HashMap::default()
            });
            for position in positions {
                let key = *keys.entry(position.partition).or_insert_with(|| {
                    self.holes.pop().unwrap_or_else(|| {
                        self.entries.push(None);
                        self.entries.len() as WatchKey - 1
                    })
                });
                let entry = self.entries[key as usize].get_or_insert_with(|| Entry::new(topic.clone(), position));
                entry.position = position;
                if !self.asker.is_consumer() {
                    // A follower drops a reply that comes late or has it cut its log, and then restates its position.
                    entry.sent = UNHEARD;
                }
                entry.make_due(key, &mut self.due);
            }
        }
        if !forgotten.is_empty() {
            forgotten.into_iter().for_each(|(topic, partitions)| self.forget(&topic, partitions));
            self.due.retain(|&key| self.entries[key as usize].is_some());
            if self.len() == 0 {
                (self.entries, self.holes, self.keys, self.due) = Default::default();
            }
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
            self.name_weight -= name_weight(topic);
        }
    }

    /// The client has not heard what a reply said about this partition, so the next one says it again.
    pub(super) fn retell(&mut self, topic: &TopicRef, partition: PartitionIndex) {
        let Some(&key) = self.keys.get(topic).and_then(|keys| keys.get(&partition)) else { return };
        if let Some(entry) = &mut self.entries[key as usize] {
            entry.sent = UNHEARD;
            entry.make_due(key, &mut self.due);
        }
    }

    /// Whether to reply now: there are enough bytes, or there is something that the client must hear at once.
    pub(super) fn is_ready(&mut self, view: &View, asker: Asker, min_bytes: usize) -> bool {
        if (std::mem::replace(&mut self.asker, asker) != asker) | self.permit.follow(view) {
            // A follower that was fenced, and is no more, may join the ISRs of partitions that have not changed. A
            // consumer that has lost a right hears so at once.
            let entries = (0..).zip(&mut self.entries).filter_map(|(key, entry)| Some((key, entry.as_mut()?)));
            entries.for_each(|(key, entry)| entry.make_due(key, &mut self.due));
        }
        self.take_changes();
        let (mut available_bytes, mut unknown) = (0, 0);
        for &key in &self.due {
            let Some(entry) = &mut self.entries[key as usize] else { continue };
            match self.permit.check(&entry.topic, view).and_then(|()| entry.look(view, asker, &self.changes, key)) {
                Ok(sight) if sight.is_urgent => return true,
                Ok(sight) => available_bytes += entry.available_bytes(&sight, min_bytes),
                // This node may be about to learn of the topic, which would wake no one. A follower pauses by itself.
                Err(_) if !asker.is_consumer() => return true,
                // A partition that does not exist must not make the client spin while others do.
                Err(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION | ErrorCode::UNKNOWN_TOPIC_ID) if entry.sent == UNHEARD => {
                    unknown += 1;
                }
                Err(_) => return true,
            }
            if available_bytes >= min_bytes {
                return true;
            }
        }
        // A follower whose partitions are all paused has none in its session, and must not spin either.
        min_bytes == 0 || unknown == self.len() && asker.is_consumer()
    }

    pub(super) async fn changed_before(&self, deadline: Instant) -> bool {
        Instant::now() < deadline && tokio::time::timeout_at(deadline, self.changes.arrived()).await == Ok(true)
    }

    pub(super) fn take_changes(&mut self) {
        for key in self.changes.take() {
            if let Some(Some(entry)) = self.entries.get_mut(key as usize) {
                // A report can outlive the entry that asked for it, and then reach another that is still watching.
                entry.unwatch(&self.changes, key);
                entry.make_due(key, &mut self.due);
            }
        }
    }
}

fn name_weight(topic: &TopicRef) -> usize {
    if let TopicRef::Name(name) = topic { name.len() / size_of::<Entry>() } else { 0 }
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
