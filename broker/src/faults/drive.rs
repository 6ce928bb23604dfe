//! The device under one node's files: what it has yet to store, and whether it has room.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use klamm_storage::disk::File;
use parking_lot::Mutex;
use walkdir::WalkDir;

#[derive(Debug, Default)]
pub(crate) struct Drive {
    /// For each file that has been written since its last sync, the size that it had before. An inode's number, unlike
    /// a name, stays with an open file.
    synced_sizes: Mutex<BTreeMap<u64, u64>>,
    /// Counts the syncs. Between two of them, a file's first write is all that need be noted.
    round: AtomicU64,
    is_full: AtomicBool,
    /// What the node has freed of a full disk. `None` until a write has failed, so that the first is sure to.
    room_bytes: Mutex<Option<u64>>,
}

/// What a drive needs to know of an open file.
#[derive(Debug)]
pub(super) struct Tag {
    inode: OnceLock<Option<u64>>,
    /// That of the last write.
    round: AtomicU64,
}

impl Tag {
    pub(super) fn new() -> Self {
        Self { inode: OnceLock::new(), round: u64::MAX.into() }
    }

    /// It is looked up when it is first needed, since many files are opened only to be read.
    fn inode(&self, file: &dyn File) -> Option<u64> {
        *self.inode.get_or_init(|| Some(rustix::fs::fstat(file.descriptor()?).ok()?.st_ino))
    }
}

impl Drive {
    pub(crate) fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    pub(crate) fn fill(&self) {
        self.is_full.store(true, Relaxed);
    }

    pub(crate) fn free(&self) {
        self.is_full.store(false, Relaxed);
        *self.room_bytes.lock() = None;
    }

    /// Cuts each file back to the size that it had at its last sync. Names, and bytes that were overwritten, stay as
    /// they are, which a power loss may leave them too. The node must have ended.
    pub(crate) fn lose_power(&self, directory: &Path) -> io::Result<()> {
        let synced_sizes = std::mem::take(&mut *self.synced_sizes.lock());
        for entry in WalkDir::new(directory) {
            let entry = entry?;
            let metadata = entry.metadata()?;
            let synced = synced_sizes.get(&metadata.ino()).filter(|&&size| metadata.is_file() && size < metadata.len());
            if let Some(&size) = synced {
                OpenOptions::new().write(true).open(entry.path())?.set_len(size)?;
            }
        }
        Ok(())
    }

    /// Comes before a write that ends at `end`. With no fault in force it mostly takes three loads.
    pub(super) fn admit_write(&self, file: &dyn File, tag: &Tag, end: impl FnOnce() -> u64) -> io::Result<()> {
        if self.is_full() {
            self.take_room(end().saturating_sub(file.size()?))?;
        }
        if tag.round.load(Relaxed) != self.round.load(Relaxed) {
            let (inode, mut synced_sizes) = (tag.inode(file), self.synced_sizes.lock());
            // The size is read under the lock, or it could be older than a sync that has ended meanwhile.
            if let Some(Entry::Vacant(entry)) = inode.map(|inode| synced_sizes.entry(inode)) {
                entry.insert(file.size()?);
            }
            tag.round.store(self.round.load(Relaxed), Relaxed);
        }
        Ok(())
    }

    fn take_room(&self, bytes: u64) -> io::Result<()> {
        if bytes > 0 {
            let mut room_bytes = self.room_bytes.lock();
            *room_bytes = Some(room_bytes.get_or_insert(0).checked_sub(bytes).ok_or(ErrorKind::StorageFull)?);
        }
        Ok(())
    }

    pub(super) fn note_truncation(&self, file: &dyn File, tag: &Tag, size: u64) {
        if let Some(inode) = tag.inode(file) {
            self.synced_sizes.lock().entry(inode).and_modify(|synced| *synced = size.min(*synced));
        }
    }

    /// Comes before a sync of one file.
    pub(super) fn note_sync(&self, file: &dyn File, tag: &Tag) {
        if let Some(inode) = tag.inode(file) {
            self.begin_round(|synced_sizes| _ = synced_sizes.remove(&inode));
        }
    }

    pub(super) fn note_sync_of_all(&self) {
        self.begin_round(BTreeMap::clear);
    }

    fn begin_round(&self, forget: impl FnOnce(&mut BTreeMap<u64, u64>)) {
        let mut synced_sizes = self.synced_sizes.lock();
        forget(&mut synced_sizes);
        self.round.fetch_add(1, Relaxed);
    }

    /// A new file may have the inode of one that was replaced.
    pub(super) fn note_creation(&self, file: &dyn File, tag: &Tag) {
        if let Some(inode) = tag.inode(file) {
            self.synced_sizes.lock().insert(inode, 0);
        }
    }

    pub(super) fn remove(&self, path: &Path, remove: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let removed = fs::metadata(path).ok();
        // First, since another file can have its inode from the moment of the removal.
        removed.iter().for_each(|file| _ = self.synced_sizes.lock().remove(&file.ino()));
        remove()?;
        if let Some((room_bytes, file)) = self.room_bytes.lock().as_mut().zip(removed) {
            *room_bytes += file.len();
        }
        Ok(())
    }
}
