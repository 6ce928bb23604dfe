//! The control batch that ends a transaction in one partition.

use super::{Batch, BatchBuilder, Compression};
use crate::wire::Reader;
use crate::{LeaderEpoch, ProducerEpoch, ProducerId, Timestamp};

/// Opens both the key and the value of a marker's record.
const VERSION: [u8; 2] = [0; 2];

/// One incarnation of a producer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Producer {
    pub id: ProducerId,
    pub epoch: ProducerEpoch,
}

/// How a transaction ends. The numbers are the types of control record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Abort = 0,
    Commit = 1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Marker {
    pub producer: Producer,
    pub verdict: Verdict,
    /// That of the partition of `__transaction_state` whose leader wrote it.
    pub coordinator_epoch: LeaderEpoch,
}

impl Producer {
    pub const NONE: Self = Self { id: ProducerId::NONE, epoch: ProducerEpoch::NONE };
}

impl Verdict {
    pub fn of(is_commit: bool) -> Self {
        if is_commit { Self::Commit } else { Self::Abort }
    }
}

impl Marker {
    pub fn to_batch(self, now: Timestamp) -> Batch {
        let key = [VERSION, (self.verdict as i16).to_be_bytes()].concat();
        let value = [&VERSION[..], &self.coordinator_epoch.0.to_be_bytes()].concat();
        let mut builder = BatchBuilder::new().producer(self.producer.id, self.producer.epoch, -1).transactional();
        builder.header.set_control();
        builder.push(now, Some(&key), Some(&value));
        builder.build(Compression::None)
    }
}

impl Batch {
    /// `None` for any other batch, and for a marker that compaction has emptied.
    pub fn marker(&self) -> Option<Marker> {
        let record = self.header.is_control().then(|| self.records().ok()?.pop())??;
        let (key, value) = (record.key?, record.value?);
        let verdict = match Reader::new(key.get(VERSION.len()..)?).get::<i16>().ok()? {
            0 => Verdict::Abort,
            1 => Verdict::Commit,
            _ => return None,
        };
        let coordinator_epoch = Reader::new(value.get(VERSION.len()..)?).get().ok()?;
        Some(Marker { producer: self.header.producer(), verdict, coordinator_epoch })
    }
}
