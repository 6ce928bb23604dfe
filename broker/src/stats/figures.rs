//! Plain figures that the replicas and the coordinators give about themselves.

use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::{Offset, PartitionIndex};

#[derive(Clone, Debug, Default)]
pub(crate) struct GroupFigures {
    pub id: Arc<str>,
    pub members: usize,
    /// Of the topics that the members subscribe to, where the coordinator can tell.
    pub partitions: Option<usize>,
    pub rebalances: RebalanceFigures,
    pub topics: Vec<TopicCommits>,
}

#[derive(Clone, Debug)]
pub(crate) struct TopicCommits {
    pub name: Arc<str>,
    /// In order of partition.
    pub commits: Vec<Commit>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Commit {
    pub partition: PartitionIndex,
    pub offset: Offset,
    /// The high watermark, or `NONE` while no leader tells it.
    pub end: Offset,
}

impl GroupFigures {
    /// `None` while any partition's is unknown, since a part of it would look like progress.
    pub(crate) fn lag(&self) -> Option<i64> {
        let mut commits = self.topics.iter().flat_map(|topic| &topic.commits).filter(|it| it.offset.known().is_some());
        commits.try_fold(0_i64, |sum, commit| Some(sum.saturating_add(commit.lag()?)))
    }
}

impl Commit {
    /// Clients may commit any number.
    pub(crate) fn lag(&self) -> Option<i64> {
        Some((self.end.known()? - self.offset.known()?).max(0))
    }
}

/// Since the coordinator took the group over.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct RebalanceFigures {
    pub completed: u64,
    pub total: Duration,
    pub last: Option<Duration>,
    /// How long the one that is under way has taken so far.
    pub current: Option<Duration>,
    /// Those within [`Self::RECENT`] that neither scaling nor a fresh start explains.
    pub recent_repeats: usize,
}

impl RebalanceFigures {
    pub(crate) const RECENT: Duration = Duration::from_secs(600);
}

#[derive(Clone, Debug)]
pub(crate) struct OpenTransaction {
    pub id: String,
    pub age: Duration,
    pub timeout: Duration,
    pub partitions: usize,
}

/// The bytes that some partitions of a topic took lately.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct HeatFigures {
    pub partitions: usize,
    pub bytes: f64,
    pub hottest: PartitionIndex,
    pub hottest_bytes: f64,
    /// Since its node started.
    pub hottest_batches: u64,
}

impl HeatFigures {
    pub(crate) fn of(partition: PartitionIndex, bytes: f64, batches: u64) -> Self {
        Self { partitions: 1, bytes, hottest: partition, hottest_bytes: bytes, hottest_batches: batches }
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.partitions += other.partitions;
        self.bytes += other.bytes;
        if other.hottest_bytes > self.hottest_bytes {
            *self = Self { partitions: self.partitions, bytes: self.bytes, ..other };
        }
    }
}
