//! What compaction removes and keeps, and when.

use std::sync::Arc;

use klamm_protocol::records::{Batch, BatchBuilder, BatchHeader, Batches, Compression};
use klamm_protocol::{LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};
use klamm_storage::disk::{Disk, FakeDisk};
use klamm_storage::{Cleaner, Compaction, Log, LogConfig, Read, Slice, StoreConfig, Wait};

use crate::rig::{NOW, Rig, files, read_all, settle};

const HOUR_MS: i64 = 3_600_000;
const LATER: Timestamp = Timestamp(NOW.0 + HOUR_MS);

fn config(rules: Compaction) -> LogConfig {
    LogConfig { delete: false, compaction: Some(rules), ..LogConfig::default() }
}

/// Everything that is committed is due a millisecond after its timestamp.
fn prompt() -> Compaction {
    Compaction { max_lag_ms: 1, delete_retention_ms: HOUR_MS, ..Compaction::default() }
}

/// `a=1` is a record, and `a` a tombstone.
fn build(mut builder: BatchBuilder, records: &str, time: Timestamp, compression: Compression) -> Batch {
    for record in records.split(' ') {
        let (key, value) = record.split_once('=').map_or((record, None), |(key, value)| (key, Some(value)));
        builder.push(time, Some(key.as_bytes()), value.map(str::as_bytes));
    }
    builder.build(compression)
}

fn keyed(records: &str, time: Timestamp) -> Batch {
    build(BatchBuilder::new(), records, time, Compression::None)
}

fn commit(log: &Log, batch: Batch, epoch: i32) {
    let now = batch.header.max_timestamp;
    log.advance_high_watermark(log.append(batch, LeaderEpoch(epoch), now).unwrap().end_offset);
}

fn write(log: &Log, batches: &[&str]) {
    batches.iter().for_each(|records| commit(log, keyed(records, NOW), 0));
}

/// Each batch as its base offset and its records.
fn shown(log: &Log) -> Vec<String> {
    let show = |batch: Batch| {
        batch.verify_crc().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        batch.records().unwrap().into_iter().fold(format!("{}:", batch.header.base_offset), |line, record| {
            let value = record.value.map_or(String::new(), |value| format!("={}", text(&value)));
            format!("{line} {}{value}", text(&record.key.unwrap()))
        })
    };
    read_all(log).unwrap().into_iter().map(show).collect()
}

fn segments(rig: &Rig) -> usize {
    settle(&rig.store, NOW);
    files(&rig.disk, "segments", ".log").len()
}

impl Rig {
    fn compact(&self, now: Timestamp) {
        self.store.compact(&Cleaner { clock: &|| now, map_bytes: 1 << 20, is_replicated: &|_| true });
    }
}

#[test]
fn only_the_last_committed_record_of_each_key_stays() {
    for rig in Rig::both() {
        let log = rig.log_with(0, config(prompt()));
        write(&log, &["a=1 b=1", "a=2", "c=1 a=3 c=2"]);
        rig.compact(LATER);
        log.append(keyed("b=2", NOW), LeaderEpoch(0), NOW).unwrap();
        rig.compact(LATER);
        assert_eq!(shown(&log), ["0: b=1", "3: a=3 c=2", "6: b=2"]);
        log.advance_high_watermark(Offset(7));
        rig.compact(LATER);
        assert_eq!((shown(&log), log.offsets().start), (vec!["3: a=3 c=2".into(), "6: b=2".into()], Offset(0)));
    }
}

#[test]
fn a_thinned_batch_keeps_its_codec_offsets_producer_timestamps_and_headers() {
    for compression in Compression::ALL {
        let rig = Rig::unshared();
        let log = rig.log_with(0, config(prompt()));
        let mut builder = BatchBuilder::new().producer(ProducerId(7), ProducerEpoch(2), 0);
        for (age_ms, key, value) in
            [(1, b"a", Some(&b"1"[..])), (9, b"b", Some(b"1")), (5, b"c", None), (0, b"d", None)]
        {
            builder.push_with_headers(NOW - age_ms, Some(key), value, b"\x02\x02h\x02v");
        }
        commit(&log, builder.build(compression), 0);
        write(&log, &["a=2 d=2"]);
        let before = read_all(&log).unwrap().remove(0);
        rig.compact(LATER);

        let after = read_all(&log).unwrap().remove(0);
        let kept = |it: BatchHeader| (it.compression(), it.end_offset(), it.producer_id, it.last_sequence());
        assert_eq!(kept(after.header), kept(before.header));
        assert_eq!(after.records().unwrap(), before.records().unwrap()[1..3]);
        assert_eq!((after.header.max_timestamp, after.header.delete_horizon()), (NOW - 5, Some(LATER + HOUR_MS)));
    }
}

#[test]
fn a_tombstone_stays_for_its_retention_from_the_first_pass_and_through_a_restart() {
    for mut rig in Rig::both() {
        let log = rig.log_with(0, config(prompt()));
        commit(&log, keyed("a=1 b=1", NOW - 5), 0);
        write(&log, &["a"]);
        rig.compact(LATER);
        let log = rig.restart(FakeDisk::kill).remove(0);
        log.set_config(Arc::new(config(prompt())));
        rig.compact(LATER + HOUR_MS - 1);
        assert_eq!(shown(&log), ["0: b=1", "2: a"]);
        rig.compact(LATER + HOUR_MS);
        assert_eq!(shown(&log), ["0: b=1", "2:"], "the last batch leads a reader to the end");
        assert_eq!(log.offset_of_max_timestamp(Offset(3)).unwrap().unwrap().offset, Offset(1));
        write(&log, &["c=1"]);
        rig.compact(LATER + HOUR_MS);
        assert_eq!(shown(&log), ["0: b=1", "3: c=1"]);
    }
}

#[test]
fn tombstones_wait_for_an_absent_replica() {
    for rig in Rig::both() {
        let log = rig.log_with(0, config(Compaction { delete_retention_ms: 0, ..prompt() }));
        write(&log, &["a=1", "a", "b=1"]);
        for now in [LATER, LATER + HOUR_MS] {
            rig.store.compact(&Cleaner { clock: &|| now, map_bytes: 1 << 20, is_replicated: &|_| false });
            assert_eq!(shown(&log), ["1: a", "2: b=1"]);
        }
        assert!(!rig.store.wants_compaction(LATER + HOUR_MS));
        rig.compact(LATER + 2 * HOUR_MS);
        assert_eq!(shown(&log), ["2: b=1"]);
    }
}

#[test]
fn a_copy_of_a_compacted_log_learns_its_producers_and_epochs() {
    for rig in Rig::both() {
        let (leader, follower) = (rig.log_with(0, config(prompt())), rig.log_with(1, config(prompt())));
        let sent = |sequence| {
            let builder = BatchBuilder::new().producer(ProducerId(7), ProducerEpoch(0), sequence);
            build(builder, "a=1", NOW, Compression::Gzip)
        };
        commit(&leader, sent(0), 0);
        commit(&leader, sent(1), 0);
        ["a=2", "a=3", "a=4"].into_iter().for_each(|records| commit(&leader, keyed(records, NOW), 3));
        rig.compact(LATER);
        assert_eq!(shown(&leader), ["1:", "2:", "4: a=4"]);

        read_all(&leader).unwrap().into_iter().for_each(|batch| _ = follower.append_replicated(batch, NOW).unwrap());
        assert_eq!(shown(&follower), shown(&leader));
        assert_eq!(follower.end_of_epoch(LeaderEpoch(0)), leader.end_of_epoch(LeaderEpoch(0)));
        assert!(follower.append(sent(1), LeaderEpoch(4), NOW).unwrap().is_duplicate);
        assert!(follower.append(sent(3), LeaderEpoch(4), NOW).is_err());
    }
}

/// Sets bits of the attributes, and leaves a batch whose CRC is right whatever they claim.
fn flagged(batch: Batch, bits: u8) -> Batch {
    let mut bytes = batch.to_bytes().to_vec();
    bytes[22] |= bits;
    let crc = crc32c::crc32c(&bytes[21..]);
    bytes[17..21].copy_from_slice(&crc.to_be_bytes());
    Batch::split_from(&mut bytes.into()).unwrap()
}

#[test]
fn a_control_batch_neither_replaces_a_record_nor_is_replaced() {
    let rig = Rig::unshared();
    let log = rig.log_with(0, config(prompt()));
    write(&log, &["a=1 b=1"]);
    commit(&log, flagged(keyed("a=commit b=commit", NOW), 1 << 5), 0);
    write(&log, &["b=2"]);
    rig.compact(LATER);
    assert_eq!(shown(&log), ["0: a=1", "2: a=commit b=commit", "4: b=2"]);
}

#[test]
fn a_batch_that_cannot_be_decoded_stays_and_so_do_the_tombstones_after_it() {
    let rig = Rig::unshared();
    let log = rig.log_with(0, config(Compaction { delete_retention_ms: 0, ..prompt() }));
    commit(&log, flagged(keyed("a=1", NOW), Compression::Gzip as u8), 0);
    write(&log, &["b=1", "a", "b=2"]);
    [LATER, LATER + 1, LATER + 2].into_iter().for_each(|now| rig.compact(now));
    let offsets: Vec<_> = read_all(&log).unwrap().iter().map(|batch| batch.header.base_offset.0).collect();
    assert_eq!(offsets, [0, 2, 3]);
    assert!(!rig.store.wants_compaction(LATER + HOUR_MS));
}

#[test]
fn more_keys_than_the_map_holds_take_more_passes_even_within_one_batch() {
    for rig in Rig::both() {
        let log = rig.log_with(0, config(prompt()));
        let all = |value| (0..20).map(|key| format!("{key}={value}")).collect::<Vec<_>>().join(" ");
        write(&log, &[&all(1), &all(2), &all(3)]);
        rig.store.compact(&Cleaner { clock: &|| LATER, map_bytes: 0, is_replicated: &|_| true });
        assert_eq!(shown(&log), [format!("40: {}", all(3))]);
    }
}

#[test]
fn a_log_waits_for_its_dirty_ratio_or_else_its_maximum_lag() {
    for rig in Rig::both() {
        let rules = Compaction { max_lag_ms: 2 * HOUR_MS, ..Compaction::default() };
        let log = rig.log_with(0, LogConfig { segment_ms: 1, ..config(rules) });
        let write_at = |step: i64, records| commit(&log, keyed(records, NOW + 10 * step), 0);
        (0..).zip(["a=1", "a=2", "b=1 c=1 d=1 e=1 f=1 g=1 h=1 i=1", "x=1"]).for_each(|(step, it)| write_at(step, it));
        rig.compact(LATER);
        assert_eq!(shown(&log)[0], "1: a=2");
        write_at(4, "a=3");
        rig.compact(LATER);
        assert_eq!(shown(&log)[0], "1: a=2");
        rig.compact(NOW + 2 * HOUR_MS + 40);
        assert_eq!(shown(&log)[1..], ["10: x=1", "11: a=3"]);
    }
}

#[test]
fn young_records_replace_nothing_and_new_settings_count_at_once() {
    for rig in Rig::both() {
        let log = rig.log(0);
        write(&log, &["a=1", "a=2"]);
        assert!(!rig.store.wants_compaction(LATER));
        log.set_config(Arc::new(config(Compaction::default())));
        rig.compact(LATER);
        assert_eq!(shown(&log).len(), 2, "neither an active segment nor a batch younger than segment.ms is cleaned");
        log.set_config(Arc::new(config(Compaction { min_lag_ms: HOUR_MS, max_lag_ms: HOUR_MS, ..prompt() })));
        rig.compact(LATER - 1);
        assert_eq!(shown(&log).len(), 2);
        rig.compact(LATER);
        assert_eq!(shown(&log), ["1: a=2"]);
    }
}

#[test]
fn small_cleaned_segments_merge_unless_retention_must_tell_them_apart() {
    for (delete, expected) in [(false, 2), (true, 6)] {
        let rig = Rig::unshared();
        let retention_ms = Some(8 * HOUR_MS);
        let log = rig.log_with(0, LogConfig { segment_ms: 1, delete, retention_ms, ..config(Compaction::default()) });
        (0..11).for_each(|key| commit(&log, keyed(&format!("{key}=1"), NOW + key * HOUR_MS), 0));
        assert_eq!(segments(&rig), 11);
        rig.compact(LATER);
        assert_eq!((segments(&rig), shown(&log).len()), (expected, 11));
    }
}

#[test]
fn a_clean_log_costs_nothing_even_after_a_restart() {
    for stop in [FakeDisk::kill, FakeDisk::lose_power] {
        for mut rig in Rig::both() {
            let log = rig.log_with(0, config(prompt()));
            write(&log, &["a=1", "a=2"]);
            rig.compact(LATER);
            log.flush().unwrap();
            let log = rig.restart(stop).remove(0);
            log.set_config(Arc::new(config(prompt())));
            let before = (rig.disk.syncs(), rig.disk.used_bytes());
            rig.compact(LATER);
            assert_eq!(((rig.disk.syncs(), rig.disk.used_bytes()), shown(&log)), (before, vec!["1: a=2".into()]));
            assert!(!rig.store.wants_compaction(Timestamp(i64::MAX - 1)));
        }
    }
}

#[test]
fn a_range_that_is_being_sent_keeps_its_bytes() {
    let rig = Rig::unshared();
    let log = rig.log_with(0, config(prompt()));
    let record = format!("a={}", "v".repeat(20_000));
    write(&log, &[&record, &record]);
    let (before, read) =
        (read_all(&log).unwrap(), Read { offset: Offset(0), limit: Offset(2), max_bytes: 1 << 20, at_least_one: true });
    let range = log.read(read, Wait::Allowed).unwrap().batches;
    assert!(matches!(range, Slice::File(_)));
    rig.compact(LATER);
    assert_eq!((segments(&rig), shown(&log).len()), (2, 1));
    assert!(Batches(range.into_bytes().unwrap()).map(Result::unwrap).eq(before));
}

#[test]
fn an_eager_log_stays_within_a_few_times_its_live_size() {
    let rig = Rig::sharing();
    let log = rig.log_with(0, config(Compaction { is_eager: true, ..Compaction::default() }));
    let round = (0..50).map(|key| format!("{key}={}", "v".repeat(10_000))).collect::<Vec<_>>().join(" ");
    for _ in 0..30 {
        write(&log, &[&round]);
        if rig.store.wants_eager_compaction() {
            assert!(rig.store.compact_eager(&Cleaner { clock: &|| NOW, map_bytes: 1 << 20, is_replicated: &|_| true }));
        }
        assert!(log.size_bytes() < 4 * round.len() as u64 && segments(&rig) <= 2, "{}", log.size_bytes());
    }
}

#[test]
fn a_pass_without_room_leaves_nothing_behind_and_is_tried_again() {
    let rig = Rig::new(StoreConfig { shared_bytes: 0, reserve_bytes: 1, ..StoreConfig::default() });
    let log = rig.log_with(0, config(prompt()));
    let record = format!("a={}", "v".repeat(20_000));
    write(&log, &[&record, &record]);
    rig.disk.set_capacity(Some(rig.disk.used_bytes() + 10_000));
    rig.compact(LATER);
    assert_eq!((segments(&rig), shown(&log).len()), (2, 2));
    write(&log, &["b=1"]);
    rig.disk.set_capacity(None);
    rig.compact(LATER);
    assert_eq!(shown(&log).len(), 2);
    assert_eq!(shown(&log)[1], "2: b=1");
}

#[test]
fn a_key_keeps_a_value_wherever_power_fails_in_a_pass() {
    for (seed, changes) in (0..8).flat_map(|seed| (0..40).map(move |changes| (seed, changes))) {
        let mut rig = Rig::seeded(seed, StoreConfig { shared_bytes: 0, ..StoreConfig::default() });
        let log = rig.log_with(0, LogConfig { segment_bytes: 100, ..config(prompt()) });
        write(&log, &["a=1", "b=1"]);
        log.flush().unwrap();
        write(&log, &["c=1", "a=2"]);
        rig.disk.halt_after(changes);
        rig.compact(LATER);
        _ = rig.store.maintain(LATER);
        let found = shown(&rig.restart(FakeDisk::lose_power)[0]).concat();
        assert!(found.contains("a=") && found.contains("b=1"), "seed {seed}, after {changes} changes: {found}");
    }
}

#[test]
fn replaced_segments_outlast_a_recovery_that_cuts_the_journal_and_dies() {
    let mut rig = Rig::unshared();
    let log = rig.log_with(0, config(prompt()));
    write(&log, &["a=1", "a=2"]);
    rig.compact(LATER);
    let journal = rig.file("", "shared-");
    rig.disk.open(&journal).unwrap().write_at(&[b"torn"], rig.size(&journal)).unwrap();
    for _ in 0..2 {
        assert_eq!(shown(&rig.restart(FakeDisk::kill)[0]), ["1: a=2"]);
    }
    assert_eq!(segments(&rig), 2);
}
