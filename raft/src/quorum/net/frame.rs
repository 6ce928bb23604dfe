//! Messages on a byte stream: each is a mark that names the protocol's version, a length, and that many bytes.

use std::io::{self, ErrorKind};
use std::time::Duration;

use futures_util::FutureExt;
use klamm_protocol::wire::{Reader, Writer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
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
        self.receive(patience + carrying).await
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

    pub(crate) async fn receive<T: Stored>(&mut self, patience: Duration) -> io::Result<T> {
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
        let mut bytes = Vec::with_capacity(length.min(TRUSTED_BYTES));
        timeout(STALL + carrying(length), (&mut self.0).take(length as u64).read_to_end(&mut bytes)).await??;
        if bytes.len() < length {
            return Err(ErrorKind::UnexpectedEof.into());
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
