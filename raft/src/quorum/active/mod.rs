//! What a voter does as the active controller, from when an entry of its own term is applied until it is deposed.

mod audience;
mod commit;
mod duties;
mod fencing;
mod liveness;

use std::convert::Infallible;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

pub(super) use commit::{Batch, commit_all, next_group, submit};
pub(super) use fencing::BROKERS_PATIENCE;

use self::audience::Audience;
use self::liveness::Liveness;
use super::node::{Node, until};
use super::types::Leader;
use super::voter::Voter;

/// One term as the active controller.
pub(super) struct Reign {
    leader: Leader,
    liveness: watch::Sender<Liveness>,
    audience: Mutex<Audience>,
}

pub(super) async fn run(node: &Node, voter: &Voter) -> Infallible {
    loop {
        let leader = until(&node.leader, |leader| leader.filter(|leader| leader.node_id == node.id)).await;
        tokio::select! {
            biased;
            () = deposed(node, leader) => {}
            never = rule(node, voter, leader) => match never {},
        }
        node.reign.send_replace(None);
    }
}

async fn rule(node: &Node, voter: &Voter, leader: Leader) -> Infallible {
    if voter.wait_until(|now| now.last_applied.is_some_and(|last| last.leader_id == leader)).await.is_err() {
        // The node is about to end with that failure.
        return std::future::pending().await;
    }
    let liveness = Liveness::new(&node.images.borrow(), node.session_timeout, Instant::now());
    let reign = Arc::new(Reign { leader, liveness: watch::Sender::new(liveness), audience: Mutex::default() });
    node.reign.send_replace(Some(reign.clone()));
    if !node.roster.is_lone() {
        tracing::info!(epoch = leader.term, "now the active controller");
    }
    tokio::select! {
        biased;
        never = duties::set_defaults(node) => never,
        never = fencing::run(node, &reign) => never,
        never = duties::tend_followers(node, voter, &reign) => never,
        never = duties::replace_wiped_voters(node, voter) => never,
        never = duties::balance(node) => never,
    }
}

async fn deposed(node: &Node, leader: Leader) {
    until(&node.leader, |now| (*now != Some(leader)).then_some(())).await;
}

/// This node's reign, for which a new leader waits until it has applied all that came before.
pub(super) async fn reign(node: &Node) -> Option<Arc<Reign>> {
    let leader = node.leader().filter(|leader| leader.node_id == node.id)?;
    tokio::select! {
        biased;
        () = deposed(node, leader) => None,
        reign = until(&node.reign, |reign| reign.clone().filter(|reign| reign.leader == leader)) => Some(reign),
    }
}
