//! Evens out how many partitions the members have, and moves as few as that takes.
//!
//! Within a pool one partition is as good as another, so the balancing is done on counts alone. Partitions are touched
//! twice: to count what each member can keep, and to deal out the rest.

use std::collections::BTreeMap;
use std::mem;

use klamm_protocol::{PartitionIndex, TopicPartition};

use super::Pool;
use crate::coordinator::group::consumer::partitions::Partitions;

/// Pools that share members must be levelled in turns. A few rounds settle them, unless their audiences form a long
/// chain, in which case the next assignment goes on from where this one stops.
const MAX_ROUNDS: usize = 100;

/// A partition, and its topic's place in the pool. In this order any run of them is spread over the topics.
type Slot = (PartitionIndex, u32);

/// A pool in the course of being shared out. Its lists have an entry for each of the pool's members.
struct Sharing<'a> {
    pool: &'a Pool,
    kept: Vec<Vec<Slot>>,
    free: Vec<Slot>,
    counts: Vec<usize>,
}

pub(super) fn assign(pools: &[Pool], previous: &[&Partitions]) -> Vec<Partitions> {
    let mut sharings = claim(pools, previous);
    let mut loads = vec![0; previous.len()];
    for sharing in &sharings {
        sharing.pool.members.iter().zip(&sharing.counts).for_each(|(&member, count)| loads[member] += count);
    }

    // What has no owner is placed first, which may spare others a move. The pools with the least choice lead.
    sharings.sort_by_key(|sharing| sharing.pool.members.len());
    sharings.iter_mut().for_each(|sharing| sharing.place_free(&mut loads));
    for _ in 0..MAX_ROUNDS {
        if sharings.iter_mut().map(|sharing| sharing.level(&mut loads)).filter(|&moved| moved).count() == 0 {
            break;
        }
    }

    let mut targets: Vec<_> = loads.into_iter().map(Vec::with_capacity).collect();
    sharings.into_iter().for_each(|sharing| sharing.deal(&mut targets));
    targets.into_iter().map(Partitions::from_iter).collect()
}

/// Lets each member keep what still exists, and it still subscribes to.
fn claim<'a>(pools: &'a [Pool], previous: &[&Partitions]) -> Vec<Sharing<'a>> {
    let mut kept: Vec<_> = pools.iter().map(|pool| vec![Vec::new(); pool.members.len()]).collect();
    let mut topics = BTreeMap::new();
    for (number, pool) in pools.iter().enumerate() {
        topics.extend(pool.topics.iter().zip(0..).map(|(&(id, len), place)| (id, (number, place, vec![true; len]))));
    }
    for (member, partitions) in previous.iter().enumerate() {
        for (topic, entries) in partitions.topics() {
            let Some((number, place, is_free)) = topics.get_mut(&topic) else { continue };
            let Ok(seat) = pools[*number].members.binary_search(&member) else { continue };
            let claimed = entries.iter().filter(|(index, ())| is_free.get_mut(index.0 as usize).is_some_and(mem::take));
            kept[*number][seat].extend(claimed.map(|&(index, ())| (index, *place)));
        }
    }
    let start = |(pool, kept): (_, Vec<Vec<Slot>>)| Sharing {
        pool,
        counts: kept.iter().map(Vec::len).collect(),
        kept,
        free: Vec::new(),
    };
    let mut sharings: Vec<_> = pools.iter().zip(kept).map(start).collect();
    for (number, place, is_free) in topics.into_values() {
        let free = (0..).zip(is_free).filter(|&(_, is_free)| is_free);
        sharings[number].free.extend(free.map(|(index, _)| (PartitionIndex(index), place)));
    }
    sharings
}

impl Sharing<'_> {
    fn place_free(&mut self, loads: &mut [usize]) {
        let floors: Vec<_> = self.pool.members.iter().map(|&member| loads[member]).collect();
        for (seat, added) in pour(self.free.len(), &floors, |_, _| ()).into_iter().enumerate() {
            self.counts[seat] += added;
            loads[self.pool.members[seat]] += added;
        }
    }

    /// Shares the whole pool anew, given what its members have from other pools. Says whether that changed anything.
    fn level(&mut self, loads: &mut [usize]) -> bool {
        let members = &self.pool.members;
        let floors: Vec<_> = members.iter().zip(&self.counts).map(|(&member, count)| loads[member] - count).collect();
        // One more than the others goes to a member that has it now, so that a level pool stays as it is.
        let reluctance = |seat: usize, share| (self.counts[seat] <= share, self.kept[seat].len() <= share);
        let counts = pour(self.counts.iter().sum(), &floors, reluctance);
        for (seat, &member) in members.iter().enumerate() {
            loads[member] = floors[seat] + counts[seat];
        }
        mem::replace(&mut self.counts, counts) != self.counts
    }

    fn deal(mut self, targets: &mut [Vec<TopicPartition>]) {
        for (kept, &count) in self.kept.iter_mut().zip(&self.counts).filter(|(kept, count)| kept.len() > **count) {
            kept.sort_unstable();
            self.free.extend(kept.drain(count..));
        }
        self.free.sort_unstable();
        let mut free = self.free.into_iter();
        let name = |(partition, place): Slot| TopicPartition { topic: self.pool.topics[place as usize].0, partition };
        for ((kept, count), &member) in self.kept.into_iter().zip(self.counts).zip(&self.pool.members) {
            targets[member].extend(kept.into_iter().chain(&mut free).take(count).map(name));
        }
    }
}

/// Shares `amount` out as water would fill vessels whose floors are at these heights. What is too little to raise them
/// all goes to the least reluctant, judged by their place and by their share so far.
fn pour<R: Ord>(amount: usize, floors: &[usize], reluctance: impl Fn(usize, usize) -> R) -> Vec<usize> {
    let mut sorted = floors.to_vec();
    sorted.sort_unstable();
    // The lowest few, with all the water, reach some level. It is least for exactly those that get any.
    let volumes = sorted.iter().scan(amount, |volume, floor| {
        *volume += floor;
        Some(*volume)
    });
    let level = volumes.zip(1..).map(|(volume, vessels)| volume / vessels).min().unwrap_or(0);

    let mut shares: Vec<_> = floors.iter().map(|&floor| level.saturating_sub(floor)).collect();
    let left = amount - shares.iter().sum::<usize>();
    let mut at_level: Vec<_> = (0..floors.len()).filter(|&place| floors[place] <= level).collect();
    at_level.sort_by_key(|&place| reluctance(place, shares[place]));
    at_level.into_iter().take(left).for_each(|place| shares[place] += 1);
    shares
}
