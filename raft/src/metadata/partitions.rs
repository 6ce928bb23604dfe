//! A topic's partitions, in chunks that images share.

use std::sync::Arc;

use klamm_protocol::PartitionIndex;

use super::Partition;

pub(super) const CHUNK_LEN: usize = 1024;
/// Partitions go round the brokers, so chunks repeat with a period of at most their number.
const SHARING_REACH: usize = 16;

/// Dense from index 0. Every chunk but the last is full.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Partitions {
    pub(super) chunks: Vec<Arc<[Partition]>>,
}

impl Partitions {
    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |last| (self.chunks.len() - 1) * CHUNK_LEN + last.len())
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    pub fn get(&self, index: PartitionIndex) -> Option<&Partition> {
        let index = usize::try_from(index.0).ok()?;
        self.chunks.get(index / CHUNK_LEN)?.get(index % CHUNK_LEN)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (PartitionIndex, &Partition)> + Clone {
        self.iter_from(0)
    }

    /// The partitions from index `start` on.
    pub fn iter_from(&self, start: usize) -> impl ExactSizeIterator<Item = (PartitionIndex, &Partition)> + Clone {
        (start..self.len()).map(|at| (PartitionIndex(at as i32), &self.chunks[at / CHUNK_LEN][at % CHUNK_LEN]))
    }

    /// A copy with each partition replaced for which `change` gives a new one, or `None` if it gives none.
    pub fn changed(&self, mut change: impl FnMut(&Partition) -> Option<Partition>) -> Option<Self> {
        let mut copy = None;
        for (number, chunk) in self.chunks.iter().enumerate() {
            let Some((at, first)) = chunk.iter().enumerate().find_map(|(at, old)| Some((at, change(old)?))) else {
                continue;
            };
            let rest = chunk[at + 1..].iter().map(|old| change(old).unwrap_or_else(|| old.clone()));
            let changed = chunk[..at].iter().cloned().chain([first]).chain(rest);
            let chunks = &mut copy.get_or_insert_with(|| self.clone()).chunks;
            chunks[number] = share(changed.collect(), &chunks[..number]);
        }
        copy
    }

    /// Replaces a partition that exists. Its chunk is copied only while another image shares it.
    pub(crate) fn set(&mut self, index: PartitionIndex, partition: Partition) {
        let at = index.0 as usize;
        Arc::make_mut(&mut self.chunks[at / CHUNK_LEN])[at % CHUNK_LEN] = partition;
    }
}

/// One of the chunks just before, if it is equal. Partitions with no history of their own then take next to no memory.
fn share(chunk: Vec<Partition>, earlier: &[Arc<[Partition]>]) -> Arc<[Partition]> {
    let equal = earlier.iter().rev().take(SHARING_REACH).find(|earlier| earlier[..] == chunk[..]);
    equal.cloned().unwrap_or_else(|| chunk.into())
}

impl Extend<Partition> for Partitions {
    fn extend<I: IntoIterator<Item = Partition>>(&mut self, partitions: I) {
        let mut partitions = partitions.into_iter().peekable();
        while partitions.peek().is_some() {
            let mut chunk = self.chunks.pop_if(|last| last.len() < CHUNK_LEN).map_or(Vec::new(), |last| last.to_vec());
            chunk.extend(partitions.by_ref().take(CHUNK_LEN - chunk.len()));
            self.chunks.push(share(chunk, &self.chunks));
        }
    }
}

impl FromIterator<Partition> for Partitions {
    fn from_iter<I: IntoIterator<Item = Partition>>(partitions: I) -> Self {
        let mut all = Self::default();
        all.extend(partitions);
        all
    }
}
