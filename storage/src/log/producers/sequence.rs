//! One producer's epoch and last batches, and Kafka's rules for what it may send next.

use klamm_protocol::records::BatchHeader;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{Offset, ProducerEpoch, ProducerId, Timestamp};

use crate::format::stored;

/// As many batches as a producer may have in flight.
const WINDOW: usize = 5;

/// A stored batch, as far as a retry of it needs to be answered.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub(in crate::log) struct Sent {
    pub(in crate::log) base_offset: Offset,
    pub(in crate::log) timestamp: Timestamp,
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
pub(super) struct Sequence {
    pub(super) id: ProducerId,
    /// When it last wrote, by the node's clock: the timestamps of its records may be years old.
    pub(super) seen: Timestamp,
    pub(super) epoch: ProducerEpoch,
    pub(super) next: i32,
    /// Its last batches, newest first, with no gap in their sequences. Only `len` of them count.
    window: [Sent; WINDOW],
    len: u8,
}

/// Markers have none, and nor have the offsets that a coordinator writes for a producer.
pub(super) fn has_sequence(batch: &BatchHeader) -> bool {
    batch.base_sequence >= 0 && !batch.is_control()
}

impl Sequence {
    pub(super) const NONE: Self = Self {
        id: ProducerId::NONE,
        seen: Timestamp::NONE,
        epoch: ProducerEpoch::NONE,
        next: 0,
        window: [Sent { base_offset: Offset::NONE, timestamp: Timestamp::NONE, last_delta: 0 }; WINDOW],
        len: 0,
    };

    fn window(&self) -> &[Sent] {
        &self.window[..self.len.into()]
    }

    /// Its last batch in this epoch.
    pub(super) fn last(&self) -> Option<Sent> {
        self.window().first().copied()
    }

    pub(super) fn find(&self, batch: &BatchHeader) -> Option<Sent> {
        let mut sequence = self.next;
        self.window().iter().copied().find(|sent| {
            sequence = sent.sequence_before(sequence);
            sequence == batch.base_sequence && { sent.last_delta } == batch.last_offset_delta
        })
    }

    pub(super) fn note(&mut self, batch: &BatchHeader, now: Timestamp) {
        if batch.producer_epoch != self.epoch {
            (self.len, self.next) = (0, 0);
        }
        (self.id, self.epoch, self.seen) = (batch.producer_id, batch.producer_epoch, now);
        if !has_sequence(batch) {
            return;
        }
        self.len = if batch.base_sequence == self.next { (self.len + 1).min(WINDOW as u8) } else { 1 };
        self.window.rotate_right(1);
        self.window[0] = Sent {
            base_offset: batch.base_offset,
            timestamp: batch.max_timestamp,
            last_delta: batch.last_offset_delta,
        };
        self.next = batch.last_sequence().wrapping_add(1) & i32::MAX;
    }

    pub(super) fn wrote_past(&self, end: Offset) -> bool {
        self.last().is_some_and(|Sent { base_offset, last_delta, .. }| base_offset + last_delta.into() >= end)
    }

    /// This without its batches past `end`, unless it loses them all.
    pub(super) fn before(mut self, end: Offset) -> Option<Self> {
        let had_batches = self.len > 0;
        while self.wrote_past(end) {
            self.next = self.window[0].sequence_before(self.next);
            self.window.rotate_left(1);
            self.len -= 1;
        }
        (self.len > 0 || !had_batches).then_some(self)
    }
}

impl Wire for Sequence {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.id);
        writer.put(&self.seen);
        writer.put(&self.epoch);
        writer.put(&self.next);
        writer.put(&self.len);
        self.window().iter().for_each(|sent| writer.put(sent));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (id, seen, epoch, next, len) =
            (reader.get()?, reader.get()?, reader.get()?, reader.get()?, reader.get::<u8>()?);
        let mut window = Self::NONE.window;
        for sent in window.get_mut(..len.into()).ok_or(DecodeError::Invalid("a producer has too many batches"))? {
            *sent = reader.get()?;
        }
        Ok(Self { id, seen, epoch, next, window, len })
    }
}
