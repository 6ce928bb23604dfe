//! A voter's vote and entries: in memory for reading, and in the journal before Raft hears that they are safe.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::ops::RangeBounds;
use std::sync::Arc;

use bytes::Bytes;
use klamm_protocol::ClusterId;
use klamm_protocol::wire::DecodeError;
use openraft::storage::{LogFlushed, RaftLogStorage};
use openraft::{LogState, RaftLogReader, StorageIOError};
use parking_lot::Mutex;

use super::journal::{CreateError, FILE_NAME, Journal};
use super::record::{Base, Change};
use super::types::{Entry, LogId, Membership, Snapshot, StorageResult, StoredMembership, Types, Vote, VoterId};
use super::{Options, QuorumError};
use crate::env::Threads;
use crate::metadata::Image;
use crate::stored;

/// Clones share one store. Its plain methods wait for the disk, so they run offloaded.
#[derive(Clone)]
pub(super) struct Store {
    pub(super) id: VoterId,
    pub(super) threads: Arc<dyn Threads>,
    /// `None` once closed or broken. It is held across syncs, and taken before `log`.
    journal: Arc<Mutex<Option<Journal>>>,
    log: Arc<Mutex<Log>>,
}

struct Log {
    vote: Vote,
    /// The entry before the first of `entries`.
    purged: LogId,
    entries: BTreeMap<u64, Entry>,
}

impl Log {
    fn after(purged: LogId, vote: Vote) -> Self {
        Self { vote, purged, entries: BTreeMap::new() }
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Vote(vote) => self.vote = vote,
            Change::Append(entry) => drop(self.entries.insert(entry.log_id.index, entry)),
            Change::Truncate(index) => drop(self.entries.split_off(&index)),
        }
    }

    /// The first frame of a journal that starts at `snapshot`.
    fn base(&self, id: VoterId, snapshot: Snapshot) -> Base {
        let entries = self.entries.range(snapshot.last.index + 1..).map(|(_, entry)| Change::Append(entry.clone()));
        let changes = [Change::Vote(durable(self.vote, id))].into_iter().chain(entries).collect();
        Base { id, snapshot, changes }
    }
}

/// A vote as the journal holds it. That a voter won is left out, so that after a restart it stands for election again.
fn durable(vote: Vote, id: VoterId) -> Vote {
    Vote { committed: vote.committed && vote.leader_id.node_id != id, ..vote }
}

impl Store {
    /// Recovers the directory's journal, or forms a cluster if it has none. A refused directory is not written to.
    pub(super) fn open(options: &Options) -> Result<(Self, Snapshot), QuorumError> {
        let dir = options.dir.path();
        let unusable = |error: io::Error| QuorumError::Log { path: dir.join(FILE_NAME), cause: error.to_string() };
        let Some(found) = Journal::find(&options.dir).map_err(unusable)? else {
            return Self::form(options).map_err(unusable);
        };
        let (id, snapshot, log) =
            replay(&found.frames).map_err(|error| unusable(io::Error::new(ErrorKind::InvalidData, error)))?;
        if id.node != options.node_id {
            return Err(QuorumError::OtherNode { dir: dir.into(), found: id.node, given: options.node_id });
        }
        let cluster_id = snapshot.image.cluster_id();
        if let Some(given) = options.cluster_id.clone().filter(|given| given != cluster_id) {
            return Err(QuorumError::OtherCluster { dir: dir.into(), found: cluster_id.clone(), given });
        }
        Ok((Self::new(options, id, found.recover().map_err(unusable)?, log), snapshot))
    }

    /// A lone voter's first election and first entry are foregone, so one write records their result.
    fn form(options: &Options) -> io::Result<(Self, Snapshot)> {
        if options.dir.holds_store()? {
            // A new cluster would know none of their topics, and so delete them.
            let message =
                "it is missing, though the directory holds partition logs: restore it, or use an empty directory";
            return Err(io::Error::new(ErrorKind::NotFound, message));
        }
        let id = VoterId { node: options.node_id, directory: options.random.uuid() };
        let cluster_id = options.cluster_id.clone().unwrap_or_else(|| ClusterId(options.random.uuid().to_string()));
        let vote = Vote::new_committed(1, id);
        let last = LogId::new(vote.leader_id, 0);
        let membership = StoredMembership::new(Some(last), Membership::new(vec![BTreeSet::from([id])], ()));
        let snapshot = Snapshot { last, membership, image: Arc::new(Image::new(cluster_id, options.random.uuid())) };
        let log = Log::after(last, vote);
        let journal = Journal::create(&options.dir, &stored::encode(&log.base(id, snapshot.clone())))?;
        Ok((Self::new(options, id, journal, log), snapshot))
    }

    fn new(options: &Options, id: VoterId, journal: Journal, log: Log) -> Self {
        let (journal, log) = (Arc::new(Mutex::new(Some(journal))), Arc::new(Mutex::new(log)));
        Self { id, threads: options.threads.clone(), journal, log }
    }

    /// Runs `work` on this store where it may block.
    pub(super) async fn offload<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        let store = self.clone();
        self.threads.run(move || work(&store)).await
    }

    /// Makes sure that entries of this size will not find the disk full. On failure, also says how much room there is.
    pub(super) fn make_room(&self, bytes: usize) -> Result<(), (io::Error, usize)> {
        let mut journal = self.journal.lock();
        let journal = journal.as_mut().ok_or_else(|| (closed(), 0))?;
        journal.make_room(bytes).map_err(|error| (error, journal.room_bytes()))
    }

    /// Replaces the journal with one that starts at `snapshot`.
    pub(super) fn restart_at(&self, snapshot: Snapshot) -> Result<(), CreateError> {
        let mut slot = self.journal.lock();
        let dir = slot.as_ref().ok_or_else(|| CreateError::Broken(closed()))?.dir();
        let base = self.log.lock().base(self.id, snapshot);
        let created = Journal::create(dir, &stored::encode(&base));
        if matches!(created, Err(CreateError::Broken(_))) {
            *slot = None;
        }
        *slot = Some(created?);
        Ok(())
    }

    /// Lets go of the directory, whichever of openraft's tasks still hold a clone.
    pub(super) fn close(&self) {
        self.journal.lock().take();
    }

    async fn write(&self, changes: Vec<Change>) -> io::Result<()> {
        self.offload(move |store| {
            let mut slot = store.journal.lock();
            let mut journal = slot.take().ok_or_else(closed)?;
            journal.append(&stored::encode(&changes))?;
            *slot = Some(journal);
            let mut log = store.log.lock();
            changes.into_iter().for_each(|change| log.apply(change));
            Ok(())
        })
        .await
    }
}

fn closed() -> io::Error {
    io::Error::other("the metadata log is closed")
}

fn replay(frames: &[Bytes]) -> Result<(VoterId, Snapshot, Log), DecodeError> {
    let Base { id, snapshot, mut changes } = stored::decode(&frames[0])?;
    for frame in &frames[1..] {
        changes.extend(stored::decode::<Vec<Change>>(frame)?);
    }
    let mut log = Log::after(snapshot.last, Vote::default());
    changes.into_iter().for_each(|change| log.apply(change));
    Ok((id, snapshot, log))
}

impl RaftLogReader<Types> for Store {
    async fn try_get_log_entries<R: RangeBounds<u64> + Send>(&mut self, range: R) -> StorageResult<Vec<Entry>> {
        Ok(self.log.lock().entries.range(range).map(|(_, entry)| entry.clone()).collect())
    }
}

impl RaftLogStorage<Types> for Store {
    type LogReader = Self;

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn get_log_state(&mut self) -> StorageResult<LogState<Types>> {
        let log = self.log.lock();
        let last = log.entries.last_key_value().map_or(log.purged, |(_, entry)| entry.log_id);
        Ok(LogState { last_purged_log_id: Some(log.purged), last_log_id: Some(last) })
    }

    async fn read_vote(&mut self) -> StorageResult<Option<Vote>> {
        Ok(Some(self.log.lock().vote))
    }

    async fn save_vote(&mut self, vote: &Vote) -> StorageResult<()> {
        let vote = durable(*vote, self.id);
        if vote != durable(self.log.lock().vote, self.id) {
            self.write(vec![Change::Vote(vote)]).await.map_err(|error| StorageIOError::write_vote(&error))?;
        }
        Ok(())
    }

    async fn append<I>(&mut self, entries: I, flushed: LogFlushed<Types>) -> StorageResult<()>
    where
        I: IntoIterator<Item = Entry> + Send,
    {
        let changes = entries.into_iter().map(Change::Append).collect();
        self.write(changes).await.map_err(|error| StorageIOError::write_logs(&error))?;
        flushed.log_io_completed(Ok(()));
        Ok(())
    }

    async fn truncate(&mut self, first: LogId) -> StorageResult<()> {
        Ok(self.write(vec![Change::Truncate(first.index)]).await.map_err(|error| StorageIOError::write_logs(&error))?)
    }

    /// Frees memory only. The journal sheds entries in [`Store::restart_at`], which a full disk may put off.
    async fn purge(&mut self, last: LogId) -> StorageResult<()> {
        let mut log = self.log.lock();
        log.entries = log.entries.split_off(&(last.index + 1));
        log.purged = last;
        Ok(())
    }
}
