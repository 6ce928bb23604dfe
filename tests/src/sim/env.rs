//! A node's `Env` inside turmoil.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm::simulation::{Env, Listener, Network, Socket};
use klamm_protocol::Timestamp;
use klamm_raft::env::{Clock, Lane, Random, Threads};
use klamm_storage::disk::FakeDisk;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{RngCore, SeedableRng};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use turmoil::net::{TcpListener, TcpStream};

/// What outlives a node's crashes.
pub(super) struct Machine {
    pub disk: Arc<FakeDisk>,
    random: Mutex<StdRng>,
}

impl Machine {
    pub(super) fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self { disk: Arc::new(FakeDisk::new(seed)), random: Mutex::new(StdRng::seed_from_u64(seed)) })
    }

    pub(super) fn env(self: &Arc<Self>) -> Env {
        Env {
            disk: self.disk.clone(),
            network: self.clone(),
            clock: self.clone(),
            random: self.clone(),
            threads: self.clone(),
        }
    }
}

impl Clock for Machine {
    fn now(&self) -> Timestamp {
        Timestamp(turmoil::since_epoch().unwrap_or_default().as_millis() as i64)
    }
}

impl Random for Machine {
    fn fill(&self, bytes: &mut [u8]) {
        self.random.lock().fill_bytes(bytes);
    }
}

impl Threads for Machine {
    fn spawn(&self, _: Lane, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    /// Work on another thread takes a while, in which anything else can happen.
    fn offload(&self, work: Box<dyn FnOnce() + Send>) {
        let delay = std::time::Duration::from_millis(self.random.lock().next_u64() % 4);
        tokio::spawn(tokio::time::sleep(delay).map(|()| work()));
    }
}

impl Network for Machine {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Socket>>> {
        async move { Ok(Box::new(Simulated(TcpStream::connect((host, port)).await?)) as Box<dyn Socket>) }.boxed()
    }

    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        async move {
            if address.is_ipv6() {
                return Err(io::ErrorKind::AddrNotAvailable.into());
            }
            Ok(Box::new(Simulated(TcpListener::bind(address).await?)) as Box<dyn Listener>)
        }
        .boxed()
    }
}

struct Simulated<T>(T);

impl Listener for Simulated<TcpListener> {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<Box<dyn Socket>>> {
        async { Ok(Box::new(Simulated(self.0.accept().await?.0)) as Box<dyn Socket>) }.boxed()
    }
}

impl Socket for Simulated<TcpStream> {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }

    fn remote_address(&self) -> io::Result<SocketAddr> {
        self.0.peer_addr()
    }
}

impl AsyncRead for Simulated<TcpStream> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Simulated<TcpStream> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
