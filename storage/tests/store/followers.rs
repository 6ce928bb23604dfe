//! All that followers do to their logs, on threads of their own, while readers and maintenance go on.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::thread;

use klamm_protocol::records::{Batch, Batches};
use klamm_protocol::{LeaderEpoch, Offset};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{Error, Log, LogConfig, Read, ReadError, Store, StoreConfig, Wait};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::rig::{NOW, Rig, batch_of, id, read_all};

const FOLLOWERS: i32 = 4;
const ROUNDS: usize = 12;
const STEPS: usize = 100;

/// The only writer of a log, which so knows what that must hold.
struct Follower {
    partition: i32,
    random: StdRng,
    epoch: LeaderEpoch,
    start: Offset,
    end: Offset,
    batches: Vec<Batch>,
}

fn config() -> Arc<LogConfig> {
    Arc::new(LogConfig { segment_bytes: 1500, ..LogConfig::default() })
}

impl Follower {
    fn new(partition: i32) -> Self {
        let random = StdRng::seed_from_u64(partition as u64);
        Self { partition, random, epoch: LeaderEpoch(0), start: Offset(0), end: Offset(0), batches: Vec::new() }
    }

    fn run(&mut self, store: &Store, shown: &Mutex<Log>, clock: &AtomicI64) {
        for _ in 0..STEPS {
            let log = shown.lock().clone();
            let near_end = (self.end - self.random.gen_range(1..12)).max(Offset(0));
            match self.random.gen_range(0..40) {
                0 => {
                    store.delete([log]);
                    *shown.lock() = store.create(id(self.partition), config());
                    self.empty_at(Offset(0));
                }
                1 => {
                    log.restart_at(near_end + 6).unwrap();
                    self.empty_at(near_end + 6);
                }
                2..=4 => self.truncate(&log, near_end),
                5..=6 => self.advance_start(&log, near_end),
                7 => {
                    log.flush().unwrap();
                    assert_eq!(log.offsets().synced_end, self.end);
                }
                _ => self.append(&log),
            }
            clock.fetch_add(200, Relaxed);
            self.compare(&shown.lock().clone());
        }
        let log = shown.lock().clone();
        self.append(&log);
        log.flush().unwrap();
    }

    /// Each value begins with the offset of its batch.
    fn append(&mut self, log: &Log) {
        let base_offset = self.end + i64::from(self.random.gen_ratio(1, 30));
        let mut batch = batch_of(&[NOW; 3][self.random.gen_range(0..3)..], &base_offset.0.to_be_bytes(), None);
        (batch.header.base_offset, batch.header.leader_epoch) = (base_offset, self.epoch);
        self.end = log.append_replicated(batch.clone(), NOW).unwrap().end_offset;
        self.batches.push(batch);
    }

    fn truncate(&mut self, log: &Log, offset: Offset) {
        self.end = log.truncate(offset).unwrap();
        self.batches.retain(|batch| batch.header.end_offset() <= offset);
        assert!(self.end <= offset);
        (self.start, self.epoch) = (self.start.min(self.end), LeaderEpoch(self.epoch.0 + 1));
    }

    fn advance_start(&mut self, log: &Log, offset: Offset) {
        log.advance_high_watermark(offset);
        self.start = self.start.max(offset);
        assert_eq!(log.advance_start(offset).unwrap(), self.start);
        self.batches.retain(|batch| batch.header.end_offset() > offset);
    }

    fn empty_at(&mut self, offset: Offset) {
        (self.start, self.end, self.batches) = (offset, offset, Vec::new());
    }

    fn compare(&self, log: &Log) {
        assert_eq!((log.offsets().start, log.offsets().end), (self.start, self.end));
        assert!(read_all(log).unwrap().iter().map(Batch::to_bytes).eq(self.batches.iter().map(Batch::to_bytes)));
    }
}

/// What others do to a log meanwhile. No race may look like damage.
fn look_on(log: &Log) {
    let offsets = log.offsets();
    let read = Read { offset: offsets.start, limit: offsets.end, max_bytes: 1 << 20, at_least_one: true };
    match log.read(read, Wait::Allowed) {
        Ok(excerpt) => Batches(excerpt.batches.into_bytes().unwrap()).map(Result::unwrap).for_each(|batch| {
            let value = batch.records().unwrap().remove(0).value.unwrap();
            assert_eq!(value[..], batch.header.base_offset.0.to_be_bytes());
        }),
        Err(error) => assert!(matches!(error, ReadError::OutOfRange | ReadError::Storage(Error::Deleted)), "{error}"),
    }
    for result in [log.offset_of_max_timestamp(offsets.end).map(drop), log.flush()] {
        assert!(matches!(result, Ok(()) | Err(Error::Deleted)), "{result:?}");
    }
}

/// Ends with the disk halted, in the middle of whatever maintenance was doing.
fn race(rig: &Rig, followers: &mut [Follower], logs: &[Mutex<Log>]) {
    let (store, clock) = (&rig.store, &AtomicI64::new(0));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !rig.disk.is_halted() {
                assert!(store.maintain(NOW + clock.load(Relaxed)).is_ok() || rig.disk.is_halted());
                thread::yield_now();
            }
        });
        let work = followers.iter_mut().zip(logs);
        let writers: Vec<_> = work.map(|(follower, log)| scope.spawn(|| follower.run(store, log, clock))).collect();
        let onlooker = scope.spawn(move || {
            while !writers.iter().all(|writer| writer.is_finished()) {
                logs.iter().map(|log| log.lock().clone()).for_each(|log| look_on(&log));
                thread::yield_now();
            }
        });
        let looked = onlooker.join();
        rig.disk.halt_after(0);
        _ = store.close();
        looked.unwrap();
    });
}

#[test]
fn what_followers_flush_amid_cuts_deletions_and_maintenance_survives_a_power_loss() {
    let mut rig = Rig::new(StoreConfig {
        shared_bytes: 1500,
        shared_file_bytes: 2000,
        checkpoint_batches: 15,
        max_open_files: 4,
        ..StoreConfig::default()
    });
    rig.disk.set_cold_chance(0.1);
    let mut followers: Vec<_> = (0..FOLLOWERS).map(Follower::new).collect();
    let mut logs: Vec<_> = (0..FOLLOWERS).map(|partition| rig.log(partition)).collect();
    for _ in 0..ROUNDS {
        logs.iter().for_each(|log| log.set_config(config()));
        race(&rig, &mut followers, &logs.into_iter().map(Mutex::new).collect::<Vec<_>>());
        logs = rig.restart(FakeDisk::lose_power);
        assert_eq!(logs.len(), followers.len());
        followers.iter().zip(&logs).for_each(|(follower, log)| follower.compare(log));
    }
}
