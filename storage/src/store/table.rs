//! The store's logs, each in a numbered slot by which the agenda names it.

use parking_lot::Mutex;

use crate::Log;
use crate::agenda::Slot;

#[derive(Default)]
pub(super) struct Table(Mutex<Slots>);

#[derive(Default)]
struct Slots {
    logs: Vec<Option<Log>>,
    free: Vec<Slot>,
}

impl Table {
    pub(super) fn insert(&self, make: impl FnOnce(Slot) -> Log) -> Log {
        let mut slots = self.0.lock();
        let slot = slots.free.pop().unwrap_or_else(|| {
            slots.logs.push(None);
            slots.logs.len() as Slot - 1
        });
        slots.logs[slot as usize].insert(make(slot)).clone()
    }

    pub(super) fn get(&self, slot: Slot) -> Option<Log> {
        self.0.lock().logs.get(slot as usize)?.clone()
    }

    pub(super) fn remove(&self, slot: Slot) {
        let mut slots = self.0.lock();
        if slots.logs[slot as usize].take().is_some() {
            slots.free.push(slot);
        }
    }

    pub(super) fn len(&self) -> usize {
        let slots = self.0.lock();
        slots.logs.len() - slots.free.len()
    }

    /// Every log that was there when this began, and maybe newer ones. The table is not locked between them.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Slot, Log)> {
        let slots = self.0.lock().logs.len() as Slot;
        (0..slots).filter_map(|slot| Some((slot, self.get(slot)?)))
    }
}
