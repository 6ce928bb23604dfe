//! The two layers around rustls: one that reads ahead of it, and one that makes it a [`Socket`] again.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker, ready};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio_rustls::TlsStream;

use super::trouble;
use crate::env::{Socket, write_through};

const READ_AHEAD_BYTES: usize = 64 << 10;

/// rustls reads 4 KiB at a time. While that is not enough this reads more, into a buffer that goes when the bytes stop.
pub(super) struct ReadAhead {
    socket: Box<dyn Socket>,
    buffer: Vec<u8>,
    taken: usize,
    /// Whether the last read filled the room that it had.
    is_streaming: bool,
}

impl ReadAhead {
    pub(super) fn new(socket: Box<dyn Socket>) -> Self {
        Self { socket, buffer: Vec::new(), taken: 0, is_streaming: false }
    }

    /// The connection's first byte, which stays to be read.
    pub(super) async fn peek(&mut self) -> io::Result<u8> {
        self.buffer = vec![self.socket.read_u8().await?];
        Ok(self.buffer[0])
    }

    /// Throws away what comes until the other end closes, or sends too much.
    pub(super) async fn drain(self) -> io::Result<u64> {
        tokio::io::copy(&mut self.socket.take(READ_AHEAD_BYTES as u64), &mut tokio::io::sink()).await
    }
}

impl AsyncRead for ReadAhead {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if this.taken == this.buffer.len() {
            this.buffer.clear();
            this.taken = 0;
            if !this.is_streaming {
                ready!(Pin::new(&mut this.socket).poll_read(context, out))?;
                this.is_streaming = out.remaining() == 0;
                return Poll::Ready(Ok(()));
            }
            this.buffer.reserve_exact(READ_AHEAD_BYTES);
            let read = pin!(this.socket.read_buf(&mut this.buffer)).poll(context)?;
            if read.is_pending() {
                (this.buffer, this.is_streaming) = (Vec::new(), false);
                return Poll::Pending;
            }
        }
        let len = out.remaining().min(this.buffer.len() - this.taken);
        out.put_slice(&this.buffer[this.taken..][..len]);
        this.taken += len;
        Poll::Ready(Ok(()))
    }
}

/// What is written may wait in it, up to 64 KiB, until it is flushed.
pub(super) struct TlsSocket(pub TlsStream<ReadAhead>);

impl AsyncRead for TlsSocket {
    /// Frames carry their own lengths, so an end without TLS's farewell is an end like any other.
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let peer = if let TlsStream::Client(_) = self.0 { "server" } else { "client" };
        Poll::Ready(ready!(Pin::new(&mut self.0).poll_read(context, out)).or_else(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => Ok(()),
            _ => Err(trouble::explain(cause, peer)),
        }))
    }
}

write_through!(ReadAhead, socket);
write_through!(TlsSocket, 0);

impl Socket for TlsSocket {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.0.get_ref().0.socket.local_address()
    }

    fn remote_address(&self) -> io::Result<SocketAddr> {
        self.0.get_ref().0.socket.remote_address()
    }

    fn reset_when_closed(&self) {
        self.0.get_ref().0.socket.reset_when_closed();
    }
}

impl Drop for TlsSocket {
    /// OpenSSL reports an end without TLS's farewell as an error. It is sent if that takes no waiting.
    fn drop(&mut self) {
        self.0.get_mut().1.send_close_notify();
        _ = Pin::new(&mut self.0).poll_flush(&mut Context::from_waker(Waker::noop()));
    }
}
