//! The real disk, with each change shown to its [`Drive`].

use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::Arc;

use klamm_storage::disk::{Disk, File, Lock, Space, Wait};

use super::drive::{Drive, Tag};

#[derive(Debug)]
pub(super) struct FaultyDisk {
    pub disk: Arc<dyn Disk>,
    pub drive: Arc<Drive>,
}

impl FaultyDisk {
    fn wrap(&self, file: Arc<dyn File>, tag: Tag) -> Arc<dyn File> {
        Arc::new(FaultyFile { file, drive: self.drive.clone(), tag })
    }
}

impl Disk for FaultyDisk {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.disk.create_dir(path)
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let (file, tag) = (self.disk.create(path)?, Tag::new());
        self.drive.note_creation(&*file, &tag);
        Ok(self.wrap(file, tag))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        self.disk.open(path).map(|file| self.wrap(file, Tag::new()))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.disk.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.drive.remove(path, || self.disk.remove(path))
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        self.disk.list(dir)
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        self.disk.sync_dir(dir)
    }

    fn lock(&self, path: &Path) -> io::Result<Lock> {
        self.disk.lock(path)
    }

    fn space(&self, dir: &Path) -> io::Result<Space> {
        let space = self.disk.space(dir)?;
        Ok(if self.drive.is_full() { Space { free_bytes: 0, ..space } } else { space })
    }
}

#[derive(Debug)]
struct FaultyFile {
    file: Arc<dyn File>,
    drive: Arc<Drive>,
    tag: Tag,
}

impl File for FaultyFile {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn read_at(&self, buffer: &mut [u8], position: u64, wait: Wait) -> io::Result<()> {
        self.file.read_at(buffer, position, wait)
    }

    fn write_at(&self, parts: &[&[u8]], position: u64) -> io::Result<()> {
        let end = || position + parts.iter().map(|part| part.len() as u64).sum::<u64>();
        self.drive.admit_write(&*self.file, &self.tag, end)?;
        self.file.write_at(parts, position)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.file.truncate(size).map(|()| self.drive.note_truncation(&*self.file, &self.tag, size))
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        if self.drive.is_full() { Err(ErrorKind::StorageFull.into()) } else { self.file.allocate(size) }
    }

    fn sync(&self) -> io::Result<()> {
        self.drive.note_sync(&*self.file, &self.tag);
        self.file.sync()
    }

    fn sync_file_system(&self) -> io::Result<()> {
        self.drive.note_sync_of_all();
        self.file.sync_file_system()
    }

    fn start_write_back(&self, position: u64, len: u64) -> io::Result<()> {
        self.file.start_write_back(position, len)
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.file.descriptor()
    }

    fn is_cached(&self, position: u64, len: u64) -> bool {
        self.file.is_cached(position, len)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use klamm_storage::disk::OsDisk;

    use super::*;

    #[test]
    fn a_power_loss_takes_what_a_file_has_gained_since_its_last_sync() -> io::Result<()> {
        let (directory, disk) = (tempfile::tempdir()?, FaultyDisk { disk: Arc::new(OsDisk), drive: Arc::default() });
        let path = |name| directory.path().join(name);
        let written = |name| disk.create(&path(name)).and_then(|file| file.write_at(&[b"one"], 0).map(|()| file));
        fs::write(path("older"), "one")?;
        disk.open(&path("older"))?.write_at(&[b"two"], 3)?;
        written("unsynced")?;
        written("first name")?;
        let reopened = disk.open(&path("first name"))?;
        disk.rename(&path("first name"), &path("synced elsewhere"))?;
        reopened.sync()?;
        let renamed = written("draft")?;
        renamed.sync()?;
        disk.rename(&path("draft"), &path("renamed"))?;
        renamed.write_at(&[b"two"], 3)?;
        let cut = written("cut")?;
        cut.sync()?;
        cut.write_at(&[b"two"], 3)?;
        cut.truncate(1)?;
        cut.write_at(&[b"three"], 1)?;

        disk.drive.lose_power(directory.path())?;
        let left = ["older", "unsynced", "synced elsewhere", "renamed", "cut"].map(|name| fs::read(path(name)));
        assert_eq!(left.map(|bytes| String::from_utf8(bytes.unwrap()).unwrap()), ["one", "", "one", "one", "o"]);
        Ok(())
    }

    #[test]
    fn a_full_disk_takes_only_what_has_been_freed_since_a_write_failed() -> io::Result<()> {
        let (directory, disk) = (tempfile::tempdir()?, FaultyDisk { disk: Arc::new(OsDisk), drive: Arc::default() });
        let [early, late, log] = ["early", "late", "log"].map(|name| directory.path().join(name));
        [&early, &late].into_iter().try_for_each(|path| disk.create(path)?.allocate(4))?;
        let log = disk.create(&log)?;
        let write = |position| log.write_at(&[b"one"], position).map_err(|error| error.kind());
        disk.drive.fill();
        disk.remove(&early)?;
        assert_eq!(write(0), Err(ErrorKind::StorageFull));
        disk.remove(&late)?;
        assert_eq!([write(0), write(3), write(0)], [Ok(()), Err(ErrorKind::StorageFull), Ok(())]);
        disk.drive.free();
        assert_eq!(write(3), Ok(()));
        Ok(())
    }
}
