//! Choosing the logs to compact: those that have changed, and those whose deadline has come.

use std::collections::BTreeMap;

use klamm_protocol::Timestamp;
use parking_lot::Mutex;

use super::{Store, report};
use crate::Cleaner;
use crate::agenda::{AT_ONCE, Deadlines, NEVER, Slot};

/// The deadlines of the compacted logs. They are kept here so that the other logs need no room for one.
#[derive(Default)]
pub(super) struct Compactions {
    by_slot: Mutex<BTreeMap<Slot, Timestamp>>,
    deadlines: Deadlines,
    /// Held during the visit to a log, so that one key map is all the memory that compaction takes.
    pub(super) running: Mutex<()>,
}

impl Compactions {
    fn set(&self, slot: Slot, due: Timestamp) {
        let mut by_slot = self.by_slot.lock();
        let earlier = if due == NEVER { by_slot.remove(&slot) } else { by_slot.insert(slot, due) };
        self.deadlines.change(slot, earlier.unwrap_or(NEVER), due);
    }
}

impl Store {
    /// Whether [`Store::compact`] has a log to look at.
    pub fn wants_compaction(&self, now: Timestamp) -> bool {
        !self.context.agenda.uncleaned.lock().is_empty()
            || self.compactions.deadlines.first().is_some_and(|due| due <= now)
    }

    /// Compacts the logs that are due. One that fails is tried again by the next call. Blocking.
    pub fn compact(&self, cleaner: &Cleaner) {
        let running = self.compactions.running.lock();
        let changed = std::mem::take(&mut *self.context.agenda.uncleaned.lock());
        for slot in changed {
            self.compactions.set(slot, self.table.get(slot).map_or(NEVER, |log| log.compaction_due()));
        }
        let due = self.compactions.deadlines.take_due((cleaner.clock)());
        drop(running);
        due.for_each(|slot| _ = self.visit(slot, cleaner));
    }

    /// Whether [`Store::compact_eager`] has a log to look at. `wake` is called when this becomes true.
    pub fn wants_eager_compaction(&self) -> bool {
        !self.context.agenda.eager.lock().is_empty()
    }

    /// Compacts the eager logs that have grown enough, and returns whether all went well. Blocking.
    pub fn compact_eager(&self, cleaner: &Cleaner) -> bool {
        let due = std::mem::take(&mut *self.context.agenda.eager.lock());
        due.into_iter().filter(|&slot| !self.visit(slot, cleaner)).count() == 0
    }

    fn visit(&self, slot: Slot, cleaner: &Cleaner) -> bool {
        let _running = self.compactions.running.lock();
        let visited = self.check().and_then(|()| self.table.get(slot).map_or(Ok(NEVER), |log| log.compact(cleaner)));
        let is_gone = || self.table.get(slot).is_none_or(|log| log.check().is_err());
        match &visited {
            Ok(due) => self.compactions.set(slot, *due),
            Err(error) => {
                report("compaction", error);
                self.compactions.set(slot, if is_gone() { NEVER } else { AT_ONCE });
            }
        }
        visited.is_ok()
    }
}
