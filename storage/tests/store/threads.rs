//! Appends, reads and flushes that race with checkpoints, retention, reclaiming and compaction.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::thread;

use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{LeaderEpoch, Offset};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{Cleaner, Compaction, Log, LogConfig, ReadError, StoreConfig};

use crate::rig::{NOW, Rig, batch_of, read_all};

const BATCHES: i64 = 300;

/// Each record's value is its offset.
fn write(log: &Log, clock: &AtomicI64) {
    for step in 0..BATCHES {
        let offset = log.offsets().end;
        log.append(batch_of(&[NOW], &offset.0.to_be_bytes(), None), LeaderEpoch(0), NOW).unwrap();
        log.advance_high_watermark(offset - 3);
        clock.fetch_add(100, Relaxed);
        match step % 50 {
            10 => log.flush().unwrap(),
            20 => assert_eq!(log.truncate(offset).unwrap(), offset),
            _ => thread::yield_now(),
        }
    }
}

fn check(log: &Log) {
    match read_all(log) {
        Ok(batches) => batches.iter().flat_map(|batch| batch.records().unwrap()).for_each(|record| {
            assert_eq!(record.value.unwrap()[..], record.offset.0.to_be_bytes());
        }),
        Err(error) => assert!(matches!(error, ReadError::OutOfRange), "{error}"),
    }
}

#[test]
fn what_is_synced_while_everything_runs_at_once_survives_a_power_loss() {
    let mut rig = Rig::new(StoreConfig {
        shared_bytes: 4000,
        shared_file_bytes: 3000,
        checkpoint_batches: 20,
        max_open_files: 4,
        ..StoreConfig::default()
    });
    let config = |kept| LogConfig { segment_bytes: 4000, retention_bytes: Some(kept), ..LogConfig::default() };
    let logs: Vec<Log> =
        (0..).zip([300, 300, 5000, 50_000]).map(|(index, kept)| rig.log_with(index, config(kept))).collect();
    let (clock, store) = (&AtomicI64::new(0), &rig.store);
    thread::scope(|scope| {
        let writers: Vec<_> = logs.iter().map(|log| scope.spawn(move || write(log, clock))).collect();
        let is_writing = || !writers.iter().all(|writer| writer.is_finished());
        let repeat = |work: &(dyn Fn() + Sync)| {
            while is_writing() {
                work();
                thread::yield_now();
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| repeat(&|| _ = store.maintain(NOW + clock.load(Relaxed)).unwrap()));
            scope.spawn(|| repeat(&|| drop(store.enforce_retention(NOW))));
            repeat(&|| logs.iter().for_each(check));
        });
    });
    let synced: Vec<Offset> = logs.iter().map(|log| log.offsets().synced_end).collect();
    let recovered = rig.restart(FakeDisk::lose_power);
    assert_eq!(recovered.len(), synced.len());
    for (log, synced_end) in recovered.iter().zip(synced) {
        assert!(log.offsets().end >= synced_end);
        check(log);
    }
}

const KEYS: i64 = 7;

/// Each record's key follows from its offset.
fn write_keyed(log: &Log) {
    for offset in (0..BATCHES).map(Offset) {
        let mut builder = BatchBuilder::new();
        builder.push(NOW, Some(&[(offset.0 % KEYS) as u8]), Some(b"value"));
        let batch = builder.build(Compression::None);
        if offset.0 % 20 == 0 {
            log.append(batch.clone(), LeaderEpoch(0), NOW).unwrap();
            assert_eq!(log.truncate(offset).unwrap(), offset);
        }
        log.append(batch, LeaderEpoch(0), NOW).unwrap();
        log.advance_high_watermark(offset + 1);
        thread::yield_now();
    }
}

/// A reader that gets to the end has each key's last committed record, or a later one.
fn check_keyed(log: &Log) {
    let committed = log.offsets().high_watermark;
    let records = read_all(log).unwrap().into_iter().flat_map(|batch| batch.records().unwrap());
    let last: BTreeMap<u8, Offset> = records.map(|record| (record.key.unwrap()[0], record.offset)).collect();
    for offset in (committed.0 - KEYS).max(0)..committed.0 {
        assert!(last[&((offset % KEYS) as u8)] >= Offset(offset), "{last:?} before {committed}");
    }
}

#[test]
fn compaction_loses_no_key_while_everything_runs_at_once() {
    for shared_bytes in [0, 4000] {
        let mut rig = Rig::new(StoreConfig {
            shared_bytes,
            shared_file_bytes: 3000,
            max_open_files: 4,
            ..StoreConfig::default()
        });
        let compaction = Some(Compaction { max_lag_ms: 1, ..Compaction::default() });
        let config = LogConfig { segment_bytes: 4000, delete: false, compaction, ..LogConfig::default() };
        let (log, store, clock) = (&rig.log_with(0, config), &rig.store, &AtomicI64::new(0));
        let now = || NOW + clock.fetch_add(1000, Relaxed);
        let compact = || store.compact(&Cleaner { clock: &now, map_bytes: 0, is_replicated: &|_| true });
        thread::scope(|scope| {
            let writer = scope.spawn(|| write_keyed(log));
            let repeat = |work: &(dyn Fn() + Sync)| {
                while !writer.is_finished() {
                    work();
                    thread::yield_now();
                }
            };
            thread::scope(|scope| {
                scope.spawn(|| repeat(&|| _ = store.maintain(now()).unwrap()));
                scope.spawn(|| repeat(&compact));
                repeat(&|| check_keyed(log));
            });
        });
        compact();
        log.flush().unwrap();
        let log = rig.restart(FakeDisk::lose_power).remove(0);
        assert_eq!(read_all(&log).unwrap().len(), KEYS as usize);
        check_keyed(&log);
    }
}
