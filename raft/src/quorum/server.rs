//! Serves the connections that the controller listener accepts.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use klamm_protocol::NodeId;
use tokio::sync::mpsc;

use super::net::{Connection, Envelope, Reply, Request};
use super::node::Node;
use super::{active, voter};
use crate::env::Stream;
use crate::stored;

/// A node keeps a handful, so this is room for far more than a thousand.
const MAX_CONNECTIONS: usize = 8192;
const MAX_IDLE: Duration = Duration::from_secs(60);

pub(super) async fn run(node: &Node, mut accepted: mpsc::Receiver<Box<dyn Stream>>) -> Infallible {
    let mut connections = FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            Some(()) = connections.next() => {}
            Some(stream) = accepted.recv() => {
                if connections.len() < MAX_CONNECTIONS {
                    connections.push(serve(node, Connection::new(stream)));
                } else {
                    tracing::warn!("refusing a connection to the controller listener, which has {MAX_CONNECTIONS}");
                }
            }
            else => return std::future::pending().await,
        }
    }
}

async fn serve(node: &Node, mut connection: Connection) {
    let mut broker = None;
    let Err(error) = answer_all(node, &mut connection, &mut broker).await;
    if error.kind() == ErrorKind::InvalidData {
        tracing::warn!("closing a connection to the controller listener: {error}");
    }
    if let Some((broker, reign)) = broker.zip(node.reign.borrow().as_ref()) {
        reign.hung_up(broker);
    }
}

/// `broker` becomes the one whose heartbeats the connection carries.
async fn answer_all(node: &Node, connection: &mut Connection, broker: &mut Option<NodeId>) -> io::Result<Infallible> {
    loop {
        let envelope: Envelope = connection.receive(MAX_IDLE).await?;
        if matches!(envelope.request, Request::Heartbeat { .. }) {
            *broker = Some(envelope.from.node);
        }
        connection.send(&answer(node, envelope).await.unwrap_or(Reply::Refused)).await?;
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
