//! The real network.

use std::io;
use std::net::{Shutdown, SocketAddr};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use socket2::{Domain, SockRef, Type};
use tokio::net::{TcpListener, TcpStream};

use super::{Listener, Network, Socket};

/// The kernel lowers this to its own limit.
const BACKLOG: i32 = 4096;

pub(crate) struct Tcp;

struct Listening(TcpListener);

impl Network for Tcp {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Socket>>> {
        async move { without_delay(TcpStream::connect((host, port)).await?) }.boxed()
    }

    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        async move {
            let socket = socket2::Socket::new(Domain::for_address(address), Type::STREAM, None)?;
            if address.is_ipv6() {
                // IPv4 has a socket of its own.
                socket.set_only_v6(true)?;
            }
            socket.set_reuse_address(true)?;
            socket.set_keepalive(true)?;
            socket.set_nonblocking(true)?;
            socket.bind(&address.into())?;
            socket.listen(BACKLOG)?;
            Ok(Box::new(Listening(TcpListener::from_std(socket.into())?)) as Box<dyn Listener>)
        }
        .boxed()
    }
}

impl Listener for Listening {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<Box<dyn Socket>>> {
        async move { without_delay(self.0.accept().await?.0) }.boxed()
    }
}

impl Drop for Listening {
    /// Closing is not enough to free the port: a child that the application has just forked shares the socket.
    fn drop(&mut self) {
        _ = SockRef::from(&self.0).shutdown(Shutdown::Read);
    }
}

fn without_delay(stream: TcpStream) -> io::Result<Box<dyn Socket>> {
    stream.set_nodelay(true)?;
    Ok(Box::new(stream))
}

impl Socket for TcpStream {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.local_addr()
    }

    fn remote_address(&self) -> io::Result<SocketAddr> {
        self.peer_addr()
    }

    fn as_tcp(&self) -> Option<&TcpStream> {
        Some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn neither_end_holds_a_small_write_back() -> io::Result<()> {
        let listener = Tcp.listen(([127, 0, 0, 1], 0).into()).await?;
        let ends = [Tcp.connect("127.0.0.1", listener.local_address()?.port()).await?, listener.accept().await?];
        assert!(ends.iter().all(|end| end.as_tcp().is_some_and(|stream| stream.nodelay().unwrap())));
        Ok(())
    }

    #[tokio::test]
    #[cfg(target_os = "linux")]
    async fn a_port_is_free_at_once_though_a_copy_of_its_socket_is_open() -> io::Result<()> {
        let socket = tokio::net::TcpSocket::new_v4()?;
        socket.set_reuseaddr(true).and_then(|()| socket.bind(([127, 0, 0, 1], 0).into()))?;
        let listener = Listening(socket.listen(1)?);
        let (address, _copy) = (listener.local_address()?, SockRef::from(&listener.0).try_clone()?);
        drop(listener);
        Tcp.listen(address).await.map(drop)
    }
}
