//! The follower's side of a fetch session: which partitions the leader has to hear about next.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchTopic, ForgottenTopic};
use klamm_protocol::{LeaderEpoch, TopicPartition};
use tokio::time::Instant;

use super::Order;
use crate::replica::Replica;

/// Keeps a request to a few megabytes, and lets the first partitions get going while the others are being added.
const MAX_CHANGES_PER_REQUEST: usize = 20_000;
/// Most errors come from a leader whose metadata is a moment behind.
const FIRST_PAUSE: Duration = Duration::from_millis(2);

pub(super) struct Plan {
    followed: BTreeMap<TopicPartition, (Replica, LeaderEpoch)>,
    /// Those whose position the session lacks.
    moved: BTreeSet<TopicPartition>,
    /// Those that the session must drop.
    dropped: BTreeSet<TopicPartition>,
    /// Those that failed, and stay out of the session until `resume_at`, so that the others can wait in peace.
    paused: BTreeSet<TopicPartition>,
    resume_at: Instant,
    pause: Duration,
    max_pause: Duration,
}

impl Plan {
    pub(super) fn new(max_pause: Duration) -> Self {
        Self {
            followed: BTreeMap::new(),
            moved: BTreeSet::new(),
            dropped: BTreeSet::new(),
            paused: BTreeSet::new(),
            resume_at: Instant::now(),
            pause: FIRST_PAUSE,
            max_pause,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.followed.is_empty()
    }

    /// The replica, and the epoch in which it was last asked for.
    pub(super) fn get(&self, id: TopicPartition) -> Option<&(Replica, LeaderEpoch)> {
        self.followed.get(&id)
    }

    pub(super) fn obey(&mut self, Order { replica, epoch }: Order) {
        let id = replica.id();
        self.paused.remove(&id);
        self.pause = FIRST_PAUSE;
        match epoch {
            Some(epoch) => {
                self.followed.insert(id, (replica, epoch));
                self.mark_moved(id);
            }
            None => {
                self.followed.remove(&id);
                self.drop_from_session(id);
            }
        }
    }

    pub(super) fn mark_moved(&mut self, id: TopicPartition) {
        self.dropped.remove(&id);
        self.moved.insert(id);
    }

    fn drop_from_session(&mut self, id: TopicPartition) {
        self.moved.remove(&id);
        self.dropped.insert(id);
    }

    pub(super) fn mark_failed(&mut self, id: TopicPartition) {
        if self.paused.is_empty() {
            let now = Instant::now();
            if now > self.resume_at + self.max_pause {
                self.pause = FIRST_PAUSE;
            }
            self.resume_at = now + self.pause;
            self.pause = self.max_pause.min(self.pause * 2);
        }
        self.paused.insert(id);
        self.drop_from_session(id);
    }

    pub(super) fn resume_at(&self) -> Option<Instant> {
        (!self.paused.is_empty()).then_some(self.resume_at)
    }

    /// For a new session, which knows of no partition.
    pub(super) fn start_over(&mut self) {
        self.moved = self.followed.keys().copied().collect();
        self.dropped.clear();
        self.paused.clear();
    }

    /// Moves as many changes into `request` as it should carry, and gives whether that was all of them.
    pub(super) fn fill(&mut self, request: &mut FetchRequest, partition_max_bytes: i32) -> bool {
        if !self.paused.is_empty() && self.resume_at <= Instant::now() {
            std::mem::take(&mut self.paused).into_iter().for_each(|id| self.mark_moved(id));
        }
        for id in take_some(&mut self.moved).collect::<Vec<_>>() {
            let (replica, epoch) = &self.followed[&id];
            let Some(position) = replica.fetch_position(*epoch) else {
                self.mark_failed(id);
                continue;
            };
            let partition = FetchPartition { partition_max_bytes, ..position };
            match request.topics.last_mut() {
                Some(last) if last.topic_id == id.topic => last.partitions.push(partition),
                _ => request.topics.push(FetchTopic {
                    topic_id: id.topic,
                    partitions: vec![partition],
                    ..Default::default()
                }),
            }
        }
        let forgotten = &mut request.forgotten_topics_data;
        for TopicPartition { topic, partition } in take_some(&mut self.dropped) {
            match forgotten.last_mut() {
                Some(last) if last.topic_id == topic => last.partitions.push(partition),
                _ => forgotten.push(ForgottenTopic {
                    topic_id: topic,
                    partitions: vec![partition],
                    ..Default::default()
                }),
            }
        }
        self.moved.is_empty() && self.dropped.is_empty()
    }
}

fn take_some(set: &mut BTreeSet<TopicPartition>) -> impl Iterator<Item = TopicPartition> {
    std::iter::from_fn(|| set.pop_first()).take(MAX_CHANGES_PER_REQUEST)
}
