//! The seam between a node and its network.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

pub trait Network: Send + Sync {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Socket>>>;
    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>>;
}

pub trait Listener: Send + Sync {
    fn local_address(&self) -> io::Result<SocketAddr>;
    fn accept(&self) -> BoxFuture<'_, io::Result<Box<dyn Socket>>>;
}

pub trait Socket: AsyncRead + AsyncWrite + Send + Unpin {
    fn local_address(&self) -> io::Result<SocketAddr>;
    fn remote_address(&self) -> io::Result<SocketAddr>;

    /// The kernel's socket, if bytes may go to it directly.
    fn as_tcp(&self) -> Option<&TcpStream> {
        None
    }

    /// Makes its close a reset, which frees the kernel's buffers too.
    fn reset_when_closed(&self) {
        _ = self.as_tcp().map(|stream| socket2::SockRef::from(stream).set_linger(Some(Duration::ZERO)));
    }
}
