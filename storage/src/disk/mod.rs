//! The seam between a node and its file system.
//!
//! Written bytes survive the process at once, and a power loss only after [`File::sync`]. Likewise a created, renamed or
//! removed name survives a power loss only after [`Disk::sync_dir`].

#[cfg(feature = "fake")]
mod fake;
mod os;
mod revocable;

use std::fmt::Debug;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

#[cfg(feature = "fake")]
pub use fake::FakeDisk;
pub use os::{OsDisk, PortableDisk};
pub use revocable::RevocableDisk;

const UNCHECKED_READ_BYTES: usize = 1 << 20;

/// Whether a read may wait for the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Fail with [`io::ErrorKind::WouldBlock`] unless the bytes are in memory.
    Never,
    Allowed,
}

/// The size of a file system, and how much of it this process may still fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub total_bytes: u64,
    pub free_bytes: u64,
}

/// An exclusive lock, held until this is dropped.
pub type Lock = Box<dyn Debug + Send + Sync>;

/// A file system.
pub trait Disk: Debug + Send + Sync {
    /// Makes one directory, whose parent must exist.
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    /// Makes an empty file. One of the same name is unlinked, not emptied, so whoever has it open keeps its bytes.
    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>>;
    /// Opens an existing file for reading and writing.
    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>>;
    /// Renames a file, replacing `to`. Within one directory that is atomic, also across a power loss.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// The names in a directory, sorted.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;
    fn sync_dir(&self, dir: &Path) -> io::Result<()>;
    /// Locks a file, making it if need be. Fails with [`io::ErrorKind::WouldBlock`] if it is locked already.
    fn lock(&self, path: &Path) -> io::Result<Lock>;
    fn space(&self, dir: &Path) -> io::Result<Space>;
}

/// An open file. It stays readable after its name is removed.
pub trait File: Debug + Send + Sync {
    fn size(&self) -> io::Result<u64>;
    /// Fills `buffer`, or fails with [`io::ErrorKind::UnexpectedEof`] if the file ends first.
    fn read_at(&self, buffer: &mut [u8], position: u64, wait: Wait) -> io::Result<()>;
    /// Writes all of `parts`, one after the other. After a failure some of their bytes may be in the file.
    fn write_at(&self, parts: &[&[u8]], position: u64) -> io::Result<()>;
    fn truncate(&self, size: u64) -> io::Result<()>;
    /// Grows an empty file to `size` zeros that take real space, without writing them where the system can.
    fn allocate(&self, size: u64) -> io::Result<()>;
    /// Makes the bytes and the size durable. After a failure the unsynced bytes may be gone, whatever a retry says.
    fn sync(&self) -> io::Result<()>;
    /// Syncs every file and directory of this file's file system, or fails with [`io::ErrorKind::Unsupported`] where no
    /// call can be trusted to. It reports only the failed writes since this file was opened.
    fn sync_file_system(&self) -> io::Result<()>;
    /// Starts writing a range to the device. It promises nothing, and waits only while the device's queue is full.
    fn start_write_back(&self, position: u64, len: u64) -> io::Result<()>;
    /// The descriptor to hand to `sendfile`, if the file has one.
    fn descriptor(&self) -> Option<BorrowedFd<'_>>;
    /// Whether a range is in memory, so that sending it would not wait for the device.
    fn is_cached(&self, position: u64, len: u64) -> bool;

    fn read_bytes(&self, position: u64, len: usize, wait: Wait) -> io::Result<Bytes> {
        // A length can come from a damaged file, so a large one is believed only if the bytes are there.
        if len > UNCHECKED_READ_BYTES && position.saturating_add(len as u64) > self.size()? {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut buffer = vec![0; len];
        self.read_at(&mut buffer, position, wait)?;
        Ok(buffer.into())
    }

    fn read_all(&self) -> io::Result<Bytes> {
        self.read_bytes(0, self.size()? as usize, Wait::Allowed)
    }
}

/// Whether an error means that the disk, or the user's share of it, is full.
pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Turns the failure of one kind into `None`.
pub fn unless<T>(kind: io::ErrorKind, result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == kind => Ok(None),
        other => other.map(Some),
    }
}
