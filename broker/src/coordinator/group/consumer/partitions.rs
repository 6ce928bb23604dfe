//! Sets of partitions, in four bytes for each.

use std::collections::BTreeMap;

use klamm_protocol::{PartitionIndex, TopicId, TopicPartition};

/// About what a topic takes in the map, with its allocation and its share of the group's table of owners.
const TOPIC_OVERHEAD_BYTES: usize = 160;

/// Each partition may carry a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Partitions<T = ()> {
    /// Each list is in order, and none is empty.
    by_topic: BTreeMap<TopicId, Vec<(PartitionIndex, T)>>,
}

impl<T> Default for Partitions<T> {
    fn default() -> Self {
        Self { by_topic: BTreeMap::new() }
    }
}

impl<T: Copy> Partitions<T> {
    pub(super) fn is_empty(&self) -> bool {
        self.by_topic.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.by_topic.values().map(Vec::len).sum()
    }

    pub(super) fn size_bytes(&self) -> usize {
        self.by_topic.len() * TOPIC_OVERHEAD_BYTES + self.len() * size_of::<(PartitionIndex, T)>()
    }

    pub(super) fn get(&self, TopicPartition { topic, partition }: TopicPartition) -> Option<T> {
        let entries = self.by_topic.get(&topic)?;
        entries.binary_search_by_key(&partition, |&(index, _)| index).ok().map(|at| entries[at].1)
    }

    pub(super) fn contains(&self, partition: TopicPartition) -> bool {
        self.get(partition).is_some()
    }

    pub(super) fn topics(&self) -> impl Iterator<Item = (TopicId, &[(PartitionIndex, T)])> {
        self.by_topic.iter().map(|(&topic, entries)| (topic, entries.as_slice()))
    }

    /// Each topic's partitions, as messages list them.
    pub(super) fn lists(&self) -> impl Iterator<Item = (TopicId, Vec<PartitionIndex>)> {
        self.topics().map(|(topic, entries)| (topic, entries.iter().map(|&(index, _)| index).collect()))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (TopicPartition, T)> {
        self.topics().flat_map(|(topic, entries)| {
            entries.iter().map(move |&(partition, value)| (TopicPartition { topic, partition }, value))
        })
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = TopicPartition> {
        self.iter().map(|(partition, _)| partition)
    }

    pub(super) fn filter(&self, keep: impl Fn(TopicPartition) -> bool) -> Self {
        self.iter().filter(|&(partition, _)| keep(partition)).collect()
    }

    pub(super) fn of_topics(&self, keep: impl Fn(TopicId) -> bool) -> Self {
        let kept = self.by_topic.iter().filter(|&(&topic, _)| keep(topic));
        Self { by_topic: kept.map(|(&topic, entries)| (topic, entries.clone())).collect() }
    }
}

/// Of a partition that comes twice, the first value counts.
impl<T> FromIterator<(TopicPartition, T)> for Partitions<T> {
    fn from_iter<I: IntoIterator<Item = (TopicPartition, T)>>(entries: I) -> Self {
        let mut by_topic = BTreeMap::<_, Vec<_>>::new();
        for (TopicPartition { topic, partition }, value) in entries {
            by_topic.entry(topic).or_default().push((partition, value));
        }
        for entries in by_topic.values_mut() {
            entries.sort_by_key(|&(index, _)| index);
            entries.dedup_by_key(|&mut (index, _)| index);
            entries.shrink_to_fit();
        }
        Self { by_topic }
    }
}

impl FromIterator<TopicPartition> for Partitions {
    fn from_iter<I: IntoIterator<Item = TopicPartition>>(partitions: I) -> Self {
        partitions.into_iter().map(|partition| (partition, ())).collect()
    }
}

/// One topic's partitions, as a message lists them.
pub(super) fn listed(topic: TopicId, indexes: &[PartitionIndex]) -> impl Iterator<Item = TopicPartition> {
    indexes.iter().map(move |&partition| TopicPartition { topic, partition })
}
