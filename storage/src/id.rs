//! How files and records name a log.

use std::fmt;

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{PartitionIndex, TopicId};

use crate::format::stored;

/// Tells a replica from an earlier one of the same partition on the same node, so that it never meets its remains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Generation(pub u32);

impl Wire for Generation {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.0);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        reader.get().map(Self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LogId {
    pub topic: TopicId,
    pub partition: PartitionIndex,
    pub generation: Generation,
}

stored!(LogId { topic, partition, generation });

impl fmt::Display for LogId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}.{}", self.topic, self.partition, self.generation.0)
    }
}

/// A number below `bound` that is fixed by `seed`, yet far from the one for the next seed.
pub(crate) fn scatter(seed: &[u8], bound: u64) -> u64 {
    ((u128::from(crc32c::crc32c(seed)) * u128::from(bound)) >> 32) as u64
}
