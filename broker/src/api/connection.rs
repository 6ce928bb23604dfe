//! One client connection. Its requests are handled in order, and only their waits overlap.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, poll};
use tokio::time::{Instant, sleep, timeout};
use tracing::{debug, warn};

use super::call::Peer;
use super::dispatch::dispatch;
use super::door::Door;
use super::encode::{Encoder, Outcome};
use crate::config::keys;
use crate::env::Socket;
use crate::net::{ClosedBy, Inbox, Outbox};

/// With this many replies outstanding, further requests wait their turn.
const MAX_PENDING_REPLIES: usize = 256;
/// A connection that is quiet for this long gives up its buffers.
const REST_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    door: Arc<Door>,
    peer: Peer,
    socket: Box<dyn Socket>,
    inbox: Inbox,
    outbox: Outbox,
    /// Replies that are not ready, or are behind one that is not. The oldest is first.
    pending: VecDeque<BoxFuture<'static, Encoder>>,
    max_idle: Duration,
}

enum End {
    /// The client closed the connection, or it broke.
    Gone(Option<io::Error>),
    Idle,
    Refused(String),
}

impl Connection {
    pub(super) fn new(door: Arc<Door>, peer: Peer, socket: Box<dyn Socket>) -> Self {
        let config = &door.config;
        let inbox = Inbox::new(config.get(keys::SOCKET_REQUEST_MAX_BYTES) as usize, door.budget.clone());
        let max_idle_ms = u64::try_from(config.get(keys::CONNECTIONS_MAX_IDLE_MS));
        let max_idle = max_idle_ms.map_or(Duration::MAX, Duration::from_millis);
        Self { door, peer, socket, inbox, outbox: Outbox::default(), pending: VecDeque::new(), max_idle }
    }

    pub(super) async fn serve(mut self) -> ClosedBy {
        let Err(end) = self.converse().await;
        let remote = self.peer.remote;
        match end {
            End::Gone(cause) => {
                debug!("the connection from {remote} has ended: {cause:?}");
                return ClosedBy::Client;
            }
            End::Idle => debug!("closing the connection from {remote}, which is past connections.max.idle.ms"),
            End::Refused(reason) => warn!("closing the connection from {remote}: {reason}"),
        }
        ClosedBy::Broker
    }

    async fn converse(&mut self) -> Result<std::convert::Infallible, End> {
        // Set again only when it rings, so that a busy connection does not pay for a timer with each request.
        let mut alarm = pin!(sleep(REST_AFTER.min(self.max_idle)));
        let (mut last_active, mut resting) = (Instant::now(), false);
        loop {
            if let Err(end) = self.handle_requests().await {
                return Err(self.answer_earlier_requests(end).await);
            }
            self.send_ready_replies().await?;
            if self.pending.len() < MAX_PENDING_REPLIES && self.inbox.has_frame() {
                continue;
            }
            tokio::select! {
                biased;
                encoder = oldest(&mut self.pending) => encoder(&mut self.outbox),
                read = self.inbox.fill(&mut self.socket), if self.inbox.has_room() => match read {
                    Ok(0) | Err(_) => return Err(End::Gone(read.err())),
                    Ok(_) => {}
                },
                () = &mut alarm => {
                    let quiet = last_active.elapsed();
                    if quiet >= self.max_idle && self.pending.is_empty() {
                        return Err(End::Idle);
                    }
                    resting = quiet >= REST_AFTER;
                    let until_idle = self.max_idle.checked_sub(quiet).unwrap_or(self.max_idle.max(REST_AFTER));
                    if resting {
                        self.inbox.rest();
                        self.outbox = Outbox::default();
                    }
                    alarm.set(sleep(if resting { until_idle } else { until_idle.min(REST_AFTER) }));
                    continue;
                }
            }
            last_active = Instant::now();
            if std::mem::take(&mut resting) {
                alarm.set(sleep(REST_AFTER.min(self.max_idle)));
            }
        }
    }

    async fn handle_requests(&mut self) -> Result<(), End> {
        while self.pending.len() < MAX_PENDING_REPLIES && !self.outbox.is_full() {
            let Some(frame) = self.inbox.take_frame().map_err(|cause| End::Refused(cause.to_string()))? else { break };
            let encoder = match dispatch(&self.door, &self.peer, frame).await {
                Outcome::Now(encoder) => encoder,
                Outcome::Later(mut reply) => match poll!(&mut reply) {
                    Poll::Ready(encoder) => encoder,
                    Poll::Pending => {
                        self.pending.push_back(reply);
                        continue;
                    }
                },
                Outcome::None => continue,
                Outcome::Close(reason) => return Err(End::Refused(reason)),
            };
            if self.pending.is_empty() {
                encoder(&mut self.outbox);
            } else {
                self.pending.push_back(ready(encoder).boxed());
            }
        }
        Ok(())
    }

    async fn send_ready_replies(&mut self) -> Result<(), End> {
        while !self.outbox.is_full()
            && let Poll::Ready(encoder) = poll!(pin!(oldest(&mut self.pending)))
        {
            encoder(&mut self.outbox);
        }
        // The timer starts only if the client makes the write wait.
        match timeout(self.max_idle, self.outbox.flush(&mut *self.socket, &self.door.env.threads)).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(cause)) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(End::Refused(cause.to_string())),
            Ok(Err(cause)) => Err(End::Gone(Some(cause))),
            Err(_) => Err(End::Idle),
        }
    }

    /// The requests before a bad one took effect, so they get the replies that are ready.
    async fn answer_earlier_requests(&mut self, end: End) -> End {
        let _ = self.send_ready_replies().await;
        end
    }
}

/// Takes the oldest reply out of the queue once it is ready. Cancelling this loses nothing.
async fn oldest(pending: &mut VecDeque<BoxFuture<'static, Encoder>>) -> Encoder {
    let Some(reply) = pending.front_mut() else { return std::future::pending().await };
    let encoder = reply.await;
    pending.pop_front();
    encoder
}
