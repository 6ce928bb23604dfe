//! Applies committed entries to the image, and publishes the result.

use std::io;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use klamm_protocol::wire::DecodeError;
use openraft::storage::RaftStateMachine;
use openraft::{AnyError, EmptyNode, EntryPayload, RaftSnapshotBuilder, SnapshotMeta, StorageIOError};
use parking_lot::Mutex;
use tokio::sync::watch;

use super::log::Store;
use super::types::{Answer, Entry, LogId, Snapshot, StorageResult, StoredMembership, Types, VoterId};
use crate::controller::AnyCommand;
use crate::metadata::Image;
use crate::stored;

/// Work is counted in partitions visited. These are rough equivalents, for a topic or a command.
const ITEM_WORK: usize = 100;
/// Less than this is replayed in a few milliseconds, and not worth a snapshot.
const MIN_SNAPSHOT_WORK: usize = 500_000;

pub(super) type Images = watch::Sender<Arc<Image>>;

/// Publishes an image unless a later one is out, as it is when a voter with a full disk has been observing.
pub(super) fn publish(images: &Images, image: Arc<Image>) {
    images.send_if_modified(|published| {
        let is_news = image.position() > published.position() || image.formation_id() != published.formation_id();
        if is_news {
            *published = image;
        }
        is_news
    });
}

/// Clones share one machine.
#[derive(Clone)]
pub(super) struct Machine {
    store: Store,
    applied: Arc<Mutex<Applied>>,
    images: Images,
}

struct Applied {
    state: Snapshot,
    /// What a restart would spend on the entries since the last snapshot. Their size says little, as they hold intent.
    replay_work: usize,
}

impl Applied {
    fn apply(&mut self, entry: Entry) -> Result<Vec<Answer>, DecodeError> {
        self.state.last = entry.log_id;
        self.replay_work += ITEM_WORK;
        Arc::make_mut(&mut self.state.image).position = entry.log_id.index;
        match entry.payload {
            EntryPayload::Blank => {}
            EntryPayload::Membership(members) => {
                self.state.membership = StoredMembership::new(Some(entry.log_id), members)
            }
            EntryPayload::Normal(commands) => return commands.iter().map(|command| self.run(command)).collect(),
        }
        Ok(Vec::new())
    }

    fn run(&mut self, encoded: &Bytes) -> Result<Answer, DecodeError> {
        let command: AnyCommand = stored::decode(encoded)?;
        let image = Arc::make_mut(&mut self.state.image);
        let partitions_before = image.partition_count();
        let answer = command.apply(image);
        let visited =
            if command.sweeps() { size_as_work(image) } else { image.partition_count().abs_diff(partitions_before) };
        self.replay_work += ITEM_WORK + encoded.len() + visited;
        Ok(answer)
    }
}

fn size_as_work(image: &Image) -> usize {
    image.partition_count() + ITEM_WORK * image.topics().len()
}

impl Machine {
    pub(super) fn new(store: Store, state: Snapshot, images: Images) -> Self {
        publish(&images, state.image.clone());
        Self { store, applied: Arc::new(Mutex::new(Applied { state, replay_work: 0 })), images }
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        self.applied.lock().state.clone()
    }

    /// Whether replaying the log would now take well longer than loading a snapshot.
    pub(super) fn is_snapshot_due(&self) -> bool {
        let applied = self.applied.lock();
        applied.replay_work > MIN_SNAPSHOT_WORK + 3 * size_as_work(&applied.state.image)
    }

    /// The state, for a snapshot from which the work of replaying is counted again.
    pub(super) fn take_snapshot(&self) -> Snapshot {
        let mut applied = self.applied.lock();
        applied.replay_work = 0;
        applied.state.clone()
    }

    fn apply_all(&self, entries: Vec<Entry>) -> Result<Vec<Vec<Answer>>, DecodeError> {
        let mut applied = Applied { state: self.snapshot(), replay_work: 0 };
        let answers = entries.into_iter().map(|entry| applied.apply(entry)).collect::<Result<_, _>>()?;
        self.publish(applied);
        Ok(answers)
    }

    /// Adds to the work of replaying, which a snapshot may have reset while these entries were applied.
    fn publish(&self, Applied { state, replay_work }: Applied) {
        let image = state.image.clone();
        let mut applied = self.applied.lock();
        *applied = Applied { state, replay_work: applied.replay_work + replay_work };
        drop(applied);
        publish(&self.images, image);
    }

    fn raft_snapshot(&self) -> openraft::Snapshot<Types> {
        self.snapshot().into()
    }
}

impl From<Snapshot> for openraft::Snapshot<Types> {
    fn from(Snapshot { last, membership, image }: Snapshot) -> Self {
        let meta = SnapshotMeta { last_log_id: Some(last), last_membership: membership, snapshot_id: last.to_string() };
        Self { meta, snapshot: Box::new(image) }
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    async fn build_snapshot(&mut self) -> StorageResult<openraft::Snapshot<Types>> {
        Ok(self.raft_snapshot())
    }
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotBuilder = Self;

    async fn applied_state(&mut self) -> StorageResult<(Option<LogId>, StoredMembership)> {
        let Snapshot { last, membership, .. } = self.snapshot();
        Ok((Some(last), membership))
    }

    async fn apply<I>(&mut self, entries: I) -> StorageResult<Vec<Vec<Answer>>>
    where
        I: IntoIterator<Item = Entry> + Send,
    {
        let (machine, entries) = (self.clone(), entries.into_iter().collect());
        let applying = self.store.threads.run(move || machine.apply_all(entries));
        // openraft does not watch the task that applies, and would wait for it forever.
        let panicked = |_| StorageIOError::write_state_machine(AnyError::error("a rule panicked"));
        let answers = AssertUnwindSafe(applying).catch_unwind().await.map_err(panicked)?;
        Ok(answers.map_err(|error| StorageIOError::read_logs(&error))?)
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        self.clone()
    }

    /// Always the newest state, since keeping an older one would keep its partitions in memory.
    async fn get_current_snapshot(&mut self) -> StorageResult<Option<openraft::Snapshot<Types>>> {
        Ok(Some(self.raft_snapshot()))
    }

    async fn begin_receiving_snapshot(&mut self) -> StorageResult<Box<Arc<Image>>> {
        Ok(Box::new(self.snapshot().image))
    }

    async fn install_snapshot(
        &mut self,
        meta: &SnapshotMeta<VoterId, EmptyNode>,
        image: Box<Arc<Image>>,
    ) -> StorageResult<()> {
        let failed = |error: io::Error| StorageIOError::write_snapshot(Some(meta.signature()), &error);
        let last = meta.last_log_id.ok_or_else(|| failed(io::Error::other("it covers no entry")))?;
        let state = Snapshot { last, membership: meta.last_membership.clone(), image: *image };
        let durable = state.clone();
        self.store.offload(|store| store.install(durable)).await.map_err(failed)?;
        self.applied.lock().replay_work = 0;
        self.publish(Applied { state, replay_work: 0 });
        Ok(())
    }
}
