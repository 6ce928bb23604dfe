//! Random histories of one partition, with a model of its replicas' logs beside the image.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::*;

/// A record is its leader epoch. With its offset that names it, since an epoch has one writer.
type Log = Vec<i32>;

struct World {
    story: Story,
    random: StdRng,
    logs: BTreeMap<NodeId, Log>,
    committed: Log,
    /// The replicas that lost records, or were dropped, since the ISR was last large enough to commit.
    lost: BTreeSet<NodeId>,
    /// The least `min.insync.replicas` since then. Fewer losses than that must be survived.
    promised_copies: usize,
    elections_by_log_end: usize,
}

impl World {
    fn min_isr(&self) -> usize {
        let image = &self.story.image;
        image.min_isr(image.topic("t").unwrap()).min(self.story.partition().replicas.nodes().len())
    }

    fn log(&mut self, node: NodeId) -> &mut Log {
        self.logs.entry(node).or_default()
    }

    fn is_active(&self, node: NodeId) -> bool {
        self.story.image.broker(node).unwrap().is_active()
    }

    /// The leader appends, and some followers copy. They may well be out of the ISR.
    fn write(&mut self) {
        let Partition { leader: Some(leader), leader_epoch, replicas, .. } = self.story.partition().clone() else {
            return;
        };
        self.log(leader).push(leader_epoch.0);
        let log = self.log(leader).clone();
        for &node in replicas.nodes() {
            if self.is_active(node) && self.random.gen_bool(0.8) {
                self.log(node).clone_from(&log);
            }
        }
        if replicas.isr().len() >= self.min_isr() && replicas.isr().iter().all(|&node| *self.log(node) == log) {
            self.committed = log;
        }
    }

    /// The leader asks for an ISR of replicas that have caught up, without regard to whether they may join.
    fn change_isr(&mut self) {
        let Partition { leader: Some(leader), replicas, .. } = self.story.partition().clone() else { return };
        let log = self.log(leader).clone();
        let mut isr = replicas.nodes().to_vec();
        isr.retain(|&node| node == leader || (*self.log(node) == log && self.random.gen_bool(0.9)));
        self.story.then(self.story.isr_request(&isr.iter().map(|node| node.0).collect::<Vec<_>>()));
    }

    fn lose_all_but(&mut self, node: NodeId, kept: usize) {
        if kept < self.log(node).len() {
            self.log(node).truncate(kept);
            self.lost.insert(node);
        }
    }

    fn reassign(&mut self) {
        let mut target = [1, 2, 3, 4, 5];
        target.shuffle(&mut self.random);
        let target = self.random.gen_bool(0.7).then_some(&target[..self.random.gen_range(1..=4)]);
        _ = self.story.try_reassign(target, true);
    }

    fn step(&mut self) {
        let node = *self.story.partition().replicas.nodes().choose(&mut self.random).unwrap();
        let (id, log) = (node.0, self.log(node).clone());
        match self.random.gen_range(0..100) {
            0..25 => self.write(),
            25..42 => self.change_isr(),
            42..47 => _ = self.story.fence(id),
            47..53 => _ = self.story.run(UnfenceBroker { id: node, epoch: self.story.epoch(id) }),
            53..55 => _ = self.story.shut_down(id),
            55..60 => _ = self.story.restart(id),
            60..70 => _ = self.story.restart_uncleanly(id),
            70..76 => {
                self.lose_all_but(node, log.len().saturating_sub(2));
                self.story.restart_uncleanly(id);
            }
            76 => {
                self.log(node).clear();
                self.lost.insert(node);
                self.story.restart_wiped(id);
            }
            77..89 => _ = self.story.report(id, log.last().copied().unwrap_or(-1), log.len() as i64),
            89..91 => _ = self.story.leave(id),
            91..93 => _ = self.story.elect(Election::Preferred),
            93..95 => {
                self.story.configure_topic("min.insync.replicas", &self.random.gen_range(1..=3).to_string());
            }
            95..99 => self.reassign(),
            _ if self.story.elect(Election::Unclean).is_ok() => {
                // The others may hold what the new leader lacks, so until they have caught up it is the only copy.
                self.promised_copies = 1;
                self.accept_loss();
            }
            _ => {}
        }
    }

    /// Whatever the leader holds is all that there is.
    fn accept_loss(&mut self) {
        let log = self.log(self.story.partition().leader.unwrap()).clone();
        let common = self.committed.iter().zip(log).take_while(|(committed, held)| **committed == *held).count();
        self.committed.truncate(common);
    }

    fn check_records(&mut self, old: &Partition) {
        let new = self.story.partition().clone();
        for &node in old.replicas.nodes().iter().filter(|node| !new.replicas.nodes().contains(node)) {
            self.lose_all_but(node, 0);
        }
        self.promised_copies = self.promised_copies.min(self.min_isr());
        if new.leader.is_some() && new.leader_epoch != old.leader_epoch {
            self.elections_by_log_end += usize::from(!old.replicas.log_ends.is_empty());
            let mut vouched_for = old.replicas.isr().iter().chain(old.replicas.elr());
            let is_anyone_whole =
                vouched_for.any(|node| self.logs.get(node).is_some_and(|log| log.starts_with(&self.committed)));
            if !is_anyone_whole && self.lost.len() >= self.promised_copies {
                self.accept_loss();
            }
        }
        for &node in new.replicas.isr().iter().chain(new.replicas.elr()) {
            assert!(self.log(node).clone().starts_with(&self.committed), "{node} lacks records: {old:?} to {new:?}");
        }
        if new.replicas.isr().len() >= self.min_isr() {
            self.lost.clear();
            self.promised_copies = self.min_isr();
        }
    }

    fn check_image(&self, old: &Partition) {
        let (image, new) = (&self.story.image, self.story.partition());
        let replicas = &new.replicas;
        match new.leader {
            Some(leader) => assert!(replicas.isr().contains(&leader) && !image.broker(leader).unwrap().is_fenced()),
            None => assert!(replicas.isr().is_empty() && !replicas.elr().iter().any(|&node| self.is_active(node))),
        }
        assert!(replicas.isr().iter().all(|&node| self.is_active(node) || new.leader == Some(node)));
        assert!(replicas.subsets().into_iter().flatten().all(|node| replicas.nodes().contains(node)));
        let trusted = [replicas.isr(), replicas.elr(), replicas.last_known_elr()].concat();
        assert_eq!(BTreeSet::from_iter(&trusted).len(), trusted.len(), "{new:?}");
        assert!(new == old || new.partition_epoch > old.partition_epoch);
        assert!(new.leader_epoch.0 >= old.leader_epoch.0 + i32::from(new.leader != old.leader));
    }
}

#[test]
fn no_history_breaks_an_invariant_or_loses_a_record_that_was_promised() {
    let mut elections_by_log_end = 0;
    for seed in 0..300 {
        println!("seed {seed}");
        let min_isr = 1 + seed % 3;
        let mut world = World {
            story: Story::new(&[1, 2, 3], min_isr),
            random: StdRng::seed_from_u64(seed.into()),
            logs: BTreeMap::new(),
            committed: Log::new(),
            lost: BTreeSet::new(),
            promised_copies: min_isr as usize,
            elections_by_log_end: 0,
        };
        for step in 0..300 {
            let old = world.story.partition().clone();
            world.step();
            world.check_image(&old);
            world.check_records(&old);
            if step % 10 == 0 {
                assert_eq!(stored::decode(&stored::encode(&world.story.image)).as_ref(), Ok(&world.story.image));
            }
        }
        elections_by_log_end += world.elections_by_log_end;
    }
    assert!(elections_by_log_end > 100, "the histories are too tame: {elections_by_log_end}");
}
