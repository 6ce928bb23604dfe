//! Rebuilding a machine from its log.

use std::ops::Range;

use klamm_protocol::records::{Batch, BatchError, Batches};
use klamm_protocol::wire::DecodeError;
use klamm_protocol::{ErrorCode, Offset};

use super::{Leadership, Log};
use crate::coordinator::machine::Machine;

#[derive(Debug, thiserror::Error)]
pub(in crate::coordinator) enum LoadError {
    #[error("the log answered {0}")]
    Log(#[from] ErrorCode),
    #[error(transparent)]
    Batch(#[from] BatchError),
    #[error("the record at offset {0} is malformed: {1}")]
    Record(Offset, DecodeError),
    #[error("the log gave no batch at offset {0}, which is before its end")]
    Short(Offset),
}

pub(super) fn replay<M: Machine>(
    mut machine: M,
    log: &dyn Log,
    leadership: Leadership,
    extent: Range<Offset>,
) -> Result<M, LoadError> {
    let mut next = extent.start;
    while next < extent.end {
        let from = next;
        for batch in Batches(log.read(leadership, from)?) {
            let batch = batch?;
            batch.verify_crc()?;
            replay_batch(&mut machine, &batch)?;
            next = batch.header.end_offset();
        }
        if next <= from {
            return Err(LoadError::Short(from));
        }
    }
    Ok(machine)
}

pub(in crate::coordinator) fn replay_batch(machine: &mut impl Machine, batch: &Batch) -> Result<(), LoadError> {
    if batch.header.is_control() {
        batch.marker().into_iter().for_each(|marker| machine.replay_marker(marker));
        return Ok(());
    }
    batch.records()?.iter().try_for_each(|record| {
        let replayed = match batch.header.is_transactional() {
            true => machine.replay_pending(batch.header.producer_id, record),
            false => machine.replay(record),
        };
        replayed.map_err(|error| LoadError::Record(record.offset, error))
    })
}
