//! Opening a store: the checkpoints, then the journal, then the own files that have grown.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use klamm_protocol::Timestamp;
use klamm_protocol::wire::Reader;
use parking_lot::Mutex;

use super::checkpoint_file::Series;
use super::compact::Compactions;
use super::table::Table;
use super::{Books, CLEAN_MARK, Store};
use crate::disk::unless;
use crate::files::{Aside, Part, SEGMENTS_DIR, SegmentName};
use crate::format::damage;
use crate::journal::{Event, Kind, Link, Position, Record};
use crate::log::{Context, Pending};
use crate::{Error, Log, LogId};

/// Recovery passes over each shared file that is missing, so their number needs a bound.
const MAX_MISSING_FILES: usize = 256;

struct Recovery {
    context: Arc<Context>,
    now: Timestamp,
    logs: BTreeMap<LogId, Log>,
    pending: BTreeMap<LogId, Pending>,
    /// The next checkpoint must say that these are gone.
    deleted: Vec<Log>,
}

pub(super) fn recover(context: Arc<Context>, now: Timestamp) -> Result<(Store, Vec<Log>), Error> {
    let (files, names) = (context.files.clone(), context.files.dir.list()?);
    let mut recovery = Recovery { context, now, logs: BTreeMap::new(), pending: BTreeMap::new(), deleted: Vec::new() };
    let (series, context) = (recovery.load_checkpoints(&names)?, recovery.context.clone());
    let trailer = series.trailer;
    if (trailer.synced.file - trailer.replay_from.file) as usize > names.len() + MAX_MISSING_FILES {
        return Err(
            damage(format!("the checkpoint reaches to {}, and most shared files are missing", trailer.synced)).into()
        );
    }
    let replay = context.journal.replay(trailer.replay_from, trailer.synced, |event| recovery.apply(event))?;

    // Nothing has been changed up to here, so a directory that cannot be read is left as it was.
    let has = |name| names.iter().any(|found| found == name);
    let was_clean = has(CLEAN_MARK) && recovery.pending.is_empty();
    if has(CLEAN_MARK) {
        files.dir.remove(CLEAN_MARK)?;
        files.sync_shared_names()?;
    }
    let aside = Aside::new(&files, now)?;
    let lost_records = replay.lost_records(&names);
    let is_new = !has(SEGMENTS_DIR);
    if is_new {
        unless(ErrorKind::AlreadyExists, files.dir.disk().create_dir(&files.dir.path().join(SEGMENTS_DIR)))?;
    }
    let mut differs = replay.met_damage();
    context.next_serial.fetch_max(trailer.next_serial, Relaxed);
    if !was_clean {
        differs |= recovery.catch_up(&aside)?;
        recovery.sweep(lost_records.then_some(trailer.next_serial), &aside)?;
    }
    // The shared files are cut last: should this start die, the next must still see that records were lost.
    context.journal.resume(&replay, &names, &aside)?;
    // Names that the last process removed, or that this one has, must not come back once they are used again.
    if lost_records || !was_clean && (!is_new || series.number > 0) {
        files.sync_names()?;
    }

    let (store, logs) = recovery.finish(series, was_clean);
    if differs {
        // A second replay, after further appends, would no longer end where this one did.
        files.health.insist(|| store.checkpoint(&mut store.books.lock()))?;
    } else if !context.agenda.changes.lock().logs.is_empty() {
        context.agenda.want_checkpoint();
    }
    Ok((store, logs))
}

impl Recovery {
    fn load_checkpoints(&mut self, names: &[String]) -> io::Result<Series> {
        // Building a map from the base at once takes a fraction of the time of a million insertions.
        let mut base = Vec::new();
        let series = Series::load(&self.context.files.dir, names, |reader, is_base| {
            if !is_base && !base.is_empty() {
                self.logs = std::mem::take(&mut base).into_iter().collect();
            }
            match Log::restore(&self.context, reader)? {
                (id, Some(log)) if is_base => base.push((id, log)),
                (id, Some(log)) => drop(self.logs.insert(id, log)),
                (id, None) => drop(self.logs.remove(&id)),
            }
            Ok(())
        });
        self.logs.append(&mut base.into_iter().collect());
        series
    }

    fn apply(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Record(record) if record.head.kind == Kind::Delete => {
                self.delete(record.head.log, record.link.start);
                let mut others = Reader::new(&record.payload);
                while !others.rest().is_empty() {
                    self.delete(others.get().map_err(damage)?, record.link.start);
                }
            }
            Event::Record(record) => self.replay(&record)?,
            Event::Damaged(id, at) => {
                if let Some(log) = self.logs.get(&id).filter(|log| log.last_record().start < at) {
                    log.replay_damage(&format!("its record at {at} is damaged"));
                }
            }
        }
        Ok(())
    }

    fn replay(&mut self, record: &Record) -> io::Result<()> {
        let (id, at) = (record.head.log, record.link.start);
        if record.head.previous == Link::default() {
            // It is a log's first record, so an older log of this id was deleted, with or without a record of that.
            self.delete(id, at);
        }
        let log = self.logs.entry(id).or_insert_with(|| Log::new(self.context.clone(), id, None, 0));
        // The checkpoint may have captured the log after this record.
        if log.last_record().start < at {
            let mut pending = self.pending.remove(&id).unwrap_or_default();
            log.replay(record, &mut pending, self.now)?;
            if !pending.is_empty() {
                self.pending.insert(id, pending);
            }
        }
        Ok(())
    }

    fn delete(&mut self, id: LogId, at: Position) {
        if let Some(log) = self.logs.get(&id).filter(|log| log.last_record().start < at).cloned() {
            log.replay_deletion();
            self.logs.remove(&id);
            self.pending.remove(&id);
            self.deleted.push(log);
        }
    }

    fn catch_up(&mut self, aside: &Aside) -> Result<bool, Error> {
        self.logs.iter().try_fold(false, |differs, (id, log)| {
            Ok(log.catch_up(&self.pending.remove(id).unwrap_or_default(), aside)? || differs)
        })
    }

    /// Drops the segment files that no log has. Those from `unexplained_from` on may be what lost records spoke of.
    fn sweep(&self, unexplained_from: Option<u64>, aside: &Aside) -> Result<(), Error> {
        let dir = &self.context.files.dir;
        let mut known = self.serials();
        // A segment that compaction has replaced is needed again, should this start die before its checkpoint.
        known.extend(self.context.agenda.changes.lock().dropped.iter().map(|name| name.serial));
        let mut strays = Vec::new();
        for name in dir.disk().list(&dir.path().join(SEGMENTS_DIR))?.iter().filter_map(|name| SegmentName::parse(name))
        {
            let is_offline = || self.logs.get(&name.log).is_some_and(|log| log.check().is_err());
            if known.insert(name.serial) && !is_offline() {
                if unexplained_from.is_some_and(|serial| name.serial >= serial) {
                    aside
                        .take(name.file(Part::Batches), "no log claims it, and records of the shared files are lost")?;
                }
                strays.push(name);
            }
        }
        self.context.next_serial.fetch_max(known.last().map_or(0, |serial| serial.saturating_add(1)), Relaxed);
        self.context.agenda.drop_segments(strays);
        Ok(())
    }

    fn serials(&self) -> BTreeSet<u64> {
        let mut serials = Vec::new();
        self.logs.values().for_each(|log| log.list_serials(&mut serials));
        serials.into_iter().collect()
    }

    fn finish(self, series: Series, was_clean: bool) -> (Store, Vec<Log>) {
        let (table, logs) = (Table::default(), self.logs.into_values().collect::<Vec<_>>());
        for log in self.deleted.iter().chain(&logs) {
            table.insert(|slot| {
                log.enlist(slot);
                log.clone()
            });
        }
        let books = Mutex::new(Books::new(series));
        (Store { context: self.context, table, books, compactions: Compactions::default(), was_clean }, logs)
    }
}
