//! The operating system's file system.

mod calls;
#[cfg(target_os = "linux")]
mod linux;

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use rustix::io::Errno;
use smallvec::SmallVec;

use self::calls::Calls;
use super::{Disk, File, Lock, Space, Wait, unless};

/// The real disk, through the best calls that this system has.
#[derive(Clone, Copy, Debug, Default)]
pub struct OsDisk;

#[cfg(not(target_os = "linux"))]
impl Calls for OsDisk {}

/// What [`OsDisk`] is on systems other than Linux, so that tests can run it on Linux too.
#[derive(Clone, Copy, Debug, Default)]
pub struct PortableDisk;

impl Calls for PortableDisk {}

impl<C: Calls> Disk for C {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let file = match unless(ErrorKind::AlreadyExists, fs::File::create_new(path))? {
            Some(file) => file,
            None => fs::remove_file(path).and_then(|()| fs::File::create_new(path))?,
        };
        Ok(Arc::new(OsFile(file, *self)))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        Ok(Arc::new(OsFile(OpenOptions::new().read(true).write(true).open(path)?, *self)))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(dir)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
        let mut names = entries.collect::<io::Result<Vec<_>>>()?;
        names.sort_unstable();
        Ok(names)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        fs::File::open(dir)?.sync_all()
    }

    fn lock(&self, path: &Path) -> io::Result<Lock> {
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
        file.try_lock()?;
        Ok(Box::new(HeldLock(file)))
    }

    fn space(&self, dir: &Path) -> io::Result<Space> {
        let stats = rustix::fs::statvfs(dir)?;
        Ok(Space { total_bytes: stats.f_blocks * stats.f_frsize, free_bytes: stats.f_bavail * stats.f_frsize })
    }
}

#[derive(Debug)]
struct HeldLock(fs::File);

impl Drop for HeldLock {
    /// Closing is not enough: a child process that another thread has just forked shares the descriptor until it execs.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

#[derive(Debug)]
struct OsFile<C>(fs::File, C);

impl<C: Calls> File for OsFile<C> {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn read_at(&self, buffer: &mut [u8], position: u64, wait: Wait) -> io::Result<()> {
        match wait {
            Wait::Never => self.1.read_cached(&self.0, buffer, position),
            Wait::Allowed => self.0.read_exact_at(buffer, position),
        }
    }

    fn write_at(&self, parts: &[&[u8]], mut position: u64) -> io::Result<()> {
        let mut slices: SmallVec<[IoSlice; 4]> = parts.iter().map(|part| IoSlice::new(part)).collect();
        let mut rest = &mut slices[..];
        IoSlice::advance_slices(&mut rest, 0);
        while !rest.is_empty() {
            let written = rustix::io::retry_on_intr(|| rustix::io::pwritev(&self.0, rest, position))?;
            if written == 0 {
                return Err(ErrorKind::WriteZero.into());
            }
            position += written as u64;
            IoSlice::advance_slices(&mut rest, written);
        }
        Ok(())
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.0.set_len(size)
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        match rustix::io::retry_on_intr(|| rustix::fs::fallocate(&self.0, rustix::fs::FallocateFlags::empty(), 0, size))
        {
            // One number on Linux, and two on macOS.
            Err(error) if [Errno::OPNOTSUPP, Errno::NOTSUP].contains(&error) => {
                self.0.write_all_at(&vec![0; size as usize], 0)
            }
            other => Ok(other?),
        }
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    fn sync_file_system(&self) -> io::Result<()> {
        self.1.sync_everything_with(&self.0)
    }

    fn start_write_back(&self, position: u64, len: u64) -> io::Result<()> {
        self.1.start_write_back(&self.0, position, len)
    }

    fn is_cached(&self, position: u64, len: u64) -> bool {
        len == 0 || self.1.is_cached(&self.0, position, len)
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.1.descriptor(&self.0)
    }
}
