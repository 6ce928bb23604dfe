//! A pass over closed segments. Each run of them is sifted into a new one, which a journal record swaps in.

use klamm_protocol::records::Batch;
use klamm_protocol::wire::Writer;
use klamm_protocol::{Offset, Timestamp};

use super::due::cleanable;
use super::keys::KeyMap;
use super::rollback::Rollbacks;
use super::sieve::Sieve;
use super::{Outcome, Visit};
use crate::disk::Wait;
use crate::files::SegmentName;
use crate::format::stored;
use crate::journal::Kind;
use crate::log::state::{Body, State};
use crate::log::{Log, snapshot};
use crate::segment::{Draft, Segment};
use crate::{Error, LogConfig, LogId};

/// The payload of a record that puts a cleaned segment in the place of others.
#[derive(Clone, Copy, Debug)]
pub(in crate::log) struct Swap {
    /// The serials of the first and the last segment that go.
    first: u64,
    last: u64,
    segment: Segment,
    /// The records before this were committed and synced. They include all that replace a dropped one.
    mapped_end: Offset,
    delete_horizon: Timestamp,
}

stored!(Swap { first, last, segment, mapped_end, delete_horizon });

impl Swap {
    pub(in crate::log) fn recovered(self) -> Self {
        Self { segment: self.segment.recovered(), ..self }
    }

    pub(in crate::log) fn serial(&self) -> u64 {
        self.segment.serial
    }

    pub(in crate::log) fn fits(&self, state: &State) -> bool {
        state.summary.end >= self.mapped_end
            && state.segments().is_some_and(|segments| segments.can_swap((self.first, self.last), &self.segment))
    }

    /// Changes a log that it fits, and returns the segments that this drops.
    pub(in crate::log) fn apply(&self, id: LogId, state: &mut State) -> Vec<SegmentName> {
        let Body::Own(segments) = &mut state.body else { return Vec::new() };
        let summary = &mut state.summary;
        // A recovered high watermark must not lie in a gap, where no batch leads a reader to it.
        summary.raise_high_watermark(self.mapped_end.max(self.segment.end.offset));
        // A pass goes in order, and leaves no aborted record behind it.
        summary.forget_aborted_before(self.segment.end.offset);
        let cleaned = summary.cleaned.get_or_insert_default();
        cleaned.up_to = cleaned.up_to.max(self.mapped_end.min(self.segment.end.offset));
        cleaned.delete_horizon = self.delete_horizon;
        segments.swap(id, (self.first, self.last), self.segment)
    }
}

/// One pass, once it has its keys.
struct Pass {
    config: LogConfig,
    cuts: u32,
    mapped_end: Offset,
    /// Holds for the segments that the pass has yet to reach.
    earlier_horizon: Timestamp,
    sieve: Sieve,
}

impl Log {
    pub(super) fn pass_over_segments(&self, visit: &Visit, limit: Offset) -> Result<Outcome, Error> {
        let state = self.lock_usable()?;
        let mut sources = cleanable(&state, &visit.rules, limit, visit.now);
        let Some(end) = sources.last().map(|segment| segment.end.offset) else { return Ok(Outcome::Finished) };
        let (config, cuts, terms) = (state.config().clone(), state.cuts, self.terms(&state, visit));
        // The markers of the transactions before `end` may lie beyond it.
        let relied_on = if state.summary.producers.has_transactions() { state.summary.high_watermark } else { end };
        let (first_dirty, is_synced) = (state.summary.first_dirty(), state.synced_end >= relied_on);
        let earlier_horizon = state.summary.cleaned.clone().unwrap_or_default().delete_horizon;
        drop(state);

        let mut keys = KeyMap::new(first_dirty, visit.map_bytes);
        for source in sources.iter().filter(|source| source.end.offset > first_dirty) {
            if !self.read_source(source, |batch, rollbacks| Ok(keys.add(&batch, rollbacks)))? {
                break;
            }
        }
        let mapped_end = keys.end();
        sources.retain(|source| source.base < mapped_end);
        // A power loss must not take a record after the one that it replaced is gone.
        if !is_synced {
            self.flush()?;
        }
        let mut pass = Pass { config, cuts, mapped_end, earlier_horizon, sieve: Sieve::new(keys, terms) };
        let mut rest = &sources[..];
        while !rest.is_empty() {
            if !self.swap_first(&mut pass, &mut rest)? {
                return Ok(Outcome::Finished);
            }
        }
        Ok(if (first_dirty + 1..end).contains(&mapped_end) { Outcome::Short(end) } else { Outcome::Finished })
    }

    /// Replaces as many of the first `sources` as make one segment. Returns false if the log has lost one meanwhile.
    fn swap_first(&self, pass: &mut Pass, sources: &mut &[Segment]) -> Result<bool, Error> {
        let context = self.context();
        let name = self.name_segment(sources[0].base);
        let swapped = self.draft(name, pass, sources).and_then(|swap| match swap {
            Some(swap) => self.commit(&swap, pass.cuts),
            None => Ok(false),
        });
        if !matches!(swapped, Ok(true)) && context.files.remove_segment(name).is_err() {
            context.agenda.drop_segments(vec![name]);
        }
        swapped
    }

    /// Writes and syncs the new segment.
    fn draft(&self, name: SegmentName, pass: &mut Pass, sources: &mut &[Segment]) -> Result<Option<Swap>, Error> {
        let (files, first) = (self.files(), sources[0]);
        let (config, sieve) = (&pass.config, &mut pass.sieve);
        let mut draft = Draft::begin(files, &self.context().config, config, name)?;
        let mut last = first;
        while let Some(source) = sources.first().filter(|source| draft.has_room_for(source)) {
            let sift = |batch, rollbacks: &_| {
                sieve.sift(batch, rollbacks).map_or(Ok(()), |left| draft.push(&left, source)).map(|()| true)
            };
            if !self.read_source(source, sift)? {
                return Ok(None);
            }
            (last, *sources) = (*source, &sources[1..]);
        }
        sieve.close().map_or(Ok(()), |empty| draft.push(&empty, &last))?;
        if let Some(producers) = snapshot::load(files, first.name(self.id()))? {
            snapshot::save(files, name, &producers)?;
        }
        let found = sieve.delete_horizon();
        Ok(Some(Swap {
            first: first.serial,
            last: last.serial,
            segment: draft.finish()?,
            mapped_end: pass.mapped_end,
            delete_horizon: if sources.is_empty() { found } else { found.min(pass.earlier_horizon) },
        }))
    }

    /// The record needs no sync: the old segments stay until a checkpoint has covered it.
    fn commit(&self, swap: &Swap, cuts: u32) -> Result<bool, Error> {
        let mut state = self.lock_usable()?;
        if state.cuts != cuts || !swap.fits(&state) {
            return Ok(false);
        }
        self.change(&mut state, |state| {
            let mut writer = Writer::new();
            writer.put(swap);
            self.record(state, Kind::Swap, &[writer.as_bytes()])?;
            self.context().agenda.drop_segments(swap.apply(self.id(), state));
            Ok(true)
        })
    }

    /// Shows `visit` the batches of a segment while it returns true, and returns whether it saw them all.
    fn read_source(
        &self,
        source: &Segment,
        mut visit: impl FnMut(Batch, &Rollbacks) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        let rollbacks = self.rollbacks(source.base..source.end.offset)?;
        let run = self.run_at(|_| Some(source.base), Wait::Allowed)?;
        let Some(run) = run.filter(|run| run.segment() == Some(source.name(self.id())) && run.last == source.end)
        else {
            return Ok(false);
        };
        for batch in run.batches(run.first) {
            // A store that is closing waits for this pass.
            self.files().health.check_writable()?;
            if !visit(self.judged(batch)?, &rollbacks)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
