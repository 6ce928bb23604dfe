//! What rules and their driver know of each other: time and messages go in, and records and replies come out.

use std::mem;

use klamm_protocol::records::{Batch, BatchBuilder, Compression, Marker, Producer, Record};
use klamm_protocol::wire::DecodeError;
use klamm_protocol::{ErrorCode, ProducerId, Timestamp};
use klamm_raft::env::Random;
use klamm_raft::metadata::Image;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// A batch ends once it is this large, so that a huge write stays easy to replicate and to read.
const BATCH_BYTES: usize = 512 * 1024;
/// A coordinator retries no append, so its batches need none.
const NO_SEQUENCE: i32 = -1;

/// The state of one partition of a coordinator's topic. It does no I/O.
///
/// A machine changes its state as it writes, without waiting. That is safe because no reply leaves before every record
/// written so far has committed, and a machine whose write fails is thrown away.
pub(super) trait Machine: Send + 'static {
    /// Takes in the next record of the log.
    fn replay(&mut self, record: &Record) -> Result<(), DecodeError>;

    /// The same for a record that counts only if its producer's transaction commits.
    fn replay_pending(&mut self, _: ProducerId, _: &Record) -> Result<(), DecodeError> {
        Err(DecodeError::Invalid("this log takes no transactions"))
    }

    fn replay_marker(&mut self, _: Marker) {}

    /// Follows the last replayed record.
    fn loaded(&mut self, step: &mut Step<'_>);

    fn next_deadline(&self) -> Option<Instant>;

    /// Does whatever is due.
    fn expire(&mut self, step: &mut Step<'_>);
}

/// One turn of a machine: the world as it is now, and a place for what the machine makes of it.
pub(super) struct Step<'a> {
    pub now: Instant,
    pub wall: Timestamp,
    pub image: &'a Image,
    pub random: &'a dyn Random,
    /// The most that a single request may have written.
    pub max_write_bytes: usize,
    /// What to tell a client while the log is known to take nothing. A write would cost the machine, and a reload.
    pub writable: Result<(), ErrorCode>,
    pub output: Output,
}

#[derive(Default)]
pub(super) struct Output {
    full: Vec<Batch>,
    open: BatchBuilder,
    /// Whose transaction the records that are written now belong to.
    producer: Option<Producer>,
    replies: Vec<Reply>,
}

/// A reply that the driver still holds. It is told whether the records before it committed.
pub(super) type Reply = Box<dyn FnOnce(Result<(), ErrorCode>) + Send>;

/// A request that awaits its reply. Dropping it tells the client that the coordinator has moved.
pub(super) type Waiter<T> = oneshot::Sender<Result<T, ErrorCode>>;

impl Step<'_> {
    /// No value makes a tombstone.
    pub(super) fn write(&mut self, key: &[u8], value: Option<&[u8]>) {
        let wall = self.wall;
        self.output.batch_with_room().push(wall, Some(key), value);
    }

    pub(super) fn write_with_headers(&mut self, key: &[u8], value: &[u8], headers: &[u8]) {
        let wall = self.wall;
        self.output.batch_with_room().push_with_headers(wall, Some(key), Some(value), headers);
    }

    /// Makes what `write` writes a part of the producer's transaction.
    pub(super) fn in_transaction(&mut self, producer: Producer, write: impl FnOnce(&mut Self)) {
        self.output.switch_to(Some(producer));
        write(self);
        self.output.switch_to(None);
    }

    pub(super) fn write_marker(&mut self, marker: Marker) {
        self.output.end_batch();
        self.output.full.push(marker.to_batch(self.wall));
    }

    pub(super) fn reply<T: Send + 'static>(&mut self, waiter: Waiter<T>, answer: Result<T, ErrorCode>) {
        self.output.replies.push(Box::new(move |committed| drop(waiter.send(committed.and(answer)))));
    }
}

impl Output {
    fn batch_with_room(&mut self) -> &mut BatchBuilder {
        if self.open.size_bytes() >= BATCH_BYTES {
            self.end_batch();
        }
        &mut self.open
    }

    fn switch_to(&mut self, producer: Option<Producer>) {
        self.end_batch();
        self.producer = producer;
    }

    fn end_batch(&mut self) {
        if self.open.is_empty() {
            return;
        }
        let mut builder = mem::take(&mut self.open);
        if let Some(Producer { id, epoch }) = self.producer {
            builder = builder.producer(id, epoch, NO_SEQUENCE).transactional();
        }
        self.full.push(builder.build(Compression::None));
    }

    pub(super) fn finish(mut self) -> (Vec<Batch>, Vec<Reply>) {
        self.end_batch();
        (self.full, self.replies)
    }
}
