//! What the active controller sees to unasked, beside fencing.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use openraft::{ChangeMembers, EmptyNode};
use tokio::time::{sleep, timeout};

use super::{Reign, submit};
use crate::controller::{ElectLeaders, Listed};
use crate::quorum::election::TICK;
use crate::quorum::forward::encode;
use crate::quorum::net::Reply;
use crate::quorum::node::{Node, until};
use crate::quorum::types::{Membership, VoterId};
use crate::quorum::voter::Voter;

/// Past this, a learner that is still behind is looked at afresh.
const LEARNING_PATIENCE: Duration = Duration::from_secs(5);
/// More than the two entries of a change take for each member.
const MEMBER_BYTES: usize = 256;

/// Commits a command of this controller's own, which is never forwarded: a successor judges for itself.
pub(super) async fn decree(node: &Node, command: impl Listed) -> bool {
    let reply = submit(node, vec![encode(command)]).await;
    matches!(reply, Some(Reply::Committed { committed }) if committed.answers.iter().all(Result::is_ok))
}

pub(super) async fn set_defaults(node: &Node) -> Infallible {
    let is_in_force = node.defaults.is_in_force(&node.images.borrow());
    while !is_in_force && !decree(node, node.defaults).await {
        sleep(10 * TICK).await;
    }
    pending().await
}

/// Raft sends nothing while nothing changes, so a follower that has restarted must be told what is committed.
pub(super) async fn tend_followers(node: &Node, voter: &Voter, reign: &Reign) -> Infallible {
    let mut sightings = node.sightings.subscribe();
    loop {
        _ = sightings.changed().await;
        let (vote, position, mut is_any_behind) = (voter.store.vote(), node.position(), false);
        for (id, peer, at) in node.peers(&sightings.borrow_and_update()) {
            reign.audience.lock().note(id, peer.last.index, position, at);
            is_any_behind |= peer.vote != vote || peer.applied < position;
        }
        if is_any_behind {
            _ = voter.raft.trigger().heartbeat().await;
        }
    }
}

/// A controller that is back on an empty disk first learns the log, and then takes the vote of its old identity.
pub(super) async fn replace_wiped_voters(node: &Node, voter: &Voter) -> Infallible {
    loop {
        let (wanted, membership) = until(&node.sightings, |sightings| {
            let present: Vec<_> = node.peers(sightings).into_iter().map(|(id, ..)| id).chain([node.id]).collect();
            let membership = voter.membership().membership().clone();
            let wanted = wanted_voters(&membership, &present);
            (membership != Membership::new(vec![wanted.clone()], ())).then_some((wanted, membership))
        })
        .await;
        if step_towards(voter, &membership, wanted).await.is_none() {
            sleep(TICK).await;
        }
    }
}

/// Each voter keeps its place, unless it is absent and another directory answers under its node id.
fn wanted_voters(membership: &Membership, present: &[VoterId]) -> BTreeSet<VoterId> {
    let heir = |voter: &VoterId| present.iter().find(|other| other.node == voter.node && !present.contains(voter));
    membership.get_joint_config().last().into_iter().flatten().map(|voter| *heir(voter).unwrap_or(voter)).collect()
}

async fn step_towards(voter: &Voter, membership: &Membership, wanted: BTreeSet<VoterId>) -> Option<()> {
    let members: BTreeSet<_> = membership.nodes().map(|(id, _)| *id).collect();
    let change = if membership.get_joint_config().len() > 1 {
        ChangeMembers::ReplaceAllVoters(membership.get_joint_config().last()?.clone())
    } else if !members.is_superset(&wanted) {
        ChangeMembers::AddNodes(wanted.difference(&members).map(|&id| (id, EmptyNode {})).collect())
    } else if let Some(heir) = membership.learner_ids().find(|learner| wanted.contains(learner)) {
        let last = Some(voter.store.last());
        let caught_up =
            voter.wait_until(|now| now.replication.as_ref().is_some_and(|all| all.get(&heir) >= Some(&last)));
        timeout(LEARNING_PATIENCE, caught_up).await.ok()?.ok()?;
        tracing::info!("node {} takes its vote back, with a new data directory", heir.node);
        ChangeMembers::ReplaceAllVoters(
            membership.voter_ids().filter(|old| old.node != heir.node).chain([heir]).collect(),
        )
    } else {
        ChangeMembers::RemoveNodes(members.difference(&wanted).copied().collect())
    };
    let _writing = voter.admit(MEMBER_BYTES * (members.len() + wanted.len())).await?;
    voter.raft.change_membership(change, false).await.ok().map(drop)
}

pub(super) async fn balance(node: &Node) -> Infallible {
    let Some(interval) = node.balance_interval else { return pending().await };
    loop {
        until(&node.images, |image| (image.brokers().len() > 1).then_some(())).await;
        sleep(interval).await;
        let image = node.images.borrow().clone();
        if let Some(election) = node.threads.run(move || ElectLeaders::balance(&image)).await {
            decree(node, election).await;
        }
    }
}
