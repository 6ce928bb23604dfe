//! Changing where a log's batches are: restating a shared log, moving it to a file of its own, and rolling a segment.

use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering::Relaxed;

use klamm_protocol::wire::Writer;
use klamm_protocol::{Offset, Timestamp};
use parking_lot::MutexGuard;

use super::chain::Chain;
use super::state::{Body, State, Summary};
use super::{Log, snapshot};
use crate::Error;
use crate::disk::Wait;
use crate::files::{Part, SegmentName};
use crate::id::scatter;
use crate::journal::Kind;
use crate::segment::{Run, Segments};

/// Bounds the reads that gathering a shared log takes.
const MAX_LINKS: u32 = 128;
/// Bounds what each restatement of a shared log writes besides its batches.
const MAX_SHARED_PRODUCERS: usize = 256;

impl Log {
    /// Moves a shared log that `incoming_bytes` would make too large, and restates one whose chain is too long.
    pub(super) fn reshape_if_overgrown(
        &self,
        state: &mut State,
        incoming_bytes: usize,
        wait: Wait,
        now: Timestamp,
    ) -> Result<(), Error> {
        let Some(chain) = state.chain() else { return Ok(()) };
        let must_move = u64::from(chain.size_bytes) + incoming_bytes as u64 > self.max_shared_bytes(state)
            || state.summary.producers.further_count() > MAX_SHARED_PRODUCERS;
        if must_move {
            self.move_out(state, &self.gather_all(state, wait)?, now)
        } else if chain.links >= MAX_LINKS {
            self.restate_unchanged(state, &self.gather_all(state, wait)?)
        } else {
            Ok(())
        }
    }

    /// Differs between logs, so that those that grow alike do not all move at once.
    fn max_shared_bytes(&self, state: &State) -> u64 {
        let limit = u64::from(self.context().config.shared_bytes.min(state.config().segment_bytes));
        let seed = u128::from_be_bytes(self.id().topic.0.0) ^ self.id().partition.0 as u128;
        limit - scatter(&seed.to_be_bytes(), limit / 2)
    }

    /// All the batches of a shared log, and none of an own one.
    pub(super) fn gather_all(&self, state: &State, wait: Wait) -> io::Result<Run<'static>> {
        let chain = state.chain().copied().unwrap_or_default();
        chain.gather(&self.context().journal, (self.id(), state.last), state.summary.start, wait)
    }

    /// Locks the log, and gathers it if it is shared. Waiting for the device is done before the lock is taken.
    pub(super) fn lock_gathered(&self) -> Result<(MutexGuard<'_, State>, Run<'static>), Error> {
        let mut state = self.lock_usable()?;
        let mut run = self.gather_all(&state, Wait::Never);
        if run.as_ref().is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
            drop(state);
            self.run_at(|state| Some(state.summary.start), Wait::Allowed)?;
            state = self.lock_usable()?;
            run = self.gather_all(&state, Wait::Allowed);
        }
        match run {
            Ok(run) => Ok((state, run)),
            Err(error) => Err(self.judge(&mut state, error.into())),
        }
    }

    pub(super) fn restate_unchanged(&self, state: &mut State, run: &Run) -> Result<(), Error> {
        self.restate(state, state.summary.clone(), &run.bytes(0, run.last.position)?)
    }

    /// Makes a shared log anew from one record, which leaves all its earlier ones dead.
    pub(super) fn restate(&self, state: &mut State, summary: Summary, batches: &[u8]) -> Result<(), Error> {
        let written = state.chain().map_or(Timestamp::NONE, |chain| chain.written);
        let mut writer = Writer::new();
        writer.put(&summary);
        writer.put(&written);
        let link = self.record(state, Kind::Restate, &[writer.as_bytes(), batches])?;
        state.replace(summary, Body::Shared(Chain::restated(link, batches, written)));
        Ok(())
    }

    /// Syncs nothing: the shared copy stays until a checkpoint covers the file, and until then recovery copies again.
    fn move_out(&self, state: &mut State, run: &Run, now: Timestamp) -> Result<(), Error> {
        let batches = run.bytes(0, run.last.position)?;
        let name = self.name_segment(run.first.offset);
        let filled = self.files().create(name.file(Part::Batches)).and_then(|file| file.write_at(&[&batches], 0));
        self.begin_segment(state, name, filled)?;
        self.context().agenda.count_write(batches.len());
        Ok(self.adopt(state, name, run, now)?)
    }

    /// Makes the log an own one, whose only segment holds `run`.
    pub(super) fn adopt(&self, state: &mut State, name: SegmentName, run: &Run, now: Timestamp) -> io::Result<()> {
        let mut segments = Box::<Segments>::default();
        segments.roll(name, now);
        for step in run.walk(run.first) {
            segments.note(self.files(), self.id(), &step?.1, state.config(), now);
        }
        state.body = Body::Own(segments);
        Ok(())
    }

    pub(super) fn roll(&self, state: &mut State, now: Timestamp) -> Result<SegmentName, Error> {
        let name = self.name_segment(state.summary.end);
        let filled = self.files().create(name.file(Part::Batches)).and_then(|_| self.save_summary(state, name));
        self.begin_segment(state, name, filled)?;
        state.roll(name, now);
        Ok(name)
    }

    /// Writes the files in which a new segment tells of those before it.
    pub(super) fn save_summary(&self, state: &State, name: SegmentName) -> io::Result<()> {
        snapshot::save(self.files(), name, &state.summary.producers)?;
        state.summary.aborted.as_ref().map_or(Ok(()), |aborted| aborted.save(self.files(), name))
    }

    pub(super) fn name_segment(&self, base: Offset) -> SegmentName {
        SegmentName { log: self.id(), base, serial: self.context().next_serial.fetch_add(1, Relaxed) }
    }

    /// Names a segment in the journal, if its files were `filled`.
    fn begin_segment(&self, state: &mut State, name: SegmentName, filled: io::Result<()>) -> Result<(), Error> {
        let payload: [&[u8]; 2] = [&name.serial.to_be_bytes(), &name.base.0.to_be_bytes()];
        match filled.map_err(Error::from).and_then(|()| self.record(state, Kind::Roll, &payload)) {
            Ok(_) => Ok(()),
            Err(error) => {
                self.context().agenda.drop_segments(vec![name]);
                Err(error)
            }
        }
    }
}
