//! Whichever byte of a log goes bad, no reader is given anything but what was written, and no loss is silent.

use std::path::Path;

use klamm_protocol::records::{Batch, BatchHeader};
use klamm_protocol::{LeaderEpoch, Offset};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{Error, Log, Read, ReadError, Wait};

use crate::rig::{NOW, Rig, batch, files, fill, read_all};

const BATCHES: usize = 3;

/// Reads as the broker does, which first tries not to wait, until the log ends or is found to be damaged.
fn served(log: &Log, max_bytes: usize) -> Vec<u8> {
    let (mut offset, mut served) = (Offset(0), Vec::new());
    while offset < log.offsets().end {
        let read = Read { offset, limit: Offset(i64::MAX), max_bytes, at_least_one: true };
        let excerpt = match log.read(read, Wait::Never) {
            Err(ReadError::WouldBlock) => log.read(read, Wait::Allowed),
            excerpt => excerpt,
        };
        if let Err(ReadError::Storage(Error::Offline(_))) = excerpt {
            break;
        }
        let excerpt = excerpt.unwrap();
        assert!(excerpt.next_offset > offset);
        offset = excerpt.next_offset;
        served.extend(excerpt.batches.into_bytes().unwrap());
    }
    served
}

/// Returns whether the store kept to the rule.
fn survives_flip(mut rig: Rig, (path, position): (&Path, u64), written: &[u8], max_bytes: usize) -> bool {
    rig.disk.flip(path, position).unwrap();
    let logs = rig.restart(FakeDisk::kill);
    let served = logs.first().map(|log| served(log, max_bytes)).unwrap_or_default();
    let is_offline = logs.iter().any(|log| log.check().is_err());
    let is_reported = is_offline || !files(&rig.disk, "damaged", "").is_empty();
    written.starts_with(&served) && (served == written || is_reported)
}

/// Flips each of these bytes of a file in turn, after a clean stop and after a kill.
fn try_flips(new_rig: fn() -> Rig, (dir, name): (&str, &str), value_bytes: usize, positions: &[u64]) {
    let failures = [(true, 1), (true, 1 << 20), (false, 1 << 20)].map(|(is_clean, max_bytes)| {
        let fails = |position: &&u64| {
            let rig = new_rig();
            let log = rig.log(0);
            fill(&log, BATCHES, value_bytes);
            let (written, path) = (served(&log, max_bytes), rig.file(dir, name));
            if is_clean {
                rig.store.close().unwrap();
            }
            **position < rig.size(&path) && !survives_flip(rig, (&path, **position), &written, max_bytes)
        };
        positions.iter().filter(fails).collect::<Vec<_>>()
    });
    assert!(failures.iter().all(Vec::is_empty), "flips went unnoticed at {failures:?}");
}

#[test]
fn no_bad_byte_of_a_shared_file_goes_unnoticed() {
    try_flips(Rig::sharing, ("", "shared-"), 1, &Vec::from_iter(0..400));
}

#[test]
fn no_bad_byte_of_a_segment_goes_unnoticed() {
    try_flips(Rig::unshared, ("segments", ".log"), 1, &Vec::from_iter(0..250));
}

#[test]
fn no_bad_byte_goes_unnoticed_in_batches_that_are_sent_straight_from_the_file() {
    let size_bytes = batch(17_000).size_bytes() as u64;
    let positions = (0..BATCHES as u64)
        .flat_map(|index| [0, 7, 10, 11, 12, 15, 16, BatchHeader::LEN as u64, 9000].map(|at| index * size_bytes + at));
    try_flips(Rig::unshared, ("segments", ".log"), 17_000, &Vec::from_iter(positions));
}

#[test]
fn batches_from_before_a_restart_are_checked_once() {
    let mut rig = Rig::unshared();
    fill(&rig.log(0), BATCHES, 300_000);
    rig.store.close().unwrap();
    let log = rig.restart(FakeDisk::kill).remove(0);
    let read = Read { offset: Offset(0), limit: Offset(i64::MAX), max_bytes: 1 << 20, at_least_one: true };
    assert!(matches!(log.read(read, Wait::Never), Err(ReadError::WouldBlock)));
    log.read(read, Wait::Allowed).unwrap();
    fill(&log, 1, 20_000);
    assert_eq!(log.read(read, Wait::Never).unwrap().next_offset, Offset(4));
}

#[test]
fn real_gaps_and_new_epochs_are_not_taken_for_damage() {
    for mut rig in Rig::both() {
        let mut log = rig.log(0);
        let mut written: Vec<Batch> = Vec::new();
        for (offset, epoch) in [(0, 0), (1, 3), (5, 3), (6, 4), (90, 9), (200, 9)] {
            let mut batch = batch(20_000);
            (batch.header.base_offset, batch.header.leader_epoch) = (Offset(offset), LeaderEpoch(epoch));
            written.push(batch.clone());
            log.append_replicated(batch, NOW).unwrap();
            log.flush().unwrap();
            if offset == 90 {
                rig.store.close().unwrap();
            }
            log = rig.restart(FakeDisk::lose_power).remove(0);
            assert!(read_all(&log).unwrap().iter().map(Batch::to_bytes).eq(written.iter().map(Batch::to_bytes)));
        }
    }
}
