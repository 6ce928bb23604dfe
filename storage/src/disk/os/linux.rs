//! What Linux offers beyond other systems.

use std::fs::File;
use std::io::{self, ErrorKind, IoSliceMut};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::FileExt;

use rustix::io::{Errno, ReadWriteFlags, preadv2};

use super::{Calls, OsDisk};

impl Calls for OsDisk {
    fn read_cached(self, file: &File, buffer: &mut [u8], position: u64) -> io::Result<()> {
        match preadv2(file, &mut [IoSliceMut::new(buffer)], position, ReadWriteFlags::NOWAIT) {
            Ok(read) if read == buffer.len() => Ok(()),
            // A cold page or the end of the file: a read that may wait tells which.
            Ok(_) | Err(Errno::INTR) => Err(ErrorKind::WouldBlock.into()),
            // Some file systems, tmpfs among them, do not know the flag.
            Err(Errno::OPNOTSUPP | Errno::NOSYS) => file.read_exact_at(buffer, position),
            Err(error) => Err(error.into()),
        }
    }

    fn is_cached(self, file: &File, position: u64, len: u64) -> bool {
        let probe = |position| self.read_cached(file, &mut [0], position).is_ok();
        cachestat(file, position, len)
            .unwrap_or_else(|| [position + len / 2, position, position + len - 1].into_iter().all(probe))
    }

    #[expect(unsafe_code, reason = "no safe wrapper offers sync_file_range")]
    fn start_write_back(self, file: &File, position: u64, len: u64) -> io::Result<()> {
        // SAFETY: the call takes no pointer, and `file` keeps the descriptor open.
        match unsafe { libc::sync_file_range(file.as_raw_fd(), position as _, len as _, libc::SYNC_FILE_RANGE_WRITE) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn sync_everything_with(self, file: &File) -> io::Result<()> {
        /// For these `syncfs` hands the pages to a daemon, and does not ask it to sync them.
        const FUSE: rustix::fs::FsWord = 0x6573_5546;
        let release = rustix::system::uname().release().to_string_lossy().into_owned();
        if !syncfs_reports_failures(&release) || rustix::fs::fstatfs(file)?.f_type == FUSE {
            return Err(ErrorKind::Unsupported.into());
        }
        Ok(rustix::fs::syncfs(file)?)
    }

    fn descriptor(self, file: &File) -> Option<BorrowedFd<'_>> {
        Some(file.as_fd())
    }
}

/// Before Linux 5.8 it succeeded whatever became of the writes.
fn syncfs_reports_failures(release: &str) -> bool {
    release.split(['.', '-']).map_while(|number| number.parse::<u32>().ok()).ge([5, 8])
}

/// Whether all of a range is in memory. There is no answer before Linux 6.5, nor through overlayfs, which shows no page.
#[expect(unsafe_code, reason = "no safe wrapper offers cachestat")]
fn cachestat(file: &File, position: u64, len: u64) -> Option<bool> {
    const SYS_CACHESTAT: libc::c_long = 451;
    let (range, mut counts) = ([position, len], [0u64; 5]);
    // SAFETY: the arrays have the layouts of `struct cachestat_range` and `struct cachestat`, and outlive the call.
    let status = unsafe { libc::syscall(SYS_CACHESTAT, file.as_raw_fd(), range.as_ptr(), counts.as_mut_ptr(), 0) };
    let (cached_pages, page_bytes) = (counts[0], rustix::param::page_size() as u64);
    let pages = (position + len).div_ceil(page_bytes) - position / page_bytes;
    (status == 0 && cached_pages > 0).then_some(cached_pages >= pages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn syncfs_is_trusted_from_linux_5_8() {
        let releases = ["4.18.0-553.el8_10.x86_64", "5.4.0-216-generic", "", "5.8-rc1", "5.10.0", "6.1.0-41-amd64"];
        assert_eq!(releases.map(syncfs_reports_failures), [false, false, false, true, true, true]);
    }
}
