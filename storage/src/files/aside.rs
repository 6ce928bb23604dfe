//! Keeping what recovery cuts away, in `damaged/`.

use std::io::ErrorKind;
use std::ops::Range;
use std::path::PathBuf;

use klamm_protocol::Timestamp;

use super::{FileName, Files};
use crate::Error;
use crate::disk::{File, Wait, unless};

const DAMAGED_DIR: &str = "damaged";
const COPY_BYTES: u64 = 1 << 20;

/// Sets bytes aside during one recovery. Each call makes them durable there before it gives up the original.
pub(crate) struct Aside<'a> {
    files: &'a Files,
    pub(crate) now: Timestamp,
    /// What earlier recoveries have kept.
    earlier: Vec<String>,
}

impl<'a> Aside<'a> {
    pub(crate) fn new(files: &'a Files, now: Timestamp) -> Result<Self, Error> {
        let earlier = unless(ErrorKind::NotFound, files.dir.disk().list(&files.dir.path().join(DAMAGED_DIR)))?;
        Ok(Self { files, now, earlier: earlier.unwrap_or_default() })
    }

    /// Shortens a file to `size`, if it is longer.
    pub(crate) fn cut(&self, name: FileName, size: u32, cause: &str) -> Result<(), Error> {
        let Some(file) = self.files.open_if_present(name)? else { return Ok(()) };
        let tail = u64::from(size)..file.size()?;
        if !tail.is_empty() {
            self.copy(name, &*file, tail, cause)?;
            file.truncate(size.into())?;
        } else if !self.was_cut_earlier(name, size) {
            return Ok(());
        }
        self.files.health.sync(|| file.sync())
    }

    /// That recovery may have died before its sync, and a power loss would then bring the tail back.
    fn was_cut_earlier(&self, name: FileName, size: u32) -> bool {
        self.earlier.iter().any(|kept| kept.starts_with(&stem(name, size.into())))
    }

    pub(crate) fn copy(&self, name: FileName, file: &dyn File, range: Range<u64>, cause: &str) -> Result<(), Error> {
        let (disk, health) = (self.files.dir.disk(), &self.files.health);
        let (path, copy) = health.insist(|| {
            let path = self.place(name, range.start)?;
            let copy = disk.create(&path)?;
            for position in range.clone().step_by(COPY_BYTES as usize) {
                let bytes = file.read_bytes(position, COPY_BYTES.min(range.end - position) as usize, Wait::Allowed)?;
                copy.write_at(&[&bytes], position - range.start)?;
            }
            Ok((path, copy))
        })?;
        health.sync(|| copy.sync().and_then(|()| self.sync_names()))?;
        tracing::warn!("{name}: {cause}; its bytes {range:?} are kept in {path:?}");
        Ok(())
    }

    /// Moves a whole file, unless it is empty.
    pub(crate) fn take(&self, name: FileName, cause: &str) -> Result<(), Error> {
        if self.files.open_if_present(name)?.map_or(Ok(0), |file| file.size())? > 0 {
            let path = self.files.health.insist(|| self.place(name, 0))?;
            self.files.dir.disk().rename(&self.files.dir.path().join(name.to_string()), &path)?;
            self.files.health.sync(|| self.sync_names())?;
            tracing::warn!("{name}: {cause}; it is kept as {path:?}");
        }
        Ok(self.files.remove(name)?)
    }

    fn dir(&self) -> PathBuf {
        self.files.dir.path().join(DAMAGED_DIR)
    }

    fn place(&self, name: FileName, position: u64) -> Result<PathBuf, Error> {
        unless(ErrorKind::AlreadyExists, self.files.dir.disk().create_dir(&self.dir()))?;
        Ok(self.dir().join(format!("{}{}", stem(name, position), self.now)))
    }

    fn sync_names(&self) -> std::io::Result<()> {
        self.files.dir.disk().sync_dir(&self.dir())?;
        self.files.dir.sync()
    }
}

/// The name of a kept piece, but for the time that ends it.
fn stem(name: FileName, position: u64) -> String {
    let name = name.to_string();
    format!("{}.from-{position}.at-", name.rsplit('/').next().unwrap_or(&name))
}
