//! The offsets that one group has committed. Every change but a replayed one also writes its record.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::messages::consumer_offsets::OffsetCommitValue;
use klamm_protocol::{PartitionIndex, Timestamp};

use super::GroupId;
use super::memory::{Charge, Memory};
use super::records::OffsetWriter;
use crate::coordinator::machine::Step;

/// About what an offset takes in its map.
const OFFSET_OVERHEAD_BYTES: usize = 128;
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
    charge: Charge,
}

impl Offsets {
    pub(super) fn new(group: GroupId, memory: &Memory) -> Self {
        Self { group, by_topic: BTreeMap::new(), charge: memory.charge(0) }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_topic.is_empty()
    }

    pub(super) fn of_topic(&self, topic: &str) -> Option<&TopicOffsets> {
        self.by_topic.get(topic)
    }

    pub(super) fn topics(&self) -> impl Iterator<Item = (&Arc<str>, &TopicOffsets)> {
        self.by_topic.iter()
    }

    pub(super) fn replay(&mut self, topic: &str, partition: PartitionIndex, value: Option<OffsetCommitValue>) {
        self.edit(topic, |offsets| match value {
            Some(value) => offsets.insert(partition, value),
            None => drop(offsets.remove(partition)),
        });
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
                offsets.insert(partition, value);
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
        self.by_topic.retain(|topic, offsets| {
            if let Some(doomed) = doomed(topic) {
                let mut writer = OffsetWriter::new(&self.group, topic);
                for (index, value) in offsets.extract_if(.., |_, value| doomed(value)) {
                    self.charge.subtract(base_bytes(&self.group, topic) + value.metadata.len());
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
            offsets: &mut offsets,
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
    offsets: &'a mut TopicOffsets,
    charge: &'a mut Charge,
    base_bytes: usize,
}

impl Editor<'_> {
    fn insert(&mut self, partition: PartitionIndex, value: OffsetCommitValue) {
        let bytes = value.metadata.len();
        match self.offsets.insert(partition, value).map(|old| old.metadata.len()) {
            None => self.charge.add(self.base_bytes + bytes),
            Some(old_bytes) if old_bytes < bytes => self.charge.add(bytes - old_bytes),
            Some(old_bytes) if old_bytes > bytes => self.charge.subtract(old_bytes - bytes),
            Some(_) => {}
        }
    }

    /// Says whether there was one.
    fn remove(&mut self, partition: PartitionIndex) -> bool {
        let removed = self.offsets.remove(&partition);
        removed.inspect(|old| self.charge.subtract(self.base_bytes + old.metadata.len())).is_some()
    }
}
