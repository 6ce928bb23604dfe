//! The calls that the model test makes on logs, each with what it expects.

use std::fmt::Debug;
use std::sync::Arc;

use klamm_protocol::records::{Batch, Batches};
use klamm_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};
use klamm_storage::{AppendError, Generation, LogConfig, LogId, Read, ReadError, Wait};
use rand::Rng;
use rand::seq::{IteratorRandom, SliceRandom};

use super::{Model, Subject, World};
use crate::rig::{batch_of, id};

const PARTITIONS: i32 = 4;
const PRODUCERS: i64 = 3;

impl World {
    pub(super) fn create_log(&mut self) {
        let partition = self.rng.gen_range(0..PARTITIONS);
        if self.subjects.keys().all(|id| id.partition.0 != partition) {
            let id = LogId { generation: Generation(self.next_incarnation() as u32), ..id(partition) };
            let config = self.draw_config();
            let log = self.store.create(id, config.clone());
            self.subjects.insert(id, Subject { log, config, model: Model::default(), alternatives: Vec::new() });
        }
    }

    pub(super) fn delete_log(&mut self) {
        if let Some(id) = self.subjects.keys().copied().choose(&mut self.rng) {
            self.store.delete(self.subjects.remove(&id).map(|subject| subject.log));
            self.deleted.push(id);
        }
    }

    pub(super) fn enforce_retention(&mut self) {
        let moved = self.store.enforce_retention(self.now);
        for Subject { log, config, model, alternatives } in self.subjects.values_mut() {
            let start = log.offsets().start;
            let is_expired =
                |batch: &Batch| config.retention_ms.is_some_and(|ms| self.now - batch.header.max_timestamp > ms);
            let mut later_bytes: u64 = model.live().iter().map(|batch| batch.size_bytes() as u64).sum();
            for batch in model.live().iter().filter(|batch| batch.header.base_offset < start && start > model.start) {
                later_bytes -= batch.size_bytes() as u64;
                let is_surplus = config.retention_bytes.is_some_and(|bytes| later_bytes >= bytes);
                assert!(config.delete && (is_surplus || is_expired(batch)));
            }
            assert!(start <= model.high_watermark);
            assert_eq!(moved.iter().any(|moved| moved.id() == log.id()), start > model.start);
            if self.disk.is_halted() {
                alternatives.push(model.clone());
            } else if start > model.start {
                model.durable_start = start;
            } else if config.delete && model.high_watermark == model.end && !self.may_be_full {
                let all = model.sent.iter().all(is_expired) && !model.may_forget;
                assert!(model.live().is_empty() || !all, "{log:?} keeps expired batches");
            }
            model.start = start;
        }
    }

    pub(super) fn work_on_a_log(&mut self) {
        let Some(id) = self.subjects.keys().copied().choose(&mut self.rng) else { return self.create_log() };
        let mut subject = self.subjects.remove(&id).unwrap();
        match self.rng.gen_range(0..100) {
            0..45 => self.produce(&mut subject),
            45..47 => (0..70).for_each(|_| self.produce(&mut subject)),
            47..52 => self.replicate(&mut subject),
            52..60 => self.retry(&subject),
            60..72 => self.read(&subject),
            72..76 => {
                subject.model.check_time_lookups(&subject.log, self.draw_time(), self.draw_offset(&subject.model))
            }
            76..86 => {
                let offset = if self.rng.gen_bool(0.7) { subject.model.end } else { self.draw_offset(&subject.model) };
                subject.log.advance_high_watermark(offset);
                subject.model.high_watermark = offset.clamp(subject.model.high_watermark, subject.model.end);
            }
            86..91 => {
                let (flushed, after) = (subject.log.flush(), subject.model.clone());
                self.conclude_durably(&mut subject, flushed, after);
            }
            91..95 => self.truncate(&mut subject),
            95..98 => self.advance_start(&mut subject),
            98 if self.rng.gen_bool(0.4) => self.restart_log(&mut subject),
            _ => {
                subject.config = self.draw_config();
                subject.log.set_config(subject.config.clone());
            }
        }
        self.subjects.insert(id, subject);
    }

    fn produce(&mut self, subject: &mut Subject) {
        if self.disk.is_halted() {
            return;
        }
        let producer = self.rng.gen_range(-1..PRODUCERS);
        let last = subject.model.sent_by(ProducerId(producer)).first().map(|batch| batch.header);
        let stamp = match last.filter(|_| self.rng.gen_bool(0.97)) {
            _ if producer < 0 => None,
            Some(last) => Some((producer, last.producer_epoch.0, last.last_sequence() + 1)),
            None => Some((producer, self.next_incarnation(), 0)),
        };
        let (mut batch, epoch) = (self.draw_batch(stamp), self.draw_epoch());
        let appended = subject.log.append(batch.clone(), epoch, self.now);
        (batch.header.base_offset, batch.header.leader_epoch) = (subject.model.end, epoch);
        if let Ok(appended) = appended {
            let expected = (batch.header.base_offset, batch.header.end_offset(), false);
            assert_eq!((appended.base_offset, appended.end_offset, appended.is_duplicate), expected);
        }
        self.conclude_append(subject, appended.map(drop), batch);
    }

    fn replicate(&mut self, subject: &mut Subject) {
        let mut batch = self.draw_batch(None);
        batch.header.base_offset = subject.model.end + self.rng.gen_range(0..3);
        batch.header.leader_epoch = self.draw_epoch();
        let appended = subject.log.append_replicated(batch.clone(), self.now);
        self.conclude_append(subject, appended.map(drop), batch);
    }

    fn conclude_append(&self, subject: &mut Subject, appended: Result<(), AppendError>, batch: Batch) {
        match appended {
            Ok(()) => subject.model.push(batch),
            Err(AppendError::Storage(_)) if self.disk.is_halted() => {
                subject.alternatives.push(subject.model.clone());
                subject.alternatives.last_mut().unwrap().push(batch);
            }
            Err(error) => self.expect_full(&error),
        }
    }

    fn retry(&mut self, Subject { log, model, .. }: &Subject) {
        let sent = model.sent_by(ProducerId(self.rng.gen_range(0..PRODUCERS)));
        let Some((age, &batch)) = sent.iter().take(6).enumerate().choose(&mut self.rng) else { return };
        match log.append(batch.clone(), self.leader_epoch, self.now) {
            Ok(appended) => {
                assert!(age < 5 && appended.is_duplicate && appended.base_offset == batch.header.base_offset)
            }
            Err(error) => {
                assert!(age == 5 && matches!(error, AppendError::OutOfOrderSequence { .. }), "{age}: {error}")
            }
        }
    }

    fn read(&mut self, Subject { log, model, .. }: &Subject) {
        let (offset, limit) = (self.draw_offset(model), self.draw_offset(model).max(self.draw_offset(model)));
        let max_bytes = *[0, 200, 1000, 20_000, usize::MAX].choose(&mut self.rng).unwrap();
        let read = Read { offset, limit, max_bytes, at_least_one: self.rng.gen_bool(0.5) };
        let excerpt = match log.read(read, Wait::Never) {
            Err(ReadError::WouldBlock) => log.read(read, Wait::Allowed),
            other => other,
        };
        if !(model.start..=model.end).contains(&offset) {
            return assert!(matches!(excerpt, Err(ReadError::OutOfRange)));
        }
        let (excerpt, expected) = (excerpt.unwrap(), model.read(read));
        let batches: Vec<Batch> = Batches(excerpt.batches.into_bytes().unwrap()).map(Result::unwrap).collect();
        assert!(expected.starts_with(&batches) && expected.is_empty() == batches.is_empty(), "{read:?}");
        let all = model.read(Read { max_bytes: usize::MAX, ..read });
        assert!(!excerpt.reached_limit || all.len() == batches.len(), "{read:?}");
        assert_eq!(excerpt.next_offset, batches.last().map_or(offset, |batch| batch.header.end_offset()));
        let bytes = all.iter().map(|batch| batch.size_bytes() as u64).sum();
        assert!([bytes, u64::MAX].contains(&log.bytes_between(offset, limit)), "{read:?}");
    }

    fn truncate(&mut self, subject: &mut Subject) {
        let offset = self.draw_offset(&subject.model).max(self.draw_offset(&subject.model));
        let truncated = subject.log.truncate(offset);
        if offset >= subject.model.end {
            return assert_eq!(truncated.unwrap(), subject.model.end);
        }
        let mut after = Model { may_forget: true, ..subject.model.clone() };
        match after.end_before(offset) {
            Some(end) => after.narrow(after.start, end),
            None => {
                // With no batch left, the log may go on from any offset that none of the dropped batches precedes.
                let end = subject.log.offsets().end.min(offset).min(after.start);
                after.narrow(end, end);
            }
        }
        self.conclude_durably(subject, truncated.map(|end| assert_eq!(end, after.end)), after);
    }

    fn advance_start(&mut self, subject: &mut Subject) {
        let (offset, mut after) = (self.draw_offset(&subject.model), subject.model.clone());
        after.start = offset.clamp(after.start, after.high_watermark);
        let advanced = subject.log.advance_start(offset).map(|start| assert_eq!(start, after.start));
        self.conclude_durably(subject, advanced, after);
    }

    fn restart_log(&mut self, subject: &mut Subject) {
        let offset = self.draw_offset(&subject.model) + self.rng.gen_range(0..20);
        let after = Model {
            start: offset,
            high_watermark: offset,
            end: offset,
            durable_start: offset,
            durable_end: offset,
            ..Model::default()
        };
        let restarted = subject.log.restart_at(offset);
        self.conclude_durably(subject, restarted, after);
    }

    fn conclude_durably(&self, subject: &mut Subject, result: Result<(), impl Debug>, after: Model) {
        match result {
            Ok(()) => {
                subject.model = after;
                subject.model.make_durable();
                assert_eq!(subject.log.offsets().synced_end, subject.model.end);
            }
            Err(_) if self.disk.is_halted() => subject.alternatives.push(after),
            Err(error) => self.expect_full(&error),
        }
    }

    fn expect_full(&self, error: &impl Debug) {
        assert!(self.may_be_full && format!("{error:?}").contains("Full"), "{error:?}");
    }

    fn next_incarnation(&mut self) -> i16 {
        self.incarnations += 1;
        self.incarnations
    }

    fn draw_epoch(&mut self) -> LeaderEpoch {
        self.leader_epoch.0 += i32::from(self.rng.gen_bool(0.05));
        self.leader_epoch
    }

    fn draw_time(&mut self) -> Timestamp {
        self.now - self.rng.gen_range(0..3000)
    }

    /// An offset in the log, or just outside it.
    fn draw_offset(&mut self, model: &Model) -> Offset {
        Offset(self.rng.gen_range((model.start.0 - 1).max(0)..=model.end.0 + 1))
    }

    fn draw_batch(&mut self, producer: Option<(i64, i16, i32)>) -> Batch {
        let timestamps: Vec<Timestamp> = (0..self.rng.gen_range(1..4)).map(|_| self.draw_time()).collect();
        let value = vec![self.rng.r#gen(); if self.rng.gen_bool(0.9) { self.rng.gen_range(1..30) } else { 500 }];
        if self.compacts {
            self.draw_keyed_batch(&timestamps, &value, producer)
        } else {
            batch_of(&timestamps, &value, producer)
        }
    }

    fn draw_config(&mut self) -> Arc<LogConfig> {
        let compaction = if self.compacts { self.draw_compaction() } else { None };
        let rng = &mut self.rng;
        Arc::new(LogConfig {
            segment_bytes: *[2000, 8000, 1 << 30].choose(rng).unwrap(),
            segment_ms: *[4000, i64::MAX].choose(rng).unwrap(),
            segment_jitter_ms: 1000,
            index_interval_bytes: *[0, 0, 300, 4096].choose(rng).unwrap(),
            retention_ms: *[None, Some(500), Some(5000)].choose(rng).unwrap(),
            retention_bytes: *[None, None, Some(0), Some(3000)].choose(rng).unwrap(),
            delete: rng.gen_bool(if compaction.is_some() { 0.3 } else { 0.7 }),
            compaction,
            flush_ms: *[None, None, Some(500)].choose(rng).unwrap(),
            ..LogConfig::default()
        })
    }
}
