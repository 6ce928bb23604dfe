//! Taking back the end of a log, or all of it.

use std::io;

use bytes::Bytes;
use klamm_protocol::records::Batch;
use klamm_protocol::wire::Writer;
use klamm_protocol::{Offset, Timestamp};

use super::producers::Producers;
use super::state::{Body, State, Summary};
use super::{Log, snapshot};
use crate::Error;
use crate::disk::Wait;
use crate::journal::Kind;
use crate::segment::{Bound, Mark, Run};

impl Log {
    /// Drops the batch that holds `offset` and all after it, and returns the new end. Blocking and durable.
    pub fn truncate(&self, offset: Offset) -> Result<Offset, Error> {
        let offset = offset.max(Offset(0));
        loop {
            let state = self.lock_usable()?;
            let (before, last, unsettled) = (state.summary.clone(), state.last, self.unsettled(&state));
            if offset >= before.end {
                return Ok(before.end);
            }
            let is_shared = state.chain().is_some();
            drop(state);

            // Recovery believes the record of a cut, so all that it keeps must be durable before it is.
            self.settle(&unsettled)?;
            let from = if is_shared { before.start } else { offset.max(before.start) };
            let run = self.run_at(|state| Some(from.max(state.summary.start)), Wait::Allowed)?;
            let (mut summary, kept) = self.judged(self.plan_cut(&before, run.as_ref(), offset))?;

            let mut state = self.lock_usable()?;
            if (state.last, state.summary.end) == (last, before.end) {
                summary.raise_high_watermark(state.summary.high_watermark.min(summary.end));
                let end = summary.end;
                self.cut(&mut state, summary, run.as_ref().zip(kept))?;
                drop(state);
                return self.flush().map(|()| end);
            }
        }
    }

    /// Empties the log, forgets its epochs and producers, and has it go on from `offset`. Blocking and durable.
    pub fn restart_at(&self, offset: Offset) -> Result<(), Error> {
        let mut summary = Summary::default();
        summary.trim(offset);
        self.cut(&mut *self.lock_usable()?, summary, None)?;
        self.flush()
    }

    /// The summary after a truncation to `offset`, and the last boundary of `run` that stays, unless no batch does.
    fn plan_cut(&self, before: &Summary, run: Option<&Run>, offset: Offset) -> io::Result<(Summary, Option<Mark>)> {
        let mark = run.map(|run| run.seek(Bound::Offset(offset))).transpose()?;
        let end = mark.map_or(offset, |mark| mark.offset.min(offset));
        let earlier = match run.zip(mark) {
            Some((run, mark)) if before.producers.reach_past(end) => self.producers_at(before, run, mark)?,
            _ => Producers::default(),
        };
        let mut epochs = before.epochs.clone();
        epochs.cut(end);
        let producers = before.producers.cut(end, &earlier);
        let aborted = before.aborted.as_ref().filter(|_| end > before.start);
        let aborted = aborted.map(|it| it.cut(self.files(), self.id(), end).map(Box::new)).transpose()?;
        let (start, cleaned) = (before.start.min(end), before.cleaned.as_ref().map(|it| Box::new(it.cut(end))));
        let summary = Summary { start, high_watermark: start, end, cleaned, epochs, producers, aborted };
        Ok((summary, mark.filter(|_| end > before.start)))
    }

    /// The producers as they were at `mark`: those of the start of the run, and then its batches.
    fn producers_at(&self, current: &Summary, run: &Run, mark: Mark) -> io::Result<Producers> {
        let saved = run.segment().map(|segment| snapshot::load(self.files(), segment)).transpose()?.flatten();
        let mut producers = saved.unwrap_or_else(|| current.producers.before(run.first.offset));
        if current.cleaned.as_ref().is_some_and(|cleaned| cleaned.up_to > run.first.offset) {
            // What is left of them in earlier segments is committed, and a batch in this one opens them again.
            producers.forget_open_transactions();
        }
        for step in run.walk(run.first) {
            let (at, header) = step?;
            if at.position >= mark.position {
                break;
            }
            // Only a marker's records matter.
            let batch =
                if header.is_control() { run.batch(at, &header)? } else { Batch { header, body: Bytes::new() } };
            producers.note(&batch, Timestamp::NONE);
            producers.stabilize(current.high_watermark.min(mark.offset));
        }
        Ok(producers)
    }

    fn cut(&self, state: &mut State, summary: Summary, kept: Option<(&Run, Mark)>) -> Result<(), Error> {
        self.change(state, |state| {
            state.cuts = state.cuts.wrapping_add(1);
            let Some(mut segments) = state.segments().cloned() else {
                let batches = kept.map(|(run, mark)| run.bytes(0, mark.position)).transpose()?;
                return self.restate(state, summary, &batches.unwrap_or_default());
            };
            let dropped = segments.cut(self.id(), kept.map(|(_, mark)| mark));
            let mut writer = Writer::new();
            writer.put(&summary);
            writer.put(&segments);
            self.record(state, Kind::Cut, &[writer.as_bytes()])?;
            state.replace(summary, Body::Own(Box::new(segments)));
            self.context().agenda.drop_segments(dropped);
            Ok(())
        })
    }
}
