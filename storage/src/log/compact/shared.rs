//! A pass over a shared log, which one record then restates.

use klamm_protocol::records::{Batch, BatchHeader};
use klamm_protocol::{Offset, Timestamp};

use super::keys::KeyMap;
use super::sieve::Sieve;
use super::{Outcome, Visit};
use crate::Error;
use crate::log::Log;
use crate::log::cleaned::Cleaned;
use crate::segment::{Bound, Run};

impl Log {
    pub(super) fn pass_over_chain(&self, visit: &Visit, limit: Offset) -> Result<Outcome, Error> {
        // A restatement takes room long before it gives any back.
        self.files().health.check_room_for_records()?;
        let (state, run) = self.lock_gathered()?;
        let Some(written) = state.chain().map(|chain| chain.written) else { return Ok(Outcome::Finished) };
        let (terms, began) = (self.terms(&state, visit), (state.cuts, state.summary.start));
        let (first_dirty, limit) = (state.summary.first_dirty(), limit.min(state.summary.last_stable()));
        let age_ms = visit.rules.shared_age_ms(state.config().segment_ms);
        drop(state);

        let mut batches: Vec<Batch> = self.judged(run.batches(run.first).collect())?;
        let is_cleanable = |BatchHeader { base_offset, max_timestamp, .. }| {
            base_offset < first_dirty || max_timestamp.known().unwrap_or(written) + age_ms <= visit.now
        };
        let count = batches.iter().take_while(|it| it.header.end_offset() <= limit && is_cleanable(it.header)).count();
        batches.truncate(count);
        let end = batches.last().map_or(run.first.offset, |batch| batch.header.end_offset());
        let (mut keys, rollbacks) = (KeyMap::new(first_dirty, visit.map_bytes), self.rollbacks(run.first.offset..end)?);
        let is_mapped = batches.iter().all(|batch| keys.add(batch, &rollbacks));
        let (up_to, taken_bytes) = (keys.end(), batches.iter().map(Batch::size_bytes).sum::<usize>() as u32);
        let mut sieve = Sieve::new(keys, terms);
        let mut kept: Vec<Batch> = batches.iter().filter_map(|batch| sieve.sift(batch.clone(), &rollbacks)).collect();
        kept.extend(sieve.close());

        let (mut state, run) = self.lock_gathered()?;
        if state.chain().is_none() || (state.cuts, state.summary.start) != began {
            return Ok(Outcome::Finished);
        }
        self.change(&mut state, |state| {
            let mut bytes: Vec<_> = kept.iter().map(Batch::to_bytes).collect();
            bytes.push(run.bytes(taken_bytes, run.last.position - taken_bytes)?);
            let after = Run::in_memory(bytes.concat().into(), state.summary.start)?;
            let cleaned = Some(Box::new(progress(&after, up_to, sieve.delete_horizon(), written)?));
            // The journal must hear of the first pass even if it drops nothing, since gaps are allowed from then on.
            if kept == batches && state.summary.cleaned.is_some() {
                state.summary.cleaned = cleaned;
                return Ok(());
            }
            let mut summary = state.summary.clone();
            summary.cleaned = cleaned;
            summary.forget_aborted_before(end);
            self.restate(state, summary, &after.bytes(0, after.last.position)?)
        })?;
        Ok(if is_mapped { Outcome::Finished } else { Outcome::Short(end) })
    }
}

fn progress(run: &Run, up_to: Offset, delete_horizon: Timestamp, written: Timestamp) -> std::io::Result<Cleaned> {
    let dirty = run.seek(Bound::Offset(up_to))?;
    let first = run.walk(dirty).next().transpose()?;
    let dirty_since = first.and_then(|(_, batch)| batch.max_timestamp.known()).unwrap_or(written);
    Ok(Cleaned { up_to, delete_horizon, dirty_since, dirty_bytes: run.last.position - dirty.position })
}
