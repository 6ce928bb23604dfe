//! A node's directory: made on first use, locked, and marked with its format version.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use thiserror::Error;

use crate::disk::{Disk, File, Lock, Wait, unless};
use crate::format::{FileKind, HeaderError};

/// The version is in the name of an empty file, so that it needs no sync of its own and cannot be torn.
const FORMAT_PREFIX: &str = "klamm-format-";
pub(crate) const SEGMENTS_DIR: &str = "segments";
const LOCK_NAME: &str = "lock";
const RESERVE_NAME: &str = "reserve";
const KAFKA_NAMES: [&str; 3] = ["meta.properties", "__cluster_metadata-0", "recovery-point-offset-checkpoint"];

#[derive(Debug, Error)]
pub enum DataDirError {
    #[error("the data directory {0:?} is locked: another klamm is using it")]
    Locked(PathBuf),
    #[error(
        "the data directory {0:?} was written by Apache Kafka, whose files klamm does not read or change: choose another"
    )]
    Kafka(PathBuf),
    #[error(
        "the data directory {path:?} has format version {found}, and this klamm reads up to {}: run the newer klamm \
         that wrote it",
        DataDir::FORMAT_VERSION
    )]
    Newer { path: PathBuf, found: u32 },
    #[error("cannot use {path:?}: {cause}")]
    NewerFile { path: PathBuf, cause: HeaderError },
    #[error("cannot use the data directory {path:?}: {error}")]
    Io { path: PathBuf, error: io::Error },
}

/// A locked data directory. Clones share the lock, which lasts until the last is dropped.
#[derive(Clone, Debug)]
pub struct DataDir(Arc<Locked>);

#[derive(Debug)]
struct Locked {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    full: AtomicBool,
    reserving: Mutex<()>,
    /// Open from the start, since a later descriptor would miss a failed write that another program has been told of.
    witness: Arc<dyn File>,
    _lock: Lock,
}

impl DataDir {
    /// It rises with every change to what is stored that an earlier release could not read.
    pub const FORMAT_VERSION: u32 = 1;

    /// Makes the directory if need be, and locks it. A directory that is refused is left as it was.
    pub fn open(disk: Arc<dyn Disk>, path: impl Into<PathBuf>) -> Result<Self, DataDirError> {
        let path = path.into();
        let failed = |error| DataDirError::Io { path: path.clone(), error };
        let names = unless(ErrorKind::NotFound, disk.list(&path)).map_err(failed)?.unwrap_or_default();
        if names.iter().any(|name| KAFKA_NAMES.contains(&name.as_str())) {
            return Err(DataDirError::Kafka(path));
        }
        let version = names.iter().filter_map(|name| name.strip_prefix(FORMAT_PREFIX)?.parse().ok()).max();
        match version {
            Some(found) if found > Self::FORMAT_VERSION => return Err(DataDirError::Newer { path, found }),
            Some(_) => refuse_newer_files(&*disk, &path, &names)?,
            None => create_durably(&*disk, &path).map_err(failed)?,
        }
        let Some(lock) = unless(ErrorKind::WouldBlock, disk.lock(&path.join(LOCK_NAME))).map_err(failed)? else {
            return Err(DataDirError::Locked(path));
        };
        if version.is_none() {
            disk.create(&path.join(format!("{FORMAT_PREFIX}{}", Self::FORMAT_VERSION))).map_err(failed)?;
        }
        let witness = disk.open(&path.join(LOCK_NAME)).map_err(failed)?;
        Ok(Self(Arc::new(Locked { disk, path, full: false.into(), reserving: Mutex::default(), witness, _lock: lock })))
    }

    pub fn disk(&self) -> &Arc<dyn Disk> {
        &self.0.disk
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        self.disk().create(&self.path().join(name))
    }

    /// Opens a file, if there is one of that name.
    pub fn open_file(&self, name: &str) -> io::Result<Option<Arc<dyn File>>> {
        unless(ErrorKind::NotFound, self.disk().open(&self.path().join(name)))
    }

    /// Removes a file, if there is one of that name.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        unless(ErrorKind::NotFound, self.disk().remove(&self.path().join(name))).map(drop)
    }

    pub fn list(&self) -> io::Result<Vec<String>> {
        self.disk().list(self.path())
    }

    /// Whether a store has ever been opened here.
    pub fn holds_store(&self) -> io::Result<bool> {
        Ok(self.list()?.iter().any(|name| name == SEGMENTS_DIR))
    }

    /// Makes durable every name that was created, renamed or removed directly in this directory.
    pub fn sync(&self) -> io::Result<()> {
        self.disk().sync_dir(self.path())
    }

    pub(crate) fn sync_file_system(&self) -> io::Result<()> {
        self.0.witness.sync_file_system()
    }

    /// Gives a file new contents, durably, and returns it open. After a crash it has all of the old or all of the new.
    pub fn replace(&self, name: &str, parts: &[&[u8]]) -> io::Result<Arc<dyn File>> {
        self.replace_with(name, |file| file.write_at(parts, 0))
    }

    /// As [`Self::replace`], for contents that `fill` writes piece by piece.
    pub fn replace_with(
        &self,
        name: &str,
        fill: impl FnOnce(&dyn File) -> io::Result<()>,
    ) -> io::Result<Arc<dyn File>> {
        let (file, ()) = self.draft(name, fill)?;
        self.publish(name, &*file).map(|()| file)
    }

    /// The first half of [`Self::replace_with`], which syncs nothing.
    pub(crate) fn draft<T, E: From<io::Error>>(
        &self,
        name: &str,
        fill: impl FnOnce(&dyn File) -> Result<T, E>,
    ) -> Result<(Arc<dyn File>, T), E> {
        let file = self.create(&draft_name(name))?;
        // On a full disk the draft would take the room that a retry needs.
        let filled = fill(&*file).inspect_err(|_| _ = self.remove(&draft_name(name)))?;
        Ok((file, filled))
    }

    /// Gives a draft its name, durably.
    pub(crate) fn publish(&self, name: &str, draft: &dyn File) -> io::Result<()> {
        draft.sync()?;
        self.disk().rename(&self.path().join(draft_name(name)), &self.path().join(name))?;
        self.sync()
    }

    /// Frees the reserve file after a write has found the disk full, so that a retry has room. The store refuses
    /// records from then until it has put the reserve back.
    pub fn release_reserve(&self) -> io::Result<()> {
        let _reserving = self.0.reserving.lock();
        self.0.full.store(true, Ordering::Relaxed);
        self.remove(RESERVE_NAME)
    }

    /// Whether the reserve has been released, and not restored since.
    pub fn is_full(&self) -> bool {
        self.0.full.load(Ordering::Relaxed)
    }

    /// Sets `bytes` aside for [`Self::release_reserve`] to free.
    pub fn restore_reserve(&self, bytes: u64) -> io::Result<()> {
        let _reserving = self.0.reserving.lock();
        if self.open_file(RESERVE_NAME)?.map(|file| file.size()).transpose()? != Some(bytes) {
            self.create(RESERVE_NAME)?.allocate(bytes)?;
        }
        self.0.full.store(false, Ordering::Relaxed);
        Ok(())
    }
}

/// Looks at the headers of the directory's own files. Segments can be many, so of each kind among them it takes the
/// one with the highest serial, which is the last that was begun. What cannot be read is left to recovery.
fn refuse_newer_files(disk: &dyn Disk, dir: &Path, names: &[String]) -> Result<(), DataDirError> {
    let segments_dir = dir.join(SEGMENTS_DIR);
    let (segments, mut newest) = (disk.list(&segments_dir).unwrap_or_default(), BTreeMap::new());
    for name in &segments {
        let mut fields = name.rsplit('.');
        let (extension, serial) = (fields.next(), fields.next().and_then(|serial| serial.parse::<u64>().ok()));
        let known = newest.entry(extension).or_insert((serial, name));
        *known = (serial, name).max(*known);
    }
    let segments = newest.values().map(|(_, name)| segments_dir.join(name));
    for path in names.iter().map(|name| dir.join(name)).chain(segments) {
        let header = disk.open(&path).and_then(|file| file.read_bytes(0, FileKind::HEADER_BYTES, Wait::Allowed));
        let header = header.unwrap_or_default();
        let mut errors = FileKind::ALL.iter().filter_map(|kind| kind.strip_header(&header).err());
        if let Some(cause) = errors.find(|error| matches!(error, HeaderError::Newer { .. })) {
            return Err(DataDirError::NewerFile { path, cause });
        }
    }
    Ok(())
}

fn draft_name(name: &str) -> String {
    format!("{name}.new")
}

/// Makes a directory and its missing ancestors, and syncs their names. The name of one that exists is synced too, since
/// whoever made it may have died before doing so.
fn create_durably(disk: &dyn Disk, path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| path.file_name().is_some()) else { return Ok(()) };
    let parent = if parent.as_os_str().is_empty() { Path::new(".") } else { parent };
    let create = || unless(ErrorKind::AlreadyExists, disk.create_dir(path));
    let created = match unless(ErrorKind::NotFound, create())? {
        Some(created) => created,
        None => create_durably(disk, parent).and_then(|()| create())?,
    };
    match disk.sync_dir(parent) {
        // A mounted volume often sits in a parent that we may not read, or that is read-only and has no sync.
        Err(error)
            if created.is_none() && matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::InvalidInput) =>
        {
            Ok(())
        }
        other => other,
    }
}
