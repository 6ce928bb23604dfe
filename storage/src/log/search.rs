//! Finding records by time.

use std::io;
use std::ops::{ControlFlow, Range};

use klamm_protocol::records::{BatchHeader, RecordInfo};
use klamm_protocol::{LeaderEpoch, Offset, Timestamp};

use super::Log;
use super::state::State;
use crate::Error;
use crate::disk::Wait;
use crate::segment::{Bound, Mark, Run};

/// One record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Found {
    pub offset: Offset,
    pub timestamp: Timestamp,
    pub leader_epoch: LeaderEpoch,
}

impl Log {
    /// The first record before `limit` whose timestamp is `time` or later. Blocking.
    pub fn offset_for_time(&self, time: Timestamp, limit: Offset) -> Result<Option<Found>, Error> {
        let mut from = Offset(0);
        loop {
            let pick = |state: &State| {
                from = from.max(state.summary.start);
                if let Some(segments) = state.segments() {
                    from =
                        from.max(segments.after(from).iter().find(|segment| segment.end.max_timestamp >= time)?.base);
                }
                (from < limit).then_some(from)
            };
            let Some(run) = self.run_at(pick, Wait::Allowed)? else { return Ok(None) };
            if let Some(found) = self.judged(first_at_or_after(&run, time, from..limit))? {
                return Ok(Some(found));
            }
            from = run.last.offset;
        }
    }

    /// The first of the records before `limit` that have the largest timestamp. Blocking.
    pub fn offset_of_max_timestamp(&self, limit: Offset) -> Result<Option<Found>, Error> {
        let (offsets, mut max) = {
            let state = self.lock_usable()?;
            let offsets = state.summary.start..limit.min(state.summary.end);
            let segments = state.segments().map_or(&[][..], |segments| segments.list());
            let whole = segments.iter().filter(|segment| segment.base >= offsets.start && segment.end.offset <= limit);
            let max = whole.map(|segment| segment.end.max_timestamp).max();
            (offsets, max.unwrap_or(Timestamp::NONE))
        };
        for edge in [offsets.start, offsets.end - 1].into_iter().filter(|edge| offsets.contains(edge)) {
            if let Some(run) = self.run_at(|state| Some(edge.max(state.summary.start)), Wait::Allowed)? {
                max = max.max(self.judged(max_timestamp(&run, offsets.clone()))?);
            }
        }
        let Some(max) = max.known() else { return Ok(None) };
        if let Some(found) = self.offset_for_time(max, limit)? {
            return Ok(Some(found));
        }
        // That timestamp is of a batch that compaction has emptied.
        let (mut from, mut max) = (offsets.start, Timestamp::NONE);
        while let Some(run) =
            self.run_at(|state| Some(from.max(state.summary.start)).filter(|from| *from < offsets.end), Wait::Allowed)?
        {
            max = max.max(self.judged(max_timestamp_of_records(&run, from..offsets.end))?);
            from = run.last.offset;
        }
        max.known().map_or(Ok(None), |max| self.offset_for_time(max, limit))
    }
}

fn first_at_or_after(run: &Run, time: Timestamp, offsets: Range<Offset>) -> io::Result<Option<Found>> {
    let (by_offset, by_time) = (run.seek(Bound::Offset(offsets.start))?, run.seek(Bound::Timestamp(time - 1))?);
    for step in run.walk(if by_time.position > by_offset.position { by_time } else { by_offset }) {
        let (mark, header) = step?;
        if header.base_offset >= offsets.end {
            break;
        }
        if header.max_timestamp < time {
            continue;
        }
        let found = find(run, mark, &header, |&RecordInfo { offset, timestamp, .. }| {
            if timestamp >= time && offsets.contains(&offset) {
                return ControlFlow::Break(Found { offset, timestamp, leader_epoch: header.leader_epoch });
            }
            ControlFlow::Continue(())
        })?;
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

fn max_timestamp(run: &Run, offsets: Range<Offset>) -> io::Result<Timestamp> {
    let (mut from, mut max) = (run.seek(Bound::Offset(offsets.start))?, Timestamp::NONE);
    let to = run.seek(Bound::Offset(offsets.end))?;
    // Either end of the range may lie inside a batch.
    for edge in [from, to] {
        let Some((mark, header)) = run.walk(edge).next().transpose()? else { continue };
        find::<()>(run, mark, &header, |record| {
            max = if offsets.contains(&record.offset) { max.max(record.timestamp) } else { max };
            ControlFlow::Continue(())
        })?;
        from = if edge == from { from.after(&header) } else { from };
    }
    if from.position < to.position && to.max_timestamp > from.max_timestamp {
        return Ok(max.max(to.max_timestamp));
    }
    // The marks remember a larger timestamp from before the range, so they say nothing of what is in it.
    run.walk(from)
        .take_while(|step| !step.as_ref().is_ok_and(|(mark, _)| mark.position >= to.position))
        .try_fold(max, |max, step| Ok(max.max(step?.1.max_timestamp)))
}

/// Walks every batch, since the marks count the empty ones too.
fn max_timestamp_of_records(run: &Run, offsets: Range<Offset>) -> io::Result<Timestamp> {
    let mut max = Timestamp::NONE;
    for step in run.walk(run.seek(Bound::Offset(offsets.start))?) {
        let (mark, header) = step?;
        if header.base_offset < offsets.start || header.end_offset() > offsets.end {
            find::<()>(run, mark, &header, |record| {
                max = if offsets.contains(&record.offset) { max.max(record.timestamp) } else { max };
                ControlFlow::Continue(())
            })?;
        } else if header.record_count > 0 {
            max = max.max(header.max_timestamp);
        }
        if header.end_offset() >= offsets.end {
            break;
        }
    }
    Ok(max)
}

fn find<T>(
    run: &Run,
    mark: Mark,
    header: &BatchHeader,
    visit: impl FnMut(&RecordInfo) -> ControlFlow<T>,
) -> io::Result<Option<T>> {
    // The batch has passed its CRC, so one that cannot be decoded is no sign of a damaged disk.
    run.batch(mark, header)?.find(visit).map_err(io::Error::other)
}
