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
use super::fault_rules::Hold;
use crate::config::keys;
use crate::env::Socket;
use crate::net::{ClosedBy, Inbox, Outbox};

/// With this many replies outstanding, further requests wait their turn.
const MAX_PENDING_REPLIES: usize = 256;
/// The same for those that are built and stuck behind one that is not, since each can be as large as a fetch.
const MAX_BUILT_REPLIES: usize = 8;
/// A connection that is quiet for this long gives up its buffers.
const REST_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    door: Arc<Door>,
    peer: Peer,
    socket: Box<dyn Socket>,
    inbox: Inbox,
    outbox: Outbox,
    pending: Pending,
    hold: Option<Hold>,
    max_idle: Duration,
}

/// Replies that are not ready, or are behind one that is not.
#[derive(Default)]
struct Pending {
    /// The oldest is first. Each says whether it was built when it came.
    replies: VecDeque<(BoxFuture<'static, Encoder>, bool)>,
    built: usize,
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
        Self { door, peer, socket, inbox, outbox: Outbox::default(), pending: Pending::default(), hold: None, max_idle }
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
            if let Some(Hold::Closing(reason)) = &self.hold
                && self.pending.replies.is_empty()
            {
                return Err(End::Refused(reason.clone()));
            }
            if self.takes_requests() && self.inbox.has_frame() {
                continue;
            }
            tokio::select! {
                biased;
                encoder = self.pending.oldest() => encoder(&mut self.outbox),
                () = Hold::lapse(&mut self.hold) => {}
                read = self.inbox.fill(&mut self.socket), if self.inbox.has_room() => match read {
                    Ok(0) | Err(_) => return Err(End::Gone(read.err())),
                    Ok(_) => {}
                },
                () = &mut alarm => {
                    let quiet = last_active.elapsed();
                    if quiet >= self.max_idle && self.pending.replies.is_empty() {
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

    fn takes_requests(&self) -> bool {
        self.pending.has_room() && self.hold.is_none()
    }

    async fn handle_requests(&mut self) -> Result<(), End> {
        let mut in_flight = self.pending.replies.len();
        while self.takes_requests() && !self.outbox.is_full() && !self.peer.mute.begin(&mut self.hold) {
            let Some(frame) = self.inbox.take_frame().map_err(|cause| End::Refused(cause.to_string()))? else { break };
            let outcome = dispatch(&self.door, &self.peer, frame, in_flight + 1, &mut self.hold).await;
            in_flight += usize::from(!matches!(outcome, Outcome::None));
            let encoder = match outcome {
                Outcome::Now(encoder) => encoder,
                Outcome::Later(mut reply) => match poll!(&mut reply) {
                    Poll::Ready(encoder) => encoder,
                    Poll::Pending => {
                        self.pending.replies.push_back((reply, false));
                        continue;
                    }
                },
                Outcome::None => continue,
                Outcome::Close(reason) => return Err(End::Refused(reason)),
            };
            if self.pending.replies.is_empty() {
                encoder(&mut self.outbox);
            } else {
                self.pending.replies.push_back((ready(encoder).boxed(), true));
                self.pending.built += 1;
            }
        }
        Ok(())
    }

    async fn send_ready_replies(&mut self) -> Result<(), End> {
        while !self.outbox.is_full()
            && let Poll::Ready(encoder) = poll!(pin!(self.pending.oldest()))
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

impl Pending {
    fn has_room(&self) -> bool {
        self.replies.len() < MAX_PENDING_REPLIES && self.built < MAX_BUILT_REPLIES
    }

    /// Takes the oldest reply out of the queue once it is ready. Cancelling this loses nothing.
    async fn oldest(&mut self) -> Encoder {
        let Some((reply, was_built)) = self.replies.front_mut() else { return std::future::pending().await };
        let encoder = reply.await;
        self.built -= usize::from(*was_built);
        self.replies.pop_front();
        encoder
    }
}
