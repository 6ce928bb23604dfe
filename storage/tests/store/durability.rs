//! Flushes, failed syncs, clean stops and full disks.

use klamm_protocol::{LeaderEpoch, Offset};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{AppendError, Error, Log, LogConfig, StoreConfig};

use crate::rig::{NOW, Rig, batch, files, fill, read_all, settle};

#[test]
fn flush_messages_asks_for_a_flush_at_its_count() {
    for mut rig in Rig::both() {
        let log = rig.log_with(0, LogConfig { flush_messages: Some(2), ..LogConfig::default() });
        let needs_flush = || log.append(batch(1), LeaderEpoch(0), NOW).unwrap().needs_flush;
        assert_eq!([needs_flush(), needs_flush()], [false, true]);
        log.flush().unwrap();
        assert!(!needs_flush());
        assert_eq!(log.offsets().synced_end, Offset(2));
        assert!(rig.restart(FakeDisk::lose_power)[0].offsets().end >= Offset(2));
    }
}

#[test]
fn flush_ms_is_a_deadline_of_maintenance() {
    for rig in Rig::both() {
        let log = rig.log_with(0, LogConfig { flush_ms: Some(50), ..LogConfig::default() });
        fill(&log, 1, 10);
        assert_eq!(rig.store.maintain(NOW + 49).unwrap(), Some(NOW + 50));
        assert_eq!(log.offsets().synced_end, Offset(0));
        assert_eq!(rig.store.maintain(NOW + 50).unwrap(), None);
        assert_eq!(log.offsets().synced_end, Offset(1));
    }
}

#[test]
fn flush_ms_holds_again_after_the_clock_was_set_back() {
    let rig = Rig::sharing();
    let log = rig.log_with(0, LogConfig { flush_ms: Some(50), ..LogConfig::default() });
    log.append(batch(1), LeaderEpoch(0), NOW + 1_000_000).unwrap();
    rig.store.hasten_flushes();
    assert_eq!((rig.store.maintain(NOW).unwrap(), log.offsets().synced_end), (None, Offset(1)));
    fill(&log, 1, 10);
    assert_eq!(rig.store.maintain(NOW).unwrap(), Some(NOW + 50));
}

#[test]
fn logs_that_are_trimmed_together_share_the_syncs_of_one() {
    let syncs = |count| {
        let mut rig = Rig::sharing();
        let logs: Vec<Log> = (0..count).map(|partition| rig.log(partition)).collect();
        for log in &logs {
            fill(log, 2, 10);
            log.advance_high_watermark(Offset(2));
        }
        let before = rig.disk.syncs();
        logs.iter().for_each(|log| assert_eq!(log.trim(Offset(1)).unwrap(), Offset(1)));
        logs.iter().for_each(|log| assert_eq!(log.advance_start(Offset(1)).unwrap(), Offset(1)));
        let syncs = rig.disk.syncs() - before;
        let starts = Vec::from_iter(rig.restart(FakeDisk::lose_power).iter().map(|log| log.offsets().start));
        assert_eq!(starts, vec![Offset(1); logs.len()]);
        syncs
    };
    assert_eq!(syncs(10), syncs(1));
}

#[test]
fn one_sync_serves_every_shared_log() {
    let rig = Rig::sharing();
    let logs: Vec<Log> = (0..10).map(|partition| rig.log(partition)).collect();
    logs.iter().for_each(|log| fill(log, 1, 10));
    logs[0].flush().unwrap();
    let syncs = rig.disk.syncs();
    logs.iter().for_each(|log| log.flush().unwrap());
    assert_eq!(rig.disk.syncs(), syncs);
}

#[test]
fn a_checkpoint_of_many_segments_syncs_them_at_once() {
    let mut rig = Rig::unshared();
    (0..200).for_each(|partition| fill(&rig.log(partition), 1, 10));
    rig.store.close().unwrap();
    assert!(rig.disk.syncs() < 20);
    let logs = rig.restart(FakeDisk::lose_power);
    assert_eq!(logs.iter().map(|log| read_all(log).unwrap().len()).sum::<usize>(), 200);
}

#[test]
fn a_failed_sync_is_never_retried_and_leaves_no_clean_mark() {
    for mut rig in Rig::both() {
        let log = rig.log(0);
        fill(&log, 1, 10);
        rig.disk.set_failing_syncs(true);
        assert!(matches!(log.flush(), Err(Error::Failed(_))));
        rig.disk.set_failing_syncs(false);

        let syncs = rig.disk.syncs();
        for result in [log.flush(), rig.store.check(), rig.store.maintain(NOW).map(drop), rig.store.close()] {
            assert!(matches!(result, Err(Error::Failed(_))), "{result:?}");
        }
        assert!(matches!(log.append(batch(1), LeaderEpoch(0), NOW), Err(AppendError::Storage(Error::Failed(_)))));
        assert_eq!((rig.disk.syncs(), log.offsets().synced_end), (syncs, Offset(0)));
        rig.restart(FakeDisk::kill);
        assert!(!rig.store.was_clean());
    }
}

#[test]
fn a_checkpoint_that_finds_no_free_descriptor_is_tried_again() {
    let mut rig = Rig::new(StoreConfig { shared_bytes: 0, checkpoint_batches: 1, ..StoreConfig::default() });
    let log = rig.log(0);
    fill(&log, 1, 10);
    log.flush().unwrap();
    rig.store.maintain(NOW).unwrap();
    fill(&log, 1, 10);
    log.flush().unwrap();
    rig.disk.set_short_of_descriptors(true);
    let retry = rig.store.maintain(NOW).unwrap().unwrap();
    rig.disk.set_short_of_descriptors(false);

    // The failed one was a base. With idle logs about and the disk full, the next would be a delta of its number.
    fill(&log, 1, 10);
    let _idle = [rig.log(1), rig.log(2)];
    rig.disk.set_capacity(Some(rig.disk.used_bytes()));
    assert!(log.append(batch(10), LeaderEpoch(0), NOW).is_err());
    rig.store.maintain(retry).unwrap();
    rig.store.close().unwrap();
    assert_eq!(rig.restart(FakeDisk::lose_power)[0].offsets().end, Offset(3));
}

#[test]
fn the_clean_mark_is_gone_for_good_before_a_log_changes() {
    let mut rig = Rig::sharing();
    let log = rig.log(0);
    rig.store.close().unwrap();
    assert!(matches!(log.append(batch(1), LeaderEpoch(0), NOW), Err(AppendError::Storage(Error::Closed))));
    for _ in 0..20 {
        rig.restart(FakeDisk::lose_power);
        assert!(rig.store.was_clean());
        rig.restart(FakeDisk::lose_power);
        assert!(!rig.store.was_clean());
        rig.store.close().unwrap();
    }
}

/// Appends to the logs in turn until the disk is full, and returns how many batches went in.
fn fill_disk(logs: &[Log]) -> usize {
    let is_refused = |log: &Log| match log.append(batch(1000), LeaderEpoch(0), NOW) {
        Err(AppendError::Storage(Error::Full)) => true,
        appended => !log.advance_high_watermark(appended.unwrap().end_offset),
    };
    logs.iter().cycle().take(10_000).position(is_refused).expect("the disk fills")
}

#[test]
fn a_full_disk_refuses_records_damages_nothing_and_resumes() {
    for mut rig in Rig::both() {
        rig.disk.set_capacity(Some(20_000));
        settle(&rig.store, NOW);
        let logs = [rig.log(0)];
        let stored = fill_disk(&logs);
        assert!(files(&rig.disk, "", "reserve").is_empty());
        assert!(rig.store.maintain(NOW).unwrap().is_some());
        assert_eq!(fill_disk(&logs), 0, "the reserve's room is not for records");
        assert_eq!(read_all(&logs[0]).unwrap().len(), stored);

        rig.disk.set_capacity(Some(100_000));
        settle(&rig.store, NOW);
        fill(&logs[0], 1, 1000);
        assert_eq!(read_all(&rig.restart(FakeDisk::kill)[0]).unwrap().len(), stored + 1);
        assert!(files(&rig.disk, "damaged", "").is_empty());
    }
}

#[test]
fn deleting_logs_or_records_is_a_way_out_of_a_full_disk() {
    for (shared_bytes, deletes_logs) in [(0, true), (0, false), (64 << 10, true), (64 << 10, false)] {
        let rig = Rig::new(StoreConfig { shared_bytes, ..StoreConfig::default() });
        rig.disk.set_capacity(Some(200_000));
        settle(&rig.store, NOW);
        let (old, logs) = (rig.log(100), (0..20).map(|partition| rig.log(partition)).collect::<Vec<_>>());
        fill(&old, 1, 10);
        fill_disk(&logs);
        rig.store.maintain(NOW).unwrap();
        if deletes_logs {
            rig.store.delete(logs);
        } else {
            logs.iter().for_each(|log| assert_eq!(log.advance_start(Offset(i64::MAX)).unwrap(), log.offsets().end));
        }
        settle(&rig.store, NOW);
        fill(&old, 1, 10);
        assert_eq!(read_all(&old).unwrap().len(), 2);
    }
}

#[test]
fn a_full_disk_gets_back_dead_bytes_though_most_are_live() {
    let rig = Rig::new(StoreConfig { shared_file_bytes: 3000, ..StoreConfig::default() });
    rig.disk.set_capacity(Some(400_000));
    settle(&rig.store, NOW);
    let mut logs = Vec::new();
    while let log = rig.log(logs.len() as i32)
        && log.append(batch(1000), LeaderEpoch(0), NOW).is_ok()
    {
        logs.push(log);
    }
    rig.store.delete(logs.iter().step_by(3).cloned());
    settle(&rig.store, NOW);
    fill(&logs[1], 1, 1000);
}

#[test]
fn the_reserve_grows_to_hold_a_checkpoint_of_many_logs() {
    let rig = Rig::new(StoreConfig { reserve_bytes: 4096, ..StoreConfig::default() });
    rig.disk.set_capacity(Some(2_000_000));
    let logs: Vec<_> = (0..300).map(|partition| rig.log(partition)).collect();
    logs.iter().for_each(|log| fill(log, 1, 10));
    let large = rig.log(300);
    settle(&rig.store, NOW);
    while large.append(batch(1000), LeaderEpoch(0), NOW).is_ok() {}
    rig.store.delete([large]);
    settle(&rig.store, NOW);
    fill(&logs[0], 1, 10);
}

#[test]
fn maintenance_comes_to_rest_on_a_disk_that_stays_full() {
    let rig = Rig::sharing();
    rig.disk.set_capacity(Some(1 << 20));
    settle(&rig.store, NOW);
    fill(&rig.log(0), 1, 10);
    fill(&rig.log(2), 1, 500_000);
    assert!(rig.log(1).append(batch(1 << 20), LeaderEpoch(0), NOW).is_err());
    rig.disk.set_capacity(Some(rig.disk.used_bytes() + 10_000));
    let poll = |now| rig.store.maintain(now).unwrap().unwrap();
    let (now, syncs) = ((0..10).fold(NOW, |now, _| poll(now)), rig.disk.syncs());
    assert!(poll(now) > now);
    assert_eq!(rig.disk.syncs(), syncs);
}

#[test]
fn maintenance_takes_a_checkpoint_before_its_own_copies_hold_appends_up() {
    let rig = Rig::new(StoreConfig { shared_bytes: 4000, max_unsynced_bytes: 90_000, ..StoreConfig::default() });
    rig.disk.set_cold_chance(1.0);
    let logs: Vec<_> = (0..100).map(|partition| rig.log(partition)).collect();
    logs.iter().for_each(|log| fill(log, 5, 1000));
    let moved_by_a_round = || rig.store.maintain(NOW).map(|_| files(&rig.disk, "segments", ".log").len()).unwrap();
    assert_eq!(moved_by_a_round(), 0);
    assert!((1..20).contains(&moved_by_a_round()));
    settle(&rig.store, NOW);
    assert_eq!(files(&rig.disk, "segments", ".log").len(), 100);
}

#[test]
fn appends_are_paced_and_then_held_until_a_checkpoint_has_caught_up() {
    let rig = Rig::new(StoreConfig { max_unsynced_bytes: 900_000, ..StoreConfig::default() });
    let log = rig.log(0);
    fill(&log, 5, 100_000);
    assert!(!rig.store.is_congested(NOW));
    fill(&log, 2, 100_000);
    assert_eq!([0, 9_000, 11_000].map(|ms| rig.store.is_congested(NOW + ms)), [true, true, false]);
    fill(&log, 3, 100_000);
    assert!(rig.store.is_congested(NOW + 1_000_000));
    rig.store.maintain(NOW).unwrap();
    assert!(!rig.store.is_congested(NOW));
    assert_eq!(log.offsets().synced_end, Offset(10));
}
