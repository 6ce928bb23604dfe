//! Appends, reads and flushes that race with checkpoints, retention and reclaiming.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::thread;

use klamm_protocol::{LeaderEpoch, Offset};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{Log, LogConfig, ReadError, StoreConfig};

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
