//! Interleaved transactions through truncation, compaction, deletion and crashes, against the list of what was written.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::records::{Batch, Verdict};
use klamm_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{Cleaner, Compaction, Log, LogConfig, StoreConfig};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::{consume, marker, producer, record};
use crate::rig::{NOW, Rig, id};

#[test]
fn a_consumer_sees_the_committed_records_and_no_others() {
    for seed in 0..60 {
        let mut world = World::new(seed);
        for _ in 0..300 {
            world.step();
            world.check(seed);
        }
    }
}

struct World {
    rng: StdRng,
    rig: Rig,
    config: Arc<LogConfig>,
    log: Log,
    now: Timestamp,
    /// By offset, since each has one record.
    written: Vec<Batch>,
    high_watermark: Offset,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let shared_bytes = *[0, 3000, 64 << 10].choose(&mut rng).unwrap();
        let checkpoint_batches = *[20, 1_000_000].choose(&mut rng).unwrap();
        let rig = Rig::seeded(seed, StoreConfig { shared_bytes, checkpoint_batches, ..StoreConfig::default() });
        let rules = Compaction { max_lag_ms: 50, delete_retention_ms: 100, ..Compaction::default() };
        let config = Arc::new(LogConfig {
            segment_bytes: *[500, 2000, 1 << 20].choose(&mut rng).unwrap(),
            compaction: rng.gen_bool(0.6).then_some(rules),
            ..LogConfig::default()
        });
        let log = rig.store.create(id(0), config.clone());
        Self { rng, rig, config, log, now: NOW, written: Vec::new(), high_watermark: Offset(0) }
    }

    fn step(&mut self) {
        self.now = self.now + self.rng.gen_range(0..10);
        let uncommitted = Offset(self.rng.gen_range(self.high_watermark.0..=self.written.len() as i64));
        match self.rng.gen_range(0..100) {
            0..65 => self.write(),
            65..80 => self.high_watermark = uncommitted,
            80..85 => self.written.truncate(self.log.truncate(uncommitted).unwrap().0 as usize),
            85..92 => {
                let map_bytes = *[200, 1 << 20].choose(&mut self.rng).unwrap();
                self.rig.store.compact(&Cleaner { clock: &|| self.now, map_bytes, is_replicated: &|_| true });
            }
            92..95 => drop(self.rig.store.maintain(self.now).unwrap()),
            95 => drop(self.log.advance_start(Offset(self.rng.gen_range(0..=self.high_watermark.0))).unwrap()),
            96..98 => self.restart(FakeDisk::kill),
            _ => {
                self.log.flush().unwrap();
                self.restart(FakeDisk::lose_power);
            }
        }
        self.log.advance_high_watermark(self.high_watermark);
    }

    fn restart(&mut self, stop: impl FnOnce(&FakeDisk)) {
        let found = self.rig.restart(stop).pop();
        self.log = found.unwrap_or_else(|| self.rig.store.create(id(0), self.config.clone()));
        self.log.set_config(self.config.clone());
    }

    /// Even producers get a new epoch with each marker, and odd ones keep to the old protocol.
    fn write(&mut self) {
        let id = self.rng.gen_range(0..4);
        let own = self.written.iter().rev().map(|batch| batch.header).filter(|it| it.producer_id == ProducerId(id));
        let epoch = own.clone().next().map_or(0, |last| last.producer_epoch.0);
        let sequence = own.filter(|it| it.producer_epoch.0 == epoch && !it.is_control()).count() as i32;
        let mut batch = if self.rng.gen_bool(0.65) {
            record(producer(id, epoch), sequence, &[self.rng.gen_range(0..12)], b"value", self.now)
        } else {
            marker(producer(id, epoch + i16::from(id % 2 == 0)), Verdict::of(self.rng.r#gen()), self.now)
        };
        let mut appended = self.log.append(batch.clone(), LeaderEpoch(0), self.now);
        if appended.is_err() && self.log.offsets().start > Offset(0) {
            // A truncation can lose the sequence of a producer whose batches are deleted. A client then aborts.
            batch = marker(producer(id, epoch + 1), Verdict::Abort, self.now);
            appended = self.log.append(batch.clone(), LeaderEpoch(0), self.now);
        }
        batch.header.base_offset = appended.unwrap().base_offset;
        assert_eq!(batch.header.base_offset.0, self.written.len() as i64);
        self.written.push(batch);
    }

    fn check(&mut self, seed: u64) {
        let (offsets, mut next_verdicts, mut committed) = (self.log.offsets(), BTreeMap::new(), Vec::new());
        let mut last_stable = self.high_watermark;
        for batch in self.written[offsets.start.0 as usize..self.high_watermark.0 as usize].iter().rev() {
            match (batch.marker(), next_verdicts.get(&batch.header.producer_id)) {
                (Some(marker), _) => drop(next_verdicts.insert(marker.producer.id, marker.verdict)),
                (None, None) => last_stable = batch.header.base_offset,
                (None, Some(Verdict::Commit)) => committed.extend(batch.records().unwrap()),
                (None, Some(Verdict::Abort)) => {}
            }
        }
        // A transaction that is open holds readers back even where its records are deleted.
        let may_be_held = offsets.start > Offset(0) && offsets.last_stable == offsets.start;
        assert!(offsets.last_stable == last_stable || may_be_held, "seed {seed}: {offsets:?} for {last_stable}");

        let from = Offset(self.rng.gen_range(offsets.start.0..=offsets.last_stable.0));
        committed.retain(|record| (from..offsets.last_stable).contains(&record.offset));
        committed.reverse();
        let seen = consume(&self.log, from, *[1, 400, 1 << 20].choose(&mut self.rng).unwrap()).unwrap();
        assert!(seen.iter().all(|record| committed.contains(record)), "seed {seed} shows an aborted record");
        for (index, record) in committed.iter().enumerate().filter(|(_, record)| !seen.contains(record)) {
            let is_replaced = committed[index + 1..].iter().any(|later| later.key == record.key);
            assert!(is_replaced && self.config.compaction.is_some(), "seed {seed} hides {record:?}");
        }
    }
}
