//! Telling the connections that this process's nodes open from those of clients.
//!
//! Both may be anonymous and come from one host. But while a connection is open, no other has its two addresses.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::env::{Listener, Network, Socket};

/// The end that opened a connection, and the end that accepted it.
type Ends = [(IpAddr, u16); 2];

#[derive(Clone, Debug, Default)]
pub(crate) struct OwnConnections(Arc<Mutex<BTreeSet<Ends>>>);

impl OwnConnections {
    /// A network whose outgoing connections count as own, from before their first byte until they close.
    pub(crate) fn over(&self, network: Arc<dyn Network>) -> Arc<dyn Network> {
        Arc::new(OwnNetwork { network, own: self.clone() })
    }

    /// Whether an accepted connection is one of them. It says so once, and not for a later one with the same ends.
    pub(super) fn claim(&self, from: SocketAddr, to: SocketAddr) -> bool {
        self.0.lock().remove(&ends(from, to))
    }
}

fn ends(from: SocketAddr, to: SocketAddr) -> Ends {
    [from, to].map(|address| (address.ip().to_canonical(), address.port()))
}

struct OwnNetwork {
    network: Arc<dyn Network>,
    own: OwnConnections,
}

impl Network for OwnNetwork {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Socket>>> {
        async move {
            let socket = self.network.connect(host, port).await?;
            let ends = ends(socket.local_address()?, socket.remote_address()?);
            self.own.0.lock().insert(ends);
            Ok(Box::new(OwnSocket { socket, ends, own: self.own.clone() }) as Box<dyn Socket>)
        }
        .boxed()
    }

    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        self.network.listen(address)
    }
}

struct OwnSocket {
    socket: Box<dyn Socket>,
    ends: Ends,
    own: OwnConnections,
}

impl OwnSocket {
    /// Once a connection has ended, the kernel may give its port to a client, even before this socket is dropped.
    fn disown(&self) {
        self.own.0.lock().remove(&self.ends);
    }

    fn watched<T>(&self, polled: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        polled.map(|outcome| outcome.inspect_err(|_| self.disown()))
    }
}

impl Drop for OwnSocket {
    fn drop(&mut self) {
        self.disown();
    }
}

impl AsyncRead for OwnSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let polled = Pin::new(&mut self.socket).poll_read(context, buffer);
        self.watched(polled)
    }
}

impl AsyncWrite for OwnSocket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let polled = Pin::new(&mut self.socket).poll_write(context, bytes);
        self.watched(polled)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

impl Socket for OwnSocket {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket.local_address()
    }

    fn remote_address(&self) -> io::Result<SocketAddr> {
        self.socket.remote_address()
    }
}
