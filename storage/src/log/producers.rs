//! What a log remembers of its idempotent producers, and Kafka's rules for their epochs and sequences.

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::records::BatchHeader;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{Offset, ProducerEpoch, ProducerId, Timestamp};

use crate::AppendError;
use crate::format::stored;

/// As many batches as a producer may have in flight.
const WINDOW: usize = 5;

/// A stored batch, as far as a retry of it needs to be answered.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub(super) struct Sent {
    pub(super) base_offset: Offset,
    pub(super) timestamp: Timestamp,
    last_delta: i32,
}

stored!(Sent { base_offset, timestamp, last_delta });

impl Sent {
    /// The first sequence of this batch, given that of the next.
    fn sequence_before(self, next: i32) -> i32 {
        next.wrapping_sub(self.last_delta).wrapping_sub(1) & i32::MAX
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Producer {
    pub(super) id: ProducerId,
    /// When it last wrote, by the node's clock: the timestamps of its records may be years old.
    pub(super) seen: Timestamp,
    epoch: ProducerEpoch,
    next_sequence: i32,
    /// Its last batches, newest first, with no gap in their sequences. Only `len` of them count.
    window: [Sent; WINDOW],
    len: u8,
}

impl Producer {
    const NONE: Self = Self {
        id: ProducerId::NONE,
        seen: Timestamp::NONE,
        epoch: ProducerEpoch::NONE,
        next_sequence: 0,
        window: [Sent { base_offset: Offset::NONE, timestamp: Timestamp::NONE, last_delta: 0 }; WINDOW],
        len: 0,
    };

    fn window(&self) -> &[Sent] {
        &self.window[..self.len.into()]
    }

    fn find(&self, batch: &BatchHeader) -> Option<Sent> {
        let mut sequence = self.next_sequence;
        self.window().iter().copied().find(|sent| {
            sequence = sent.sequence_before(sequence);
            sequence == batch.base_sequence && { sent.last_delta } == batch.last_offset_delta
        })
    }

    fn note(&mut self, batch: &BatchHeader, now: Timestamp) {
        if (batch.producer_epoch, batch.base_sequence) != (self.epoch, self.next_sequence) {
            self.len = 0;
        }
        self.window.rotate_right(1);
        self.window[0] = Sent {
            base_offset: batch.base_offset,
            timestamp: batch.max_timestamp,
            last_delta: batch.last_offset_delta,
        };
        self.len = (self.len + 1).min(WINDOW as u8);
        (self.id, self.epoch, self.seen) = (batch.producer_id, batch.producer_epoch, now);
        self.next_sequence = batch.last_sequence().wrapping_add(1) & i32::MAX;
    }

    fn wrote_past(&self, end: Offset) -> bool {
        self.window()
            .first()
            .is_some_and(|&Sent { base_offset, last_delta, .. }| base_offset + last_delta.into() >= end)
    }

    /// This producer without its batches past `end`, unless that leaves none.
    fn before(mut self, end: Offset) -> Option<Self> {
        while self.wrote_past(end) {
            self.next_sequence = self.window[0].sequence_before(self.next_sequence);
            self.window.rotate_left(1);
            self.len -= 1;
        }
        (self.len > 0).then_some(self)
    }
}

/// The first producer is held inline, since most logs have no other.
#[derive(Clone, Debug)]
pub(super) struct Producers {
    first: Producer,
    further: Option<Box<Further>>,
}

#[derive(Clone, Debug)]
struct Further {
    by_id: BTreeMap<ProducerId, Box<Producer>>,
    /// None of them was last seen before this.
    seen_since: Timestamp,
}

impl Default for Producers {
    fn default() -> Self {
        Self { first: Producer::NONE, further: None }
    }
}

fn has_sequence(batch: &BatchHeader) -> bool {
    batch.producer_id.known().is_some() && !batch.is_control()
}

impl Producers {
    /// Checks a batch that a producer sent, and returns the original if it is a retry.
    pub(super) fn check(
        &self,
        batch: &BatchHeader,
        log_was_written: bool,
        expired_up_to: Timestamp,
    ) -> Result<Option<Sent>, AppendError> {
        if !has_sequence(batch) {
            return Ok(None);
        }
        let (producer, received) = (batch.producer_id, batch.base_sequence);
        let expected = match self.get(producer).filter(|known| known.seen > expired_up_to) {
            // Its earlier batches may have expired. In a new log they can only have failed, and must come first.
            None if log_was_written => received,
            None => 0,
            Some(known) if batch.producer_epoch < known.epoch => {
                return Err(AppendError::StaleProducerEpoch {
                    producer,
                    received: batch.producer_epoch,
                    current: known.epoch,
                });
            }
            Some(known) if batch.producer_epoch > known.epoch => 0,
            Some(known) => match known.find(batch) {
                Some(original) => return Ok(Some(original)),
                None => known.next_sequence,
            },
        };
        if received == expected {
            Ok(None)
        } else {
            Err(AppendError::OutOfOrderSequence { producer, received, expected })
        }
    }

    pub(super) fn note(&mut self, batch: &BatchHeader, now: Timestamp) {
        if has_sequence(batch) {
            self.entry(batch.producer_id, now).note(batch, now);
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Producer> {
        Some(&self.first).filter(|first| first.len > 0).into_iter().chain(self.further())
    }

    pub(super) fn further(&self) -> impl Iterator<Item = &Producer> {
        self.further.iter().flat_map(|further| further.by_id.values()).map(|producer| &**producer)
    }

    pub(super) fn further_count(&self) -> usize {
        self.further.as_ref().map_or(0, |further| further.by_id.len())
    }

    /// A time before which none of the further producers was last seen.
    pub(super) fn further_seen_since(&self) -> Option<Timestamp> {
        self.further.as_ref().map(|further| further.seen_since)
    }

    /// Forgets the further producers for which `is_forgotten` holds.
    pub(super) fn forget_further(&mut self, mut is_forgotten: impl FnMut(&Producer) -> bool) {
        let Some(mut further) = self.further.take() else { return };
        further.by_id.retain(|_, producer| !is_forgotten(producer));
        if let Some(oldest) = further.by_id.values().map(|producer| producer.seen).min() {
            further.seen_since = oldest;
            self.further = Some(further);
        }
    }

    /// The base offset of each live producer's last batch, and of its last committed one, in case that is truncated.
    pub(super) fn last_batches(&self, high_watermark: Offset, expired_up_to: Timestamp) -> BTreeSet<Offset> {
        let live = self.iter().filter(|producer| producer.seen > expired_up_to);
        let states = live.flat_map(|producer| [Some(*producer), producer.before(high_watermark)]).flatten();
        states.map(|producer| producer.window[0].base_offset).collect()
    }

    pub(super) fn wrote_past(&self, end: Offset) -> bool {
        self.iter().any(|producer| producer.wrote_past(end))
    }

    /// As much as these producers' windows tell of the time when the log ended at `end`.
    pub(super) fn before(&self, end: Offset) -> Self {
        self.iter().filter_map(|producer| producer.before(end)).collect()
    }

    /// These producers after a truncation to `end`. Those that lose a batch take their state from `earlier`.
    pub(super) fn cut(&self, end: Offset, earlier: &Self) -> Self {
        let cut = self.iter().filter_map(|&producer| match earlier.get(producer.id) {
            Some(&earlier) if producer.wrote_past(end) => Producer { seen: producer.seen, ..earlier }.before(end),
            _ => producer.before(end),
        });
        cut.collect()
    }

    fn get(&self, id: ProducerId) -> Option<&Producer> {
        if self.first.id == id {
            Some(&self.first)
        } else {
            self.further.as_ref()?.by_id.get(&id).map(|found| &**found)
        }
    }

    fn entry(&mut self, id: ProducerId, seen: Timestamp) -> &mut Producer {
        if self.first.id == id || self.first.len == 0 {
            return &mut self.first;
        }
        let further =
            self.further.get_or_insert_with(|| Box::new(Further { by_id: BTreeMap::new(), seen_since: seen }));
        further.seen_since = further.seen_since.min(seen);
        further.by_id.entry(id).or_insert_with(|| Box::new(Producer::NONE))
    }
}

impl FromIterator<Producer> for Producers {
    fn from_iter<I: IntoIterator<Item = Producer>>(all: I) -> Self {
        let mut producers = Self::default();
        all.into_iter().for_each(|producer| *producers.entry(producer.id, producer.seen) = producer);
        producers
    }
}

impl Wire for Producer {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.id);
        writer.put(&self.seen);
        writer.put(&self.epoch);
        writer.put(&self.next_sequence);
        writer.put(&self.len);
        self.window().iter().for_each(|sent| writer.put(sent));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (id, seen, epoch, next_sequence, len) =
            (reader.get()?, reader.get()?, reader.get()?, reader.get()?, reader.get::<u8>()?);
        let mut window = Self::NONE.window;
        for sent in window.get_mut(..len.into()).ok_or(DecodeError::Invalid("a producer has too many batches"))? {
            *sent = reader.get()?;
        }
        Ok(Self { id, seen, epoch, next_sequence, window, len })
    }
}

impl Wire for Producers {
    fn encode(&self, writer: &mut Writer) {
        writer.put_unsigned_varint(self.iter().count() as u64);
        self.iter().for_each(|producer| writer.put(producer));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        (0..reader.unsigned_varint()?).map(|_| reader.get::<Producer>()).collect()
    }
}
