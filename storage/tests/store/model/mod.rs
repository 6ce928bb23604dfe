//! Random work on a store, with crashes and a disk that fills, checked against a simple model.
//!
//! `KLAMM_SEEDS=0..10000` runs other seeds than the quick set.

mod compaction;
mod log;
mod steps;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use klamm_protocol::{LeaderEpoch, Timestamp};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{Log, LogConfig, LogId, Store, StoreConfig};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use crate::rig::{NOW, files, settle, try_open};
use log::Model;

const QUICK_SEEDS: Range<u64> = 0..100;
/// Each of these lost the producers of a segment that was still empty when a checkpoint covered it.
const SEEDS_THAT_FAILED: [u64; 3] = [1468, 3211, 4832];
/// Its recovery was killed between cutting a torn tail and syncing the cut.
const SEED_THAT_DIED_IN_A_CUT: u64 = 408;
const STEPS: usize = 400;

#[test]
fn the_store_agrees_with_its_model_through_crashes_and_full_disks() {
    run_all(&SEEDS_THAT_FAILED, false);
}

#[test]
fn so_it_does_with_compaction() {
    run_all(&[SEED_THAT_DIED_IN_A_CUT], true);
}

fn run_all(further_seeds: &[u64], compacts: bool) {
    let seeds = std::env::var("KLAMM_SEEDS").map_or(QUICK_SEEDS, |seeds| {
        let (first, end) = seeds.split_once("..").expect("KLAMM_SEEDS is a range");
        first.parse().unwrap()..end.parse().unwrap()
    });
    let failed: Vec<u64> = seeds
        .chain(further_seeds.iter().copied())
        .filter(|&seed| catch_unwind(AssertUnwindSafe(|| run(seed, compacts))).is_err())
        .take(5)
        .collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

fn run(seed: u64, compacts: bool) {
    let mut world = World::new(seed, compacts);
    for _ in 0..STEPS {
        world.step();
    }
    world.finish();
}

struct Subject {
    log: Log,
    config: Arc<LogConfig>,
    model: Model,
    /// What the log may hold instead, because the process died in a call that would have led there.
    alternatives: Vec<Model>,
}

struct World {
    rng: StdRng,
    disk: FakeDisk,
    config: StoreConfig,
    store: Store,
    subjects: BTreeMap<LogId, Subject>,
    /// Logs whose deletion a crash may undo.
    deleted: Vec<LogId>,
    now: Timestamp,
    leader_epoch: LeaderEpoch,
    /// Every new producer epoch and generation is larger than all before it.
    incarnations: i16,
    /// Whether the disk has had a limit since the store last had room.
    may_be_full: bool,
    /// Whether records have keys, and most logs are compacted.
    compacts: bool,
}

impl World {
    fn new(seed: u64, compacts: bool) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let config = StoreConfig {
            shared_bytes: *[0, 1500, 6000, 64 << 10].choose(&mut rng).unwrap(),
            shared_file_bytes: rng.gen_range(500..8000),
            max_open_files: rng.gen_range(1..20),
            checkpoint_batches: *[10, 100, 1_000_000].choose(&mut rng).unwrap(),
            write_back_bytes: 4096,
            reserve_bytes: 4096,
            ..StoreConfig::default()
        };
        let disk = FakeDisk::new(seed);
        disk.set_cold_chance(*[0.0, 0.02, 0.3].choose(&mut rng).unwrap());
        let (store, _) = try_open(&disk, &config, NOW).unwrap();
        let (subjects, deleted, leader_epoch) = (BTreeMap::new(), Vec::new(), LeaderEpoch(0));
        Self {
            rng,
            disk,
            config,
            store,
            subjects,
            deleted,
            now: NOW,
            leader_epoch,
            incarnations: 0,
            may_be_full: false,
            compacts,
        }
    }

    fn step(&mut self) {
        self.now = self.now + self.rng.gen_range(0..100);
        match self.rng.gen_range(0..200) {
            0..2 => return self.crash(),
            2 => return self.restart_cleanly(),
            3..6 => self.disk.halt_after(self.rng.gen_range(0..30)),
            6 => self.limit_disk(),
            7..12 => self.make_room(),
            12..26 => _ = self.store.maintain(self.now),
            26..32 => self.enforce_retention(),
            32..34 => self.delete_log(),
            34..38 => self.create_log(),
            38..54 if self.compacts => self.compact(),
            _ => self.work_on_a_log(),
        }
        if self.disk.is_halted() {
            return self.crash();
        }
        for Subject { log, model, .. } in self.subjects.values_mut() {
            model.check_offsets(log);
            let synced_end = log.offsets().synced_end;
            if synced_end > model.start {
                model.durable_end = model.durable_end.max(synced_end);
            }
        }
    }

    fn limit_disk(&mut self) {
        self.may_be_full = true;
        self.disk.set_capacity(Some(self.disk.used_bytes() + self.rng.gen_range(0..3000)));
    }

    fn make_room(&mut self) {
        self.disk.set_capacity(None);
        self.may_be_full &= self.store.maintain(self.now).is_err();
    }

    fn restart_cleanly(&mut self) {
        let closed = self.store.close();
        assert!(closed.is_ok() || self.may_be_full || self.disk.is_halted(), "{closed:?}");
        if closed.is_err() {
            return self.crash();
        }
        self.disk.lose_power();
        self.disk.set_capacity(None);
        let (store, logs) = try_open(&self.disk, &self.config, self.now).unwrap();
        assert!(store.was_clean());
        assert!(
            logs.iter().map(Log::id).eq(self
                .subjects
                .keys()
                .copied()
                .filter(|id| { logs.iter().any(|log| log.id() == *id) || self.subjects[id].model.end.0 > 0 }))
        );
        self.deleted.clear();
        self.subjects.values_mut().for_each(|subject| subject.model.make_durable());
        for log in &logs {
            self.subjects[&log.id()].model.check_offsets(log);
        }
        self.adopt(store, logs, false, false);
    }

    /// Ends the process, maybe again and again while it recovers.
    fn crash(&mut self) {
        let (mut lost_power, mut was_interrupted) = (false, self.disk.is_halted());
        let set_aside = files(&self.disk, "damaged", "");
        let (store, logs) = loop {
            if self.rng.gen_bool(0.5) {
                self.disk.lose_power();
                lost_power = true;
            } else {
                self.disk.kill();
            }
            if self.rng.gen_bool(0.3) {
                self.disk.halt_after(self.rng.gen_range(0..12));
            }
            match try_open(&self.disk, &self.config, self.now) {
                _ if self.disk.is_halted() => was_interrupted = true,
                Ok(opened) => break opened,
                // Setting torn bytes aside takes room.
                Err(error) => {
                    assert!(self.may_be_full && error.contains("full"), "{error}");
                    self.disk.set_capacity(None);
                }
            }
        };
        self.disk.halt_after(u64::MAX);
        if !lost_power && !was_interrupted {
            assert_eq!(files(&self.disk, "damaged", ""), set_aside, "kill -9 between two calls tears nothing");
        }
        self.adopt(store, logs, lost_power, true);
    }

    /// Goes on with a store that has been opened again, if it holds what it should.
    fn adopt(&mut self, store: Store, logs: Vec<Log>, lost_power: bool, crashed: bool) {
        self.store = store;
        let mut logs: BTreeMap<LogId, Log> = logs.into_iter().map(|log| (log.id(), log)).collect();
        for (id, subject) in &mut self.subjects {
            let log = logs.remove(id).unwrap_or_else(|| self.store.create(*id, subject.config.clone()));
            log.set_config(subject.config.clone());
            let recovered = |model: &Model| model.recovered_as(&log, lost_power);
            let Some(model) = [&subject.model].into_iter().chain(&subject.alternatives).find_map(recovered) else {
                let Model { start, end, durable_start, durable_end, .. } = subject.model;
                let expected = format!("{start}..{end}, of which {durable_start}..{durable_end} was durable");
                panic!("{log:?} has {:?} for {expected}; lost power: {lost_power}", log.offsets());
            };
            model.check_contents(&log);
            (subject.log, subject.model) = (log, model);
            if !std::mem::take(&mut subject.alternatives).is_empty() {
                // The interrupted call may have taken effect without being durable.
                subject.log.flush().unwrap();
                subject.model.make_durable();
            }
        }
        assert!(logs.keys().all(|id| crashed && self.deleted.contains(id)), "{logs:?} came back");
        self.store.delete(logs.into_values());
    }

    /// With all logs deleted, next to nothing stays on the disk.
    fn finish(mut self) {
        self.disk.halt_after(u64::MAX);
        self.disk.set_capacity(None);
        for Subject { log, model, .. } in self.subjects.values() {
            model.check_contents(log);
        }
        self.store.delete(std::mem::take(&mut self.subjects).into_values().map(|subject| subject.log));
        settle(&self.store, self.now);
        assert_eq!(files(&self.disk, "segments", ""), [""; 0].map(std::path::PathBuf::from));
        assert_eq!(files(&self.disk, "", "shared-").len().max(1), 1);
    }
}
