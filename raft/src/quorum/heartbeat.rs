//! A broker's side of staying in the cluster: its registration, and then its heartbeats.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use klamm_protocol::ErrorCode;
use tokio::time::{sleep, timeout};

use super::error::failed;
use super::net::{Beat, Reply, Request};
use super::node::{Node, until};
use super::types::VoterId;
use super::{Address, QuorumError, forward};
use crate::controller::{RegisterBroker, Registration};
use crate::metadata::BrokerEpoch;

const BEATS_PER_SESSION: u32 = 6;
const MAX_INTERVAL: Duration = Duration::from_millis(500);
const BEAT_PATIENCE: Duration = Duration::from_secs(1);
const RETRY_PAUSE: Duration = Duration::from_millis(20);
/// How long the last run of a fenced broker has to show that it still runs. One that is not fenced has a session.
const NAMESAKE_PATIENCE: Duration = Duration::from_secs(1);

pub(super) async fn register(node: &Node, broker: RegisterBroker) -> Result<Registration, QuorumError> {
    loop {
        check_namesake(node, &broker).await?;
        match forward::enqueue(node, broker.clone()).await.await {
            Ok(registration) => {
                node.registered.send_replace(Some(registration.epoch));
                return Ok(registration);
            }
            Err(error) if error.code == ErrorCode::REQUEST_TIMED_OUT => sleep(RETRY_PAUSE).await,
            Err(error) => return Err(failed(format!("cannot register the broker: {error}"))),
        }
    }
}

/// A registration replaces the last one, unless that one still answers.
async fn check_namesake(node: &Node, new: &RegisterBroker) -> Result<(), QuorumError> {
    let Some(old) = node.images.borrow().broker(new.id).cloned() else { return Ok(()) };
    let Some(endpoint) = old.endpoints.first() else { return Ok(()) };
    // The lock on the directory shows that its last user is gone, unless this is a copy that listens elsewhere.
    let is_restart =
        old.directory == new.directory && (node.roster.is_lone() || new.endpoints.first() == Some(endpoint));
    if is_restart || old.incarnation == new.incarnation {
        return Ok(());
    }
    let patience = if old.is_fenced() { NAMESAKE_PATIENCE } else { NAMESAKE_PATIENCE.max(node.session_timeout) };
    match timeout(patience, node.transport.identify(endpoint)).await {
        Ok(Ok(incarnation)) if incarnation == old.incarnation => {
            let address = Address { host: endpoint.host.clone(), port: endpoint.port };
            Err(QuorumError::DuplicateId { id: new.id, address })
        }
        _ => Ok(()),
    }
}

/// Ends once the registration is no longer this broker's.
pub(super) async fn run(node: &Node) -> QuorumError {
    let (id, epoch) = (node.id.node, until(&node.registered, |epoch| *epoch).await);
    let lost = until(&node.images, |image| match image.broker(id) {
        Some(broker) if broker.epoch == epoch => None,
        Some(_) => Some(QuorumError::Superseded(id)),
        None => Some(QuorumError::Unregistered(id)),
    });
    tokio::select! {
        biased;
        cause = lost => cause,
        never = beat_always(node, epoch) => match never {},
    }
}

async fn beat_always(node: &Node, epoch: BrokerEpoch) -> Infallible {
    loop {
        let leader = node.await_leader().await;
        tokio::select! {
            biased;
            () = node.await_successor(leader) => {}
            // The active controller has no need to be told that its own node lives.
            () = async { _ = beat_at(node, leader.node_id, epoch).await; sleep(RETRY_PAUSE).await },
                if leader.node_id != node.id => {}
        }
    }
}

/// Holds a connection of its own, since the controller takes its closing for a sign of death.
async fn beat_at(node: &Node, leader: VoterId, epoch: BrokerEpoch) -> io::Result<()> {
    let mut connection = node.client.connect(&node.find(leader).await?).await?;
    let mut applied = node.applied.subscribe();
    loop {
        let beat = Beat { epoch, applied: *applied.borrow_and_update() };
        let reply = connection.call(&node.envelope(leader, Request::Heartbeat { beat }), BEAT_PATIENCE).await?;
        if !matches!(reply, Reply::Done) {
            return Ok(());
        }
        tokio::select! {
            biased;
            () = connection.closed() => return Ok(()),
            _ = applied.changed() => {}
            () = sleep(MAX_INTERVAL.min(node.session_timeout / BEATS_PER_SESSION)) => {}
        }
    }
}
