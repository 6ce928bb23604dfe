//! Messages on a byte stream: each is a mark that names the protocol's version, a length, and that many bytes.

use std::io::{self, ErrorKind};
use std::time::Duration;

use futures_util::FutureExt;
use klamm_protocol::wire::{Reader, Writer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{Envelope, Reply};
use crate::env::Stream;
use crate::stored::{FORMAT, Stored};

const MARK: [u8; 4] = *b"klq1";
const HEADER_BYTES: usize = MARK.len() + size_of::<u32>();
/// Well above a snapshot of the most partitions that a cluster takes.
const MAX_MESSAGE_BYTES: usize = 1 << 30;
/// Memory beyond this is taken only as the bytes arrive.
const TRUSTED_BYTES: usize = 64 << 10;
/// For how long a message that has begun may make no headway.
const STALL: Duration = Duration::from_secs(2);

/// After an error, or a call that was dropped, it is out of step and must be dropped too.
pub(crate) struct Connection(Box<dyn Stream>);

impl Connection {
    pub(crate) fn new(stream: Box<dyn Stream>) -> Self {
        Self(stream)
    }

    /// Waits for the reply for `patience`, and longer if there is much to carry.
    pub(crate) async fn call(&mut self, envelope: &Envelope, patience: Duration) -> io::Result<Reply> {
        let carrying = self.send(envelope).await?;
        self.receive_within(patience + carrying, None).await
    }

    /// Returns how long the message may take to arrive.
    pub(crate) async fn send(&mut self, message: &impl Stored) -> io::Result<Duration> {
        let mut writer = Writer::new();
        writer.set_format(FORMAT);
        writer.put_slice(&MARK);
        writer.put_slice(&[0; HEADER_BYTES - MARK.len()]);
        message.put(&mut writer);
        let mut bytes = writer.into_bytes();
        let length = checked(bytes.len() - HEADER_BYTES)?;
        bytes[MARK.len()..HEADER_BYTES].copy_from_slice(&(length as u32).to_be_bytes());
        timeout(STALL + carrying(length), async { self.0.write_all(&bytes).await.and(self.0.flush().await) }).await??;
        Ok(carrying(length))
    }

    /// `room` has a permit for each byte that the messages of several connections may take beyond the trusted ones.
    pub(crate) async fn receive_within<T: Stored>(
        &mut self,
        patience: Duration,
        room: Option<&Semaphore>,
    ) -> io::Result<T> {
        let mut header = [0; HEADER_BYTES];
        timeout(patience, self.0.read_exact(&mut header)).await??;
        let [mark @ .., a, b, c, d] = header;
        if mark != MARK {
            let reason = match mark {
                [0x16, 0x03, ..] => "the peer speaks TLS, and this controller listener is plaintext",
                _ => "the peer does not speak klamm's controller protocol",
            };
            return Err(io::Error::new(ErrorKind::InvalidData, reason));
        }
        let length = checked(u32::from_be_bytes([a, b, c, d]) as usize)?;
        let (mut bytes, mut permits) = (Vec::new(), Vec::new());
        // Each step doubles the buffer, and has its own time.
        while let (read, step @ 1..) = (bytes.len(), (length - bytes.len()).min(bytes.len().max(TRUSTED_BYTES))) {
            if let Some(room) = room.filter(|_| read > 0) {
                let no_room =
                    |_| io::Error::new(ErrorKind::InvalidData, format!("no room for a message of {length} bytes"));
                permits.push(room.try_acquire_many(step as u32).map_err(no_room)?);
            }
            bytes.reserve_exact(step);
            bytes.resize(read + step, 0);
            timeout(STALL + carrying(step), self.0.read_exact(&mut bytes[read..])).await??;
        }
        let mut reader = Reader::new(&bytes);
        reader.set_format(FORMAT);
        T::get(&mut reader).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
    }

    /// Ends when the peer hangs up on a connection that is between calls.
    pub(crate) async fn closed(&mut self) {
        _ = self.0.read(&mut [0]).await;
    }

    pub(crate) fn is_open(&mut self) -> bool {
        self.closed().now_or_never().is_none()
    }
}

/// At a megabyte a second.
fn carrying(bytes: usize) -> Duration {
    Duration::from_micros(bytes as u64)
}

fn checked(length: usize) -> io::Result<usize> {
    if length > MAX_MESSAGE_BYTES {
        return Err(io::Error::new(ErrorKind::InvalidData, format!("a message of {length} bytes is too large")));
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_large_message_needs_room_and_gives_it_back() {
        let room = Semaphore::new(100_000);
        for (len, fits) in [(160_000, true), (170_000, false), (160_000, true)] {
            let [mut sender, mut receiver] =
                <[_; 2]>::from(tokio::io::duplex(1 << 20)).map(|end| Connection::new(Box::new(end)));
            sender.send(&Reply::Snapshot { snapshot: vec![0; len].into() }).await.unwrap();
            assert_eq!(receiver.receive_within::<Reply>(STALL, Some(&room)).await.is_ok(), fits);
        }
    }
}
