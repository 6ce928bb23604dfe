//! Bytes that go bad, before and after the synced position.

use klamm_protocol::{LeaderEpoch, Offset};
use klamm_storage::disk::{Disk, FakeDisk};
use klamm_storage::format::frame;
use klamm_storage::{AppendError, Error, Log, LogConfig, ReadError, StoreConfig};

use crate::rig::{NOW, Rig, batch, contents, files, fill, read_all, settle, try_open};

fn assert_offline(log: &Log, cause: &str) {
    let Err(ReadError::Storage(Error::Offline(found))) = read_all(log) else { panic!("{log:?} is not offline") };
    assert!(found.contains(cause), "{found}");
    assert!(matches!(log.append(batch(1), LeaderEpoch(0), NOW), Err(AppendError::Storage(Error::Offline(_)))));
}

#[test]
fn damage_past_the_synced_position_is_cut_and_kept_aside() {
    for (mut rig, (dir, name)) in Rig::both().into_iter().zip([("", "shared-"), ("segments", ".log")]) {
        fill(&rig.log(0), 9, 100);
        let path = rig.file(dir, name);
        rig.disk.flip(&path, rig.size(&path) / 2 + 20).unwrap();
        let before = rig.disk.open(&path).unwrap().read_all().unwrap();

        let logs = rig.restart(FakeDisk::kill);
        assert_eq!(read_all(&logs[0]).unwrap().len(), 4);
        let kept = [path, rig.file("damaged", "")].map(|path| rig.disk.open(&path).unwrap().read_all().unwrap());
        assert_eq!(kept.concat(), before);
        fill(&logs[0], 1, 100);
        assert_eq!(rig.restart(FakeDisk::kill)[0].offsets().end, Offset(5));
    }
}

#[test]
fn the_segments_after_a_cut_are_kept_aside_too() {
    let mut rig = Rig::unshared();
    fill(&rig.log_with(0, LogConfig { segment_bytes: 400, ..LogConfig::default() }), 6, 100);
    rig.disk.flip(&files(&rig.disk, "segments", ".log")[0], 250).unwrap();
    assert_eq!(rig.restart(FakeDisk::kill)[0].offsets().end, Offset(1));
    let kept_bytes: usize = contents(&rig.disk, "damaged").iter().map(|(_, bytes)| bytes.len()).sum();
    assert_eq!(kept_bytes, 5 * batch(100).size_bytes());
}

#[test]
fn records_written_over_the_offsets_of_lost_segments_survive_the_next_crash() {
    let mut rig = Rig::unshared();
    fill(&rig.log_with(0, LogConfig { segment_bytes: 400, ..LogConfig::default() }), 6, 100);
    rig.disk.flip(&files(&rig.disk, "segments", ".log")[0], 250).unwrap();
    fill(&rig.restart(FakeDisk::kill)[0], 5, 100);
    assert_eq!(read_all(&rig.restart(FakeDisk::kill)[0]).unwrap().len(), 6);
}

#[test]
fn a_segment_whose_mark_was_cut_away_is_kept_aside() {
    let mut rig = Rig::unshared();
    fill(&rig.log(0), 3, 100);
    rig.disk.flip(&rig.file("", "shared-"), 40).unwrap();
    assert!(rig.restart(FakeDisk::kill).is_empty());
    assert_eq!(rig.size(&rig.file("damaged", ".log")), 3 * batch(100).size_bytes() as u64);
}

#[test]
fn a_segment_whose_mark_was_cut_away_is_kept_wherever_recovery_is_killed() {
    for changes in 0..25 {
        let mut rig = Rig::unshared();
        fill(&rig.log(0), 3, 100);
        rig.disk.flip(&rig.file("", "shared-"), 40).unwrap();
        rig.disk.kill();
        rig.disk.halt_after(changes);
        drop(try_open(&rig.disk, &rig.config, NOW));
        rig.restart(FakeDisk::kill);
        settle(&rig.store, NOW);
        assert_eq!(files(&rig.disk, "damaged", ".log").len(), 1, "killed after {changes} changes");
    }
}

#[test]
fn a_shared_file_that_has_lost_its_end_is_named() {
    let mut rig = Rig::sharing();
    fill(&rig.log(0), 3, 100);
    rig.store.close().unwrap();
    rig.disk.open(&rig.file("", "shared-")).unwrap().truncate(300).unwrap();
    assert_offline(&rig.restart(FakeDisk::kill)[0], "shared-0000000001");
}

#[test]
fn damage_before_the_synced_position_takes_only_its_log_offline_and_changes_no_file() {
    for (mut rig, (dir, name)) in Rig::both().into_iter().zip([("", "shared-"), ("segments", ".0.0.0.log")]) {
        fill(&rig.log(0), 9, 100);
        fill(&rig.log(1), 1, 100);
        rig.store.close().unwrap();
        let path = rig.file(dir, name);
        rig.disk.flip(&path, rig.size(&path) / 3).unwrap();
        let before = rig.disk.open(&path).unwrap().read_all().unwrap();

        let logs = rig.restart(FakeDisk::kill);
        assert_offline(&logs[0], path.file_name().unwrap().to_str().unwrap());
        assert_eq!(read_all(&logs[1]).unwrap().len(), 1);
        settle(&rig.store, NOW);
        assert_eq!(rig.disk.open(&path).unwrap().read_all().unwrap(), before);
    }
}

#[test]
fn damage_to_a_record_that_a_checkpoint_synced_but_does_not_hold_spares_the_other_logs() {
    let mut rig = Rig::sharing();
    (0..2).for_each(|partition| fill(&rig.log(partition), 1, 100));
    rig.store.close().unwrap();
    let (logs, shared) = (rig.restart(FakeDisk::kill), rig.file("", "shared-"));
    let damaged_position = rig.size(&shared) + 150;
    logs.iter().for_each(|log| fill(log, 1, 100));

    // Have the checkpoint's trailer say that these two batches came while it was being written.
    let checkpoint = rig.disk.open(&rig.file("", "checkpoint-")).unwrap();
    let trailer_position = checkpoint.size().unwrap() - 25;
    let mut trailer = checkpoint.read_all().unwrap()[trailer_position as usize..].to_vec();
    trailer[13..17].copy_from_slice(&(rig.size(&shared) as u32).to_be_bytes());
    checkpoint.write_at(&[&frame(&[&trailer]), &trailer], trailer_position - 8).unwrap();
    rig.disk.flip(&shared, damaged_position).unwrap();

    let size = rig.size(&shared);
    for _ in 0..2 {
        let logs = rig.restart(FakeDisk::kill);
        assert_offline(&logs[0], "is damaged");
        assert_eq!((read_all(&logs[1]).unwrap().len(), rig.size(&shared)), (2, size));
    }
}

#[test]
fn a_synced_segment_that_is_short_or_missing_is_not_written_to() {
    for was_clean in [true, false] {
        let mut rig = Rig::unshared();
        (0..2).for_each(|partition| fill(&rig.log(partition), 3, 100));
        rig.store.close().unwrap();
        if !was_clean {
            rig.restart(FakeDisk::kill);
        }
        let segments = files(&rig.disk, "segments", ".log");
        rig.disk.open(&segments[0]).unwrap().truncate(200).unwrap();
        rig.disk.remove(&segments[1]).unwrap();

        let logs = rig.restart(FakeDisk::kill);
        assert!(logs[0].append(batch(1), LeaderEpoch(0), NOW).is_err());
        assert_offline(&logs[0], "is shorter than");
        assert_offline(&logs[1], "is missing");
        assert_eq!(rig.size(&segments[0]), 200);
    }
}

#[test]
fn an_offline_log_keeps_its_shared_file_while_the_others_are_reclaimed() {
    let mut rig = Rig::new(StoreConfig { shared_file_bytes: 2000, ..StoreConfig::default() });
    fill(&rig.log(0), 1, 100);
    rig.store.close().unwrap();
    let first = rig.file("", "shared-");
    rig.disk.flip(&first, 100).unwrap();
    let logs = rig.restart(FakeDisk::kill);

    let passing = rig.log(1);
    fill(&passing, 100, 100);
    rig.store.delete([passing]);
    settle(&rig.store, NOW);
    assert_offline(&logs[0], "fails its CRC");
    let shared = files(&rig.disk, "", "shared-");
    assert_eq!((shared.len(), &shared[0]), (2, &first));
}

#[test]
fn a_damaged_or_missing_index_costs_no_record() {
    let mut rig = Rig::unshared();
    fill(&rig.log(0), 400, 5000);
    rig.store.close().unwrap();
    let index = rig.file("segments", ".marks");
    (20..rig.size(&index)).step_by(100).for_each(|position| rig.disk.flip(&index, position).unwrap());
    assert_eq!(read_all(&rig.restart(FakeDisk::kill)[0]).unwrap().len(), 400);
    rig.disk.remove(&index).unwrap();
    assert_eq!(read_all(&rig.restart(FakeDisk::kill)[0]).unwrap().len(), 400);
}

#[test]
fn a_damaged_checkpoint_stops_the_start_and_changes_nothing() {
    let rig = Rig::sharing();
    fill(&rig.log(0), 1, 100);
    rig.store.close().unwrap();
    rig.disk.kill();
    rig.disk.flip(&rig.file("", "checkpoint-"), 40).unwrap();
    let before = contents(&rig.disk, "");
    let error = try_open(&rig.disk, &rig.config, NOW).unwrap_err();
    assert!(error.contains("checkpoint-") && error.contains("CRC"), "{error}");
    assert_eq!(contents(&rig.disk, ""), before);
}
