//! Reading batches by offset.

use std::io::{self, ErrorKind};
use std::ops::Range;

use klamm_protocol::Offset;

use super::state::{Body, State};
use super::{Ended, Log};
use crate::disk::Wait;
use crate::format::damage;
use crate::journal::Link;
use crate::segment::{Bound, Mark, Run};
use crate::{Error, ReadError, Slice};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    /// The excerpt begins with the batch that holds this offset, or with the first after it.
    pub offset: Offset,
    /// No batch that ends after this is returned.
    pub limit: Offset,
    pub max_bytes: usize,
    /// The first batch is returned even if it is larger than `max_bytes`.
    pub at_least_one: bool,
}

/// Whole batches, all from one segment.
#[derive(Clone, Debug, Default)]
pub struct Excerpt {
    pub batches: Slice,
    /// Where the next read goes on.
    pub next_offset: Offset,
    /// Whether nothing is left between the excerpt and the read's limit.
    pub reached_limit: bool,
    /// From [`Log::read_committed`], the aborted transactions that overlap it, in the order of their markers.
    pub aborted: Vec<Ended>,
}

impl Log {
    /// Blocking only if `wait` allows it.
    pub fn read(&self, read: Read, wait: Wait) -> Result<Excerpt, ReadError> {
        self.read_within(read, wait, |state| state.summary.end)
    }

    /// Reads no further than the last stable offset, and tells which of the records are aborted.
    pub fn read_committed(&self, read: Read, wait: Wait) -> Result<Excerpt, ReadError> {
        loop {
            // The index must be of the same moment as the batches: compaction takes aborted records out of both.
            let (mut index, mut last) = (None, Link::default());
            let mut excerpt = self.read_within(read, wait, |state| {
                let limit = state.summary.last_stable();
                (index, last) = (state.summary.aborted.as_ref().map(|it| it.around(read.offset..limit)), state.last);
                limit
            })?;
            let Some(index) = index.filter(|_| !excerpt.batches.is_empty()) else { return Ok(excerpt) };
            match index.find(self.files(), self.id(), read.offset..excerpt.next_offset, wait) {
                Err(error) if self.is_outdated(&error, last) => continue,
                found => excerpt.aborted = self.judged(found)?,
            }
            return Ok(excerpt);
        }
    }

    fn read_within(&self, read: Read, wait: Wait, mut end: impl FnMut(&State) -> Offset) -> Result<Excerpt, ReadError> {
        let (mut is_in_range, mut limit) = (false, read.limit);
        let pick = |state: &State| {
            is_in_range = (state.summary.start..=state.summary.end).contains(&read.offset);
            limit = read.limit.min(end(state));
            (is_in_range && read.offset < limit).then_some(read.offset)
        };
        let Some(run) = self.run_at(pick, wait)? else {
            let empty = Excerpt { next_offset: read.offset, reached_limit: true, ..Excerpt::default() };
            return if is_in_range { Ok(empty) } else { Err(ReadError::OutOfRange) };
        };
        let (excerpt, marks) = self.judged(excerpt(&run, Read { limit, ..read }))?;
        if let Some(segment) = run.segment()
            && let Body::Own(segments) = &mut self.lock().body
        {
            segments.note_read(segment, marks);
        }
        Ok(excerpt)
    }

    /// The size of the batches from the one that holds `offset` up to `limit`. It is `u64::MAX` where measuring would
    /// wait for the device or fails, so that the caller goes on to read.
    pub fn bytes_between(&self, offset: Offset, limit: Offset) -> u64 {
        self.measure(offset, limit).unwrap_or(u64::MAX)
    }

    fn measure(&self, offset: Offset, limit: Offset) -> Result<u64, Error> {
        let pick = |state: &State| Some(offset.max(state.summary.start)).filter(|offset| *offset < limit);
        let Some(first) = self.run_at(pick, Wait::Never)? else { return Ok(0) };
        let position =
            |run: &Run, offset| self.judged(run.seek(Bound::Offset(offset))).map(|mark| u64::from(mark.position));
        let mut bytes = position(&first, limit)?.saturating_sub(position(&first, offset)?);
        if first.last.offset >= limit || first.segment().is_none() {
            return Ok(bytes);
        }
        let state = self.lock();
        let later = state.segments().map(|segments| segments.after(first.last.offset)).unwrap_or_default();
        let whole = later.iter().take_while(|segment| segment.end.offset <= limit);
        bytes += whole.map(|segment| u64::from(segment.end.position)).sum::<u64>();
        drop(state);
        let last = self.run_at(|state| Some(limit).filter(|limit| *limit >= state.summary.start), Wait::Never)?;
        Ok(bytes + last.map_or(Ok(0), |last| position(&last, limit))?)
    }

    /// The batches around the offset that `pick` chooses under the lock. They are opened without it.
    pub(super) fn run_at(
        &self,
        mut pick: impl FnMut(&State) -> Option<Offset>,
        wait: Wait,
    ) -> Result<Option<Run<'_>>, Error> {
        loop {
            let state = self.lock_usable()?;
            let Some(offset) = pick(&state).filter(|offset| *offset < state.summary.end) else { return Ok(None) };
            let (last, chain) = (state.last, state.chain().copied().unwrap_or_default());
            let view = state.segments().and_then(|segments| segments.view(self.id(), offset, state.summary.outline()));
            let is_held = offset >= state.summary.start;
            drop(state);
            let opened = match view {
                Some(view) => Run::open(self.files(), view, wait),
                None => chain.gather(&self.context().journal, (self.id(), last), offset, wait),
            };
            match opened {
                Err(error) if self.is_outdated(&error, last) => {}
                // A reader would ask for the same offset for ever.
                Ok(run) if is_held && run.last.offset <= offset => {
                    return self.judged(Err(damage(format!("the batches from offset {offset} on are missing"))));
                }
                opened => return self.judged(opened).map(Some),
            }
        }
    }

    /// Whether the log has changed since its record `last`, and a file that it left has been removed.
    pub(super) fn is_outdated(&self, error: &io::Error, last: Link) -> bool {
        error.kind() == ErrorKind::NotFound && self.lock().last != last
    }

    pub(super) fn judged<T>(&self, result: io::Result<T>) -> Result<T, Error> {
        result.map_err(|error| self.judge(&mut self.lock(), error.into()))
    }
}

fn excerpt(run: &Run, read: Read) -> io::Result<(Excerpt, Range<Mark>)> {
    let from = run.seek(Bound::Offset(read.offset))?;
    let max_position = from.position.saturating_add(read.max_bytes.try_into().unwrap_or(u32::MAX));
    let mut to = run.seek(Bound::Position(max_position))?;
    if to == from && read.at_least_one {
        to = run.walk(from).next().transpose()?.map_or(from, |(_, batch)| from.after(&batch));
    }
    let reached_limit = to.offset >= read.limit;
    if to.offset > read.limit {
        to = run.seek(Bound::Offset(read.limit))?;
    }
    let (batches, next_offset) = (run.slice(from, to)?, to.offset.max(read.offset));
    Ok((Excerpt { batches, next_offset, reached_limit, aborted: Vec::new() }, from..to))
}
