//! Greets the controllers: all the while as the leader, whose pings these are, and otherwise until there is a leader.

pub(super) mod formation;

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep};

use super::election::TICK;
use super::net::{Reply, Request};
use super::node::{Node, Sighting, address_of};
use super::options::MAX_CONTROLLERS;
use super::types::VoterId;
use super::{Address, QuorumError};

const GREETING_PATIENCE: Duration = Duration::from_secs(1);
const MIN_PAUSE: Duration = Duration::from_millis(2);

/// Ends when the answers show that this node must stop.
pub(super) async fn run(node: &Node) -> QuorumError {
    let (mut known, mut greeters) = (BTreeSet::new(), FuturesUnordered::new());
    let mut sightings = node.sightings.subscribe();
    let mut found: Vec<_> = node.roster.listed.iter().map(|controller| controller.address.clone()).collect();
    if node.roster.is_lone() {
        found.clear();
    }
    loop {
        for address in found.drain(..) {
            if known.len() < 2 * MAX_CONTROLLERS && known.insert(address.clone()) {
                greeters.push(greet(node, address));
            }
        }
        tokio::select! {
            biased;
            _ = sightings.changed() => {}
            Some(()) = greeters.next() => {}
        }
        let (me, sightings) = (node.greeting(), sightings.borrow_and_update());
        let has_started = node.has_started.load(Ordering::Relaxed);
        if let Err(conflict) = formation::check(&node.roster, &me, &sightings, has_started) {
            return conflict;
        }
        // A broker may list a single controller, and must find the others when that one is gone.
        if !node.roster.is_controller {
            let greetings = sightings.values().map(|seen| &seen.greeting);
            let ours = greetings.filter(|other| formation::is_compatible(&me, other));
            found.extend(ours.flat_map(|other| &other.controllers).filter(|new| !known.contains(new)).cloned());
        }
    }
}

/// Ends only if the address is this node's own.
async fn greet(node: &Node, address: Address) {
    let mut leaders = node.leader.subscribe();
    let mut since = Instant::now();
    loop {
        let is_wanted = leaders.borrow_and_update().is_none_or(|leader| {
            leader.node_id == node.id
                || !node.has_started.load(Ordering::Relaxed)
                || address_of(&node.sightings.borrow(), leader.node_id).is_none()
        });
        if is_wanted && greet_once(node, &address).await == Some(true) {
            return;
        }
        // Nodes often start together, and a new leader is awaited, so the first tries come quickly.
        tokio::select! {
            biased;
            _ = leaders.changed() => since = Instant::now(),
            _ = async { sleep((since.elapsed() / 8).clamp(MIN_PAUSE, TICK)).await }, if is_wanted => {}
        }
    }
}

/// If there is an answer, whether it came from this very node.
async fn greet_once(node: &Node, address: &Address) -> Option<bool> {
    let envelope = node.envelope(VoterId::default(), Request::Greet { greeting: node.greeting() });
    // A failure takes the peer's last answer away, and with it perhaps a leader's majority.
    let patience = if node.leads() { node.election.lock().patience_as_leader() } else { GREETING_PATIENCE };
    let Ok(Reply::Greeting { greeting }) = node.call_at(address, &envelope, patience).await else {
        node.sightings.send_if_modified(|sightings| sightings.remove(address).is_some());
        return None;
    };
    node.hear_greeting(&greeting);
    let is_own = greeting.run == node.run;
    node.sightings.send_modify(|sightings| {
        sightings.insert(address.clone(), Sighting { greeting, at: Instant::now() });
    });
    Some(is_own)
}
