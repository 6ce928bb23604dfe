//! A disk in memory that fails as real ones do, the same way for the same seed.

mod image;

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, ErrorKind};
use std::os::fd::BorrowedFd;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{Disk, File, Lock, Space, Wait};
use image::{Contents, Directory, Edit, Entry};

/// What [`Disk::space`] reports while no capacity is set.
const DEFAULT_CAPACITY_BYTES: u64 = 1 << 40;

/// A seeded disk in memory. Clones are the same disk. Relative paths start at its root.
#[derive(Clone)]
pub struct FakeDisk(Arc<Mutex<State>>);

struct State {
    rng: StdRng,
    root: Arc<Mutex<Directory>>,
    /// Counts the deaths of the process; files and locks of an earlier life are void.
    life: u64,
    locked: BTreeSet<PathBuf>,
    capacity_bytes: Option<u64>,
    cold_chance: f64,
    failing_syncs: bool,
    short_of_descriptors: bool,
    syncs: u64,
    changes_until_halt: Option<u64>,
    halted: bool,
}

impl FakeDisk {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            rng: StdRng::seed_from_u64(seed),
            root: Arc::default(),
            life: 0,
            locked: BTreeSet::new(),
            capacity_bytes: None,
            cold_chance: 0.0,
            failing_syncs: false,
            short_of_descriptors: false,
            syncs: 0,
            changes_until_halt: None,
            halted: false,
        })))
    }

    /// Ends the process as `kill -9` does: open files and locks are void, and all that was written stays, still unsynced.
    pub fn kill(&self) {
        let mut state = self.0.lock();
        state.life += 1;
        state.locked.clear();
        (state.changes_until_halt, state.halted) = (None, false);
    }

    /// Ends the process, and keeps, tears or drops each unsynced write and each unsynced change of a directory.
    pub fn lose_power(&self) {
        self.kill();
        let state = &mut *self.0.lock();
        state.root.lock().lose_power(&mut state.rng);
    }

    /// Lets so many more changes (writes, syncs, renames and so on) succeed. The next fails, part-way if it is a write,
    /// and so does every call from then until [`Self::kill`] or [`Self::lose_power`].
    pub fn halt_after(&self, changes: u64) {
        self.0.lock().changes_until_halt = Some(changes);
    }

    pub fn is_halted(&self) -> bool {
        self.0.lock().halted
    }

    /// Makes a write stop short with ENOSPC where it would take the files past `bytes` in all.
    pub fn set_capacity(&self, bytes: Option<u64>) {
        self.0.lock().capacity_bytes = bytes;
    }

    pub fn used_bytes(&self) -> u64 {
        self.0.lock().root.lock().used_bytes()
    }

    /// Sets the chance that a read under [`Wait::Never`] finds its bytes cold.
    pub fn set_cold_chance(&self, chance: f64) {
        self.0.lock().cold_chance = chance;
    }

    /// Makes syncs fail. What a failed sync should have written stays readable, but no later sync writes it.
    pub fn set_failing_syncs(&self, failing: bool) {
        self.0.lock().failing_syncs = failing;
    }

    /// Makes the syncs of directories fail before they begin, for want of a descriptor.
    pub fn set_short_of_descriptors(&self, short: bool) {
        self.0.lock().short_of_descriptors = short;
    }

    /// How many syncs of any kind have been asked for.
    pub fn syncs(&self) -> u64 {
        self.0.lock().syncs
    }

    /// Inverts one byte of a file, as a failing medium would.
    pub fn flip(&self, path: &Path, position: u64) -> io::Result<()> {
        self.0.lock().file(path)?.lock().flip(position as usize);
        Ok(())
    }

    fn running(&self) -> io::Result<MutexGuard<'_, State>> {
        let state = self.0.lock();
        if state.halted { Err(halted()) } else { Ok(state) }
    }

    fn changing(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.running()?;
        state.count_change()?;
        Ok(state)
    }

    fn handle(&self, state: &State, contents: Arc<Mutex<Contents>>) -> Arc<dyn File> {
        Arc::new(FakeFile { disk: self.clone(), life: state.life, contents })
    }
}

impl fmt::Debug for FakeDisk {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("FakeDisk")
    }
}

fn halted() -> io::Error {
    io::Error::other("the process has died")
}

impl State {
    fn count_change(&mut self) -> io::Result<()> {
        self.halted = self.changes_until_halt == Some(0);
        self.changes_until_halt = self.changes_until_halt.map(|changes| changes.saturating_sub(1));
        if self.halted { Err(halted()) } else { Ok(()) }
    }

    fn count_sync(&mut self) -> io::Result<()> {
        self.syncs += 1;
        if self.failing_syncs { Err(rustix::io::Errno::IO.into()) } else { Ok(()) }
    }

    fn free_bytes(&self) -> u64 {
        self.capacity_bytes.map_or(u64::MAX, |capacity| capacity.saturating_sub(self.root.lock().used_bytes()))
    }

    fn directory(&self, path: &Path) -> io::Result<Arc<Mutex<Directory>>> {
        let mut names = path.components().filter(|component| matches!(component, Component::Normal(_)));
        names.try_fold(self.root.clone(), |dir, name| {
            match dir.lock().entries.get(&*name.as_os_str().to_string_lossy()) {
                Some(Entry::Directory(child)) => Ok(child.clone()),
                Some(Entry::File(_)) => Err(ErrorKind::NotADirectory.into()),
                None => Err(ErrorKind::NotFound.into()),
            }
        })
    }

    fn parent(&self, path: &Path) -> io::Result<(Arc<Mutex<Directory>>, String)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::AlreadyExists)?;
        Ok((self.directory(parent)?, name.to_string_lossy().into_owned()))
    }

    fn file(&self, path: &Path) -> io::Result<Arc<Mutex<Contents>>> {
        let (dir, name) = self.parent(path)?;
        match dir.lock().entries.get(&name) {
            Some(Entry::File(contents)) => Ok(contents.clone()),
            Some(Entry::Directory(_)) => Err(ErrorKind::IsADirectory.into()),
            None => Err(ErrorKind::NotFound.into()),
        }
    }

    fn link(&self, path: &Path, entry: Option<Entry>) -> io::Result<()> {
        let (dir, name) = self.parent(path)?;
        dir.lock().relink(vec![(name, entry)]);
        Ok(())
    }
}

impl Disk for FakeDisk {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        let state = self.changing()?;
        let (dir, name) = state.parent(path)?;
        if dir.lock().entries.contains_key(&name) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        state.link(path, Some(Entry::Directory(Arc::default())))
    }

    fn create(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let state = self.changing()?;
        let contents = Arc::<Mutex<Contents>>::default();
        state.link(path, Some(Entry::File(contents.clone())))?;
        Ok(self.handle(&state, contents))
    }

    fn open(&self, path: &Path) -> io::Result<Arc<dyn File>> {
        let state = self.running()?;
        Ok(self.handle(&state, state.file(path)?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let state = self.changing()?;
        let (contents, (dir, old), (target, new)) = (state.file(from)?, state.parent(from)?, state.parent(to)?);
        let (unlink, link) = ((old, None), (new, Some(Entry::File(contents))));
        if Arc::ptr_eq(&dir, &target) {
            dir.lock().relink(vec![unlink, link]);
        } else {
            dir.lock().relink(vec![unlink]);
            target.lock().relink(vec![link]);
        }
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let state = self.changing()?;
        state.file(path)?;
        state.link(path, None)
    }

    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        Ok(self.running()?.directory(dir)?.lock().entries.keys().cloned().collect())
    }

    fn sync_dir(&self, dir: &Path) -> io::Result<()> {
        let mut state = self.changing()?;
        if state.short_of_descriptors {
            return Err(rustix::io::Errno::MFILE.into());
        }
        state.count_sync()?;
        state.directory(dir)?.lock().sync();
        Ok(())
    }

    fn lock(&self, path: &Path) -> io::Result<Lock> {
        let mut state = self.running()?;
        if state.file(path).is_err() {
            state.link(path, Some(Entry::File(Arc::default())))?;
        }
        if !state.locked.insert(path.to_owned()) {
            return Err(ErrorKind::WouldBlock.into());
        }
        Ok(Box::new(FakeLock { disk: self.clone(), life: state.life, path: path.to_owned() }))
    }

    fn space(&self, _: &Path) -> io::Result<Space> {
        let state = self.running()?;
        let total_bytes = state.capacity_bytes.unwrap_or(DEFAULT_CAPACITY_BYTES);
        Ok(Space { total_bytes, free_bytes: total_bytes.saturating_sub(state.root.lock().used_bytes()) })
    }
}

#[derive(Debug)]
struct FakeLock {
    disk: FakeDisk,
    life: u64,
    path: PathBuf,
}

impl Drop for FakeLock {
    fn drop(&mut self) {
        let mut state = self.disk.0.lock();
        if state.life == self.life {
            state.locked.remove(&self.path);
        }
    }
}

struct FakeFile {
    disk: FakeDisk,
    life: u64,
    contents: Arc<Mutex<Contents>>,
}

impl fmt::Debug for FakeFile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("FakeFile")
    }
}

impl FakeFile {
    fn running(&self) -> io::Result<MutexGuard<'_, State>> {
        let state = self.disk.running()?;
        if state.life == self.life { Ok(state) } else { Err(halted()) }
    }
}

impl File for FakeFile {
    fn size(&self) -> io::Result<u64> {
        self.running().map(|_| self.contents.lock().bytes.len() as u64)
    }

    fn read_at(&self, buffer: &mut [u8], position: u64, wait: Wait) -> io::Result<()> {
        let state = &mut *self.running()?;
        if wait == Wait::Never && state.rng.gen_bool(state.cold_chance) {
            return Err(ErrorKind::WouldBlock.into());
        }
        let range = position as usize..position as usize + buffer.len();
        buffer.copy_from_slice(self.contents.lock().bytes.get(range).ok_or(ErrorKind::UnexpectedEof)?);
        Ok(())
    }

    fn write_at(&self, parts: &[&[u8]], position: u64) -> io::Result<()> {
        let mut state = self.running()?;
        let mut bytes = parts.concat();
        let mut result = state.count_change();
        if result.is_err() {
            bytes.truncate(state.rng.gen_range(0..=bytes.len()));
        }
        let size = self.contents.lock().bytes.len() as u64;
        let room = state.free_bytes().saturating_add(size).saturating_sub(position);
        if bytes.len() as u64 > room {
            bytes.truncate(room as usize);
            result = result.and(Err(rustix::io::Errno::NOSPC.into()));
        }
        if !bytes.is_empty() {
            self.contents.lock().edit(Edit::Write(position as usize, bytes));
        }
        result
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.running()?.count_change()?;
        self.contents.lock().edit(Edit::Resize(size as usize));
        Ok(())
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        if size > self.running()?.free_bytes() {
            return Err(rustix::io::Errno::NOSPC.into());
        }
        self.truncate(size)
    }

    fn sync(&self) -> io::Result<()> {
        let mut state = self.running()?;
        state.count_change()?;
        let mut contents = self.contents.lock();
        state.count_sync().inspect(|()| contents.sync()).inspect_err(|_| contents.forget_unsynced())
    }

    fn sync_file_system(&self) -> io::Result<()> {
        let mut state = self.running()?;
        state.count_change()?;
        state.count_sync()?;
        state.root.lock().sync_tree();
        Ok(())
    }

    fn start_write_back(&self, _position: u64, _len: u64) -> io::Result<()> {
        self.running().map(drop)
    }

    fn is_cached(&self, position: u64, len: u64) -> bool {
        len == 0 || self.read_at(&mut [0], position + len - 1, Wait::Never).is_ok()
    }

    fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        None
    }
}
