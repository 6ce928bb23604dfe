//! The transactions of a log that are not yet stable, and how each producer's last one ended.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use klamm_protocol::records::{Batch, Verdict};
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};

use crate::format::stored;

/// A transaction's stretch of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ended {
    pub producer: ProducerId,
    pub first: Offset,
    pub marker: Offset,
}

stored!(Ended { producer, first, marker });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastMarker {
    pub offset: Offset,
    pub coordinator_epoch: LeaderEpoch,
    pub timestamp: Timestamp,
    /// The offset of its last marker that was an abort, this one included.
    pub last_abort: Offset,
}

stored!(LastMarker { offset, coordinator_epoch, timestamp, last_abort });

#[derive(Clone, Debug, Default)]
pub(super) struct Transactions {
    /// The first offset of each that has no marker.
    open: BTreeMap<ProducerId, Offset>,
    /// Those whose marker a truncation could still take back, in the order of their markers.
    uncommitted: VecDeque<Ended>,
    /// The first offsets of both kinds.
    unstable: BTreeSet<Offset>,
    markers: BTreeMap<ProducerId, LastMarker>,
}

impl Transactions {
    /// Takes account of a transactional batch, and returns the transaction that it aborts.
    pub(super) fn note(&mut self, batch: &Batch) -> Option<Ended> {
        let (producer, offset) = (batch.header.producer_id, batch.header.base_offset);
        if !batch.header.is_control() {
            self.unstable.insert(*self.open.entry(producer).or_insert(offset));
            return None;
        }
        // An emptied marker follows no records, so it makes no difference what it said.
        let marker = batch.marker();
        let is_abort = marker.is_some_and(|marker| marker.verdict == Verdict::Abort);
        let earlier_abort = self.last_marker(producer).map_or(Offset::NONE, |earlier| earlier.last_abort);
        let last = LastMarker {
            offset,
            coordinator_epoch: marker.map_or(LeaderEpoch::NONE, |marker| marker.coordinator_epoch),
            timestamp: batch.header.max_timestamp,
            last_abort: if is_abort { offset } else { earlier_abort },
        };
        self.markers.insert(producer, last);
        let ended = Ended { producer, first: self.open.remove(&producer)?, marker: offset };
        self.uncommitted.push_back(ended);
        is_abort.then_some(ended)
    }

    pub(super) fn stabilize(&mut self, high_watermark: Offset) {
        while let Some(ended) = self.uncommitted.pop_front_if(|ended| ended.marker < high_watermark) {
            self.unstable.remove(&ended.first);
        }
    }

    pub(super) fn first_unstable(&self) -> Option<Offset> {
        self.unstable.first().copied()
    }

    pub(super) fn open_since(&self, producer: ProducerId) -> Option<Offset> {
        self.open.get(&producer).copied()
    }

    pub(super) fn last_marker(&self, producer: ProducerId) -> Option<LastMarker> {
        self.markers.get(&producer).copied()
    }

    pub(super) fn retain_markers(&mut self, mut is_kept: impl FnMut(ProducerId) -> bool) {
        self.markers.retain(|&producer, _| is_kept(producer));
    }

    pub(super) fn forget_open(&mut self) {
        std::mem::take(&mut self.open).values().for_each(|first| _ = self.unstable.remove(first));
    }

    /// As much as these tell of the time when the log ended at `end`.
    pub(super) fn before(&self, end: Offset) -> Self {
        let (kept, reopened): (Vec<Ended>, Vec<Ended>) =
            self.uncommitted.iter().filter(|it| it.first < end).partition(|it| it.marker < end);
        let open = self.open.iter().map(|(&producer, &first)| (producer, first)).filter(|(_, first)| *first < end);
        let markers = self.markers.iter().map(|(&producer, &last)| (producer, last));
        Self::new(
            open.chain(reopened.iter().map(|ended| (ended.producer, ended.first))).collect(),
            kept.into(),
            markers.filter(|(_, last)| last.offset < end).collect(),
        )
    }

    fn new(
        open: BTreeMap<ProducerId, Offset>,
        uncommitted: VecDeque<Ended>,
        markers: BTreeMap<ProducerId, LastMarker>,
    ) -> Self {
        let unstable = open.values().copied().chain(uncommitted.iter().map(|ended| ended.first)).collect();
        Self { open, uncommitted, unstable, markers }
    }
}

impl Wire for Transactions {
    fn encode(&self, writer: &mut Writer) {
        put_map(&self.open, writer);
        writer.put(&Vec::from(self.uncommitted.clone()));
        put_map(&self.markers, writer);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self::new(get_map(reader)?, reader.get::<Vec<_>>()?.into(), get_map(reader)?))
    }
}

fn put_map(map: &BTreeMap<ProducerId, impl Wire>, writer: &mut Writer) {
    writer.put_unsigned_varint(map.len() as u64);
    for (producer, value) in map {
        writer.put(producer);
        writer.put(value);
    }
}

fn get_map<T: Wire>(reader: &mut Reader<'_>) -> Result<BTreeMap<ProducerId, T>, DecodeError> {
    (0..reader.unsigned_varint()?).map(|_| Ok((reader.get()?, reader.get()?))).collect()
}
