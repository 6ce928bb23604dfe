//! What a log remembers of its idempotent and transactional producers.

mod sequence;
mod transactions;

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::records::{Batch, BatchHeader, Producer};
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{Offset, ProducerId, Timestamp};

use crate::AppendError;
use crate::agenda::NEVER;
use sequence::{Sent, Sequence, has_sequence};
use transactions::Transactions;
pub use transactions::{Ended, LastMarker};

/// Where one producer stands in a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProducerState {
    pub producer: Producer,
    /// `None` until it writes a batch in this epoch.
    pub last_sequence: Option<i32>,
    pub last_timestamp: Timestamp,
    /// The first offset of its open transaction.
    pub open_since: Option<Offset>,
    pub last_marker: Option<LastMarker>,
}

/// The first producer is held inline, since most logs have no other, and no transactions.
#[derive(Clone, Debug)]
pub(super) struct Producers {
    first: Sequence,
    rest: Option<Box<Rest>>,
}

#[derive(Clone, Debug)]
struct Rest {
    further: BTreeMap<ProducerId, Box<Sequence>>,
    /// None of those was last seen before this.
    seen_since: Timestamp,
    transactions: Option<Transactions>,
}

impl Default for Producers {
    fn default() -> Self {
        Self { first: Sequence::NONE, rest: None }
    }
}

impl Producers {
    /// Checks a batch that a leader is to append, and returns the original if it is a retry.
    pub(super) fn check(
        &self,
        batch: &BatchHeader,
        log_was_written: bool,
        expired_up_to: Timestamp,
    ) -> Result<Option<Sent>, AppendError> {
        let (Some(producer), received) = (batch.producer_id.known(), batch.base_sequence) else { return Ok(None) };
        let expected = match self.get(producer).filter(|known| self.is_live(known, expired_up_to)) {
            Some(known) if batch.producer_epoch < known.epoch => {
                let (received, current) = (batch.producer_epoch, known.epoch);
                return Err(AppendError::StaleProducerEpoch { producer, received, current });
            }
            _ if !has_sequence(batch) => return Ok(None),
            // Its earlier batches may have expired. In a new log they can only have failed, and must come first.
            None if log_was_written => received,
            None => 0,
            Some(known) if batch.producer_epoch > known.epoch => 0,
            Some(known) => match known.find(batch).filter(|original| !self.was_aborted(producer, original)) {
                Some(original) => return Ok(Some(original)),
                None => known.next,
            },
        };
        if received != expected {
            Err(AppendError::OutOfOrderSequence { producer, received, expected })
        } else if !batch.is_transactional() && self.open_since(producer).is_some() {
            Err(AppendError::OutsideTransaction { producer })
        } else {
            Ok(None)
        }
    }

    /// Whether a client's batch would add a further producer. A marker must always find room.
    pub(super) fn would_grow(&self, batch: &BatchHeader) -> bool {
        let is_new = batch.producer_id.known().is_some_and(|id| self.get(id).is_none());
        is_new && has_sequence(batch) && !batch.is_control() && self.first.id != ProducerId::NONE
    }

    /// A batch with an aborted one's sequence holds new records, which would be lost if it passed for a retry.
    fn was_aborted(&self, producer: ProducerId, sent: &Sent) -> bool {
        self.last_marker(producer).is_some_and(|marker| marker.last_abort > { sent.base_offset })
    }

    /// Returns the transaction that the batch aborts.
    pub(super) fn note(&mut self, batch: &Batch, now: Timestamp) -> Option<Ended> {
        let header = &batch.header;
        self.entry(header.producer_id.known()?, now).note(header, now);
        header.is_transactional().then(|| self.rest().transactions.get_or_insert_default().note(batch))?
    }

    /// For a state from before compaction, which may since have taken a transaction's marker along with its batches.
    pub(super) fn forget_open_transactions(&mut self) {
        if let Some(transactions) = self.rest.as_mut().and_then(|rest| rest.transactions.as_mut()) {
            transactions.forget_open();
        }
    }

    pub(super) fn stabilize(&mut self, high_watermark: Offset) {
        if let Some(transactions) = self.rest.as_mut().and_then(|rest| rest.transactions.as_mut()) {
            transactions.stabilize(high_watermark);
        }
    }

    /// The start of the first transaction that has no committed marker.
    pub(super) fn first_unstable(&self) -> Option<Offset> {
        self.transactions()?.first_unstable()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.iter().next().is_none() && !self.has_transactions()
    }

    pub(super) fn has_transactions(&self) -> bool {
        self.transactions().is_some()
    }

    pub(super) fn state_of(&self, id: ProducerId, expired_up_to: Timestamp) -> Option<ProducerState> {
        self.get(id.known()?).filter(|known| self.is_live(known, expired_up_to)).map(|known| self.state(known))
    }

    pub(super) fn states(&self, expired_up_to: Timestamp) -> Vec<ProducerState> {
        self.iter().filter(|known| self.is_live(known, expired_up_to)).map(|known| self.state(known)).collect()
    }

    fn state(&self, known: &Sequence) -> ProducerState {
        let (last, last_marker) = (known.last(), self.last_marker(known.id));
        let times = last.map(|sent| (sent.base_offset, sent.timestamp)).into_iter();
        let latest = times.chain(last_marker.map(|marker| (marker.offset, marker.timestamp))).max();
        ProducerState {
            producer: Producer { id: known.id, epoch: known.epoch },
            last_sequence: last.map(|_| known.next.wrapping_sub(1) & i32::MAX),
            last_timestamp: latest.map_or(known.seen, |(_, timestamp)| timestamp),
            open_since: self.open_since(known.id),
            last_marker,
        }
    }

    pub(super) fn further_count(&self) -> usize {
        self.rest.as_ref().map_or(0, |rest| rest.further.len())
    }

    /// When each further producer last wrote, unless it is within a transaction.
    pub(super) fn further_idle(&self) -> impl Iterator<Item = Timestamp> {
        self.further().filter(|known| self.open_since(known.id).is_none()).map(|known| known.seen)
    }

    /// A time before which none of the further producers was last seen.
    pub(super) fn further_seen_since(&self) -> Timestamp {
        self.rest.as_ref().map_or(NEVER, |rest| rest.seen_since)
    }

    /// Forgets the idle further producers for whose last write `is_forgotten` holds.
    pub(super) fn forget_further(&mut self, mut is_forgotten: impl FnMut(Timestamp) -> bool) {
        let Some(Rest { further, seen_since, transactions }) = self.rest.as_deref_mut() else { return };
        let is_open = |id| transactions.as_ref().is_some_and(|all| all.open_since(id).is_some());
        further.retain(|&id, known| is_open(id) || !is_forgotten(known.seen));
        *seen_since = further.values().map(|known| known.seen).min().unwrap_or(NEVER);
        match transactions {
            Some(transactions) => transactions.retain_markers(|id| id == self.first.id || further.contains_key(&id)),
            None if further.is_empty() => self.rest = None,
            None => {}
        }
    }

    /// The base offsets of the batches from which a new replica learns each live producer's epoch and sequence. The
    /// last committed one is among them, in case the last is truncated.
    pub(super) fn last_batches(&self, high_watermark: Offset, expired_up_to: Timestamp) -> BTreeSet<Offset> {
        let live = self.iter().filter(|known| self.is_live(known, expired_up_to));
        let states = live.flat_map(|known| [(known.id, Some(*known)), (known.id, known.before(high_watermark))]);
        let offsets = states.filter_map(|(id, known)| match known.and_then(|known| known.last()) {
            Some(sent) => Some(sent.base_offset),
            None => self.last_marker(id).map(|marker| marker.offset),
        });
        offsets.collect()
    }

    /// Whether a truncation to `end` may change them.
    pub(super) fn reach_past(&self, end: Offset) -> bool {
        self.has_transactions() || self.iter().any(|known| known.wrote_past(end))
    }

    /// As much as these producers tell of the time when the log ended at `end`.
    pub(super) fn before(&self, end: Offset) -> Self {
        let kept = self.iter().filter(|known| !self.marked_past(known, end)).filter_map(|known| known.before(end));
        Self::new(kept, self.transactions().map(|transactions| transactions.before(end)))
    }

    /// These producers after a truncation to `end`. Those that lose a batch take their state from `earlier`.
    pub(super) fn cut(&self, end: Offset, earlier: &Self) -> Self {
        let cut = self.iter().filter_map(|&known| match earlier.get(known.id) {
            Some(&(mut earlier)) if known.wrote_past(end) || self.marked_past(&known, end) => {
                earlier.seen = known.seen;
                earlier.before(end)
            }
            None if self.marked_past(&known, end) => None,
            _ => known.before(end),
        });
        Self::new(cut, earlier.transactions().map(|transactions| transactions.before(end)))
    }

    fn new(all: impl IntoIterator<Item = Sequence>, transactions: Option<Transactions>) -> Self {
        let mut producers = Self::default();
        all.into_iter().for_each(|known| *producers.entry(known.id, known.seen) = known);
        if let Some(mut transactions) = transactions {
            transactions.retain_markers(|id| producers.get(id).is_some());
            producers.rest().transactions = Some(transactions);
        }
        producers
    }

    fn iter(&self) -> impl Iterator<Item = &Sequence> {
        Some(&self.first).filter(|first| first.id != ProducerId::NONE).into_iter().chain(self.further())
    }

    fn further(&self) -> impl Iterator<Item = &Sequence> {
        self.rest.iter().flat_map(|rest| rest.further.values()).map(|known| &**known)
    }

    fn get(&self, id: ProducerId) -> Option<&Sequence> {
        if self.first.id == id { Some(&self.first) } else { self.rest.as_ref()?.further.get(&id).map(|known| &**known) }
    }

    fn entry(&mut self, id: ProducerId, seen: Timestamp) -> &mut Sequence {
        if self.first.id == id || self.first.id == ProducerId::NONE {
            return &mut self.first;
        }
        let rest = self.rest();
        rest.seen_since = rest.seen_since.min(seen);
        rest.further.entry(id).or_insert_with(|| Box::new(Sequence::NONE))
    }

    fn rest(&mut self) -> &mut Rest {
        let empty = || Box::new(Rest { further: BTreeMap::new(), seen_since: NEVER, transactions: None });
        self.rest.get_or_insert_with(empty)
    }

    fn transactions(&self) -> Option<&Transactions> {
        self.rest.as_ref()?.transactions.as_ref()
    }

    fn open_since(&self, id: ProducerId) -> Option<Offset> {
        self.transactions()?.open_since(id)
    }

    fn last_marker(&self, id: ProducerId) -> Option<LastMarker> {
        self.transactions()?.last_marker(id)
    }

    /// Whether its epoch may come from a marker at or past `end`.
    fn marked_past(&self, known: &Sequence, end: Offset) -> bool {
        known.last().is_none() && self.last_marker(known.id).is_some_and(|marker| marker.offset >= end)
    }

    fn is_live(&self, known: &Sequence, expired_up_to: Timestamp) -> bool {
        known.seen > expired_up_to || self.open_since(known.id).is_some()
    }
}

impl Wire for Producers {
    fn encode(&self, writer: &mut Writer) {
        // The flag shares a byte with the count, since a checkpoint may list millions of logs.
        writer.put_unsigned_varint((self.iter().count() as u64) << 1 | u64::from(self.has_transactions()));
        self.iter().for_each(|known| writer.put(known));
        self.transactions().into_iter().for_each(|transactions| writer.put(transactions));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (mut producers, count_and_flag) = (Self::default(), reader.unsigned_varint()?);
        for _ in 0..count_and_flag >> 1 {
            let known: Sequence = reader.get()?;
            *producers.entry(known.id, known.seen) = known;
        }
        if count_and_flag & 1 == 1 {
            producers.rest().transactions = Some(reader.get()?);
        }
        Ok(producers)
    }
}
