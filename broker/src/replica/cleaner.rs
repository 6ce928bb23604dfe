//! When the store compacts its logs, and what it must know of their other replicas.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use klamm_protocol::TopicPartition;
use klamm_storage::{Cleaner, LogId, Store};
use tokio::time::{Instant, sleep};

use super::Replicas;
use crate::config::keys;

/// Keeps a stream of commits from taking a whole core for their compaction.
const EAGER_PAUSE: Duration = Duration::from_millis(200);

impl Replicas {
    pub(crate) async fn run_cleaner(self: Arc<Self>) {
        if self.view().config.get(keys::LOG_CLEANER_ENABLE) {
            tokio::join!(self.compact_at_intervals(), self.compact_eagerly());
        }
    }

    pub(super) async fn compact_now(self: &Arc<Self>) {
        if self.view().config.get(keys::LOG_CLEANER_ENABLE) {
            self.clean(Store::compact).await;
        }
    }

    /// At Kafka's interval and not sooner, for the same reason as retention.
    async fn compact_at_intervals(self: &Arc<Self>) {
        loop {
            sleep(self.cleaner_backoff()).await;
            if self.shared.store.wants_compaction(self.shared.env.clock.now()) {
                self.clean(Store::compact).await;
            }
        }
    }

    async fn compact_eagerly(self: &Arc<Self>) {
        loop {
            self.compaction_due.notified().await;
            let succeeded = self.clean(Store::compact_eager).await;
            sleep(if succeeded { EAGER_PAUSE } else { self.cleaner_backoff().max(EAGER_PAUSE) }).await;
        }
    }

    fn cleaner_backoff(&self) -> Duration {
        Duration::from_millis(self.view().config.get(keys::LOG_CLEANER_BACKOFF_MS).max(1) as u64)
    }

    /// Runs `work` on another thread.
    async fn clean<T: Send + 'static>(self: &Arc<Self>, work: fn(&Store, &Cleaner) -> T) -> T {
        let replicas = self.clone();
        let round = move || {
            let cleaner = Cleaner {
                clock: &|| replicas.shared.env.clock.now(),
                map_bytes: replicas.view().config.get(keys::LOG_CLEANER_DEDUPE_BUFFER_SIZE).max(0) as u64,
                is_replicated: &|log| replicas.has_whole_isr(log),
            };
            work(&replicas.shared.store, &cleaner)
        };
        let began = Instant::now();
        let outcome = self.shared.env.threads.run(round).await;
        self.activity.cleaner_rounds.fetch_add(1, Relaxed);
        self.activity.cleaner_micros.fetch_add(began.elapsed().as_micros() as u64, Relaxed);
        outcome
    }

    /// Followers ask this too, since any of them may be the leader that an absent replica comes back to.
    fn has_whole_isr(&self, LogId { topic, partition, .. }: LogId) -> bool {
        let view = self.view();
        let replicas = view.partition(TopicPartition { topic, partition }).map(|partition| &partition.replicas);
        replicas.is_some_and(|replicas| replicas.isr().len() == replicas.nodes().len())
    }
}
