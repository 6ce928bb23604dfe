//! Bringing one log from its checkpoint up to what the disk holds.
//!
//! Appends to own files leave no record in the journal. So the journal is replayed first, in memory, and then each own
//! log follows the segments that it named, as far as their batches are whole.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use klamm_protocol::records::{Batch, BatchError, BatchHeader};
use klamm_protocol::wire::{DecodeError, Reader};
use klamm_protocol::{Offset, Timestamp};

use super::append::check_order;
use super::chain::{Chain, decode_restatement};
use super::compact::Swap;
use super::state::{Body, State};
use super::{Context, Footprint, Log, is_damage};
use crate::agenda::Slot;
use crate::disk::Wait;
use crate::files::{Aside, Part, SegmentName};
use crate::format::damage;
use crate::journal::{Kind, Link, Record};
use crate::segment::{Outline, split_sound_batch};
use crate::{Error, LogConfig, LogId};

const SCAN_BYTES: u64 = 1 << 20;

/// What the journal says of an own log, and its files have yet to bear out.
#[derive(Default)]
pub(crate) struct Pending {
    /// The newest link of the chain that the first roll copied, if that was a move.
    chain_end: Link,
    rolls: Vec<SegmentName>,
    start: Option<Offset>,
    outline: Option<Outline>,
    swaps: Vec<Swap>,
}

impl Pending {
    pub(crate) fn is_empty(&self) -> bool {
        self.rolls.is_empty() && self.start.is_none() && self.outline.is_none() && self.swaps.is_empty()
    }
}

impl Log {
    /// Reads what [`Log::capture`] wrote: an id, and the log unless it was deleted.
    pub(crate) fn restore(
        context: &Arc<Context>,
        reader: &mut Reader<'_>,
    ) -> Result<(LogId, Option<Self>), DecodeError> {
        let (id, exists) = (reader.get()?, reader.get::<bool>()?);
        let state = exists.then(|| State::decode(reader)).transpose()?;
        // A checkpoint can hold a segment that was begun after its trailer's serial was read.
        for segment in state.iter().filter_map(State::segments).flat_map(|segments| segments.list()) {
            context.next_serial.fetch_max(segment.serial.saturating_add(1), Relaxed);
        }
        Ok((id, state.map(|state| Self::with_state(context.clone(), id, state))))
    }

    pub(crate) fn last_record(&self) -> Link {
        self.lock().last
    }

    /// Applies a record that is later than the log's last.
    pub(crate) fn replay(&self, record: &Record, pending: &mut Pending, now: Timestamp) -> io::Result<()> {
        let (state, mut payload) = (&mut *self.lock(), Reader::new(&record.payload));
        state.is_changed = true;
        if record.head.previous != state.last {
            self.take_offline(state, &format!("its record at {} is lost", record.head.previous.start), true);
        }
        if state.damage.is_none()
            && record.head.kind == Kind::Batch
            && let Err(cause) = check_order(state, &BatchHeader::parse(&record.payload).map_err(damage)?)
        {
            self.take_offline(state, &format!("at {}, {cause}", record.link.start), true);
        }
        if state.damage.is_some() {
            return Ok(());
        }
        match (record.head.kind, &mut state.body) {
            (Kind::Batch, Body::Shared(chain)) => {
                let batch = Batch::split_from(&mut record.payload.clone()).map_err(damage)?;
                chain.push(record.link, &batch.header, now);
                state.summary.note(&batch, now);
            }
            (Kind::Restate, _) => {
                let (summary, written, batches) = decode_restatement(&record.payload)?;
                state.replace(summary, Body::Shared(Chain::restated(record.link, &batches, written)));
            }
            (Kind::Roll, body) => {
                let (serial, base) = (payload.get().map_err(damage)?, payload.get().map_err(damage)?);
                if matches!(body, Body::Shared(_)) && pending.rolls.is_empty() {
                    pending.chain_end = state.last;
                }
                pending.rolls.push(SegmentName { log: self.id(), base, serial });
            }
            (Kind::Trim, _) => pending.start = Some(payload.get().map_err(damage)?),
            (Kind::Outline, _) => {
                let known = pending.outline.unwrap_or(state.summary.outline());
                pending.outline = Some(known.widened(payload.get().map_err(damage)?));
            }
            (Kind::Swap, _) => {
                let swap: Swap = payload.get().map_err(damage)?;
                pending.swaps.push(swap.recovered());
                pending.outline =
                    Some(Outline { has_gaps: true, ..pending.outline.unwrap_or(state.summary.outline()) });
            }
            (Kind::Cut, _) => {
                let (summary, segments) = (payload.get().map_err(damage)?, payload.get().map_err(damage)?);
                state.replace(summary, Body::Own(Box::new(segments)));
                *pending = Pending::default();
            }
            (kind, _) => return Err(damage(format!("the {kind:?} record at {} fits no log", record.link.start))),
        }
        state.last = record.link;
        Ok(())
    }

    pub(crate) fn replay_deletion(&self) {
        self.lock().empty_for_good();
    }

    pub(crate) fn replay_damage(&self, cause: &str) {
        let mut state = self.lock();
        state.is_changed = true;
        self.take_offline(&mut state, cause, true);
    }

    /// Reads what the log's own files have gained. Returns whether the log now differs from what the journal says.
    pub(crate) fn catch_up(&self, pending: &Pending, aside: &Aside) -> Result<bool, Error> {
        let state = &mut *self.lock();
        if state.damage.is_some() {
            return Ok(state.is_changed);
        }
        match self.follow(state, pending, aside) {
            Err(error) if is_damage(&error) => {
                state.is_changed = true;
                self.take_offline(state, &error.to_string(), true);
                Ok(true)
            }
            followed => followed,
        }
    }

    /// Enters a recovered log in the store's books.
    pub(crate) fn enlist(&self, slot: Slot) {
        let state = &mut *self.lock();
        state.slot = slot;
        if std::mem::take(&mut state.is_changed) {
            self.mark_changed(state);
        }
        self.account(Footprint::default(), state);
        self.schedule_retention(state);
    }

    pub(crate) fn list_serials(&self, serials: &mut Vec<u64>) {
        let state = self.lock();
        serials.extend(state.segments().into_iter().flat_map(|segments| segments.list()).map(|segment| segment.serial));
    }

    fn follow(&self, state: &mut State, pending: &Pending, aside: &Aside) -> Result<bool, Error> {
        let mut rolls = &pending.rolls[..];
        if let Some(chain) = state.chain().copied() {
            let Some(&moved) = rolls.split_off_first() else { return Ok(false) };
            self.copy_again(state, (chain, pending.chain_end), moved, aside.now)?;
        }
        let start = pending.start.unwrap_or(state.summary.start);
        let (outline, mut differs) = (pending.outline.unwrap_or(state.summary.outline()), false);
        loop {
            self.scan(state, outline, rolls.first().map(|next| next.base), aside.now)?;
            // What lies before the start is not missed.
            let Some(&next) = rolls.first().filter(|next| next.base <= state.summary.end.max(start)) else { break };
            if next.base > state.summary.end {
                differs = true;
                state.trim_own(self.id(), next.base);
            }
            self.roll_again(state, next, aside.now)?;
            rolls = &rolls[1..];
        }
        for lost in rolls {
            aside.take(lost.file(Part::Batches), "the segment before it is incomplete")?;
        }
        if let Some(active) = state.segments().and_then(|segments| segments.active()) {
            aside.cut(active.name(self.id()).file(Part::Batches), active.end.position, "a batch is torn or damaged")?;
        }
        differs |= !rolls.is_empty() || start > state.summary.end;
        for swap in &pending.swaps {
            self.context().next_serial.fetch_max(swap.serial().saturating_add(1), Relaxed);
            // Only damage keeps one from fitting. The later ones rest on it, and the old segments are all still there.
            if !swap.fits(state) {
                differs = true;
                break;
            }
            self.context().agenda.drop_segments(swap.apply(self.id(), state));
        }
        if pending.start.is_some() {
            state.trim_own(self.id(), start);
        }
        Ok(differs)
    }

    /// Repeats a move. What was appended to the file since stays in it.
    fn copy_again(
        &self,
        state: &mut State,
        (chain, newest): (Chain, Link),
        name: SegmentName,
        now: Timestamp,
    ) -> Result<(), Error> {
        let run = chain.gather(&self.context().journal, (self.id(), newest), state.summary.start, Wait::Allowed)?;
        let batches = run.bytes(0, run.last.position)?;
        self.files().health.insist(|| {
            let file = self.files().open_or_create(name.file(Part::Batches))?;
            if file.read_bytes(0, batches.len(), Wait::Allowed).ok().as_ref() != Some(&batches) {
                file.write_at(&[&batches], 0)?;
            }
            Ok(())
        })?;
        Ok(self.adopt(state, name, &run, now)?)
    }

    fn roll_again(&self, state: &mut State, name: SegmentName, now: Timestamp) -> Result<(), Error> {
        self.files().health.insist(|| {
            self.files().open_or_create(name.file(Part::Batches))?;
            Ok(self.save_summary(state, name)?)
        })?;
        state.roll(name, now);
        Ok(())
    }

    /// Takes in the sound batches that the active segment has past its known end, up to the next segment's base.
    fn scan(&self, state: &mut State, outline: Outline, next_base: Option<Offset>, now: Timestamp) -> io::Result<()> {
        let Body::Own(segments) = &mut state.body else { return Ok(()) };
        let Some(&segment) = segments.active() else { return Ok(()) };
        let (mut mark, mut buffer) = (segment.end, Bytes::new());
        let file = self.files().open(segment.name(self.id()).file(Part::Batches), mark.position)?;
        let size = file.size()?;
        loop {
            let (left, header) = (size.saturating_sub(mark.position.into()), BatchHeader::parse(&buffer));
            let needed = match header {
                Ok(header) => header.size_bytes() as u64,
                Err(BatchError::Truncated) => BatchHeader::LEN as u64,
                Err(_) => return Ok(()),
            };
            if needed > left {
                return Ok(());
            }
            if needed > buffer.len() as u64 {
                buffer =
                    file.read_bytes(mark.position.into(), needed.max(SCAN_BYTES).min(left) as usize, Wait::Allowed)?;
                continue;
            }
            let follows = |Batch { header: batch, .. }: &Batch| {
                outline.admits(mark, batch)
                    && batch.leader_epoch >= state.summary.outline().latest_epoch
                    && next_base.is_none_or(|base| batch.end_offset() <= base)
            };
            let Some(batch) = split_sound_batch(&mut buffer).ok().filter(follows) else {
                return Ok(());
            };
            segments.note(self.files(), self.id(), &batch.header, &LogConfig::UNSET, now);
            state.summary.note(&batch, now);
            state.is_changed = true;
            mark = mark.after(&batch.header);
        }
    }
}
