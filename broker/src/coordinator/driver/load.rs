//! Rebuilding a machine from its log.

use std::ops::Range;

use klamm_protocol::records::{BatchError, Batches};
use klamm_protocol::wire::DecodeError;
use klamm_protocol::{ErrorCode, Offset};

use super::{Leadership, Log};
use crate::coordinator::machine::Machine;

#[derive(Debug, thiserror::Error)]
pub(super) enum LoadError {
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
            for record in batch.records()? {
                machine.replay(&record).map_err(|error| LoadError::Record(record.offset, error))?;
            }
            next = batch.header.end_offset();
        }
        if next <= from {
            return Err(LoadError::Short(from));
        }
    }
    Ok(machine)
}
