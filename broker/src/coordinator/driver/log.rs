//! What the driver needs of the partitions that it keeps its state in.

use std::ops::Range;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use klamm_protocol::records::Batch;
use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, TopicPartition};

/// One spell of this node as a partition's leader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::coordinator) struct Leadership {
    pub partition: TopicPartition,
    pub epoch: LeaderEpoch,
}

/// Every call fails once its leadership has ended.
pub(in crate::coordinator) trait Log: Send + Sync {
    /// The offsets that the log holds, committed or not.
    fn extent(&self, leadership: Leadership) -> Result<Range<Offset>, ErrorCode>;

    /// Some whole, committed batches, from the one that holds `from`. This may block.
    fn read(&self, leadership: Leadership, from: Offset) -> Result<Bytes, ErrorCode>;

    /// The error that an append is bound to meet, where that is known beforehand.
    fn check_writable(&self, leadership: Leadership) -> Result<(), ErrorCode>;

    /// Returns the log's new end.
    fn append(&self, leadership: Leadership, batch: Batch) -> Result<Offset, ErrorCode>;

    /// Waits until everything before `end` has committed.
    fn committed(&self, leadership: Leadership, end: Offset) -> BoxFuture<'static, Result<(), ErrorCode>>;
}

/// What a client is told of a log's error. Either code sends it to look for the coordinator again.
pub(super) fn for_client(error: ErrorCode) -> ErrorCode {
    match error {
        ErrorCode::NOT_LEADER_OR_FOLLOWER
        | ErrorCode::FENCED_LEADER_EPOCH
        | ErrorCode::UNKNOWN_LEADER_EPOCH
        | ErrorCode::KAFKA_STORAGE_ERROR => ErrorCode::NOT_COORDINATOR,
        _ => ErrorCode::COORDINATOR_NOT_AVAILABLE,
    }
}
