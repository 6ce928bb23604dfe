//! Cutting a connection's bytes into frames.

use std::io;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::budget::{Budget, Loan};

/// The int32 before each frame.
const SIZE_LEN: usize = 4;
/// Frames that fit a buffer of this size never wait for the budget.
const SMALL_BUFFER_BYTES: usize = 64 << 10;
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
    /// The size of the allocation behind `buffer`, part of which frames that were handed out may still use.
    allocated_bytes: usize,
    max_frame_bytes: usize,
    budget: Budget,
    loan: Loan,
}

impl Inbox {
    pub(crate) fn new(max_frame_bytes: usize, budget: Budget) -> Self {
        Self { buffer: BytesMut::new(), allocated_bytes: 0, max_frame_bytes, budget, loan: Loan::default() }
    }

    /// The next whole frame, without its size.
    pub(crate) fn take_frame(&mut self) -> Result<Option<Bytes>, BadFrameSize> {
        let Some(len) = self.frame_len()?.filter(|&len| len <= self.buffer.len()) else { return Ok(None) };
        let mut frame = self.buffer.split_to(len).freeze();
        frame.advance(SIZE_LEN);
        if self.budget.recalls(&self.loan) {
            self.shrink();
        }
        Ok(Some(frame))
    }

    /// Whether [`Inbox::take_frame`] has a frame or an error to give.
    pub(crate) fn has_frame(&self) -> bool {
        self.frame_len().map_or(true, |len| len.is_some_and(|len| len <= self.buffer.len()))
    }

    /// Whether the next frame is incomplete, or there is room to read ahead of it.
    pub(crate) fn has_room(&self) -> bool {
        self.buffer.len() < SMALL_BUFFER_BYTES || !self.has_frame()
    }

    /// Reads once, and gives the number of bytes: 0 at the end of the stream. Cancelling it loses nothing.
    pub(crate) async fn fill(&mut self, socket: &mut (impl AsyncRead + Unpin)) -> io::Result<usize> {
        if self.allocated_bytes == 0 && self.buffer.is_empty() {
            // An idle connection waits without a buffer.
            let mut first = [0; SIZE_LEN];
            let len = socket.read(&mut first).await?;
            self.reallocate(SMALL_BUFFER_BYTES);
            self.buffer.extend_from_slice(&first[..len]);
            return Ok(len);
        }
        self.make_room().await;
        socket.read_buf(&mut self.buffer).await
    }

    /// Gives the buffer up, unless part of a frame is in it.
    pub(crate) fn rest(&mut self) {
        if self.buffer.is_empty() {
            self.shrink();
        }
    }

    fn frame_len(&self) -> Result<Option<usize>, BadFrameSize> {
        let Some(size) = self.buffer.first_chunk() else { return Ok(None) };
        let (claimed, max) = (i32::from_be_bytes(*size), self.max_frame_bytes);
        let size = usize::try_from(claimed).ok().filter(|&size| size <= max).ok_or(BadFrameSize { claimed, max })?;
        Ok(Some(SIZE_LEN + size))
    }

    async fn make_room(&mut self) {
        let (len, frame_len) = (self.buffer.len(), self.frame_len().ok().flatten().unwrap_or(0));
        if len == self.allocated_bytes {
            // The slack saves a busy connection from growing again for each frame that is a little larger.
            let grown = (frame_len.max(len) + MIN_READ_BYTES).min(len * GROWTH);
            self.budget.draw(&mut self.loan, grown - len).await;
            self.reallocate(grown);
        } else if self.buffer.capacity() < frame_len.max(len + MIN_READ_BYTES).min(self.allocated_bytes)
            && !self.buffer.try_reclaim(self.allocated_bytes - len)
        {
            self.reallocate(self.allocated_bytes);
        }
    }

    fn shrink(&mut self) {
        if self.buffer.len() < SMALL_BUFFER_BYTES {
            self.reallocate(if self.buffer.is_empty() { 0 } else { SMALL_BUFFER_BYTES });
            self.loan = Loan::default();
        }
    }

    fn reallocate(&mut self, bytes: usize) {
        let mut buffer = BytesMut::with_capacity(bytes);
        buffer.extend_from_slice(&self.buffer);
        self.buffer = buffer;
        self.allocated_bytes = bytes;
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn frame(len: usize) -> Vec<u8> {
        (len as u32).to_be_bytes().into_iter().chain((0..len).map(|index| index as u8)).collect()
    }

    /// The frames that an inbox gets out of `stream` without waiting.
    fn receive(inbox: &mut Inbox, stream: &mut &[u8]) -> Vec<Bytes> {
        let mut frames = Vec::new();
        while inbox.fill(stream).now_or_never().is_some_and(|read| read.unwrap() > 0) {
            frames.extend(std::iter::from_fn(|| inbox.take_frame().unwrap()));
        }
        frames
    }

    #[test]
    fn frames_of_any_size_come_out_whole() {
        let sizes = [0, 10, 65_532, 65_533, 1, 300_000, 40_000, 40_000, 2_000_000, 7];
        let stream: Vec<u8> = sizes.into_iter().flat_map(frame).collect();
        for budget_bytes in [0, 1 << 30] {
            let frames = receive(&mut Inbox::new(1 << 30, Budget::new(budget_bytes)), &mut &stream[..]);
            assert!(frames.iter().map(|bytes| bytes.to_vec()).eq(sizes.map(|len| frame(len)[4..].to_vec())));
        }
    }

    #[test]
    fn a_claim_takes_no_memory_before_its_bytes_arrive() {
        let mut inbox = Inbox::new(1 << 30, Budget::new(1 << 30));
        receive(&mut inbox, &mut &frame(10 << 20)[..1000]);
        assert_eq!(inbox.allocated_bytes, SMALL_BUFFER_BYTES);
    }

    #[test]
    fn a_spent_budget_holds_up_large_frames_only() {
        let budget = Budget::new(0);
        let [mut stalled, mut large, mut small] = [(); 3].map(|()| Inbox::new(1 << 30, budget.clone()));
        let large_frame = frame(1 << 20);
        receive(&mut stalled, &mut &large_frame[..500_000]);

        let stream = &mut &large_frame[..];
        assert_eq!(receive(&mut large, stream).len(), 0);
        assert_eq!(receive(&mut small, &mut &frame(60_000)[..]).len(), 1);
        drop(stalled);
        assert_eq!(receive(&mut large, stream).len(), 1);
    }

    #[test]
    fn sizes_out_of_range_are_refused() {
        for claimed in [-1i32, 101] {
            let mut inbox = Inbox::new(100, Budget::new(0));
            inbox.fill(&mut &claimed.to_be_bytes()[..]).now_or_never().unwrap().unwrap();
            assert_eq!(inbox.take_frame(), Err(BadFrameSize { claimed, max: 100 }));
        }
    }
}
