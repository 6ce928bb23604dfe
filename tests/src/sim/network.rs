//! Turmoil's network, with cuts that look as real ones do: nothing is refused, and bytes wait until the cut heals.

use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm::simulation::{Listener, Network, Socket};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use turmoil::net::{TcpListener, TcpStream};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cut {
    /// No bytes get from the first host to the second.
    Bytes(IpAddr, IpAddr),
    /// The connections that the first host opens to the second are dead, as behind a firewall.
    Calls(IpAddr, IpAddr),
}

/// The cuts that are in force.
#[derive(Clone, Default)]
pub(super) struct Wires(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    cuts: Vec<Cut>,
    waiting: Vec<Waker>,
}

/// Dropping it heals its cuts.
#[must_use]
pub struct Outage {
    wires: Wires,
    cuts: Vec<Cut>,
}

impl Wires {
    pub(super) fn cut(&self, cuts: Vec<Cut>) -> Outage {
        self.0.lock().cuts.extend(&cuts);
        Outage { wires: self.clone(), cuts }
    }

    fn poll_clear(&self, context: &Context<'_>, cuts: &[Cut]) -> Poll<()> {
        let mut state = self.0.lock();
        if !cuts.iter().any(|cut| state.cuts.contains(cut)) {
            return Poll::Ready(());
        }
        state.waiting.push(context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Outage {
    fn drop(&mut self) {
        let mut state = self.wires.0.lock();
        for cut in &self.cuts {
            let index = state.cuts.iter().position(|other| other == cut).expect("only this outage heals its cuts");
            state.cuts.swap_remove(index);
        }
        let waiting = std::mem::take(&mut state.waiting);
        drop(state);
        waiting.into_iter().for_each(Waker::wake);
    }
}

/// One host's end of the network.
#[derive(Clone)]
pub(super) struct Interface {
    pub ip: IpAddr,
    pub wires: Wires,
}

impl Interface {
    fn socket(&self, stream: TcpStream, peer: IpAddr, call: Cut) -> Box<dyn Socket> {
        Box::new(Connection { stream, wires: self.wires.clone(), silenced_by: [Cut::Bytes(peer, self.ip), call] })
    }
}

impl Network for Interface {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Socket>>> {
        async move {
            let (own, peer) = (self.ip, turmoil::lookup(host));
            let cuts = [Cut::Bytes(own, peer), Cut::Bytes(peer, own), Cut::Calls(own, peer)];
            poll_fn(|context| self.wires.poll_clear(context, &cuts)).await;
            Ok(self.socket(TcpStream::connect((peer, port)).await?, peer, Cut::Calls(own, peer)))
        }
        .boxed()
    }

    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        async move {
            if address.is_ipv6() {
                return Err(io::ErrorKind::AddrNotAvailable.into());
            }
            Ok(Box::new(Port { listener: TcpListener::bind(address).await?, host: self.clone() }) as Box<dyn Listener>)
        }
        .boxed()
    }
}

struct Port {
    listener: TcpListener,
    host: Interface,
}

impl Listener for Port {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<Box<dyn Socket>>> {
        async {
            let (stream, peer) = self.listener.accept().await?;
            Ok(self.host.socket(stream, peer.ip(), Cut::Calls(peer.ip(), self.host.ip)))
        }
        .boxed()
    }
}

struct Connection {
    stream: TcpStream,
    wires: Wires,
    silenced_by: [Cut; 2],
}

impl Socket for Connection {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.stream.local_addr()
    }

    fn remote_address(&self) -> io::Result<SocketAddr> {
        self.stream.peer_addr()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(self.wires.poll_clear(context, &self.silenced_by));
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
