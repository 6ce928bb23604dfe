//! Rolls, retention, reclaiming and checkpoints.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use klamm_protocol::{LeaderEpoch, Offset, Timestamp};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{AppendError, DataDir, Log, LogConfig, Store, StoreConfig};

use crate::rig::{DIR, NOW, Rig, batch, batch_of, files, fill, id, read_all, settle};

fn segments(rig: &Rig) -> usize {
    files(&rig.disk, "segments", ".log").len()
}

#[test]
fn a_segment_rolls_by_size_by_the_records_time_and_when_its_index_is_full() {
    let size = batch(100).size_bytes() as u32;
    for config in [
        LogConfig { segment_bytes: 3 * size, ..LogConfig::default() },
        LogConfig { segment_ms: 25, ..LogConfig::default() },
        LogConfig { segment_index_bytes: 24, index_interval_bytes: 0, ..LogConfig::default() },
    ] {
        let rig = Rig::unshared();
        let log = rig.log_with(0, config);
        for index in 0..7 {
            log.append(batch_of(&[Timestamp(10 * index)], &[0; 100], None), LeaderEpoch(0), NOW).unwrap();
        }
        assert_eq!(segments(&rig), 3);
    }
}

#[test]
fn a_batch_larger_than_a_segment_is_refused() {
    let log = Rig::sharing().log_with(0, LogConfig { segment_bytes: 100, ..LogConfig::default() });
    assert!(matches!(log.append(batch(100), LeaderEpoch(0), NOW), Err(AppendError::LargerThanSegment { .. })));
}

#[test]
fn retention_waits_for_the_high_watermark_and_for_a_config() {
    for mut rig in Rig::both() {
        let config = LogConfig { retention_ms: Some(100), ..LogConfig::default() };
        let log = rig.log_with(0, config.clone());
        log.append(batch(10), LeaderEpoch(0), NOW).unwrap();
        assert!(rig.store.enforce_retention(NOW + 101).is_empty());
        log.advance_high_watermark(Offset(1));
        rig.store.close().unwrap();

        let log = rig.restart(FakeDisk::kill).remove(0);
        assert!(rig.store.enforce_retention(Timestamp(i64::MAX - 1)).is_empty());
        log.set_config(Arc::new(config));
        assert!(rig.store.enforce_retention(NOW + 100).is_empty());
        assert_eq!(rig.store.enforce_retention(NOW + 101).len(), 1);
        settle(&rig.store, NOW);
        assert_eq!((log.offsets().start, log.offsets().end, segments(&rig)), (Offset(1), Offset(1), 0));
    }
}

#[test]
fn retention_by_size_keeps_at_least_its_limit() {
    let size = batch(100).size_bytes() as u64;
    let rig = Rig::unshared();
    let config = LogConfig { segment_bytes: 2 * size as u32, retention_bytes: Some(3 * size), ..LogConfig::default() };
    let log = rig.log_with(0, config);
    fill(&log, 10, 100);
    rig.store.enforce_retention(NOW);
    settle(&rig.store, NOW);
    assert_eq!((log.offsets().start, log.size_bytes(), segments(&rig)), (Offset(6), 4 * size, 2));
}

#[test]
fn disk_use_stays_flat_while_topics_come_and_go_beside_an_old_record() {
    let config = StoreConfig { shared_file_bytes: 10_000, reserve_bytes: 1, ..StoreConfig::default() };
    let (mut rig, mut now) = (Rig::new(config), NOW);
    fill(&rig.log(0), 1, 10);
    for _ in 0..20 {
        let logs: Vec<Log> = (1..100).map(|partition| rig.log(partition)).collect();
        logs.iter().for_each(|log| fill(log, 2, 300));
        rig.store.delete(logs);
        now = settle(&rig.store, now);
        assert!(rig.disk.used_bytes() < 30_000, "{}", rig.disk.used_bytes());
    }
    let [old] = rig.restart(FakeDisk::lose_power).try_into().unwrap();
    assert_eq!(read_all(&old).unwrap().len(), 1);
}

#[test]
fn a_log_that_takes_the_id_of_a_deleted_one_meets_none_of_its_records() {
    for checkpoints in [false, true] {
        for mut rig in Rig::both() {
            (1..5).for_each(|partition| fill(&rig.log(partition), 1, 10));
            fill(&rig.log(0), 3, 10);
            rig.store.close().unwrap();
            let old = rig.restart(FakeDisk::kill).remove(0);
            rig.store.delete([old]);
            fill(&rig.log(0), 1, 20);
            if checkpoints {
                settle(&rig.store, NOW);
            }
            let batches = read_all(&rig.restart(FakeDisk::kill)[0]).unwrap();
            assert_eq!(batches.iter().map(|batch| &batch.body).collect::<Vec<_>>(), [&batch(20).body]);
        }
    }
}

#[test]
fn a_cold_shared_log_is_moved_by_maintenance_and_not_by_its_append() {
    let rig = Rig::sharing();
    let log = rig.log(0);
    rig.disk.set_cold_chance(1.0);
    fill(&log, 70, 1000);
    assert_eq!(segments(&rig), 0);
    rig.store.maintain(NOW).unwrap();
    assert_eq!((segments(&rig), read_all(&log).unwrap().len()), (1, 70));
}

#[test]
fn a_checkpoint_lists_what_changed_until_a_new_base_pays() {
    let rig = Rig::new(StoreConfig { checkpoint_batches: 1, ..StoreConfig::default() });
    let logs: Vec<Log> = (0..100).map(|partition| rig.log(partition)).collect();
    logs.iter().for_each(|log| fill(log, 1, 10));
    let deltas_after = |changed: &[Log]| {
        changed.iter().for_each(|log| fill(log, 1, 10));
        rig.store.maintain(NOW).unwrap();
        files(&rig.disk, "", "checkpoint-").len() - 1
    };
    assert_eq!([&logs[..], &logs[..30], &logs[..30], &logs[..1]].map(deltas_after), [0, 1, 2, 0]);
}

#[test]
fn an_idle_store_asks_for_no_maintenance_and_a_busy_one_asks_once() {
    let wakes = Arc::new(AtomicUsize::new(0));
    let wake = {
        let wakes = wakes.clone();
        move || _ = wakes.fetch_add(1, Relaxed)
    };
    let dir = DataDir::open(Arc::new(FakeDisk::new(1)), DIR).unwrap();
    let (store, _) =
        Store::open(dir, StoreConfig { checkpoint_batches: 10, ..StoreConfig::default() }, NOW, wake).unwrap();
    assert_eq!((store.maintain(NOW).unwrap(), wakes.swap(0, Relaxed)), (None, 1));
    let log = store.create(id(0), Arc::default());
    fill(&log, 9, 10);
    assert_eq!(wakes.load(Relaxed), 0);
    fill(&log, 9, 10);
    assert_eq!((store.maintain(NOW).unwrap(), wakes.load(Relaxed)), (None, 1));
}
