//! The offsets that a group has been sent within transactions that have not ended.
//!
//! Of two writes to one partition the later wins, whichever commits last, since that is the one that compaction keeps.

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::messages::consumer_offsets::OffsetCommitValue;
use klamm_protocol::records::Verdict;
use klamm_protocol::{PartitionIndex, ProducerId};

use crate::coordinator::memory::Charge;

/// A topic's name and a partition.
type Key = (String, PartitionIndex);

#[derive(Default)]
pub(super) struct Pending {
    /// In the order of their records. No list is empty.
    writes: BTreeMap<Key, Vec<Write>>,
    /// Where each producer has written, so that its marker does not visit the writes of all the others.
    keys: BTreeMap<ProducerId, BTreeSet<Key>>,
}

struct Write {
    producer: ProducerId,
    /// `None` once a later write has taken effect.
    value: Option<OffsetCommitValue>,
    _charge: Charge,
}

impl Pending {
    pub(super) fn is_empty(&self) -> bool {
        self.writes.is_empty()
    }

    pub(super) fn has(&self, topic: &str, partition: PartitionIndex) -> bool {
        !self.is_empty() && self.writes.contains_key(&(topic.to_owned(), partition))
    }

    /// Each partition with each value that it may yet get, or `None` for a write that has been superseded.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&Key, Option<&OffsetCommitValue>)> {
        self.writes.iter().flat_map(|(key, writes)| writes.iter().map(move |write| (key, write.value.as_ref())))
    }

    pub(super) fn add(&mut self, key: Key, producer: ProducerId, value: OffsetCommitValue, charge: Charge) {
        self.keys.entry(producer).or_default().insert(key.clone());
        let writes = self.writes.entry(key).or_default();
        writes.retain(|write| write.producer != producer);
        writes.push(Write { producer, value: Some(value), _charge: charge });
    }

    /// Follows a plain commit.
    pub(super) fn supersede(&mut self, topic: &str, partition: PartitionIndex) {
        if !self.is_empty() {
            let writes = self.writes.get_mut(&(topic.to_owned(), partition));
            writes.into_iter().flatten().for_each(|write| write.value = None);
        }
    }

    /// Follows a tombstone. Says whether there was a write.
    pub(super) fn forget(&mut self, topic: &str, partition: PartitionIndex) -> bool {
        !self.is_empty() && self.writes.remove(&(topic.to_owned(), partition)).is_some()
    }

    /// Ends a producer's transaction, and gives the offsets that now take effect.
    pub(super) fn end(&mut self, producer: ProducerId, verdict: Verdict) -> Vec<(Key, OffsetCommitValue)> {
        let mut committed = Vec::new();
        for key in self.keys.remove(&producer).unwrap_or_default() {
            let Some(writes) = self.writes.get_mut(&key) else { continue };
            let Some(place) = writes.iter().position(|write| write.producer == producer) else { continue };
            if let Some(value) = writes.remove(place).value.filter(|_| verdict == Verdict::Commit) {
                writes[..place].iter_mut().for_each(|earlier| earlier.value = None);
                committed.push((key.clone(), value));
            }
            if writes.is_empty() {
                self.writes.remove(&key);
            }
        }
        committed
    }
}
