//! The store's background work: recovery before the node serves, then maintenance and retention on other threads.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use klamm_protocol::{ErrorCode, LeaderEpoch, Offset};
use klamm_raft::metadata::is_internal;
use klamm_storage::{DataDir, Error, Log, OpenError, Store, StoreConfig};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::{Replica, Replicas};
use crate::config::{BrokerConfig, keys};
use crate::env::Env;

/// Of the node's memory. A producer takes about 200 bytes of that.
const MEMORY_PER_PRODUCER: usize = 4096;
/// How often a held-up producer looks whether the disk has caught up.
const CONGESTION_PAUSE: Duration = Duration::from_millis(5);

/// A store and its logs, before they have met the metadata.
pub(crate) struct Recovered {
    pub(super) dir: DataDir,
    pub(super) store: Store,
    pub(super) logs: Vec<Log>,
    pub(super) maintenance_due: Arc<Notify>,
}

impl Recovered {
    /// Starts at once, on another thread.
    pub(crate) fn open(
        env: &Env,
        dir: DataDir,
        config: &BrokerConfig,
    ) -> impl Future<Output = Result<Self, OpenError>> + use<> {
        let config = config.store_config();
        let max_producers = config.max_producers.min(env.memory_bytes / MEMORY_PER_PRODUCER);
        let config = StoreConfig { max_open_files: env.max_open_files, max_producers, ..config };
        let (now, maintenance_due) = (env.clock.now(), Arc::new(Notify::new()));
        env.threads.run(move || {
            let due = maintenance_due.clone();
            let (store, logs) = Store::open(dir.clone(), config, now, move || due.notify_one())?;
            Ok(Self { dir, store, logs, maintenance_due })
        })
    }

    pub(crate) fn was_clean(&self) -> bool {
        self.store.was_clean()
    }
}

impl Replicas {
    /// Runs the store's maintenance when it asks for it, and ends only if the store fails.
    pub(crate) async fn maintain_store(self: Arc<Self>) -> Error {
        let env = &self.shared.env;
        loop {
            let (shared, now) = (self.shared.clone(), env.clock.now());
            let pause = match env.threads.run(move || shared.store.maintain(now)).await {
                Ok(Some(next)) => Duration::from_millis((next - env.clock.now()).max(0) as u64),
                Ok(None) => Duration::MAX,
                Err(Error::Closed) => return std::future::pending().await,
                Err(failure) => return failure,
            };
            if self.shared.store.wants_eager_compaction() {
                self.compaction_due.notify_one();
            }
            _ = timeout(pause, self.maintenance_due.notified()).await;
        }
    }

    /// At Kafka's interval and not sooner: people's fixtures carry old timestamps, and count on being read first.
    pub(crate) async fn enforce_retention(self: Arc<Self>) {
        let interval_ms = self.view().config.get(keys::LOG_RETENTION_CHECK_INTERVAL_MS);
        loop {
            sleep(Duration::from_millis(interval_ms as u64)).await;
            let replicas = self.clone();
            self.shared.env.threads.run(move || replicas.drop_expired_records()).await;
        }
    }

    /// Does now what the next checks would, for a clock that has jumped.
    pub(crate) async fn expire_now(self: &Arc<Self>) {
        let replicas = self.clone();
        self.shared.env.threads.run(move || replicas.drop_expired_records()).await;
        self.compact_now().await;
        self.maintenance_due.notify_one();
    }

    /// For a clock that has been set back, and so would take long to reach what was scheduled by it.
    pub(crate) fn hasten_flushes(&self) {
        self.shared.store.hasten_flushes();
    }

    /// Whether the store takes records. One that has found its disk full is made to look again.
    pub(crate) fn has_room(&self) -> bool {
        let is_full = self.shared.dir.is_full();
        if is_full {
            self.maintenance_due.notify_one();
        }
        !is_full
    }

    /// Whether no high watermark here is still on its way back to where it was before an election or a restart.
    pub(crate) fn show_all_committed(&self) -> bool {
        self.view().topics().flat_map(|topic| topic.replicas()).all(|replica| !replica.lock().is_regaining())
    }

    /// Moves the start of each log that this node leads to its end, but for the coordinators' own.
    pub(crate) async fn empty_logs(&self) -> Result<(), ErrorCode> {
        let view = self.view();
        let replicas = view.topics().filter(|topic| !is_internal(&topic.metadata.name)).flat_map(|it| it.replicas());
        let has_records = |it: &Replica| it.offsets(LeaderEpoch::NONE).is_ok_and(|offsets| offsets.start < offsets.end);
        let replicas: Vec<_> = replicas.filter(has_records).collect();
        let ends = try_join_all(replicas.iter().map(Replica::commit_all)).await?;
        let goals = || replicas.iter().zip(ends.iter().copied());
        goals().for_each(|(replica, (_, end))| self.shared.faults.cleared.note(replica.id(), end));
        self.trim_together(goals().map(|(replica, (_, end))| (replica.clone(), end)).collect()).await;
        let moves =
            goals().map(async |(replica, (epoch, end))| replica.move_start(epoch, Some(end)).await?.1.wait().await);
        try_join_all(moves).await.map(drop)
    }

    /// Comes before many starts are advanced, which then share one sync. What fails here fails again there.
    pub(super) async fn trim_together(&self, starts: Vec<(Replica, Offset)>) {
        let trim = |(replica, start): (Replica, Offset)| {
            let log = replica.lock().log().cloned();
            _ = log.map(|log| log.trim(start));
        };
        if starts.len() > 1 {
            self.shared.env.threads.run(move || starts.into_iter().for_each(trim)).await;
        }
    }

    fn drop_expired_records(&self) {
        let moved = self.shared.store.enforce_retention(self.shared.env.clock.now());
        let view = self.view();
        for id in moved.iter().map(Log::id) {
            if let Ok(replica) = view.topic_by_id(id.topic).and_then(|topic| topic.replica(id.partition)) {
                replica.announce();
            }
        }
    }

    /// Waits while writes are so far ahead of the disk that the kernel would stall a thread that serves others too.
    /// Gives whether that has ended, which it has not if the disk hangs.
    pub(crate) async fn uncongested(&self) -> bool {
        let mut waited = Duration::ZERO;
        while self.shared.store.is_congested(self.shared.env.clock.now()) {
            if waited >= self.shared.agenda.max_lag {
                return false;
            }
            sleep(CONGESTION_PAUSE).await;
            waited += CONGESTION_PAUSE;
        }
        true
    }
}
