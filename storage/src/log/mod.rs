//! A partition's log: the handle, and the frame in which every change to it runs.

mod aborted;
mod append;
mod chain;
mod cleaned;
mod compact;
mod epochs;
mod flush;
mod producers;
mod read;
mod recover;
mod reshape;
mod retention;
mod search;
mod snapshot;
mod state;
mod truncate;
mod upkeep;

use std::fmt;
use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use klamm_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};
use parking_lot::{Mutex, MutexGuard};

use crate::agenda::{AT_ONCE, Agenda, Slot};
use crate::files::Files;
use crate::journal::{Head, Journal, Kind, Link};
use crate::{Error, LogConfig, LogId, StoreConfig};
pub use append::Appended;
pub use compact::Cleaner;
pub use epochs::EpochEnd;
pub(crate) use flush::{Reach, Unsynced};
pub use producers::{Ended, LastMarker, ProducerState};
pub use read::{Excerpt, Read};
pub(crate) use recover::Pending;
pub use search::Found;
use state::{Damage, State};

/// What all the logs of a store share.
pub(crate) struct Context {
    pub(crate) config: StoreConfig,
    pub(crate) files: Arc<Files>,
    pub(crate) agenda: Arc<Agenda>,
    pub(crate) journal: Journal,
    pub(crate) next_serial: AtomicU64,
}

/// A log's offsets at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Offsets {
    pub start: Offset,
    /// Every transaction with a record before this has ended for good. It is never past the high watermark.
    pub last_stable: Offset,
    /// After a restart, a lower bound of what it was.
    pub high_watermark: Offset,
    pub end: Offset,
    /// The records before this survive a power loss.
    pub synced_end: Offset,
}

/// A handle on one replica's batches. Calls that do not say "blocking" wait for no device and no sync.
#[derive(Clone)]
pub struct Log(Arc<Inner>);

struct Inner {
    id: LogId,
    context: Arc<Context>,
    state: Mutex<State>,
    /// Held while the log's own files are synced, in place of `state`.
    syncing: Mutex<()>,
}

impl fmt::Debug for Log {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Log({})", self.id())
    }
}

/// What a log takes of the store's shared bounds.
#[derive(Clone, Copy, Default, PartialEq)]
struct Footprint {
    shared_bytes: i64,
    further_producers: i64,
}

impl Footprint {
    fn of(state: &State) -> Self {
        Self {
            shared_bytes: state.chain().map_or(0, |chain| chain.stored_bytes.into()),
            further_producers: state.summary.producers.further_count() as i64,
        }
    }
}

impl Log {
    pub(crate) fn new(context: Arc<Context>, id: LogId, config: Option<Arc<LogConfig>>, slot: Slot) -> Self {
        Self::with_state(context, id, State::new(config, slot))
    }

    fn with_state(context: Arc<Context>, id: LogId, state: State) -> Self {
        Self(Arc::new(Inner { id, context, state: Mutex::new(state), syncing: Mutex::default() }))
    }

    pub fn id(&self) -> LogId {
        self.0.id
    }

    pub fn set_config(&self, config: Arc<LogConfig>) {
        let mut state = self.lock();
        state.config = Some(config);
        self.schedule_retention(&mut state);
        self.schedule_flush(&mut state, AT_ONCE);
        self.schedule_compaction(&mut state);
    }

    pub fn offsets(&self) -> Offsets {
        let state = self.lock();
        let (start, high_watermark, end) = (state.summary.start, state.summary.high_watermark, state.summary.end);
        let last_stable = state.summary.last_stable();
        Offsets { start, last_stable, high_watermark, end, synced_end: state.synced_end.max(start) }
    }

    /// Raises the high watermark, at most to the end, and returns whether it moved.
    pub fn advance_high_watermark(&self, offset: Offset) -> bool {
        let mut state = self.lock();
        let offset = offset.min(state.summary.end);
        let moves = offset > state.summary.high_watermark;
        if moves {
            state.summary.raise_high_watermark(offset);
            self.mark_changed(&mut state);
            self.schedule_compaction(&mut state);
        }
        moves
    }

    /// The size of the batches that the log holds.
    pub fn size_bytes(&self) -> u64 {
        self.lock().size_bytes()
    }

    /// Fails if the log is offline or deleted.
    pub fn check(&self) -> Result<(), Error> {
        self.lock().check_usable()
    }

    /// The epoch that wrote `offset`, or the last one if that is at or past the end.
    pub fn epoch_at(&self, offset: Offset) -> Option<LeaderEpoch> {
        self.lock().summary.epochs.at(offset)
    }

    /// The epoch of the last batch.
    pub fn latest_epoch(&self) -> Option<LeaderEpoch> {
        self.lock().summary.epochs.latest()
    }

    /// The largest epoch up to `epoch` that wrote a batch, with the start of the next, or else the log's end. An epoch
    /// before all of them comes back as asked. `None` if the log knows no epoch.
    pub fn end_of_epoch(&self, epoch: LeaderEpoch) -> Option<EpochEnd> {
        let state = self.lock();
        state.summary.epochs.end_of(epoch, state.summary.end)
    }

    /// `None` for one that has never written here, or has expired.
    pub fn producer(&self, id: ProducerId, now: Timestamp) -> Option<ProducerState> {
        self.lock().summary.producers.state_of(id, self.expired_up_to(now))
    }

    pub fn producers(&self, now: Timestamp) -> Vec<ProducerState> {
        self.lock().summary.producers.states(self.expired_up_to(now))
    }

    /// A producer whose last write is no later than this has expired, unless its transaction is open.
    fn expired_up_to(&self, now: Timestamp) -> Timestamp {
        now - self.context().config.producer_id_expiration_ms
    }

    fn context(&self) -> &Context {
        &self.0.context
    }

    fn files(&self) -> &Files {
        &self.0.context.files
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    fn lock_usable(&self) -> Result<MutexGuard<'_, State>, Error> {
        let state = self.lock();
        state.check_usable().map(|()| state)
    }

    /// Runs a change to what is stored. One that fails must leave the log's contents as they were.
    fn change<T>(&self, state: &mut State, change: impl FnOnce(&mut State) -> Result<T, Error>) -> Result<T, Error> {
        // Marking comes first. A checkpoint, the one of a close included, then either waits for this change or begins
        // before all of it.
        self.mark_changed(state);
        self.files().health.check_writable()?;
        let before = Footprint::of(state);
        let result = change(state).map_err(|error| self.judge(state, error));
        self.account(before, state);
        self.schedule_retention(state);
        self.schedule_compaction(state);
        result
    }

    fn mark_changed(&self, state: &mut State) {
        if !std::mem::replace(&mut state.is_changed, true) {
            self.context().agenda.changes.lock().logs.push(state.slot);
        }
    }

    fn account(&self, before: Footprint, state: &State) {
        let (after, Context { agenda, config, .. }) = (Footprint::of(state), self.context());
        if after.shared_bytes != before.shared_bytes {
            agenda.live_shared_bytes.fetch_add(after.shared_bytes - before.shared_bytes, Relaxed);
        }
        let added = after.further_producers - before.further_producers;
        if added != 0 && agenda.further_producers.fetch_add(added, Relaxed) + added > config.max_producers as i64 {
            agenda.alarm.ring();
        }
    }

    /// Appends a record to the shared files, as the log's last.
    fn record(&self, state: &mut State, kind: Kind, payload: &[&[u8]]) -> Result<Link, Error> {
        let append = || self.context().journal.append(Head { kind, log: self.id(), previous: state.last }, payload);
        state.last = match kind {
            Kind::Batch | Kind::Roll | Kind::Outline => append(),
            // These are the ways out of a full disk.
            Kind::Restate | Kind::Trim | Kind::Cut | Kind::Swap | Kind::Delete => self.files().health.insist(append),
        }?;
        Ok(state.last)
    }

    /// Takes the log offline if `error` means that its stored bytes are wrong or gone.
    fn judge(&self, state: &mut State, error: Error) -> Error {
        if !is_damage(&error) {
            return self.files().health.notice(error);
        }
        self.take_offline(state, &error.to_string(), false);
        state.check_usable().err().unwrap_or(error)
    }

    fn take_offline(&self, state: &mut State, cause: &str, is_lasting: bool) {
        if state.check_usable().is_ok() {
            tracing::error!("the log {} is offline, and its files are left as they are: {cause}", self.id());
            state.damage = Some(Box::new(Damage { cause: cause.into(), is_lasting }));
        }
    }
}

fn is_damage(error: &Error) -> bool {
    [ErrorKind::InvalidData, ErrorKind::UnexpectedEof, ErrorKind::NotFound].into_iter().any(|kind| error.is(kind))
}
