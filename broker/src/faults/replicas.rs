//! What the replicas must know of faults: which followers are held back, and which logs a reset has emptied.

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::{NodeId, Offset, TopicPartition};
use klamm_raft::metadata::Image;
use parking_lot::Mutex;
use tokio::sync::watch;

/// The nodes that copy from no leader.
#[derive(Default)]
pub(crate) struct Held(watch::Sender<BTreeSet<NodeId>>);

impl Held {
    pub(crate) fn contains(&self, node: NodeId) -> bool {
        self.0.borrow().contains(&node)
    }

    pub(crate) fn set(&self, node: NodeId, is_held: bool) {
        self.0.send_if_modified(|held| if is_held { held.insert(node) } else { held.remove(&node) });
    }

    pub(super) fn release_all(&self) {
        self.0.send_modify(BTreeSet::clear);
    }

    pub(crate) async fn until_held(&self, node: NodeId) {
        _ = self.0.subscribe().wait_for(|held| held.contains(&node)).await;
    }

    pub(crate) async fn until_released(&self, node: NodeId) {
        _ = self.0.subscribe().wait_for(|held| !held.contains(&node)).await;
    }
}

/// Where a reset has moved the start of each log.
///
/// A consumer that was behind reads on from there, as it would across a gap that compaction left. Were it told that its
/// offset is out of range, `auto.offset.reset=latest` would have it skip the first records that follow the reset.
#[derive(Default)]
pub(crate) struct Cleared(Mutex<BTreeMap<TopicPartition, Offset>>);

impl Cleared {
    pub(crate) fn note(&self, partition: TopicPartition, start: Offset) {
        self.0.lock().insert(partition, start);
    }

    /// Whether it was a reset that took all before `start`.
    pub(crate) fn covers(&self, partition: TopicPartition, start: Offset) -> bool {
        self.0.lock().get(&partition).is_some_and(|&cleared| start <= cleared)
    }

    pub(crate) fn forget_deleted(&self, image: &Image) {
        self.0.lock().retain(|partition, _| image.topic_by_id(partition.topic).is_some());
    }
}
