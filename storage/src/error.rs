//! The ways in which storage fails.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use klamm_protocol::{LeaderEpoch, Offset, ProducerEpoch, ProducerId};
use thiserror::Error;

#[derive(Debug, Error)]
pub enum Error {
    /// Nothing was changed, and writes resume once there is room.
    #[error("the disk is full")]
    Full,
    #[error("the log is offline because it is damaged: {0}")]
    Offline(Arc<str>),
    #[error("the log has been deleted")]
    Deleted,
    /// A sync failed, so what the disk holds is unknown. Only a restart, which recovers by CRC, ends this.
    #[error("the store has failed: {0}")]
    Failed(Arc<str>),
    #[error("the store is closed")]
    Closed,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    pub(crate) fn is(&self, kind: io::ErrorKind) -> bool {
        matches!(self, Self::Io(error) if error.kind() == kind)
    }
}

/// Why a batch was not stored.
#[derive(Debug, Error)]
pub enum AppendError {
    #[error("producer {producer} sent sequence {received}, and the next is {expected}")]
    OutOfOrderSequence { producer: ProducerId, received: i32, expected: i32 },
    #[error("producer {producer} sent epoch {received}, which is older than its epoch {current}")]
    StaleProducerEpoch { producer: ProducerId, received: ProducerEpoch, current: ProducerEpoch },
    #[error("producer {producer} has an open transaction, and sent a batch that is no part of it")]
    OutsideTransaction { producer: ProducerId },
    #[error("the node remembers {count} producers, and takes no new one until it has forgotten some")]
    TooManyProducers { count: i64 },
    #[error("a batch of {size_bytes} bytes is larger than segment.bytes, which is {segment_bytes}")]
    LargerThanSegment { size_bytes: usize, segment_bytes: u32 },
    #[error("a batch has leader epoch {received}, and the log has reached {latest}")]
    StaleLeaderEpoch { received: LeaderEpoch, latest: LeaderEpoch },
    #[error("a batch of offsets {base} to {last} does not follow the log, which ends at {end}")]
    OffsetsOutOfOrder { base: Offset, last: Offset, end: Offset },
    #[error(transparent)]
    Storage(#[from] Error),
}

#[derive(Debug, Error)]
pub enum ReadError {
    /// The bytes are not in memory, or have yet to be checked. Read again where waiting is allowed.
    #[error("the records are not in memory")]
    WouldBlock,
    #[error("the offset is outside the log")]
    OutOfRange,
    #[error(transparent)]
    Storage(Error),
}

impl From<Error> for ReadError {
    fn from(error: Error) -> Self {
        if error.is(io::ErrorKind::WouldBlock) { Self::WouldBlock } else { Self::Storage(error) }
    }
}

#[derive(Debug, Error)]
#[error("cannot open the logs in {path:?}: {cause}")]
pub struct OpenError {
    pub path: PathBuf,
    pub cause: Error,
}
