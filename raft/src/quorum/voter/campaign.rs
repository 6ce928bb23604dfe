//! Drives the election's rules with the clock and the survey, and hands leadership over.

use std::convert::Infallible;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until, timeout};

use super::Voter;
use crate::quorum::election::{Action, Facts};
use crate::quorum::log::Need;
use crate::quorum::net::{Reply, Request};
use crate::quorum::node::Node;
use crate::quorum::types::{Vote, VoterId};

/// How long each step of a hand-over may take.
const STEP_PATIENCE: Duration = Duration::from_millis(500);

/// An observer keeps time too, to notice that its leader is silent.
pub(crate) async fn keep_time(node: &Node) -> Infallible {
    let voter = node.voter.get();
    let (mut sightings, mut votes) = (node.sightings.subscribe(), voter.map(|voter| voter.store.votes()));
    let mut leaders = node.leader.subscribe();
    // Actions wait for the disk, and the clock must not.
    let mut actions = FuturesUnordered::new();
    loop {
        let (action, due) = step(node, voter);
        leaders.mark_unchanged();
        actions.extend(voter.zip(action).map(|(voter, action)| act(voter, action)));
        tokio::select! {
            biased;
            Some(()) = actions.next() => {}
            Some(_) = OptionFuture::from(votes.as_mut().map(|votes| votes.changed())) => {}
            _ = sightings.changed() => {}
            _ = leaders.changed() => {}
            Some(()) = OptionFuture::from(due.map(sleep_until)) => {}
        }
    }
}

fn step(node: &Node, voter: Option<&Voter>) -> (Option<Action>, Option<Instant>) {
    let (sightings, membership) = (node.sightings.borrow(), voter.map(Voter::membership));
    let (peers, membership) = (node.peers(&sightings), membership.as_deref().map(|stored| stored.membership()));
    let mut chance = [0];
    node.random.fill(&mut chance);
    let facts = voter.zip(membership).map(|(voter, membership)| Facts {
        vote: voter.store.vote(),
        last: voter.store.last(),
        membership,
        writing_since: voter.store.writing_since(),
        is_stopping: node.is_stopping.load(Ordering::Relaxed),
        peers: &peers,
        chance: f64::from(chance[0]) / f64::from(u8::MAX),
    });
    node.elect(|election| (election.step(facts.as_ref(), Instant::now()), election.next_step(membership)))
}

async fn act(voter: &Voter, action: Action) {
    match action {
        Action::Stand => drop(stand(voter).await),
        Action::GiveWay(leader) => {
            tracing::warn!(epoch = leader.term, "no longer the active controller");
            voter.end_term(leader).await;
        }
    }
}

async fn stand(voter: &Voter) -> Option<()> {
    voter.store.admits(Need::Election).await.then_some(())?;
    voter.raft.trigger().elect().await.ok()
}

/// Stands at once, as the leader with this vote has asked.
pub(crate) async fn take_over(node: &Node, voter: &Voter, vote: Vote) -> Option<Reply> {
    (voter.store.vote() == vote && !node.is_stopping.load(Ordering::Relaxed)).then_some(())?;
    stand(voter).await.map(|()| Reply::Done)
}

/// Has the voter that is furthest along take over, and says whether one did. The caller holds writes back.
pub(crate) async fn hand_over(node: &Node, voter: &Voter) -> bool {
    for successor in successors(node, voter) {
        if offer(node, voter, successor).await.is_some() {
            return true;
        }
    }
    !node.leads()
}

fn successors(node: &Node, voter: &Voter) -> Vec<VoterId> {
    let (sightings, membership) = (node.sightings.borrow(), voter.membership());
    let mut peers = node.peers(&sightings);
    peers.retain(|(id, peer, heard)| {
        peer.can_take_over && heard.elapsed() < STEP_PATIENCE && membership.voter_ids().any(|voter| voter == *id)
    });
    peers.sort_by_key(|(_, peer, _)| std::cmp::Reverse(peer.last));
    peers.into_iter().map(|(id, ..)| id).collect()
}

async fn offer(node: &Node, voter: &Voter, successor: VoterId) -> Option<()> {
    let (vote, last) = (voter.store.vote(), voter.store.last());
    (node.leader() == Some(vote.leader_id) && node.leads()).then_some(())?;
    let caught_up =
        voter.wait_until(|now| now.replication.as_ref().is_some_and(|all| all.get(&successor) == Some(&Some(last))));
    timeout(STEP_PATIENCE, caught_up).await.ok()?.ok()?;
    let reply = timeout(STEP_PATIENCE, node.call(successor, Request::TakeOver { vote }, STEP_PATIENCE)).await;
    matches!(reply, Ok(Ok(Reply::Done))).then_some(())?;
    timeout(STEP_PATIENCE, node.await_successor(vote.leader_id)).await.ok()
}
