//! The offsets that one group has committed. Every change but a replayed one also writes its record.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::messages::consumer_offsets::OffsetCommitValue;
use klamm_protocol::records::{Marker, Producer};
use klamm_protocol::{PartitionIndex, ProducerId, Timestamp};

use super::GroupId;
use super::pending::Pending;
use super::records::OffsetWriter;
use crate::coordinator::machine::Step;
use crate::coordinator::memory::{Charge, Memory};

/// About what an offset takes in its map.
const OFFSET_OVERHEAD_BYTES: usize = 128;
/// What one takes besides while its transaction is open.
const PENDING_OVERHEAD_BYTES: usize = 384;
/// The first node of a topic's map has room for several.
const TOPIC_OVERHEAD_BYTES: usize = 1024;

pub(super) type TopicOffsets = BTreeMap<PartitionIndex, OffsetCommitValue>;

/// From when an offset's retention counts.
#[derive(Clone, Copy)]
pub(super) enum Retention {
    FromCommit,
    From(Timestamp),
}

pub(super) struct Offsets {
    group: GroupId,
    /// No topic is here without an offset.
    by_topic: BTreeMap<Arc<str>, TopicOffsets>,
    pending: Pending,
    memory: Memory,
    charge: Charge,
}

impl Offsets {
    pub(super) fn new(group: GroupId, memory: &Memory) -> Self {
        Self {
            group,
            by_topic: BTreeMap::new(),
            pending: Pending::default(),
            memory: memory.clone(),
            charge: memory.charge(0),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_topic.is_empty() && self.pending.is_empty()
    }

    pub(super) fn pending(&self) -> &Pending {
        &self.pending
    }

    pub(super) fn of_topic(&self, topic: &str) -> Option<&TopicOffsets> {
        self.by_topic.get(topic)
    }

    pub(super) fn topics(&self) -> impl Iterator<Item = (&Arc<str>, &TopicOffsets)> {
        self.by_topic.iter()
    }

    pub(super) fn replay(&mut self, topic: &str, partition: PartitionIndex, value: Option<OffsetCommitValue>) {
        self.edit(topic, |offsets| match value {
            Some(value) => offsets.commit(partition, value),
            None => drop(offsets.remove(partition)),
        });
    }

    pub(super) fn replay_pending(
        &mut self,
        producer: ProducerId,
        key: (&str, PartitionIndex),
        value: OffsetCommitValue,
    ) {
        let charge = self.memory.charge(PENDING_OVERHEAD_BYTES + base_bytes(&self.group, key.0) + value.metadata.len());
        self.pending.add((key.0.to_owned(), key.1), producer, value, charge);
    }

    /// They count only once [`Self::end_transaction`] commits them.
    pub(super) fn commit_in_transaction(
        &mut self,
        producer: Producer,
        topic: &str,
        values: impl Iterator<Item = (PartitionIndex, OffsetCommitValue)>,
        step: &mut Step<'_>,
    ) {
        let mut writer = OffsetWriter::new(&self.group, topic);
        step.in_transaction(producer, |step| {
            for (partition, value) in values {
                writer.put(partition, &value, step);
                self.replay_pending(producer.id, (topic, partition), value);
            }
        });
    }

    /// The marker is the record of this.
    pub(super) fn end_transaction(&mut self, marker: Marker) {
        for ((topic, partition), value) in self.pending.end(marker.producer.id, marker.verdict) {
            self.edit(&topic, |offsets| offsets.insert(partition, value));
        }
    }

    pub(super) fn commit(
        &mut self,
        topic: &str,
        values: impl Iterator<Item = (PartitionIndex, OffsetCommitValue)>,
        step: &mut Step<'_>,
    ) {
        let mut writer = OffsetWriter::new(&self.group, topic);
        self.edit(topic, |offsets| {
            for (partition, value) in values {
                writer.put(partition, &value, step);
                offsets.commit(partition, value);
            }
        });
    }

    pub(super) fn remove(
        &mut self,
        topic: &str,
        partitions: impl Iterator<Item = PartitionIndex>,
        step: &mut Step<'_>,
    ) {
        let mut writer = OffsetWriter::new(&self.group, topic);
        self.edit(topic, |offsets| {
            partitions.filter(|&index| offsets.remove(index)).for_each(|index| writer.remove(index, step));
        });
    }

    /// Removes the offsets that `doomed` picks. It is asked once about each topic, and gives the test for that topic's
    /// offsets, or `None` to keep them all.
    pub(super) fn remove_where<F>(&mut self, doomed: impl Fn(&str) -> Option<F>, step: &mut Step<'_>)
    where
        F: Fn(&OffsetCommitValue) -> bool,
    {
        // A superseded write goes with the offset that took its place.
        let is_doomed =
            |topic: &str, value: Option<&_>| doomed(topic).zip(value).is_some_and(|(doomed, value)| doomed(value));
        let pending = self.pending.iter().filter(|((topic, _), value)| is_doomed(topic, *value));
        for (topic, index) in pending.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.remove(&topic, [index].into_iter(), step);
        }
        self.by_topic.retain(|topic, offsets| {
            if let Some(doomed) = doomed(topic) {
                let mut writer = OffsetWriter::new(&self.group, topic);
                for (index, value) in offsets.extract_if(.., |_, value| doomed(value)) {
                    self.charge.subtract(base_bytes(&self.group, topic) + value.metadata.len());
                    self.pending.forget(topic, index);
                    writer.remove(index, step);
                }
            }
            if offsets.is_empty() {
                self.charge.subtract(TOPIC_OVERHEAD_BYTES);
            }
            !offsets.is_empty()
        });
    }

    fn edit(&mut self, topic: &str, edit: impl FnOnce(&mut Editor<'_>)) {
        let (topic, mut offsets) = self.by_topic.remove_entry(topic).unwrap_or_else(|| (topic.into(), BTreeMap::new()));
        if !offsets.is_empty() {
            self.charge.subtract(TOPIC_OVERHEAD_BYTES);
        }
        edit(&mut Editor {
            topic: &topic,
            offsets: &mut offsets,
            pending: &mut self.pending,
            charge: &mut self.charge,
            base_bytes: base_bytes(&self.group, &topic),
        });
        if !offsets.is_empty() {
            self.charge.add(TOPIC_OVERHEAD_BYTES);
            self.by_topic.insert(topic, offsets);
        }
    }
}

/// What an offset counts besides its metadata. The names are kept once, but the tombstones of a whole group are built
/// at once, and each has them.
fn base_bytes(group: &str, topic: &str) -> usize {
    OFFSET_OVERHEAD_BYTES + group.len() + topic.len()
}

/// Changes one topic's offsets, and keeps the charge in step.
struct Editor<'a> {
    topic: &'a str,
    offsets: &'a mut TopicOffsets,
    pending: &'a mut Pending,
    charge: &'a mut Charge,
    base_bytes: usize,
}

impl Editor<'_> {
    /// A write that is later than all that are pending.
    fn commit(&mut self, partition: PartitionIndex, value: OffsetCommitValue) {
        self.pending.supersede(self.topic, partition);
        self.insert(partition, value);
    }

    fn insert(&mut self, partition: PartitionIndex, value: OffsetCommitValue) {
        let bytes = value.metadata.len();
        match self.offsets.insert(partition, value).map(|old| old.metadata.len()) {
            None => self.charge.add(self.base_bytes + bytes),
            Some(old_bytes) if old_bytes < bytes => self.charge.add(bytes - old_bytes),
            Some(old_bytes) if old_bytes > bytes => self.charge.subtract(old_bytes - bytes),
            Some(_) => {}
        }
    }

    /// Says whether there was one, pending or not.
    fn remove(&mut self, partition: PartitionIndex) -> bool {
        let removed = self.offsets.remove(&partition);
        removed.inspect(|old| self.charge.subtract(self.base_bytes + old.metadata.len())).is_some()
            | self.pending.forget(self.topic, partition)
    }
}
