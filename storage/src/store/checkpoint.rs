//! Taking a checkpoint, while the logs go on changing.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::Relaxed;

use super::checkpoint_file::{Draft, PREFIX, Trailer, name};
use super::{Books, Store};
use crate::agenda::{Changes, Slot};
use crate::disk::{File, unless};
use crate::log::{Context, Reach, Unsynced};
use crate::{Error, Log};

/// Past this many segments, one sync of the whole file system costs less than one for each.
const MAX_SINGLE_SYNCS: usize = 128;
/// Bounds the files that a start opens.
const MAX_DELTAS: u64 = 256;

/// The logs that a checkpoint lists.
#[derive(Default)]
struct Captured {
    /// Kept small, since there may be millions. Only a checkpoint frees a slot, so each still names its log afterwards.
    present: Vec<(Slot, Reach)>,
    /// Those of them with segments to sync.
    unsettled: Vec<(Log, Unsynced)>,
    deleted: BTreeMap<Slot, Log>,
}

impl Store {
    /// Makes every change so far durable, so that recovery starts from here.
    pub(super) fn checkpoint(&self, books: &mut Books) -> Result<(), Error> {
        let Context { agenda, journal, next_serial, files, .. } = &*self.context;
        files.health.check_not_failed()?;
        agenda.checkpoint_wanted.store(false, Relaxed);
        // A log is listed as changed before it takes a serial or writes a record, so these come before the list.
        let (backlog, replay_from, next_serial) = (agenda.backlog(), journal.end(), next_serial.load(Relaxed));
        let mut changes = std::mem::take(&mut *agenda.changes.lock());
        let mut captured = Captured::default();
        if !changes.logs.is_empty() || replay_from != books.series.trailer.replay_from {
            let trailer = Trailer { replay_from, synced: replay_from, next_serial };
            if let Err(error) = self.write_checkpoint(books, &changes.logs, trailer, &mut captured) {
                self.put_back(changes, &captured);
                return Err(error);
            }
        }
        self.logs_of(&captured).for_each(|(log, reach)| log.note_synced(reach));
        captured.unsettled.iter().for_each(|(log, unsynced)| log.note_settled(unsynced));
        self.free_slots(&captured.deleted);
        books.removable.append(&mut changes.dropped);
        agenda.clear_backlog(backlog);
        Ok(())
    }

    fn write_checkpoint(
        &self,
        books: &mut Books,
        changed: &[Slot],
        mut trailer: Trailer,
        captured: &mut Captured,
    ) -> Result<(), Error> {
        let (series, files) = (&mut books.series, &self.context.files);
        let deltas_are_large = series.delta_bytes >= series.base_bytes / 2 || series.deltas >= MAX_DELTAS;
        let is_base = series.number == 0
            || books.needs_base
            || changed.len() >= self.table.len()
            || deltas_are_large && !files.dir.is_full();
        let name = name(series.number + 1, is_base);

        let fill = |file: &dyn File| self.fill(file, (!is_base).then_some(changed), &mut trailer, captured);
        let (file, size_bytes) = files.dir.draft(&name, fill)?;
        // If this fails, a base may have its name all the same, and would hide a delta of the same number.
        books.needs_base = is_base;
        files.health.sync(|| files.dir.publish(&name, &*file))?;
        books.needs_base = false;
        series.add(series.number + 1, is_base, size_bytes, trailer);
        if is_base && let Err(error) = self.remove_checkpoints_but(&name) {
            super::report("removing old checkpoints", &error.into());
        }
        Ok(())
    }

    /// Writes the `changed` logs, or else all, and syncs what their entries refer to. Returns the size of the file.
    fn fill(
        &self,
        file: &dyn File,
        changed: Option<&[Slot]>,
        trailer: &mut Trailer,
        captured: &mut Captured,
    ) -> Result<u64, Error> {
        let mut draft = Draft::begin(file)?;
        captured.present.reserve_exact(changed.map_or(self.table.len(), <[Slot]>::len));
        let mut capture = |(slot, log): (Slot, Log)| {
            // A base lists no deleted log. A delta does, before any newer log that has taken its id.
            let is_left_out = changed.is_none() && log.is_deleted();
            match if is_left_out { None } else { log.capture(draft.entry()?) } {
                Some(unsynced) => {
                    captured.present.push((slot, unsynced.reach));
                    captured.unsettled.extend((unsynced.segment_count() > 0).then_some((log, unsynced)));
                }
                None => drop(captured.deleted.insert(slot, log)),
            }
            io::Result::Ok(())
        };
        match changed {
            Some(slots) => {
                slots.iter().filter_map(|&slot| Some((slot, self.table.get(slot)?))).try_for_each(&mut capture)
            }
            None => self.table.iter().try_for_each(&mut capture),
        }?;
        trailer.synced = self.context.journal.end();
        self.settle(&captured.unsettled)?;
        self.context.journal.sync(trailer.synced)?;
        Ok(draft.finish(trailer)?)
    }

    fn settle(&self, logs: &[(Log, Unsynced)]) -> Result<(), Error> {
        let files = &self.context.files;
        let sync_all = || unless(ErrorKind::Unsupported, files.dir.sync_file_system());
        let are_many = logs.iter().map(|(_, unsynced)| unsynced.segment_count()).sum::<usize>() > MAX_SINGLE_SYNCS;
        if !are_many || files.health.sync(sync_all)?.is_none() {
            logs.iter().try_for_each(|(log, unsynced)| log.settle(unsynced))?;
        }
        files.sync_names()
    }

    /// Leaves the changes of a failed checkpoint to the next.
    fn put_back(&self, mut changes: Changes, captured: &Captured) {
        let agenda = &self.context.agenda;
        self.logs_of(captured).for_each(|(log, _)| log.uncapture());
        let mut newer = agenda.changes.lock();
        changes.logs.append(&mut newer.logs);
        let mut listed = BTreeSet::new();
        changes.logs.retain(|slot| listed.insert(*slot));
        changes.dropped.append(&mut newer.dropped);
        *newer = changes;
        agenda.checkpoint_wanted.store(true, Relaxed);
    }

    fn logs_of(&self, captured: &Captured) -> impl Iterator<Item = (Log, Reach)> {
        captured.present.iter().filter_map(|&(slot, reach)| Some((self.table.get(slot)?, reach)))
    }

    fn free_slots(&self, deleted: &BTreeMap<Slot, Log>) {
        for (slot, log) in deleted {
            log.retire();
            self.table.remove(*slot);
        }
    }

    fn remove_checkpoints_but(&self, kept: &str) -> io::Result<()> {
        let dir = &self.context.files.dir;
        dir.list()?
            .iter()
            .filter(|name| name.starts_with(PREFIX) && *name != kept)
            .try_for_each(|name| dir.remove(name))
    }
}
