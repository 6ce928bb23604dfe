//! What the controllers' answers mean for a node: that it forms the cluster, joins it, waits, or must stop.

use std::collections::BTreeSet;

use klamm_protocol::{ClusterId, Uuid};

use crate::quorum::net::Greeting;
use crate::quorum::node::Sightings;
use crate::quorum::options::Roster;
use crate::quorum::types::VoterId;
use crate::quorum::{Address, Controller, QuorumError};

/// The next step of a node that has no log.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    Form { voters: BTreeSet<VoterId>, cluster_id: Option<ClusterId> },
    Copy { from: VoterId, address: Address, formation: Uuid },
}

pub(crate) fn plan(roster: &Roster, me: &Greeting, sightings: &Sightings) -> Option<Plan> {
    // A voter that does not lead may be the last of a lost cluster, so only those that it names take its word.
    let is_source = |other: &Greeting| {
        is_compatible(me, other) && other.standing.as_ref().is_some_and(|it| it.leads || it.voters.contains(&me.id))
    };
    if let Some((address, seen)) = sightings.iter().find(|(_, seen)| is_source(&seen.greeting)) {
        let (from, formation) = (seen.greeting.id, seen.greeting.formation?);
        return Some(Plan::Copy { from, address: address.clone(), formation });
    }
    let all = if roster.is_lone() { vec![me] } else { answers(roster, sightings).map(|(_, other)| other).collect() };
    let voters: BTreeSet<_> = all.iter().map(|other| other.id).collect();
    let cluster_id = all.iter().find_map(|other| other.cluster_id.clone());
    let is_ready = |other: &&Greeting| {
        other.formation.is_none()
            && other.controllers.len() == me.controllers.len()
            && (other.cluster_id.is_none() || other.cluster_id == cluster_id)
    };
    let is_founder = voters.len() == roster.listed.len().max(1) && voters.first() == Some(&me.id);
    (is_founder && all.iter().all(is_ready)).then_some(Plan::Form { voters, cluster_id })
}

/// Whether two nodes can be of one cluster, as far as each knows its own.
pub(crate) fn is_compatible(me: &Greeting, other: &Greeting) -> bool {
    fn agree<T: PartialEq>(own: &Option<T>, other: &Option<T>) -> bool {
        own.is_none() || other.is_none() || own == other
    }
    agree(&me.cluster_id, &other.cluster_id) && agree(&me.formation, &other.formation)
}

/// Finds what is wrong with this node. No single newcomer's answer stops a node that has started.
pub(super) fn check(
    roster: &Roster,
    me: &Greeting,
    sightings: &Sightings,
    has_started: bool,
) -> Result<(), QuorumError> {
    check_cluster(roster, me, sightings)?;
    if !has_started {
        check_id(me, sightings)?;
    }
    if me.formation.is_none() {
        check_list(roster, me, sightings)?;
    }
    Ok(())
}

/// Where nodes disagree about the cluster, the one that most controllers contradict is wrong.
fn check_cluster(roster: &Roster, me: &Greeting, sightings: &Sightings) -> Result<(), QuorumError> {
    let foreign: Vec<_> =
        answers(roster, sightings).map(|(_, other)| other).filter(|other| !is_compatible(me, other)).collect();
    let is_majority =
        |one: &&&Greeting| 2 * foreign.iter().filter(|other| is_compatible(one, other)).count() > roster.listed.len();
    let found = foreign.iter().find(is_majority).and_then(|other| other.cluster_id.clone());
    let Some((found, own)) = found.zip(me.cluster_id.clone()) else { return Ok(()) };
    let remedy = match me.formation {
        Some(_) if found == own => return Err(QuorumError::OtherFormation(own)),
        Some(_) => "list its own cluster's controllers, or give it an empty data directory",
        None => "give it theirs, or list its own cluster's controllers",
    };
    Err(QuorumError::ForeignCluster { found, own, remedy })
}

fn check_id(me: &Greeting, sightings: &Sightings) -> Result<(), QuorumError> {
    let is_namesake = |other: &Greeting| other.id.node == me.id.node && other.run != me.run;
    match sightings.iter().find(|(_, seen)| is_namesake(&seen.greeting)) {
        Some((address, _)) => Err(QuorumError::DuplicateId { id: me.id.node, address: address.clone() }),
        None => Ok(()),
    }
}

fn check_list(roster: &Roster, me: &Greeting, sightings: &Sightings) -> Result<(), QuorumError> {
    let mut runs = BTreeSet::new();
    for (Controller { id, address }, other) in answers(roster, sightings) {
        let problem = match id {
            Some(id) if *id != other.id.node => {
                format!("has node {id} at {address}, but that is node {}: correct the list", other.id.node)
            }
            _ if !roster.is_controller => continue,
            _ if !runs.insert(other.run) => format!("reaches node {} twice: remove {address}", other.id.node),
            // Of two lists, the shorter would form a cluster that leaves a controller out.
            _ if other.controllers.len() > me.controllers.len() => {
                format!("lists fewer controllers than node {} does: give all the same list", other.id.node)
            }
            _ => continue,
        };
        return Err(roster.refuse(problem));
    }
    if roster.is_controller && runs.len() == roster.listed.len() && !runs.contains(&me.run) {
        return Err(roster.refuse("does not reach this controller: list every controller, on each".to_owned()));
    }
    Ok(())
}

/// For the operator of a node that is still waiting.
pub(crate) fn summary(roster: &Roster, me: &Greeting, sightings: &Sightings) -> String {
    let describe = |Controller { address, .. }: &Controller| {
        let state = match sightings.get(address).map(|seen| &seen.greeting) {
            None => "does not answer",
            Some(other) if other.run == me.run => "is this node",
            Some(other) if !is_compatible(me, other) => "belongs to another cluster",
            Some(other) if other.standing.is_none() => "has no metadata log",
            Some(_) => "has a metadata log",
        };
        format!("{address} {state}")
    };
    roster.listed.iter().map(describe).collect::<Vec<_>>().join(", ")
}

fn answers<'a>(roster: &'a Roster, sightings: &'a Sightings) -> impl Iterator<Item = (&'a Controller, &'a Greeting)> {
    roster.listed.iter().filter_map(|controller| Some((controller, &sightings.get(&controller.address)?.greeting)))
}
