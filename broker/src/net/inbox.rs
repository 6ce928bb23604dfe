//! Cutting a connection's bytes into frames.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::timeout;

use super::budget::{Account, Loan, Overdraft};

/// The int32 before each frame.
const SIZE_LEN: usize = 4;
/// The first buffer while memory is tight. Filling it never waits.
const STARTER_BYTES: usize = 4 << 10;
/// The first buffer otherwise. A frame that does not fit it is large.
const SMALL_BUFFER_BYTES: usize = 64 << 10;
/// Above what producers send by default. Such frames must leave room for all others.
const HUGE_FRAME_BYTES: usize = 2 << 20;
/// By then a client with default settings has given its request up.
const MAX_WAIT_FOR_MEMORY: Duration = Duration::from_secs(30);
/// A full buffer grows this much at most, so that memory follows the bytes that arrive, and not a frame's claim.
const GROWTH: usize = 4;
/// With less room than this at the buffer's end, moving a partial frame to the front is cheaper than a short read.
const MIN_READ_BYTES: usize = 32 << 10;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}a frame claims {claimed} bytes, and socket.request.max.bytes allows 0 to {max}", stranger(*.claimed))]
pub(crate) struct BadFrameSize {
    claimed: i32,
    max: usize,
}

/// What the first bytes of other protocols look like, when they are taken for a size.
fn stranger(claimed: i32) -> &'static str {
    match claimed.to_be_bytes() {
        [0x16, 0x03, ..] => "it is a TLS client on a plaintext port: ",
        [0x15, 0x03, ..] => "it answers in TLS, and this end is plaintext: ",
        [b'k', b'l', b'q', _] => "it is a node that takes this client listener for a controller's: ",
        _ => "",
    }
}

pub(crate) struct Inbox {
    buffer: BytesMut,
    /// The allocation behind `buffer`, part of which frames that were handed out may still use.
    allocated: Loan,
    max_frame_bytes: usize,
    account: Arc<Account>,
    overdraft: Option<Overdraft>,
    /// That of a frame which was handed out, until it has been handled.
    spent_overdraft: Option<Overdraft>,
}

impl Inbox {
    pub(crate) fn new(max_frame_bytes: usize, account: Arc<Account>) -> Self {
        let (buffer, allocated) = (BytesMut::new(), account.lend(0));
        Self { buffer, allocated, max_frame_bytes, account, overdraft: None, spent_overdraft: None }
    }

    /// The next whole frame, without its size.
    pub(crate) fn take_frame(&mut self) -> Result<Option<Bytes>, BadFrameSize> {
        let Some(len) = self.frame_len()?.filter(|&len| len <= self.buffer.len()) else { return Ok(None) };
        let mut frame = self.buffer.split_to(len).freeze();
        frame.advance(SIZE_LEN);
        if len > SMALL_BUFFER_BYTES {
            self.account.holder.earn_credit();
        }
        if self.overdraft.is_some() {
            self.spent_overdraft = self.overdraft.take();
        }
        Ok(Some(frame))
    }

    /// Whether it has too little of a request to be worth closing.
    pub(crate) fn is_light(&self) -> bool {
        (self.buffer.len() < STARTER_BYTES || self.allocated.bytes() == STARTER_BYTES) && self.overdraft.is_none()
    }

    /// Whether [`Inbox::take_frame`] has a frame or an error to give.
    pub(crate) fn has_frame(&self) -> bool {
        self.frame_len().map_or(true, |len| len.is_some_and(|len| len <= self.buffer.len()))
    }

    /// Whether a read would take no further memory, and fetch little that cannot be handled yet.
    pub(crate) fn can_read_ahead(&self) -> bool {
        self.buffer.len() < self.allocated.bytes().clamp(STARTER_BYTES, SMALL_BUFFER_BYTES)
    }

    /// Whether [`Inbox::fill`] needs memory first, for which it waits a limited time.
    pub(crate) fn is_full(&self) -> bool {
        !self.buffer.is_empty() && self.buffer.len() == self.allocated.bytes()
    }

    /// Reads or grows once, and gives whether the stream goes on. Cancelling it loses only a place in a line.
    pub(crate) async fn fill(&mut self, socket: &mut (impl AsyncRead + Unpin)) -> io::Result<bool> {
        if self.allocated.bytes() == 0 {
            // An idle connection waits without a buffer.
            let mut first = [0; SIZE_LEN];
            let len = socket.read(&mut first).await?;
            self.reallocate(if self.account.is_tight() { STARTER_BYTES } else { SMALL_BUFFER_BYTES });
            self.buffer.extend_from_slice(&first[..len]);
            return Ok(len > 0);
        }
        let (len, allocated_bytes) = (self.buffer.len(), self.allocated.bytes());
        let frame_len = self.frame_len().ok().flatten().unwrap_or(0);
        if self.is_full() {
            // Boxed, so that an idle connection does not carry the state of these waits.
            return Box::pin(self.grow(frame_len)).await.map(|()| true);
        }
        if self.buffer.capacity() < frame_len.max(len + MIN_READ_BYTES).min(allocated_bytes)
            && !self.buffer.try_reclaim(allocated_bytes - len)
        {
            self.reallocate(allocated_bytes);
        }
        let read_bytes = socket.read_buf(&mut self.buffer).await?;
        self.account.holder.moved(read_bytes);
        Ok(read_bytes > 0)
    }

    /// To be called once the frames that were handed out have been handled.
    pub(crate) fn settle(&mut self) {
        if self.spent_overdraft.take().is_some() || self.account.is_tight() {
            self.rest();
        }
    }

    /// Gives up the room that the bytes at hand do not justify.
    pub(crate) fn rest(&mut self) {
        let justified = match self.buffer.len() {
            0 => 0,
            1..STARTER_BYTES => STARTER_BYTES,
            len => (len * GROWTH).max(self.usual_frame_len().unwrap_or(0)),
        };
        if self.allocated.bytes() > justified {
            self.reallocate(justified);
        }
    }

    fn frame_len(&self) -> Result<Option<usize>, BadFrameSize> {
        let Some(size) = self.buffer.first_chunk() else { return Ok(None) };
        let (claimed, max) = (i32::from_be_bytes(*size), self.max_frame_bytes);
        let size = usize::try_from(claimed).ok().filter(|&size| size <= max).ok_or(BadFrameSize { claimed, max })?;
        Ok(Some(SIZE_LEN + size))
    }

    /// That of the next frame, unless it is huge.
    fn usual_frame_len(&self) -> Option<usize> {
        self.frame_len().ok()?.filter(|&len| len <= HUGE_FRAME_BYTES)
    }

    async fn grow(&mut self, frame_len: usize) -> io::Result<()> {
        let len = self.buffer.len();
        let grown = match self.usual_frame_len() {
            // It then stands in line only once, and with too little in hand to be closed for it.
            Some(whole) if whole > len && self.account.is_tight() => whole,
            // The slack saves a busy connection from growing again for each frame that is a little larger.
            _ => (frame_len.max(len) + MIN_READ_BYTES).min(len * GROWTH),
        };
        let room = async {
            if frame_len <= SMALL_BUFFER_BYTES {
                return self.account.room_for_small().await;
            }
            if frame_len > HUGE_FRAME_BYTES && self.overdraft.is_none() {
                self.overdraft = self.account.room_for_huge(grown - len).await;
            }
            self.account.room_for_large().await;
        };
        timeout(MAX_WAIT_FOR_MEMORY, room).await.map_err(|_| {
            let reason = format!("a request of {frame_len} bytes finds no room within queued.max.request.bytes");
            io::Error::new(io::ErrorKind::OutOfMemory, reason)
        })?;
        self.reallocate(grown);
        Ok(())
    }

    fn reallocate(&mut self, bytes: usize) {
        let mut buffer = BytesMut::with_capacity(bytes);
        buffer.extend_from_slice(&self.buffer);
        self.buffer = buffer;
        self.allocated.set(bytes);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::net::Budget;

    fn frame(len: usize) -> Vec<u8> {
        (len as u32).to_be_bytes().into_iter().chain((0..len).map(|index| index as u8)).collect()
    }

    /// The frames that an inbox gets out of `stream` without waiting.
    fn receive(inbox: &mut Inbox, stream: &mut &[u8]) -> Vec<Bytes> {
        let mut frames = Vec::new();
        while inbox.fill(stream).now_or_never().is_some_and(Result::unwrap) {
            frames.extend(std::iter::from_fn(|| inbox.take_frame().unwrap()));
        }
        frames
    }

    #[tokio::test]
    async fn frames_of_any_size_come_out_whole() {
        let sizes = [0, 10, 65_532, 65_533, 1, 300_000, 40_000, 40_000, 3_000_000, 7];
        let stream: Vec<u8> = sizes.into_iter().flat_map(frame).collect();
        for budget_bytes in [0, 1 << 30] {
            let frames = receive(&mut Inbox::new(1 << 30, Budget::new(budget_bytes, 1 << 30).open()), &mut &stream[..]);
            assert!(frames.iter().map(|bytes| bytes.to_vec()).eq(sizes.map(|len| frame(len)[4..].to_vec())));
        }
    }

    #[test]
    fn a_claim_takes_no_memory_before_its_bytes_arrive() {
        let mut inbox = Inbox::new(1 << 30, Budget::unlimited().open());
        receive(&mut inbox, &mut &frame(10 << 20)[..1000]);
        assert_eq!(inbox.allocated.bytes(), SMALL_BUFFER_BYTES);
    }

    #[tokio::test]
    async fn a_spent_budget_holds_up_huge_frames_only() {
        let budget = Budget::new(0, 1 << 30);
        let [mut stalled, mut huge, mut usual] = [(); 3].map(|()| Inbox::new(1 << 30, budget.open()));
        let huge_frame = frame(3 << 20);
        receive(&mut stalled, &mut &huge_frame[..500_000]);

        let stream = &mut &huge_frame[..];
        assert_eq!((receive(&mut huge, stream).len(), huge.allocated.bytes()), (0, STARTER_BYTES));
        assert_eq!(receive(&mut usual, &mut &frame(1 << 20)[..]).len(), 1);
        drop(stalled);
        assert_eq!(receive(&mut huge, stream).len(), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_usual_frame_waits_for_room_once_and_while_it_is_light() {
        let budget = Budget::new(0, 1 << 20);
        let (other, mut inbox, frame) = (budget.open(), Inbox::new(1 << 30, budget.open()), frame(1 << 20));
        let (mut busy, (start, rest)) = (other.lend(1 << 20), frame.split_at(2 * STARTER_BYTES));
        let start = &mut &start[..];
        receive(&mut inbox, start);
        assert!(inbox.is_full() && inbox.is_light());
        busy.set(0);
        receive(&mut inbox, start);
        busy.set(1 << 20);
        inbox.settle();
        assert_eq!(receive(&mut inbox, &mut &rest[..]).len(), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_frame_that_finds_no_room_is_refused_in_the_end() {
        let budget = Budget::new(0, 0);
        let (_busy, mut inbox, frame) = (budget.open().lend(1), Inbox::new(1 << 30, budget.open()), frame(1 << 20));
        let stream = &mut &frame[..];
        receive(&mut inbox, stream);
        assert_eq!(inbox.fill(stream).await.unwrap_err().kind(), io::ErrorKind::OutOfMemory);
    }

    #[test]
    fn sizes_out_of_range_are_refused() {
        for claimed in [-1i32, 101] {
            let mut inbox = Inbox::new(100, Budget::unlimited().open());
            inbox.fill(&mut &claimed.to_be_bytes()[..]).now_or_never().unwrap().unwrap();
            assert_eq!(inbox.take_frame(), Err(BadFrameSize { claimed, max: 100 }));
        }
    }
}
