//! The controller's own choice of brokers: leaders in turn, and followers across racks.

use std::collections::BTreeMap;

use klamm_protocol::NodeId;

use crate::metadata::{Broker, Image};

pub(super) struct Ring<'a> {
    /// The first broker of each rack, then the second of each, and so on.
    active: Vec<&'a Broker>,
    /// Used only where the active ones are too few.
    inactive: Vec<&'a Broker>,
}

impl<'a> Ring<'a> {
    pub(super) fn new(image: &'a Image) -> Self {
        let (mut active, inactive): (Vec<_>, Vec<_>) = image.brokers().partition(|broker| broker.is_active());
        let mut seen = BTreeMap::new();
        active.sort_by_cached_key(|&broker| {
            (*seen.entry(&broker.rack).and_modify(|count| *count += 1).or_insert(0), &broker.rack)
        });
        Self { active, inactive }
    }

    /// How many brokers take turns to lead.
    pub(super) fn len(&self) -> usize {
        self.active.len()
    }

    /// The placements that the leader at this place in the ring takes in turn. Each has another first follower, so
    /// that its partitions fail over to many brokers.
    pub(super) fn placements(&self, at: usize, replication_factor: usize) -> impl Iterator<Item = Vec<NodeId>> {
        let leader = self.active[at];
        let others = self.active[at + 1..].iter().chain(&self.active[..at]).copied();
        let (near, far): (Vec<_>, Vec<_>) = others.partition(|other| other.rack == leader.rack);
        let turns = if far.is_empty() { near.len().max(1) } else { far.len() };
        (0..turns).map(move |turn| {
            let mut chosen = vec![leader];
            fill(&mut chosen, rotated(&far, turn).chain(rotated(&near, turn)).collect(), replication_factor);
            fill(&mut chosen, rotated(&self.inactive, at + turn).collect(), replication_factor);
            chosen.iter().map(|broker| broker.id).collect()
        })
    }
}

fn rotated<'a>(brokers: &[&'a Broker], by: usize) -> impl Iterator<Item = &'a Broker> {
    brokers.iter().copied().cycle().skip(by).take(brokers.len())
}

/// Takes candidates until there are `count`, each time the first whose rack has fewest so far.
fn fill<'a>(chosen: &mut Vec<&'a Broker>, mut candidates: Vec<&'a Broker>, count: usize) {
    while chosen.len() < count {
        let rack_mates = |&at: &usize| chosen.iter().filter(|broker| broker.rack == candidates[at].rack).count();
        let Some(best) = (0..candidates.len()).min_by_key(rack_mates) else { return };
        chosen.push(candidates.remove(best));
    }
}
