//! Reads and lookups.

use klamm_protocol::records::{BatchHeader, Batches};
use klamm_protocol::{LeaderEpoch, Offset, Timestamp};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{AppendError, EpochEnd, Found, Log, LogConfig, Read, ReadError, Slice, Wait};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::rig::{NOW, Rig, batch, batch_of, fill, read_all, settle};

fn from(offset: i64, max_bytes: usize) -> Read {
    Read { offset: Offset(offset), limit: Offset(i64::MAX), max_bytes, at_least_one: true }
}

fn headers(log: &Log, read: Read) -> Vec<BatchHeader> {
    let bytes = log.read(read, Wait::Allowed).unwrap().batches.into_bytes().unwrap();
    Batches(bytes).map(|batch| batch.unwrap().header).collect()
}

fn append(log: &Log, epoch: i32, timestamps: &[i64]) {
    let timestamps: Vec<Timestamp> = timestamps.iter().copied().map(Timestamp).collect();
    let appended = log.append(batch_of(&timestamps, b"value", None), LeaderEpoch(epoch), NOW).unwrap();
    log.advance_high_watermark(appended.end_offset);
}

#[test]
fn a_read_returns_the_whole_batch_around_its_offset_or_nothing() {
    for rig in Rig::both() {
        let log = rig.log(0);
        (0..3).for_each(|_| append(&log, 0, &[1, 2, 3]));
        let found = headers(&log, from(4, 1));
        assert_eq!((found.len(), found[0].base_offset), (1, Offset(3)));
        assert_eq!(headers(&log, Read { at_least_one: false, ..from(4, found[0].size_bytes() - 1) }), []);
        assert_eq!(headers(&log, from(9, 1000)), []);
        assert!(matches!(log.read(from(10, 1000), Wait::Never), Err(ReadError::OutOfRange)));
    }
}

#[test]
fn a_cold_read_says_so_instead_of_waiting() {
    for rig in Rig::both() {
        let log = rig.log(0);
        fill(&log, 2, 10_000);
        rig.disk.set_cold_chance(1.0);
        assert!(matches!(log.read(from(0, 1 << 20), Wait::Never), Err(ReadError::WouldBlock)));
        assert_eq!(headers(&log, from(0, 1 << 20)).len(), 2);
    }
}

#[test]
fn a_range_keeps_its_bytes_whatever_happens_to_the_log() {
    let rig = Rig::unshared();
    let log = rig.log(0);
    fill(&log, 4, 10_000);
    let range = log.read(from(0, 1 << 20), Wait::Never).unwrap().batches;
    assert!(matches!(range, Slice::File(_)));
    let before = range.clone().into_bytes().unwrap();
    log.truncate(Offset(1)).unwrap();
    fill(&log, 3, 7);
    rig.store.delete([log]);
    settle(&rig.store, NOW);
    assert_eq!(range.into_bytes().unwrap(), before);
}

#[test]
fn a_lookup_by_time_finds_the_first_record_in_offset_order() {
    for rig in Rig::both() {
        let (log, all) = (rig.log(0), Offset(i64::MAX));
        let found = |offset, timestamp, epoch| {
            Some(Found { offset: Offset(offset), timestamp: Timestamp(timestamp), leader_epoch: LeaderEpoch(epoch) })
        };
        assert_eq!(
            (log.offset_for_time(Timestamp(0), all).unwrap(), log.offset_of_max_timestamp(all).unwrap()),
            (None, None)
        );
        append(&log, 1, &[10, 90, 20]);
        append(&log, 2, &[30, 50, 50]);
        assert_eq!(log.offset_for_time(Timestamp(20), all).unwrap(), found(1, 90, 1));
        assert_eq!(log.offset_for_time(Timestamp(91), all).unwrap(), None);
        assert_eq!(log.offset_of_max_timestamp(all).unwrap(), found(1, 90, 1));

        assert_eq!(log.advance_start(Offset(2)).unwrap(), Offset(2));
        assert_eq!(log.offset_for_time(Timestamp(20), all).unwrap(), found(2, 20, 1));
        assert_eq!(log.offset_of_max_timestamp(all).unwrap(), found(4, 50, 2));
        assert!(matches!(log.read(from(1, 1000), Wait::Never), Err(ReadError::OutOfRange)));
    }
}

#[test]
fn lookups_are_exact_in_a_segment_with_many_pages_of_uneven_index() {
    let (mut rig, mut rng) = (Rig::unshared(), StdRng::seed_from_u64(1));
    let log = rig.log_with(0, LogConfig { index_interval_bytes: 100, ..LogConfig::default() });
    for offset in 0..3000 {
        let value = vec![0; if offset < 200 { 5000 } else { 50 }];
        log.append(batch_of(&[Timestamp(offset * offset)], &value, None), LeaderEpoch(0), NOW).unwrap();
    }
    rig.store.close().unwrap();
    let log = rig.restart(FakeDisk::lose_power).remove(0);
    for end in [3000, 1500] {
        log.truncate(Offset(end)).unwrap();
        for offset in (0..200).map(|_| rng.gen_range(200..end - 10)) {
            let found = headers(&log, from(offset, 10 * batch(50).size_bytes()));
            assert_eq!((found[0].base_offset, found.len()), (Offset(offset), 10));
            let by_time = log.offset_for_time(Timestamp(offset * offset - 1), Offset(end)).unwrap();
            assert_eq!(by_time.unwrap().offset, Offset(offset));
        }
    }
}

#[test]
fn an_epoch_ends_where_the_next_begins() {
    let log = Rig::sharing().log(0);
    let end_of = |epoch| log.end_of_epoch(LeaderEpoch(epoch)).map(|EpochEnd { epoch, end }| (epoch.0, end.0));
    assert_eq!(end_of(0), None);
    append(&log, 2, &[1, 1]);
    append(&log, 5, &[1]);
    assert_eq!(
        [-1, 1, 2, 4, 5, 6].map(end_of),
        [None, Some((1, 0)), Some((2, 2)), Some((2, 2)), Some((5, 3)), Some((5, 3))]
    );
    assert!(matches!(log.append(batch(1), LeaderEpoch(4), NOW), Err(AppendError::StaleLeaderEpoch { .. })));
    log.truncate(Offset(2)).unwrap();
    assert_eq!(log.latest_epoch(), Some(LeaderEpoch(2)));
}

#[test]
fn a_follower_may_restart_inside_its_leaders_first_batch() {
    for mut rig in Rig::both() {
        let (log, mut batch) = (rig.log(0), batch_of(&[NOW; 4], b"value", None));
        (batch.header.base_offset, batch.header.leader_epoch) = (Offset(10), LeaderEpoch(3));
        fill(&log, 2, 10);
        log.restart_at(Offset(12)).unwrap();
        log.append_replicated(batch.clone(), NOW).unwrap();
        let log = rig.restart(FakeDisk::kill).remove(0);
        assert_eq!((log.offsets().start, read_all(&log).unwrap()), (Offset(12), vec![batch]));
    }
}
