//! All the logs of one node.

mod checkpoint;
mod checkpoint_file;
mod compact;
mod maintain;
mod reclaim;
mod recovery;
mod table;

use std::fmt;
use std::io;
use std::sync::Arc;

use klamm_protocol::Timestamp;
use klamm_protocol::wire::Writer;
use parking_lot::Mutex;

use crate::agenda::Agenda;
use crate::disk::Space;
use crate::files::Files;
use crate::health::{Alarm, Health};
use crate::journal::{Head, Journal, Kind, Link};
use crate::log::Context;
use crate::{DataDir, Error, Log, LogConfig, LogId, OpenError, StoreConfig};
use compact::Compactions;
use maintain::Books;
use table::Table;

/// An empty file that says that the last checkpoint covers everything.
const CLEAN_MARK: &str = "clean";
const DELETIONS_PER_RECORD: usize = 4096;

/// The logs of one data directory. Dropping it writes nothing, and is to the files what `kill -9` is.
pub struct Store {
    context: Arc<Context>,
    table: Table,
    /// Held while maintenance runs.
    books: Mutex<Books>,
    compactions: Compactions,
    was_clean: bool,
}

impl fmt::Debug for Store {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Store({:?})", self.context.files.dir.path())
    }
}

impl Store {
    /// Recovers the logs of a directory, and returns them in the order of their ids. They run no retention and no
    /// compaction until they are given a config. Blocking.
    ///
    /// `wake` asks for a call of [`Store::maintain`]. It is called under locks, so it must only signal another thread.
    pub fn open(
        dir: DataDir,
        config: StoreConfig,
        now: Timestamp,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<(Self, Vec<Log>), OpenError> {
        let (path, alarm) = (dir.path().to_owned(), Alarm::new(wake));
        let files = Arc::new(Files::new(dir.clone(), Health::new(dir, alarm.clone()), config.max_open_files));
        let agenda = Arc::new(Agenda::new(&config, alarm.clone()));
        let journal = Journal::new(files.clone(), agenda.clone(), config.shared_file_bytes);
        let context = Arc::new(Context { config, files, agenda, journal, next_serial: 0.into() });
        let recovered = recovery::recover(context, now).map_err(|cause| OpenError { path, cause })?;
        alarm.ring();
        Ok(recovered)
    }

    /// Whether the directory was last left by [`Store::close`]. A new one was not.
    pub fn was_clean(&self) -> bool {
        self.was_clean
    }

    /// Makes an empty log, with no I/O. No other log of the store may have its id.
    pub fn create(&self, id: LogId, config: Arc<LogConfig>) -> Log {
        self.table.insert(|slot| Log::new(self.context.clone(), id, Some(config), slot))
    }

    /// Deletes logs. It syncs nothing, so a crash may bring one back; their files go after the next checkpoint.
    pub fn delete(&self, logs: impl IntoIterator<Item = Log>) {
        let ids: Vec<LogId> = logs.into_iter().filter(Log::delete).map(|log| log.id()).collect();
        if ids.is_empty() {
            return;
        }
        if let Err(error) = ids.chunks(DELETIONS_PER_RECORD).try_for_each(|ids| self.record_deletion(ids)) {
            tracing::debug!("a deletion is left for the next checkpoint to record: {error}");
        }
        self.context.agenda.want_checkpoint();
    }

    /// Whether appends have run so far ahead of the disk that the kernel would soon stall them. Maintenance ends it.
    pub fn is_congested(&self, now: Timestamp) -> bool {
        let Context { agenda, files, .. } = &*self.context;
        agenda.is_congested(now) && !files.dir.is_full() && self.check().is_ok()
    }

    /// Fails if the store takes no more writes, because a sync has failed or it is closed.
    pub fn check(&self) -> Result<(), Error> {
        self.context.files.health.check_writable()
    }

    pub fn space(&self) -> io::Result<Space> {
        let dir = &self.context.files.dir;
        dir.disk().space(dir.path())
    }

    /// Removes what retention no longer keeps, and returns the logs whose start has moved. Blocking.
    pub fn enforce_retention(&self, now: Timestamp) -> Vec<Log> {
        let mut moved = Vec::new();
        for log in self.context.agenda.retention.take_due(now).filter_map(|slot| self.table.get(slot)) {
            match log.enforce_retention(now) {
                Ok(true) => moved.push(log),
                Ok(false) => {}
                Err(error) => report("retention", &error),
            }
        }
        if !moved.is_empty() {
            let journal = &self.context.journal;
            journal.sync(journal.end()).unwrap_or_else(|error| report("retention", &error));
        }
        moved
    }

    /// Refuses further writes, makes everything durable, and marks the directory as clean. Blocking.
    pub fn close(&self) -> Result<(), Error> {
        let (mut books, files) = (self.books.lock(), &self.context.files);
        self.check()?;
        files.health.close();
        // A pass that is running stops, and removes its unfinished segment: a clean start looks for no strays.
        drop(self.compactions.running.lock());
        files.health.insist(|| self.checkpoint(&mut books))?;
        self.remove_dropped(&mut books, usize::MAX)?;
        files.sync_names()?;
        files.health.insist(|| Ok(files.dir.create(CLEAN_MARK)?))?;
        files.health.sync(|| files.dir.sync())
    }

    fn record_deletion(&self, ids: &[LogId]) -> Result<(), Error> {
        self.check()?;
        let mut others = Writer::new();
        ids[1..].iter().for_each(|id| others.put(id));
        let head = Head { kind: Kind::Delete, log: ids[0], previous: Link::default() };
        self.context.files.health.insist(|| self.context.journal.append(head, &[others.as_bytes()])).map(drop)
    }
}

/// Logs a failure of background work, unless it is of a kind that was logged when it arose.
fn report(work: &str, error: &Error) {
    if let Error::Io(error) = error {
        tracing::warn!("{work} failed, and will be tried again: {error}");
    }
}
