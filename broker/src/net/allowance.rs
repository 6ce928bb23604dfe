//! A bound on the memory that all handshakes together take, before anyone is known to deserve it.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::{Account, Budget, Loan};
use crate::env::Socket;

/// Enough for a usual handshake, with a chain of certificates, which therefore never fails for another's sake.
const FREE_BYTES: usize = 16 << 10;

/// What the handshakes of a node may read beyond [`FREE_BYTES`] each.
pub(crate) struct Allowance(Budget);

/// Dropping it ends the count, and the socket is then like any other.
pub(crate) struct Handshake(Arc<Mutex<Count>>);

struct Count {
    read_bytes: usize,
    account: Arc<Account>,
    loan: Loan,
}

struct Counted {
    socket: Box<dyn Socket>,
    count: Weak<Mutex<Count>>,
}

impl Allowance {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(Budget::new(bytes, 0))
    }

    pub(crate) fn count(&self, socket: Box<dyn Socket>) -> (Box<dyn Socket>, Handshake) {
        let account = self.0.open();
        let handshake = Handshake(Arc::new(Mutex::new(Count { read_bytes: 0, loan: account.lend(0), account })));
        (Box::new(Counted { socket, count: Arc::downgrade(&handshake.0) }), handshake)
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
        if let Some(count) = self.count.upgrade() {
            let Count { read_bytes, account, loan } = &mut *count.lock();
            *read_bytes += buffer.filled().len() - before;
            loan.set(read_bytes.saturating_sub(FREE_BYTES));
            if loan.bytes() > 0 && account.is_at_brink() {
                return Poll::Ready(Err(io::Error::other(
                    "its handshake is long, and others have taken the memory for such",
                )));
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Counted {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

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
