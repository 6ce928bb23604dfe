//! What differs between two images, found without visiting what they share.

use std::sync::Arc;

use imbl::ordmap::DiffItem;
use klamm_protocol::PartitionIndex;

use super::partitions::CHUNK_LEN;
use super::{Image, Partition, Partitions, Topic};

/// A topic that was deleted and made again under its name is two changes, since it has another id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TopicChange<'a> {
    Created(&'a Arc<Topic>),
    Changed { old: &'a Arc<Topic>, new: &'a Arc<Topic> },
    Deleted(&'a Arc<Topic>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionChange<'a> {
    pub index: PartitionIndex,
    /// `None` for a partition that was added. None is ever removed.
    pub old: Option<&'a Partition>,
    pub new: &'a Partition,
}

impl Image {
    /// In order of topic id.
    pub fn topic_changes_since<'a>(&'a self, old: &'a Image) -> impl Iterator<Item = TopicChange<'a>> {
        old.topics_by_id.diff(&self.topics_by_id).map(|item| match item {
            DiffItem::Add(_, topic) => TopicChange::Created(topic),
            DiffItem::Update { old: (_, old), new: (_, new) } => TopicChange::Changed { old, new },
            DiffItem::Remove(_, topic) => TopicChange::Deleted(topic),
        })
    }
}

impl Partitions {
    /// In order of index.
    pub fn changes_since<'a>(&'a self, old: &'a Partitions) -> impl Iterator<Item = PartitionChange<'a>> {
        let is_shared = |number: usize, chunk| old.chunks.get(number).is_some_and(|old| Arc::ptr_eq(old, chunk));
        self.chunks
            .iter()
            .enumerate()
            .filter(move |&(number, chunk)| !is_shared(number, chunk))
            .flat_map(|(number, chunk)| (number * CHUNK_LEN..).zip(chunk.iter()))
            .map(|(at, new)| {
                let index = PartitionIndex(at as i32);
                PartitionChange { index, old: old.get(index), new }
            })
            .filter(|change| change.old != Some(change.new))
    }
}
