//! Compaction in the model. How much a pass removes is its own affair; the model says what it may remove.

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::records::{Batch, BatchBuilder, BatchHeader, Compression, Record};
use klamm_protocol::{Offset, ProducerEpoch, ProducerId, Timestamp};
use klamm_storage::{Cleaner, Compaction};
use rand::Rng;
use rand::seq::SliceRandom;

use super::{Model, Subject, World};
use crate::rig::read_all;

const KEYS: u8 = 12;

impl World {
    pub(super) fn compact(&mut self) {
        let (now, is_replicated) = (self.now, self.rng.gen_bool(0.8));
        let map_bytes = *[0, 300, 1 << 20].choose(&mut self.rng).unwrap();
        if self.rng.gen_bool(0.2) {
            self.disk.halt_after(self.rng.gen_range(0..25));
        }
        self.store.compact(&Cleaner { clock: &|| now, map_bytes, is_replicated: &|_| is_replicated });
        for Subject { log, config, model, alternatives } in self.subjects.values_mut() {
            if self.disk.is_halted() {
                model.was_compacting = true;
                alternatives.push(model.clone());
                continue;
            }
            let found = read_all(log).unwrap();
            let Some(rules) = config.compaction else {
                assert!(found == model.live(), "{log:?} is not to be compacted");
                continue;
            };
            model.check_compacted(model.live(), &found).unwrap_or_else(|fault| panic!("{log:?}: {fault}"));
            model.check_pass(&found, &rules, is_replicated, now);
            model.adopt_compacted(found);
            model.check_contents(log);
            let is_overdue = |batch: &Batch| now - batch.header.max_timestamp >= rules.max_lag_ms;
            if model.high_watermark == model.end && model.sent.iter().all(is_overdue) && !self.may_be_full {
                let records = model.visible(model.live());
                let keys: BTreeSet<_> = records.values().filter_map(|record| record.key.clone()).collect();
                assert_eq!(keys.len(), records.len(), "{log:?} is overdue, and still dirty");
            }
        }
    }

    pub(super) fn draw_compaction(&mut self) -> Option<Compaction> {
        let rng = &mut self.rng;
        let (min_lag_ms, max_lag_ms) = *[(0, i64::MAX), (0, 1), (0, 1), (2000, 4000)].choose(rng).unwrap();
        rng.gen_bool(0.85).then(|| Compaction {
            delete_retention_ms: *[0, 500, 3000].choose(rng).unwrap(),
            min_dirty_ratio: *[0.0, 0.5].choose(rng).unwrap(),
            min_lag_ms,
            max_lag_ms,
            is_eager: false,
        })
    }

    pub(super) fn draw_keyed_batch(
        &mut self,
        timestamps: &[Timestamp],
        value: &[u8],
        producer: Option<(i64, i16, i32)>,
    ) -> Batch {
        let mut builder = BatchBuilder::new();
        if let Some((id, epoch, sequence)) = producer {
            builder = builder.producer(ProducerId(id), ProducerEpoch(epoch), sequence);
        }
        for &timestamp in timestamps {
            let key = [self.rng.gen_range(0..KEYS)];
            let key = self.rng.gen_bool(0.98).then_some(&key[..]);
            builder.push(timestamp, key, self.rng.gen_bool(0.8).then_some(value));
        }
        builder.build(if self.rng.gen_bool(0.9) { Compression::None } else { Compression::Snappy })
    }
}

/// What no compaction changes in a batch.
fn identity(header: &BatchHeader) -> impl PartialEq + use<> {
    let producer = (header.producer_id, header.producer_epoch, header.base_sequence);
    (header.base_offset, header.end_offset(), header.leader_epoch, producer)
}

impl Model {
    fn visible(&self, batches: &[Batch]) -> BTreeMap<Offset, Record> {
        let records = batches.iter().flat_map(|batch| batch.records().unwrap());
        records.filter(|record| record.offset >= self.start).map(|record| (record.offset, record)).collect()
    }

    /// Fails unless some passes can have made `found` of `before`.
    pub(super) fn check_compacted(&self, before: &[Batch], found: &[Batch]) -> Result<(), String> {
        let mut earlier = before.iter();
        for batch in found {
            let original = earlier.find(|original| identity(&original.header) == identity(&batch.header));
            let original = original.ok_or(format!("{:?} was never written", batch.header))?;
            if batch.header.end_offset() > self.high_watermark && batch != original {
                return Err(format!("{:?} has changed above the high watermark", batch.header));
            }
        }
        let last_end = |batches: &[Batch]| batches.last().map(|batch| batch.header.end_offset());
        if last_end(before) != last_end(found) {
            return Err("the last batch is gone".into());
        }
        let (before, found) = (self.visible(before), self.visible(found));
        if let Some(record) = found.values().find(|record| before.get(&record.offset) != Some(record)) {
            return Err(format!("{record:?} was never written"));
        }
        for gone in before.values().filter(|record| !found.contains_key(&record.offset)) {
            let has_key = |(_, other): (_, &Record)| other.key == gone.key;
            let is_in_order = gone.offset < self.high_watermark
                && (gone.key.is_none()
                    || !found.range(..gone.offset).any(has_key)
                        && (gone.value.is_none() || before.range(gone.offset + 1..self.high_watermark).any(has_key)));
            if !is_in_order {
                return Err(format!("{gone:?} is gone"));
            }
        }
        Ok(())
    }

    /// The rules that only the round itself can be held to.
    fn check_pass(&self, found: &[Batch], rules: &Compaction, is_replicated: bool, now: Timestamp) {
        let (before, after) = (self.visible(self.live()), self.visible(found));
        let is_kept = |batch: &Batch| found.iter().any(|kept| kept.header.base_offset == batch.header.base_offset);
        for batch in self.live() {
            let header = &batch.header;
            let is_last_committed = self.end_before(self.high_watermark) == Some(header.end_offset());
            let producers_last = self.sent_by(header.producer_id).first().map(|last| last.header.base_offset);
            let is_producers_last = header.producer_id.known().is_some() && producers_last == Some(header.base_offset);
            assert!(is_kept(batch) || !is_last_committed && !is_producers_last, "{header:?} is gone");

            let horizon = header.delete_horizon().unwrap_or(now + rules.delete_retention_ms);
            let records = before.range(header.base_offset..header.end_offset()).map(|(_, record)| record);
            for gone in records.filter(|record| record.key.is_some() && !after.contains_key(&record.offset)) {
                let is_replaced = before.range(gone.offset + 1..).any(|(_, later)| later.key == gone.key);
                assert!(is_replaced || is_replicated && horizon <= now, "the tombstone {gone:?} went early");
            }
        }
    }

    pub(super) fn adopt_compacted(&mut self, found: Vec<Batch>) {
        let changed = self.live().iter().rfind(|batch| !found.contains(batch));
        self.compacted_end = self.compacted_end.max(changed.map_or(Offset(0), |batch| batch.header.end_offset()));
        self.batches.truncate(self.batches.len() - self.live().len());
        self.batches.extend(found);
    }
}
