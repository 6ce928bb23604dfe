//! The store's files: a bounded pool of open ones, appends that leave no hole, and syncs of their names.

mod aside;
mod name;

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::disk::{File, unless};
use crate::format::damage;
use crate::health::Health;
use crate::{DataDir, Error};
pub(crate) use aside::Aside;
use name::FileKey;
pub(crate) use name::{FileName, Part, SEGMENTS_DIR, SegmentName};

pub(crate) struct Files {
    pub(crate) dir: DataDir,
    pub(crate) health: Health,
    max_open: usize,
    pool: Mutex<Pool>,
    root: Directory,
    segments: Directory,
}

#[derive(Default)]
struct Pool {
    /// Each file, with the tick of its last use.
    open: BTreeMap<FileKey, (Arc<dyn File>, u64)>,
    tick: u64,
    removals: u64,
}

struct Directory {
    path: PathBuf,
    changed: AtomicBool,
    syncing: Mutex<()>,
}

impl Directory {
    /// Counts as changed, since the last process may have died before its sync.
    fn new(path: PathBuf) -> Self {
        Self { path, changed: true.into(), syncing: Mutex::default() }
    }
}

impl Files {
    pub(crate) fn new(dir: DataDir, health: Health, max_open: usize) -> Self {
        let (root, segments) = (Directory::new(dir.path().into()), Directory::new(dir.path().join(SEGMENTS_DIR)));
        Self { dir, health, max_open, pool: Mutex::default(), root, segments }
    }

    /// Opens a file to which `written_bytes` have been written.
    pub(crate) fn open(&self, name: FileName, written_bytes: u32) -> io::Result<Arc<dyn File>> {
        let removals = {
            let pool = &mut *self.pool.lock();
            pool.tick += 1;
            if let Some((file, used)) = pool.open.get_mut(&name.key()) {
                *used = pool.tick;
                return Ok(file.clone());
            }
            pool.removals
        };
        let missing = || io::Error::new(ErrorKind::NotFound, format!("{name} is missing"));
        let file = self.dir.open_file(&name.to_string())?.ok_or_else(missing)?;
        if written_bytes > 0 && file.size()? < written_bytes.into() {
            return Err(damage(format!("{name} is shorter than the {written_bytes} bytes that were written to it")));
        }
        self.keep_open(name, &file, Some(removals));
        Ok(file)
    }

    pub(crate) fn open_if_present(&self, name: FileName) -> io::Result<Option<Arc<dyn File>>> {
        unless(ErrorKind::NotFound, self.open(name, 0))
    }

    pub(crate) fn open_or_create(&self, name: FileName) -> io::Result<Arc<dyn File>> {
        self.open_if_present(name)?.map_or_else(|| self.create(name), Ok)
    }

    pub(crate) fn create(&self, name: FileName) -> io::Result<Arc<dyn File>> {
        let file = self.dir.create(&name.to_string())?;
        self.directory(name).changed.store(true, Ordering::SeqCst);
        self.keep_open(name, &file, None);
        Ok(file)
    }

    pub(crate) fn remove(&self, name: FileName) -> io::Result<()> {
        let removed = self.dir.remove(&name.to_string());
        self.forget(name);
        removed
    }

    pub(crate) fn remove_segment(&self, segment: SegmentName) -> io::Result<()> {
        Part::ALL.into_iter().try_for_each(|part| self.remove(segment.file(part)))
    }

    /// Writes at the end of a file, and cuts back what a failure leaves: it would hide all later appends from recovery.
    pub(crate) fn append(&self, file: &dyn File, parts: &[&[u8]], size: u32) -> Result<(), Error> {
        file.write_at(parts, size.into()).map_err(|error| match file.truncate(size.into()) {
            Ok(()) => error.into(),
            Err(cut) => self.health.fail(format!("a write failed ({error}), and so did undoing it ({cut})")),
        })
    }

    /// Makes the names of the shared files, and of the segments' directory, durable.
    pub(crate) fn sync_shared_names(&self) -> Result<(), Error> {
        self.sync_directory(&self.root)
    }

    pub(crate) fn sync_names(&self) -> Result<(), Error> {
        self.sync_directory(&self.segments)?;
        self.sync_shared_names()
    }

    fn sync_directory(&self, directory: &Directory) -> Result<(), Error> {
        let _syncing = directory.syncing.lock();
        if !directory.changed.swap(false, Ordering::SeqCst) {
            return Ok(());
        }
        let synced = self.health.sync(|| self.dir.disk().sync_dir(&directory.path));
        synced.inspect_err(|_| directory.changed.store(true, Ordering::SeqCst))
    }

    fn directory(&self, name: FileName) -> &Directory {
        match name {
            FileName::Shared(_) => &self.root,
            FileName::Segment(..) => &self.segments,
        }
    }

    /// Pools a file, unless a removal has come since it was opened: a pooled descriptor would keep its space in use.
    fn keep_open(&self, name: FileName, file: &Arc<dyn File>, removals_when_opened: Option<u64>) {
        let mut pool = self.pool.lock();
        if removals_when_opened.is_some_and(|removals| removals != pool.removals) {
            return;
        }
        pool.tick += 1;
        let tick = pool.tick;
        pool.open.insert(name.key(), (file.clone(), tick));
        if pool.open.len() > self.max_open {
            // An eighth goes at once, so that finding the least recently used is rare.
            let mut uses: Vec<u64> = pool.open.values().map(|(_, used)| *used).collect();
            let oldest_kept = *uses.select_nth_unstable(self.max_open / 8).1 + 1;
            let closing: Vec<_> = pool.open.extract_if(.., |_, (_, used)| *used < oldest_kept).collect();
            drop(pool);
            drop(closing);
        }
    }

    fn forget(&self, name: FileName) {
        self.directory(name).changed.store(true, Ordering::SeqCst);
        let mut pool = self.pool.lock();
        pool.removals += 1;
        let closing = pool.open.remove(&name.key());
        // Closing the last descriptor of a large removed file takes long.
        drop(pool);
        drop(closing);
    }
}
