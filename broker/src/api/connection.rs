//! One client connection. Its requests are handled in order, and only their waits overlap.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures_util::poll;
use tokio::time::{Instant, sleep, timeout};
use tracing::{debug, warn};

use super::call::Peer;
use super::dispatch::dispatch;
use super::door::Door;
use super::encode::Outcome;
use super::hold::Hold;
use super::pending::Pending;
use crate::config::keys;
use crate::env::Socket;
use crate::net::{Account, ClosedBy, Inbox, Loan, Outbox, Wait};

/// What a client that does not read is taken to hold in the buffers of the kernel and of TLS.
const BLOCKED_BYTES: usize = 256 << 10;
/// A connection that is quiet for this long gives up its buffers.
const REST_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    door: Arc<Door>,
    peer: Peer,
    socket: Box<dyn Socket>,
    inbox: Inbox,
    outbox: Outbox,
    outbox_loan: Loan,
    account: Arc<Account>,
    pending: Pending,
    hold: Option<Hold>,
    max_idle: Duration,
}

enum End {
    /// The client closed the connection, or it broke.
    Gone(Option<io::Error>),
    Idle,
    /// Others need its memory.
    Evicted,
    Refused(String),
}

impl Connection {
    pub(super) fn new(door: Arc<Door>, peer: Peer, socket: Box<dyn Socket>) -> Self {
        let config = &door.config;
        let account = door.budget.open();
        let inbox = Inbox::new(config.get(keys::SOCKET_REQUEST_MAX_BYTES) as usize, account.clone());
        let (outbox, outbox_loan, pending) = (Outbox::default(), account.lend(0), Pending::new(account.clone()));
        let max_idle_ms = u64::try_from(config.get(keys::CONNECTIONS_MAX_IDLE_MS));
        let max_idle = max_idle_ms.map_or(Duration::MAX, Duration::from_millis);
        Self { door, peer, socket, inbox, outbox, outbox_loan, account, pending, hold: None, max_idle }
    }

    pub(super) async fn serve(mut self) -> ClosedBy {
        let account = self.account.clone();
        // That happens only while it waits, so no handler is cut short.
        let end = tokio::select! {
            biased;
            Err(end) = self.converse() => end,
            () = account.evicted() => End::Evicted,
        };
        let remote = self.peer.remote;
        match end {
            End::Gone(cause) => {
                debug!("the connection from {remote} has ended: {cause:?}");
                return ClosedBy::Client;
            }
            End::Idle => debug!("closing the connection from {remote}, which is past connections.max.idle.ms"),
            End::Evicted => {
                warn!("closing the connection from {remote}: it is slow, and others need the memory that it holds");
                self.socket.reset_when_closed();
            }
            End::Refused(reason) => warn!("closing the connection from {remote}: {reason}"),
        }
        ClosedBy::Broker
    }

    async fn converse(&mut self) -> Result<std::convert::Infallible, End> {
        // Set again only when it rings, so that a busy connection does not pay for a timer with each request.
        let mut alarm = pin!(sleep(REST_AFTER.min(self.max_idle)));
        let (mut last_active, mut resting) = (Instant::now(), false);
        loop {
            self.resume()?;
            if let Err(end) = self.handle_requests().await {
                return Err(self.answer_earlier_requests(end).await);
            }
            self.inbox.settle();
            self.send_ready_replies().await?;
            if let Some(Hold::Closing(reason)) = &self.hold
                && self.pending.is_empty()
            {
                return Err(End::Refused(reason.clone()));
            }
            if self.takes_requests() && self.inbox.has_frame() {
                continue;
            }
            self.begin_wait();
            // A request that cannot be taken yet stays in the socket, where it holds up only its own client.
            let reads = self.takes_requests() || self.inbox.can_read_ahead();
            // The alarm would cost it its place in the line.
            let awaits_memory = reads && self.inbox.is_full();
            tokio::select! {
                biased;
                encoder = self.pending.oldest() => encoder(&mut self.outbox),
                () = Hold::lapse(&mut self.hold) => {}
                read = self.inbox.fill(&mut self.socket), if reads => match read {
                    Err(cause) if cause.kind() == io::ErrorKind::OutOfMemory => return Err(End::Refused(cause.to_string())),
                    Ok(false) | Err(_) => return Err(End::Gone(read.err())),
                    Ok(true) => {}
                },
                () = &mut alarm, if !awaits_memory => {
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

    /// Tells the budget whether there is anything to gain from closing the connection.
    fn begin_wait(&self) {
        let holder = &self.account.holder;
        if !self.inbox.is_light() && self.takes_requests() {
            holder.wait_for(Wait::Request);
        } else if !self.inbox.is_light() || !self.pending.is_light() {
            holder.wait_for(Wait::Other);
        } else {
            holder.caught_up();
        }
    }

    fn resume(&self) -> Result<(), End> {
        if self.account.resume() { Ok(()) } else { Err(End::Evicted) }
    }

    fn takes_requests(&self) -> bool {
        self.pending.has_room() && self.hold.is_none()
    }

    async fn handle_requests(&mut self) -> Result<(), End> {
        let mut in_flight = self.pending.len();
        while self.takes_requests() && !self.outbox.is_full() && !self.peer.mute.begin(&mut self.hold) {
            if self.account.is_at_brink() && self.inbox.has_frame() {
                if !self.outbox.writer.as_bytes().is_empty() {
                    break;
                }
                Box::pin(self.account.room_for_small()).await;
            }
            let Some(frame) = self.inbox.take_frame().map_err(|cause| End::Refused(cause.to_string()))? else { break };
            let outcome =
                dispatch(&self.door, &self.peer, frame, in_flight + 1, &mut self.hold, &mut self.pending).await;
            self.account.holder.caught_up();
            in_flight += usize::from(!matches!(outcome, Outcome::None));
            let encoder = match outcome {
                Outcome::Now(encoder) => encoder,
                Outcome::Later(mut reply) => match poll!(&mut reply) {
                    Poll::Ready(encoder) => encoder,
                    Poll::Pending => {
                        self.pending.push(reply);
                        continue;
                    }
                },
                Outcome::None => continue,
                Outcome::Close(reason) => return Err(End::Refused(reason)),
            };
            if self.pending.is_empty() {
                encoder(&mut self.outbox);
            } else {
                self.pending.push_built(encoder);
            }
        }
        self.pending.handling(0);
        Ok(())
    }

    async fn send_ready_replies(&mut self) -> Result<(), End> {
        while !self.outbox.is_full()
            && let Poll::Ready(encoder) = poll!(pin!(self.pending.oldest()))
        {
            encoder(&mut self.outbox);
        }
        let (held_bytes, holder) = (self.outbox.held_bytes(), &self.account.holder);
        let flushed = {
            let mut flush = pin!(self.outbox.flush(&mut *self.socket, &self.door.env.threads, holder));
            match poll!(&mut flush) {
                Poll::Ready(flushed) => Ok(flushed),
                Poll::Pending => {
                    self.outbox_loan.set(held_bytes + BLOCKED_BYTES);
                    holder.wait_for(if self.inbox.is_light() { Wait::Other } else { Wait::Request });
                    // A client that reads is not idle, however long its reply takes.
                    loop {
                        let progress = holder.progress();
                        let flushed = timeout(self.max_idle, &mut flush).await;
                        if flushed.is_ok() || holder.progress() == progress {
                            break flushed;
                        }
                    }
                }
            }
        };
        self.resume()?;
        if self.account.is_tight() {
            self.outbox = Outbox::default();
        }
        self.outbox_loan.set(self.outbox.held_bytes());
        match flushed {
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
