//! Producer ids, which brokers take in blocks.

use std::ops::Range;

use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{ApiError, ProducerId};

use super::Command;
use crate::metadata::Image;
use crate::stored::{stored_as_wire, stored_struct};

const BLOCK_LEN: i64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AllocateProducerIds;

stored_struct!(AllocateProducerIds {});

/// Ids that no one else is ever given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProducerIdBlock(Range<i64>);

impl Iterator for ProducerIdBlock {
    type Item = ProducerId;

    fn next(&mut self) -> Option<ProducerId> {
        self.0.next().map(ProducerId)
    }
}

impl Wire for ProducerIdBlock {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.0.start);
        writer.put(&self.0.end);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self(reader.get()?..reader.get()?))
    }
}

stored_as_wire!(ProducerIdBlock);

impl Command for AllocateProducerIds {
    type Outcome = ProducerIdBlock;

    fn apply(&self, image: &mut Image) -> Result<ProducerIdBlock, ApiError> {
        let first = image.next_producer_id.0;
        image.next_producer_id = ProducerId(first + BLOCK_LEN);
        Ok(ProducerIdBlock(first..first + BLOCK_LEN))
    }
}
