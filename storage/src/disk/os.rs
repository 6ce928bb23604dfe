//! The operating system's file system.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Disk, File, Lock, Space, Wait, unless};

/// The real disk.
#[derive(Clone, Copy, Debug, Default)]
pub struct OsDisk;

impl Disk for OsDisk {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let file = match unless(ErrorKind::AlreadyExists, fs::File::create_new(path))? {
            Some(file) => file,
            None => fs::remove_file(path).and_then(|()| fs::File::create_new(path))?,
        };
        Ok(Arc::new(OsFile(file)))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        Ok(Arc::new(OsFile(OpenOptions::new().read(true).write(true).open(path)?)))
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

    fn sync_file_system(&self, dir: &Path) -> io::Result<()> {
        system::sync_file_system(&fs::File::open(dir)?)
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
struct OsFile(fs::File);

impl File for OsFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn read_at(&self, buffer: &mut [u8], position: u64, wait: Wait) -> io::Result<()> {
        match wait {
            Wait::Never => system::read_cached(&self.0, buffer, position),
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
        match rustix::fs::fallocate(&self.0, rustix::fs::FallocateFlags::empty(), 0, size) {
            Err(rustix::io::Errno::OPNOTSUPP) => self.0.write_all_at(&vec![0; size as usize], 0),
            other => Ok(other?),
        }
    }

    fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }

    fn start_write_back(&self, position: u64, len: u64) -> io::Result<()> {
        system::start_write_back(&self.0, position, len)
    }

    fn is_cached(&self, position: u64, len: u64) -> bool {
        let probe = |position| system::read_cached(&self.0, &mut [0], position).is_ok();
        len == 0
            || system::is_cached(&self.0, position, len)
                .unwrap_or_else(|| [position + len / 2, position, position + len - 1].into_iter().all(probe))
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        Some(self.0.as_fd())
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::File;
    use std::io::{self, ErrorKind, IoSliceMut};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::FileExt;

    use rustix::io::{Errno, ReadWriteFlags, preadv2};

    pub(super) fn read_cached(file: &File, buffer: &mut [u8], position: u64) -> io::Result<()> {
        match preadv2(file, &mut [IoSliceMut::new(buffer)], position, ReadWriteFlags::NOWAIT) {
            Ok(read) if read == buffer.len() => Ok(()),
            // A cold page or the end of the file: a read that may wait tells which.
            Ok(_) | Err(Errno::INTR) => Err(ErrorKind::WouldBlock.into()),
            // Some file systems, tmpfs among them, do not know the flag.
            Err(Errno::OPNOTSUPP | Errno::NOSYS) => file.read_exact_at(buffer, position),
            Err(error) => Err(error.into()),
        }
    }

    /// Asks `cachestat`, which has no answer before Linux 6.5, and sees no page at all through overlayfs.
    #[expect(unsafe_code, reason = "no safe wrapper offers cachestat")]
    pub(super) fn is_cached(file: &File, position: u64, len: u64) -> Option<bool> {
        const SYS_CACHESTAT: libc::c_long = 451;
        let (range, mut counts) = ([position, len], [0u64; 5]);
        // SAFETY: the arrays have the layouts of `struct cachestat_range` and `struct cachestat`, and outlive the call.
        let status = unsafe { libc::syscall(SYS_CACHESTAT, file.as_raw_fd(), range.as_ptr(), counts.as_mut_ptr(), 0) };
        let (cached_pages, page_bytes) = (counts[0], rustix::param::page_size() as u64);
        let pages = (position + len).div_ceil(page_bytes) - position / page_bytes;
        (status == 0 && cached_pages > 0).then_some(cached_pages >= pages)
    }

    #[expect(unsafe_code, reason = "no safe wrapper offers sync_file_range")]
    pub(super) fn start_write_back(file: &File, position: u64, len: u64) -> io::Result<()> {
        // SAFETY: the call takes no pointer, and `file` keeps the descriptor open.
        match unsafe { libc::sync_file_range(file.as_raw_fd(), position as _, len as _, libc::SYNC_FILE_RANGE_WRITE) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub(super) fn sync_file_system(dir: &File) -> io::Result<()> {
        Ok(rustix::fs::syncfs(dir)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;
    use std::io::{self, ErrorKind};
    use std::os::unix::fs::FileExt;

    pub(super) fn read_cached(file: &File, buffer: &mut [u8], position: u64) -> io::Result<()> {
        file.read_exact_at(buffer, position)
    }

    pub(super) fn is_cached(_: &File, _position: u64, _len: u64) -> Option<bool> {
        Some(true)
    }

    pub(super) fn start_write_back(_: &File, _position: u64, _len: u64) -> io::Result<()> {
        Ok(())
    }

    pub(super) fn sync_file_system(_: &File) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}
