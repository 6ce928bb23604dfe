//! Whether the store takes writes: it may be full, failed or closed.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use rustix::io::Errno;

use crate::disk::is_full;
use crate::{DataDir, Error};

/// Asks the store's owner to run maintenance.
pub(crate) struct Alarm {
    wake: Box<dyn Fn() + Send + Sync>,
    ringing: AtomicBool,
}

impl Alarm {
    pub(crate) fn new(wake: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { wake: Box::new(wake), ringing: false.into() })
    }

    pub(crate) fn ring(&self) {
        if !self.ringing.swap(true, Ordering::SeqCst) {
            (self.wake)();
        }
    }

    pub(crate) fn reset(&self) {
        self.ringing.store(false, Ordering::SeqCst);
    }
}

pub(crate) struct Health {
    dir: DataDir,
    alarm: Arc<Alarm>,
    failure: OnceLock<Arc<str>>,
    closed: AtomicBool,
}

impl Health {
    pub(crate) fn new(dir: DataDir, alarm: Arc<Alarm>) -> Self {
        Self { dir, alarm, failure: OnceLock::new(), closed: false.into() }
    }

    pub(crate) fn check_not_failed(&self) -> Result<(), Error> {
        self.failure.get().map_or(Ok(()), |cause| Err(Error::Failed(cause.clone())))
    }

    pub(crate) fn check_writable(&self) -> Result<(), Error> {
        self.check_not_failed()?;
        if self.closed.load(Ordering::SeqCst) { Err(Error::Closed) } else { Ok(()) }
    }

    /// Records may not use the room that the reserve has left.
    pub(crate) fn check_room_for_records(&self) -> Result<(), Error> {
        if self.dir.is_full() {
            self.alarm.ring();
            return Err(Error::Full);
        }
        Ok(())
    }

    pub(crate) fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
    }

    pub(crate) fn fail(&self, cause: String) -> Error {
        let cause = self.failure.get_or_init(|| {
            tracing::error!("the store in {:?} takes no more writes: {cause}", self.dir.path());
            cause.into()
        });
        self.alarm.ring();
        Error::Failed(cause.clone())
    }

    /// Runs a sync, unless one has failed: the kernel may have dropped the pages, and would report a retry as a success.
    pub(crate) fn sync<T>(&self, sync: impl FnOnce() -> io::Result<T>) -> Result<T, Error> {
        self.check_not_failed()?;
        sync().map_err(|error| match Errno::from_io_error(&error) {
            // The directory could not be opened, so no sync was tried.
            Some(Errno::MFILE | Errno::NFILE) => error.into(),
            _ => self.fail(format!("a sync failed: {error}")),
        })
    }

    /// Frees the reserve if `error` says that the disk is full.
    pub(crate) fn notice(&self, error: Error) -> Error {
        if !matches!(&error, Error::Io(error) if is_full(error)) {
            return error;
        }
        if !self.dir.is_full() {
            tracing::warn!("the disk of {:?} is full: records are refused until there is room", self.dir.path());
        }
        let released = self.dir.release_reserve();
        self.alarm.ring();
        released.map_or_else(Error::Io, |()| Error::Full)
    }

    /// Runs a write that must go on when the disk is full, a second time if the first has freed the reserve.
    pub(crate) fn insist<T>(&self, mut write: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        match write().map_err(|error| self.notice(error)) {
            Err(Error::Full) => write().map_err(|error| self.notice(error)),
            other => other,
        }
    }
}
