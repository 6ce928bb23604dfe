//! Serves the connections that the controller listener accepts.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use klamm_protocol::NodeId;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::net::{Connection, Envelope, Reply, Request};
use super::node::Node;
use super::{active, voter};
use crate::env::Stream;
use crate::stored;

const MAX_IDLE: Duration = Duration::from_secs(60);

pub(super) async fn run(
    node: &Node,
    mut accepted: mpsc::Receiver<Box<dyn Stream>>,
    max_connections: usize,
    max_incoming_bytes: usize,
) -> Infallible {
    let room = Semaphore::new(max_incoming_bytes.min(Semaphore::MAX_PERMITS));
    // Those that have yet to send a whole message give way to new ones, so that silence cannot keep nodes out.
    let (mut connections, mut strangers) = (FuturesUnordered::new(), VecDeque::<oneshot::Sender<()>>::new());
    loop {
        tokio::select! {
            biased;
            Some(()) = connections.next() => {}
            Some(stream) = accepted.recv() => {
                strangers.retain(|stranger| !stranger.is_closed());
                if connections.len() < max_connections || strangers.pop_front().is_some() {
                    let (keep, given_up) = oneshot::channel();
                    strangers.push_back(keep);
                    connections.push(serve(node, Connection::new(stream), &room, given_up));
                } else {
                    tracing::warn!("refusing a connection to the controller listener, which has {max_connections}");
                }
            }
            else => return std::future::pending().await,
        }
    }
}

async fn serve(node: &Node, mut connection: Connection, room: &Semaphore, given_up: oneshot::Receiver<()>) {
    let mut broker = None;
    let Err(error) = answer_all(node, &mut connection, &mut broker, room, given_up).await;
    if error.kind() == ErrorKind::InvalidData {
        tracing::warn!("closing a connection to the controller listener: {error}");
    }
    if let Some((broker, reign)) = broker.zip(node.reign.borrow().as_ref()) {
        reign.hung_up(broker);
    }
}

/// `broker` becomes the one whose heartbeats the connection carries.
async fn answer_all(
    node: &Node,
    connection: &mut Connection,
    broker: &mut Option<NodeId>,
    room: &Semaphore,
    given_up: oneshot::Receiver<()>,
) -> io::Result<Infallible> {
    let mut envelope: Envelope = tokio::select! {
        biased;
        first = connection.receive_within(MAX_IDLE, Some(room)) => first?,
        _ = given_up => return Err(ErrorKind::ConnectionAborted.into()),
    };
    loop {
        if matches!(envelope.request, Request::Heartbeat { .. }) {
            *broker = Some(envelope.from.node);
        }
        connection.send(&answer(node, envelope).await.unwrap_or(Reply::Refused)).await?;
        envelope = connection.receive_within(MAX_IDLE, Some(room)).await?;
    }
}

/// `None` is a refusal.
pub(super) async fn answer(node: &Node, Envelope { from, to, formation, request }: Envelope) -> Option<Reply> {
    let voter = node.voter.get().filter(|_| to == node.id && formation == node.formation());
    let reign = || async { voter.and(active::reign(node).await) };
    match request {
        Request::Greet { greeting } => {
            node.hear_greeting(&greeting);
            Some(Reply::Greeting { greeting: node.greeting() })
        }
        Request::Vote { vote, last } => voter?.vote(vote, last).await,
        Request::Append { vote, previous, committed, entries } => {
            voter?.append(vote, previous, committed, entries).await
        }
        Request::Install { vote, snapshot } => voter?.install(vote, snapshot).await,
        Request::TakeOver { vote } => voter::take_over(node, voter?, vote).await,
        Request::FetchSnapshot => {
            let snapshot = voter?.machine.snapshot();
            Some(Reply::Snapshot { snapshot: node.threads.run(move || stored::encode(&snapshot).into()).await })
        }
        Request::Submit { commands } => active::submit(voter.map(|_| node)?, commands).await,
        Request::Follow { position } => reign().await?.feed(node, voter?, from, position).await,
        Request::Heartbeat { beat } => {
            reign().await?.beat(node, from.node, beat);
            Some(Reply::Done)
        }
        Request::AwaitBrokers { position } => {
            reign().await?.await_brokers(position).await;
            Some(Reply::Done)
        }
        Request::Describe => Some(Reply::Description { description: reign().await?.describe(node, voter?) }),
    }
}
