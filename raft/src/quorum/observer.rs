//! Follows the committed log in memory: what a broker does, and a voter while its disk is full.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_protocol::Uuid;
use klamm_protocol::wire::DecodeError;
use tokio::time::sleep;

use super::error::failed;
use super::net::{Envelope, Reply, Request};
use super::node::{Node, until};
use super::types::{Leader, Snapshot, VoterId};
use super::{Address, QuorumError, machine};
use crate::controller::AnyCommand;
use crate::metadata::Image;
use crate::stored;

const FOLLOW_PATIENCE: Duration = Duration::from_secs(2);
const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(10);

pub(super) async fn run(node: &Node) -> Result<Infallible, QuorumError> {
    loop {
        if let Some(voter) = node.voter.get() {
            voter.store.await_full().await;
        }
        let leader = until(&node.leader, |leader| leader.filter(|leader| leader.node_id != node.id)).await;
        tokio::select! {
            biased;
            () = node.await_successor(leader) => {}
            followed = follow(node, leader) => followed?,
        }
    }
}

async fn follow(node: &Node, leader: Leader) -> Result<(), QuorumError> {
    let (from, image) = (leader.node_id, node.images.borrow().clone());
    match node.call(from, Request::Follow { position: image.position() }, FOLLOW_PATIENCE).await {
        Ok(Reply::Entries { entries }) => {
            node.hear(from, Some(leader));
            if !entries.is_empty() {
                let image = node.threads.run(move || apply(image, entries)).await.map_err(unreadable)?;
                machine::publish(&node.images, image);
            }
        }
        Ok(Reply::Behind) => {
            if let Ok(address) = node.find(from).await
                && let Some(snapshot) = fetch_snapshot(node, &address, from, image.formation_id()).await?
            {
                machine::publish(&node.images, snapshot.image);
            }
        }
        _ => {
            // A voter has the leader's pings to go by.
            if node.voter.get().is_none() {
                node.hear(from, None);
            }
            sleep(RETRY_PAUSE).await;
        }
    }
    Ok(())
}

fn apply(mut image: Arc<Image>, entries: Vec<Vec<Bytes>>) -> Result<Arc<Image>, DecodeError> {
    let changed = Arc::make_mut(&mut image);
    for commands in entries {
        changed.position += 1;
        for command in commands {
            _ = stored::decode::<AnyCommand>(&command)?.apply(changed);
        }
    }
    Ok(image)
}

/// `None` if the voter cannot be asked just now.
pub(super) async fn fetch_snapshot(
    node: &Node,
    address: &Address,
    from: VoterId,
    formation: Uuid,
) -> Result<Option<Snapshot>, QuorumError> {
    let envelope = Envelope { formation: Some(formation), ..node.envelope(from, Request::FetchSnapshot) };
    let Ok(Reply::Snapshot { snapshot }) = node.call_at(address, &envelope, SNAPSHOT_PATIENCE).await else {
        return Ok(None);
    };
    node.threads.run(move || stored::decode(&snapshot)).await.map(Some).map_err(unreadable)
}

fn unreadable(error: DecodeError) -> QuorumError {
    failed(format!("cannot read the active controller's log: {error}"))
}
