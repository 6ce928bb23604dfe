//! The calls that only Linux has, and what stands in for them elsewhere.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;
use std::os::unix::fs::FileExt;

/// The provided methods work on any Unix. They cost speed, and no durability.
pub(super) trait Calls: Copy + Debug + Send + Sync + 'static {
    /// Where nothing tells what is in memory, everything is taken to be, and a cold read holds up its thread.
    fn read_cached(self, file: &File, buffer: &mut [u8], position: u64) -> io::Result<()> {
        file.read_exact_at(buffer, position)
    }

    fn is_cached(self, _: &File, _position: u64, _len: u64) -> bool {
        true
    }

    fn start_write_back(self, _: &File, _position: u64, _len: u64) -> io::Result<()> {
        Ok(())
    }

    /// Syncs the file system that holds the file. Refused, the caller syncs its files one by one.
    fn sync_everything_with(self, _: &File) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Without one, bytes are copied to their socket.
    fn descriptor(self, _: &File) -> Option<BorrowedFd<'_>> {
        None
    }
}
