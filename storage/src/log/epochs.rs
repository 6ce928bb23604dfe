//! Where each leader epoch begins in a log.

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{LeaderEpoch, Offset};
use smallvec::SmallVec;

/// An epoch, and the offset at which the next begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EpochEnd {
    pub epoch: LeaderEpoch,
    pub end: Offset,
}

/// The epochs that wrote a batch, each with its first offset. Both rise.
#[derive(Clone, Debug, Default)]
pub(super) struct Epochs(SmallVec<[(LeaderEpoch, Offset); 1]>);

impl Epochs {
    pub(super) fn latest(&self) -> Option<LeaderEpoch> {
        self.0.last().map(|(epoch, _)| *epoch)
    }

    pub(super) fn note(&mut self, epoch: LeaderEpoch, offset: Offset) {
        if epoch.known() > self.latest() {
            self.cut(offset);
            self.0.push((epoch, offset));
        }
    }

    pub(super) fn at(&self, offset: Offset) -> Option<LeaderEpoch> {
        self.0[..self.begun_by(offset)].last().map(|(epoch, _)| *epoch)
    }

    pub(super) fn end_of(&self, asked: LeaderEpoch, log_end: Offset) -> Option<EpochEnd> {
        self.latest().and(asked.known())?;
        let (up_to, later) = self.0.split_at(self.0.partition_point(|(epoch, _)| *epoch <= asked));
        Some(EpochEnd {
            epoch: up_to.last().map_or(asked, |(epoch, _)| *epoch),
            end: later.first().map_or(log_end, |(_, start)| *start),
        })
    }

    /// Forgets what lies before `start`, but for the epoch that reaches it.
    pub(super) fn trim(&mut self, start: Offset) {
        if let Some(reaching) = self.begun_by(start).checked_sub(1) {
            self.0.drain(..reaching);
            self.0[0].1 = start;
        }
    }

    pub(super) fn cut(&mut self, end: Offset) {
        self.0.truncate(self.begun_by(end - 1));
    }

    fn begun_by(&self, offset: Offset) -> usize {
        self.0.partition_point(|(_, start)| *start <= offset)
    }
}

impl Wire for Epochs {
    fn encode(&self, writer: &mut Writer) {
        writer.put_unsigned_varint(self.0.len() as u64);
        for (epoch, start) in &self.0 {
            writer.put(epoch);
            writer.put(start);
        }
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        (0..reader.unsigned_varint()?).map(|_| Ok((reader.get()?, reader.get()?))).collect::<Result<_, _>>().map(Self)
    }
}
