//! Files and directories that remember what of them is durable, and what a power loss does to the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rand::Rng;
use rand::rngs::StdRng;

/// Smaller than a real sector, so that the short records of tests are torn too.
const SECTOR_BYTES: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Contents {
    pub(super) bytes: Vec<u8>,
    durable: Vec<u8>,
    unsynced: Vec<Edit>,
}

#[derive(Debug)]
pub(super) enum Edit {
    Write(usize, Vec<u8>),
    Resize(usize),
}

impl Edit {
    fn apply(&self, bytes: &mut Vec<u8>) {
        match self {
            Self::Write(position, written) => write(bytes, *position, written),
            Self::Resize(size) => bytes.resize(*size, 0),
        }
    }
}

fn write(bytes: &mut Vec<u8>, position: usize, written: &[u8]) {
    let end = position + written.len();
    bytes.resize(end.max(bytes.len()), 0);
    bytes[position..end].copy_from_slice(written);
}

impl Contents {
    pub(super) fn edit(&mut self, edit: Edit) {
        edit.apply(&mut self.bytes);
        self.unsynced.push(edit);
    }

    pub(super) fn sync(&mut self) {
        self.unsynced.drain(..).for_each(|edit| edit.apply(&mut self.durable));
    }

    /// As Linux does after a failed sync: the pages count as clean, though they were never written.
    pub(super) fn forget_unsynced(&mut self) {
        self.unsynced.clear();
    }

    pub(super) fn flip(&mut self, position: usize) {
        for bytes in [&mut self.bytes, &mut self.durable] {
            if let Some(byte) = bytes.get_mut(position) {
                *byte = !*byte;
            }
        }
    }

    fn lose_power(&mut self, rng: &mut StdRng) {
        let survival = draw_survival(rng);
        for edit in self.unsynced.drain(..) {
            match edit {
                _ if rng.gen_bool(survival) => edit.apply(&mut self.durable),
                Edit::Write(position, written) if rng.gen_bool(0.5) => {
                    for (index, sector) in written.chunks(SECTOR_BYTES).enumerate().filter(|_| rng.gen_bool(0.5)) {
                        write(&mut self.durable, position + index * SECTOR_BYTES, sector);
                    }
                }
                _ => {}
            }
        }
        self.bytes.clone_from(&self.durable);
    }
}

/// The chance that each unsynced change of one file or directory reached the device.
fn draw_survival(rng: &mut StdRng) -> f64 {
    [0.0, 0.5, 0.9, 1.0][rng.gen_range(0..4)]
}

#[derive(Clone, Debug)]
pub(super) enum Entry {
    File(Arc<Mutex<Contents>>),
    Directory(Arc<Mutex<Directory>>),
}

/// Names that are set or removed together, as the two of a rename are.
pub(super) type Relink = Vec<(String, Option<Entry>)>;

#[derive(Debug, Default)]
pub(super) struct Directory {
    pub(super) entries: BTreeMap<String, Entry>,
    durable: BTreeMap<String, Entry>,
    unsynced: Vec<Relink>,
}

fn relink(entries: &mut BTreeMap<String, Entry>, change: Relink) {
    for (name, entry) in change {
        match entry {
            Some(entry) => entries.insert(name, entry),
            None => entries.remove(&name),
        };
    }
}

impl Directory {
    pub(super) fn relink(&mut self, change: Relink) {
        relink(&mut self.entries, change.clone());
        self.unsynced.push(change);
    }

    pub(super) fn sync(&mut self) {
        self.unsynced.drain(..).for_each(|change| relink(&mut self.durable, change));
    }

    pub(super) fn sync_tree(&mut self) {
        self.sync();
        for entry in self.entries.values() {
            match entry {
                Entry::File(file) => file.lock().sync(),
                Entry::Directory(dir) => dir.lock().sync_tree(),
            }
        }
    }

    pub(super) fn used_bytes(&self) -> u64 {
        let bytes = self.entries.values().map(|entry| match entry {
            Entry::File(file) => file.lock().bytes.len() as u64,
            Entry::Directory(dir) => dir.lock().used_bytes(),
        });
        bytes.sum()
    }

    pub(super) fn lose_power(&mut self, rng: &mut StdRng) {
        let survival = draw_survival(rng);
        self.unsynced.retain(|_| rng.gen_bool(survival));
        self.sync();
        self.entries.clone_from(&self.durable);
        for entry in self.entries.values() {
            match entry {
                Entry::File(file) => file.lock().lose_power(rng),
                Entry::Directory(dir) => dir.lock().lose_power(rng),
            }
        }
    }
}
