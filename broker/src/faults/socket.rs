//! A network whose links fail. A connection between nodes meets the faults of both directions at the end that opened
//! it, so the connections that a node accepts, and with them all its clients', are left as they are.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::BytesMut;
use futures_util::future::{BoxFuture, poll_fn};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use klamm_protocol::NodeId;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf};
use tokio::time::{Instant, Sleep, sleep};

use super::links::{Condition, Conditions, Link, Links};
use crate::env::{Listener, Network, Socket};

const CHUNK_BYTES: usize = 256 << 10;
/// What a delayed connection holds back, as a TCP window would. The rest waits in the kernel.
const WINDOW_BYTES: usize = 16 << 20;

pub(super) struct FaultyNetwork {
    pub network: Arc<dyn Network>,
    pub node: NodeId,
    pub links: Arc<Links>,
}

impl Network for FaultyNetwork {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Socket>>> {
        async move {
            let link = self.links.towards(self.node, port);
            let (mut reading, mut writing) = (Gate::new(&self.links, link), Gate::new(&self.links, link));
            // The handshake is a round trip.
            poll_fn(|context| writing.poll_out(context)).await?;
            let delay = poll_fn(|context| reading.poll_in(context)).await?;
            if !delay.is_zero() {
                sleep(delay).await;
            }
            let socket = self.network.connect(host, port).await?;
            let (late, spare) = Default::default();
            let alarm = Box::pin(sleep(Duration::ZERO));
            Ok(Box::new(FaultySocket { socket, reading, writing, late, late_bytes: 0, spare, alarm })
                as Box<dyn Socket>)
        }
        .boxed()
    }

    fn listen(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Listener>>> {
        self.network.listen(address)
    }
}

/// Follows both directions of a link, and wakes the task that last asked when they may have changed.
struct Gate {
    outward: Condition,
    inward: Condition,
    changes: BoxStream<'static, [Condition; 2]>,
}

impl Gate {
    fn new(links: &Links, link: Link) -> Self {
        let both = move |all: &Conditions| [link, link.reversed()].map(|it| all.get(&it).copied().unwrap_or_default());
        let mut conditions = links.conditions.subscribe();
        let [outward, inward] = both(&conditions.borrow_and_update());
        let changes = stream::unfold(conditions, move |mut conditions| async move {
            conditions.changed().await.ok()?;
            let changed = both(&conditions.borrow_and_update());
            Some((changed, conditions))
        });
        Self { outward, inward, changes: changes.fuse().boxed() }
    }

    fn update(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        while let Poll::Ready(Some(changed)) = self.changes.poll_next_unpin(context) {
            [self.outward, self.inward] = changed;
        }
        // A refused connection would tell the controller that the node is dead.
        if self.outward.cut { Err(io::Error::new(ErrorKind::HostUnreachable, "the link is cut")) } else { Ok(()) }
    }

    fn poll_out(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.update(context)?;
        if self.outward.stalled { Poll::Pending } else { Poll::Ready(Ok(())) }
    }

    /// Gives the delay. The whole round trip's is put on the way in, where a reader is waiting for it to end.
    fn poll_in(&mut self, context: &mut Context<'_>) -> Poll<io::Result<Duration>> {
        self.update(context)?;
        if self.inward.stalled { Poll::Pending } else { Poll::Ready(Ok(Duration::from_millis(self.outward.delay_ms))) }
    }
}

struct FaultySocket {
    socket: Box<dyn Socket>,
    reading: Gate,
    writing: Gate,
    /// What has arrived and is being delayed, with the time of its arrival.
    late: VecDeque<(Instant, BytesMut)>,
    late_bytes: usize,
    spare: BytesMut,
    alarm: Pin<Box<Sleep>>,
}

impl FaultySocket {
    /// Takes bytes as they arrive, so that their delays overlap. Is ready once the stream has ended.
    fn poll_arrivals(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.late_bytes < WINDOW_BYTES {
            if self.spare.capacity() == 0 {
                self.spare.reserve(CHUNK_BYTES);
            }
            match ready!(pin!(self.socket.read_buf(&mut self.spare)).poll(context))? {
                0 => return Poll::Ready(Ok(())),
                len => self.late_bytes += len,
            }
            self.late.push_back((Instant::now(), self.spare.split()));
        }
        Poll::Pending
    }
}

impl AsyncRead for FaultySocket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let delay = ready!(this.reading.poll_in(context))?;
        if delay.is_zero() && this.late.is_empty() {
            return Pin::new(&mut this.socket).poll_read(context, buffer);
        }
        let end = this.poll_arrivals(context);
        let Some((arrived, bytes)) = this.late.front_mut() else { return end };
        if arrived.elapsed() < delay {
            this.alarm.as_mut().reset(*arrived + delay);
            ready!(this.alarm.poll_unpin(context));
        }
        let due = bytes.split_to(bytes.len().min(buffer.remaining()));
        buffer.put_slice(&due);
        this.late_bytes -= due.len();
        this.late.pop_front_if(|(_, rest)| rest.is_empty());
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for FaultySocket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        ready!(self.writing.poll_out(context))?;
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

impl Socket for FaultySocket {
    fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket.local_address()
    }

    fn remote_address(&self) -> io::Result<SocketAddr> {
        self.socket.remote_address()
    }
}
