//! A disk that can be taken away from a node, so that another may start on its directory in the same process.

use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};

use super::{Disk, File, Lock, Space, Wait};

/// Passes calls on to another disk until [`RevocableDisk::revoke`].
#[derive(Debug)]
pub struct RevocableDisk {
    disk: Arc<dyn Disk>,
    gate: Arc<Gate>,
    locks: Mutex<Vec<LockSlot>>,
}

type LockSlot = Arc<Mutex<Option<Lock>>>;

impl RevocableDisk {
    pub fn new(disk: Arc<dyn Disk>) -> Self {
        Self { disk, gate: Arc::default(), locks: Mutex::default() }
    }

    /// Fails every later call, on this disk and its files, waits for the running ones, and then releases its locks.
    pub fn revoke(&self) {
        self.gate.revoked.store(true, Ordering::SeqCst);
        drop(self.gate.running.write());
        for slot in self.locks.lock().drain(..) {
            slot.lock().take();
        }
    }

    fn wrap(&self, open: impl FnOnce() -> io::Result<Arc<dyn File>>) -> io::Result<Arc<dyn File>> {
        Ok(Arc::new(RevocableFile { file: self.gate.pass(open)?, gate: self.gate.clone() }))
    }
}

#[derive(Debug, Default)]
struct Gate {
    revoked: AtomicBool,
    running: RwLock<()>,
}

impl Gate {
    fn pass<T>(&self, call: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        match self.running.try_read() {
            Some(_running) if !self.revoked.load(Ordering::SeqCst) => call(),
            _ => Err(io::Error::other("the node has stopped, and its disk was revoked")),
        }
    }
}

#[derive(Debug)]
struct RevocableLock(LockSlot);

impl Drop for RevocableLock {
    fn drop(&mut self) {
        self.0.lock().take();
    }
}

impl Disk for RevocableDisk {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.gate.pass(|| self.disk.create_dir(path))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.wrap(|| self.disk.create(path))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.wrap(|| self.disk.open(path))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.gate.pass(|| self.disk.rename(from, to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.gate.pass(|| self.disk.remove(path))
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        self.gate.pass(|| self.disk.list(dir))
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        self.gate.pass(|| self.disk.sync_dir(dir))
    }

    fn lock(&self, path: &Path) -> io::Result<Lock> {
        self.gate.pass(|| {
            let slot = Arc::new(Mutex::new(Some(self.disk.lock(path)?)));
            self.locks.lock().push(slot.clone());
            Ok(Box::new(RevocableLock(slot)) as Lock)
        })
    }

    fn space(&self, dir: &Path) -> io::Result<Space> {
        self.gate.pass(|| self.disk.space(dir))
    }
}

#[derive(Debug)]
struct RevocableFile {
    file: Arc<dyn File>,
    gate: Arc<Gate>,
}

impl File for RevocableFile {
    fn size(&self) -> io::Result<u64> {
        self.gate.pass(|| self.file.size())
    }

    fn read_at(&self, buffer: &mut [u8], position: u64, wait: Wait) -> io::Result<()> {
        self.gate.pass(|| self.file.read_at(buffer, position, wait))
    }

    fn write_at(&self, parts: &[&[u8]], position: u64) -> io::Result<()> {
        self.gate.pass(|| self.file.write_at(parts, position))
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.gate.pass(|| self.file.truncate(size))
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        self.gate.pass(|| self.file.allocate(size))
    }

    fn sync(&self) -> io::Result<()> {
        self.gate.pass(|| self.file.sync())
    }

    fn sync_file_system(&self) -> io::Result<()> {
        self.gate.pass(|| self.file.sync_file_system())
    }

    fn start_write_back(&self, position: u64, len: u64) -> io::Result<()> {
        self.gate.pass(|| self.file.start_write_back(position, len))
    }

    fn is_cached(&self, position: u64, len: u64) -> bool {
        self.gate.pass(|| Ok(self.file.is_cached(position, len))).unwrap_or(false)
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.file.descriptor().filter(|_| !self.gate.revoked.load(Ordering::SeqCst))
    }
}
