//! A bound on the memory that all handshakes together take, before anyone is known to deserve it.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;

use crate::env::{Socket, write_through};

/// Enough for a usual handshake, with a chain of certificates, which therefore never fails for another's sake.
const FREE_BYTES: usize = 16 << 10;

/// What the handshakes of a node may read beyond [`FREE_BYTES`] each.
#[derive(Clone)]
pub(crate) struct Allowance {
    max_bytes: usize,
    used_bytes: Arc<AtomicUsize>,
}

/// Dropping it ends the count, and the socket is then like any other.
pub(crate) struct Handshake {
    read_bytes: AtomicUsize,
    allowance: Allowance,
}

struct Counted {
    socket: Box<dyn Socket>,
    handshake: Weak<Handshake>,
}

impl Allowance {
    pub(crate) fn new(max_bytes: usize) -> Self {
        Self { max_bytes, used_bytes: Arc::default() }
    }

    pub(crate) fn count(&self, socket: Box<dyn Socket>) -> (Box<dyn Socket>, Arc<Handshake>) {
        let handshake = Arc::new(Handshake { read_bytes: 0.into(), allowance: self.clone() });
        (Box::new(Counted { socket, handshake: Arc::downgrade(&handshake) }), handshake)
    }
}

impl Handshake {
    /// Gives whether it may go on.
    fn add(&self, bytes: usize) -> bool {
        let read_bytes = self.read_bytes.fetch_add(bytes, Relaxed) + bytes;
        let drawn = read_bytes.saturating_sub(FREE_BYTES).min(bytes);
        drawn == 0 || self.allowance.used_bytes.fetch_add(drawn, Relaxed) + drawn <= self.allowance.max_bytes
    }
}

impl Drop for Handshake {
    fn drop(&mut self) {
        self.allowance.used_bytes.fetch_sub(self.read_bytes.get_mut().saturating_sub(FREE_BYTES), Relaxed);
    }
}

impl AsyncRead for Counted {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.socket).poll_read(context, buffer))?;
        if self.handshake.upgrade().is_some_and(|handshake| !handshake.add(buffer.filled().len() - before)) {
            let reason = "its handshake is long, and others have taken the memory for such";
            return Poll::Ready(Err(io::Error::other(reason)));
        }
        Poll::Ready(Ok(()))
    }
}

write_through!(Counted, socket);

impl Socket for Counted {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket.local_address()
    }

    fn remote_address(&self) -> io::Result<SocketAddr> {
        self.socket.remote_address()
    }

    fn as_tcp(&self) -> Option<&TcpStream> {
        self.socket.as_tcp()
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;
    use crate::env::{Network, Tcp};

    #[tokio::test]
    async fn only_long_handshakes_fail_once_the_allowance_is_spent() -> io::Result<()> {
        let (allowance, listener) = (Allowance::new(1000), Tcp.listen(([127, 0, 0, 1], 0).into()).await?);
        let read = async |len| {
            Tcp.connect("127.0.0.1", listener.local_address()?.port()).await?.write_all(&vec![0; len]).await?;
            let (mut socket, handshake) = allowance.count(listener.accept().await?);
            socket.read_exact(&mut vec![0; len]).await.map(|_| handshake)
        };
        let spender = read(FREE_BYTES + 1000).await?;
        read(FREE_BYTES).await?;
        assert!(read(FREE_BYTES + 1).await.is_err());
        drop(spender);
        read(FREE_BYTES + 1).await.map(drop)
    }
}
