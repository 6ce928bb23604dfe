//! The offsets that one group has committed. Every change but a replayed one also writes its record.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::PartitionIndex;
use klamm_protocol::messages::consumer_offsets::OffsetCommitValue;

use super::GroupId;
use super::records::OffsetWriter;
use crate::coordinator::machine::Step;

pub(super) type TopicOffsets = BTreeMap<PartitionIndex, OffsetCommitValue>;

pub(super) struct Offsets {
    group: GroupId,
    /// No topic is here without an offset.
    by_topic: BTreeMap<Arc<str>, TopicOffsets>,
}

impl Offsets {
    pub(super) fn new(group: GroupId) -> Self {
        Self { group, by_topic: BTreeMap::new() }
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
            Some(value) => drop(offsets.insert(partition, value)),
            None => drop(offsets.remove(&partition)),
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
            partitions.filter(|index| offsets.remove(index).is_some()).for_each(|index| writer.remove(index, step));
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
                offsets.extract_if(.., |_, value| doomed(value)).for_each(|(index, _)| writer.remove(index, step));
            }
            !offsets.is_empty()
        });
    }

    fn edit(&mut self, topic: &str, edit: impl FnOnce(&mut TopicOffsets)) {
        let (topic, mut offsets) = self.by_topic.remove_entry(topic).unwrap_or_else(|| (topic.into(), BTreeMap::new()));
        edit(&mut offsets);
        if !offsets.is_empty() {
            self.by_topic.insert(topic, offsets);
        }
    }
}
