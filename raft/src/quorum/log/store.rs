//! A voter's vote and entries: in memory for reading, and in the journal before Raft hears that they are safe.

use std::collections::BTreeMap;
use std::io;
use std::ops::{Range, RangeBounds};
use std::sync::{Arc, Weak};

use klamm_protocol::wire::DecodeError;
use openraft::storage::{LogFlushed, RaftLogStorage};
use openraft::{LogState, RaftLogReader, StorageIOError};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::journal::{CreateError, Journal};
use super::record::{Base, Change, State, entry_bytes};
use super::soundness;
use crate::env::Threads;
use crate::quorum::types::{Entry, LogId, Snapshot, StorageResult, Types, Vote, VoterId, is_for_no_one};
use crate::stored;

/// A message takes no further entry once it is this large.
const BATCH_BYTES: usize = 256 << 10;
/// Room in the journal that only vital commands and elections may use.
const SPARE_BYTES: usize = 16 << 10;
/// The part of it that only elections may use.
const ELECTION_BYTES: usize = 1 << 10;
/// Enough for the votes and the first entry of one election.
const ONE_ELECTION_BYTES: usize = 384;

/// Clones share one store.
#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) id: VoterId,
    pub(crate) threads: Arc<dyn Threads>,
    shared: Arc<Shared>,
}

struct Shared {
    /// `None` once closed or broken. It is held across syncs, and taken before `log`.
    journal: Mutex<Option<Journal>>,
    log: Mutex<Log>,
    /// Raft's own reports wait for its next flush, and pings must not.
    votes: watch::Sender<Vote>,
    /// For each piece of work on the disk that is still awaited, when it began.
    works: Mutex<Vec<Weak<Instant>>>,
    is_full: watch::Sender<bool>,
}

/// What room is wanted for.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    Entries { bytes: usize },
    Election,
}

/// The journal cannot grow.
pub(crate) struct Shortage {
    pub(crate) cause: io::Error,
    /// What is left for such a need.
    pub(crate) room_bytes: usize,
}

pub(super) struct Log {
    vote: Vote,
    /// The entry before the first of `entries`.
    purged: LogId,
    entries: BTreeMap<u64, Entry>,
}

impl Log {
    pub(super) fn after(purged: LogId, vote: Vote) -> Self {
        Self { vote, purged, entries: BTreeMap::new() }
    }

    pub(super) fn replay(id: VoterId, mut snapshot: Snapshot, changes: Vec<Change>) -> (Snapshot, Self) {
        let mut log = Self::after(snapshot.last, Vote::default());
        for change in changes {
            if let Change::Install(later) = &change {
                snapshot = later.clone();
            }
            log.apply(change);
        }
        log.purge(snapshot.last);
        log.vote = durable(log.vote, id);
        (snapshot, log)
    }

    pub(super) fn check(&self, snapshot: &Snapshot, lone: Option<VoterId>) -> Result<(), DecodeError> {
        soundness::check(snapshot, self.entries.values(), self.vote, lone)
    }

    fn apply(&mut self, change: Change) {
        match change {
            Change::Vote(vote) => self.vote = vote,
            Change::Append(entry) => drop(self.entries.insert(entry.log_id.index, entry)),
            Change::Truncate(index) => drop(self.entries.split_off(&index)),
            Change::Install(snapshot) => self.purge(snapshot.last),
        }
    }

    fn purge(&mut self, last: LogId) {
        self.entries = self.entries.split_off(&last.index.saturating_add(1));
        self.purged = last;
    }

    fn last(&self) -> LogId {
        self.entries.last_key_value().map_or(self.purged, |(_, entry)| entry.log_id)
    }

    fn batch(&self, indexes: Range<u64>) -> Vec<Entry> {
        let mut bytes = 0;
        let fits = |entry: &&Entry| {
            let has_room = bytes < BATCH_BYTES;
            bytes += entry_bytes(entry);
            has_room
        };
        self.entries.range(indexes).map(|(_, entry)| entry).take_while(fits).cloned().collect()
    }

    /// The first frame of a journal that starts at `snapshot`.
    pub(super) fn base(&self, id: VoterId, snapshot: Snapshot) -> Base {
        let entries = self.entries.range(snapshot.last.index + 1..).map(|(_, entry)| Change::Append(entry.clone()));
        let changes = [Change::Vote(durable(self.vote, id))].into_iter().chain(entries).collect();
        Base { id, state: State::Voter { snapshot, changes } }
    }
}

/// A vote as the journal holds it. That a voter won is left out, so that after a restart it stands for election again.
fn durable(vote: Vote, id: VoterId) -> Vote {
    Vote { committed: vote.committed && vote.leader_id.node_id != id, ..vote }
}

impl Store {
    pub(super) fn new(id: VoterId, threads: Arc<dyn Threads>, journal: Journal, log: Log) -> Self {
        let shared = Shared {
            journal: Mutex::new(Some(journal)),
            votes: watch::Sender::new(log.vote),
            log: Mutex::new(log),
            works: Mutex::default(),
            is_full: watch::Sender::new(false),
        };
        Self { id, threads, shared: Arc::new(shared) }
    }

    pub(crate) fn vote(&self) -> Vote {
        *self.shared.votes.borrow()
    }

    pub(crate) fn votes(&self) -> watch::Receiver<Vote> {
        self.shared.votes.subscribe()
    }

    pub(crate) fn last(&self) -> LogId {
        self.shared.log.lock().last()
    }

    /// Some of these entries from the first on, unless a snapshot has taken their place.
    pub(crate) fn read(&self, indexes: Range<u64>) -> Option<Vec<Entry>> {
        let log = self.shared.log.lock();
        (indexes.start > log.purged.index).then(|| log.batch(indexes.start..indexes.end.max(indexes.start)))
    }

    /// What those of these entries take that the log does not hold yet. A new leader repeats many.
    pub(crate) fn lacking_bytes(&self, entries: &[Entry]) -> usize {
        let log = self.shared.log.lock();
        let is_held =
            |id: LogId| id.index <= log.purged.index || log.entries.get(&id.index).is_some_and(|own| own.log_id == id);
        entries.iter().filter(|entry| !is_held(entry.log_id)).map(entry_bytes).sum()
    }

    /// When the oldest work on the disk that is under way began.
    pub(crate) fn writing_since(&self) -> Option<Instant> {
        self.shared.works.lock().iter().find_map(Weak::upgrade).map(|began| *began)
    }

    /// Whether the journal has failed to grow since it last had room for entries.
    pub(crate) fn is_full(&self) -> bool {
        *self.shared.is_full.borrow()
    }

    pub(crate) async fn await_full(&self) {
        _ = self.shared.is_full.subscribe().wait_for(|&is_full| is_full).await;
    }

    /// Runs `work` on this store where it may block.
    pub(crate) async fn offload<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        let (store, began) = (self.clone(), Arc::new(Instant::now()));
        self.shared.works.lock().retain(|work| work.strong_count() > 0);
        self.shared.works.lock().push(Arc::downgrade(&began));
        self.threads.run(move || work(&store)).await
    }

    /// Whether a write of this size is sure not to find the disk full, if need be by using the spare room.
    pub(crate) async fn admits(&self, need: Need) -> bool {
        let bytes = match need {
            Need::Entries { bytes } => bytes,
            Need::Election => ONE_ELECTION_BYTES,
        };
        self.offload(move |store| store.make_room(need).err().is_none_or(|shortage| shortage.room_bytes >= bytes)).await
    }

    /// Makes sure that a write leaves the spare room whole. It waits for the disk.
    pub(crate) fn make_room(&self, need: Need) -> Result<(), Shortage> {
        let (bytes, kept_bytes) = match need {
            Need::Entries { bytes } => (bytes, ELECTION_BYTES),
            Need::Election => (0, 0),
        };
        let mut journal = self.shared.journal.lock();
        let journal = journal.as_mut().ok_or_else(|| Shortage { cause: closed(), room_bytes: 0 })?;
        let made = journal.make_room(bytes + SPARE_BYTES);
        match (&made, need) {
            (Err(cause), _) if !self.shared.is_full.send_replace(true) => {
                tracing::warn!("the metadata log cannot grow: {cause}")
            }
            (Ok(()), Need::Entries { .. }) => _ = self.shared.is_full.send_replace(false),
            _ => {}
        }
        made.map_err(|cause| Shortage { cause, room_bytes: journal.room_bytes().saturating_sub(kept_bytes) })
    }

    /// Replaces the journal with one that starts at `snapshot`. It waits for the disk.
    pub(crate) fn restart_at(&self, snapshot: Snapshot) -> Result<(), CreateError> {
        let mut slot = self.shared.journal.lock();
        let dir = slot.as_ref().ok_or_else(|| CreateError::Broken(closed()))?.dir();
        let log = self.shared.log.lock();
        // Entries that followed this snapshot are gone from memory, and only the present journal has them.
        if log.purged.index > snapshot.last.index {
            return Ok(());
        }
        let base = log.base(self.id, snapshot);
        drop(log);
        let created = Journal::create(dir, &stored::encode(&base));
        if matches!(created, Err(CreateError::Broken(_))) {
            *slot = None;
        }
        *slot = Some(created?);
        Ok(())
    }

    /// Makes a leader's snapshot durable, in the room that it was admitted to if there is no other. It waits too.
    pub(crate) fn install(&self, snapshot: Snapshot) -> io::Result<()> {
        match self.restart_at(snapshot.clone()) {
            Err(CreateError::NoRoom(_)) => self.write_now(vec![Change::Install(snapshot)]),
            restarted => Ok(restarted?),
        }
    }

    /// Lets go of the directory, whichever of openraft's tasks still hold a clone.
    pub(crate) fn close(&self) {
        self.shared.journal.lock().take();
    }

    async fn write(&self, changes: Vec<Change>) -> io::Result<()> {
        self.offload(|store| store.write_now(changes)).await
    }

    fn write_now(&self, changes: Vec<Change>) -> io::Result<()> {
        let mut slot = self.shared.journal.lock();
        let mut journal = slot.take().ok_or_else(closed)?;
        journal.append(&stored::encode(&changes))?;
        *slot = Some(journal);
        let mut log = self.shared.log.lock();
        changes.into_iter().for_each(|change| log.apply(change));
        Ok(())
    }
}

fn closed() -> io::Error {
    io::Error::other("the metadata log is closed")
}

impl RaftLogReader<Types> for Store {
    async fn try_get_log_entries<R: RangeBounds<u64> + Send>(&mut self, range: R) -> StorageResult<Vec<Entry>> {
        Ok(self.shared.log.lock().entries.range(range).map(|(_, entry)| entry.clone()).collect())
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> StorageResult<Vec<Entry>> {
        Ok(self.read(start..end).unwrap_or_default())
    }
}

impl RaftLogStorage<Types> for Store {
    type LogReader = Self;

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn get_log_state(&mut self) -> StorageResult<LogState<Types>> {
        let log = self.shared.log.lock();
        Ok(LogState { last_purged_log_id: Some(log.purged), last_log_id: Some(log.last()) })
    }

    async fn read_vote(&mut self) -> StorageResult<Option<Vote>> {
        Ok(Some(self.vote()))
    }

    /// Only a vote for another candidate is a promise. That one has won, the next append says again.
    async fn save_vote(&mut self, vote: &Vote) -> StorageResult<()> {
        if !is_for_no_one(vote) && vote.leader_id != self.shared.log.lock().vote.leader_id {
            let change = Change::Vote(durable(*vote, self.id));
            self.write(vec![change]).await.map_err(|error| StorageIOError::write_vote(&error))?;
        }
        self.shared.votes.send_replace(*vote);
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
        self.shared.log.lock().purge(last);
        Ok(())
    }
}
