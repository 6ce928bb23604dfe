//! Transactions in a log: what is stable, what is aborted, and what compaction makes of both.

mod random;

use std::collections::BTreeSet;

use klamm_protocol::records::{Batch, BatchBuilder, Batches, Compression, Marker, Producer, Record, Verdict};
use klamm_protocol::{LeaderEpoch, Offset, ProducerEpoch, ProducerId, Timestamp};
use klamm_storage::disk::{Disk, FakeDisk};
use klamm_storage::{AppendError, Cleaner, Compaction, Log, LogConfig, Read, ReadError, StoreConfig, Wait};

use crate::rig::{NOW, Rig, batch_of, read_all};

const HOUR_MS: i64 = 3_600_000;

fn producer(id: i64, epoch: i16) -> Producer {
    Producer { id: ProducerId(id), epoch: ProducerEpoch(epoch) }
}

fn record(producer: Producer, sequence: i32, key: &[u8], value: &[u8], now: Timestamp) -> Batch {
    let mut builder = BatchBuilder::new().producer(producer.id, producer.epoch, sequence).transactional();
    builder.push(now, Some(key), Some(value));
    builder.build(Compression::None)
}

fn marker(producer: Producer, verdict: Verdict, now: Timestamp) -> Batch {
    Marker { producer, verdict, coordinator_epoch: LeaderEpoch(3) }.to_batch(now)
}

fn commit(log: &Log, batch: Batch) {
    log.advance_high_watermark(log.append(batch, LeaderEpoch(0), NOW).unwrap().end_offset);
}

/// A transaction of one record, under an epoch of its own.
fn transact(log: &Log, (id, epoch): (i64, i16), key: &str, verdict: Verdict) {
    commit(log, record(producer(id, epoch), 0, key.as_bytes(), b"value", NOW));
    commit(log, marker(producer(id, epoch + 1), verdict, NOW));
}

fn compacted() -> LogConfig {
    let rules = Compaction { max_lag_ms: 1, delete_retention_ms: HOUR_MS, ..Compaction::default() };
    LogConfig { delete: false, compaction: Some(rules), ..LogConfig::default() }
}

fn compact(rig: &Rig, now: Timestamp, is_replicated: bool) {
    rig.store.compact(&Cleaner { clock: &|| now, map_bytes: 1 << 20, is_replicated: &|_| is_replicated });
}

/// What a `read_committed` consumer makes of the log, by the rule of Kafka's clients.
fn consume(log: &Log, mut offset: Offset, max_bytes: usize) -> Result<Vec<Record>, ReadError> {
    let mut records = Vec::new();
    loop {
        let read = Read { offset, limit: Offset(i64::MAX), max_bytes, at_least_one: true };
        let mut excerpt = log.read_committed(read, Wait::Allowed)?;
        let mut aborting = BTreeSet::new();
        for batch in Batches(excerpt.batches.into_bytes().unwrap()).map(Result::unwrap) {
            let header = batch.header;
            let begun = excerpt.aborted.extract_if(.., |aborted| aborted.first <= header.last_offset());
            aborting.extend(begun.map(|aborted| aborted.producer));
            if batch.marker().is_some_and(|marker| marker.verdict == Verdict::Abort) {
                aborting.remove(&header.producer_id);
            } else if !header.is_control() && !aborting.contains(&header.producer_id) {
                records.extend(batch.records().unwrap());
            }
        }
        if excerpt.reached_limit {
            return Ok(records);
        }
        offset = excerpt.next_offset;
    }
}

fn visible(log: &Log) -> Vec<i64> {
    consume(log, log.offsets().start, 1 << 20).unwrap().iter().map(|record| record.offset.0).collect()
}

/// The offsets of the batches that have a record, markers included.
fn stored(log: &Log) -> Vec<i64> {
    let headers = read_all(log).unwrap().into_iter().map(|batch| batch.header);
    headers.filter(|header| header.record_count > 0).map(|header| header.base_offset.0).collect()
}

#[test]
fn a_transaction_is_stable_once_its_marker_is_committed() {
    for rig in Rig::both() {
        let log = rig.log(0);
        transact(&log, (1, 0), "a", Verdict::Commit);
        commit(&log, record(producer(2, 0), 0, b"b", b"", NOW));
        transact(&log, (1, 1), "c", Verdict::Commit);
        log.append(marker(producer(2, 0), Verdict::Abort, NOW), LeaderEpoch(0), NOW).unwrap();
        assert_eq!((log.offsets().last_stable, visible(&log)), (Offset(2), vec![0]));
        log.advance_high_watermark(Offset(6));
        assert_eq!((log.offsets().last_stable, visible(&log)), (Offset(6), vec![0, 3]));
    }
}

#[test]
fn the_sequence_of_an_aborted_batch_is_no_retry() {
    let (rig, sender) = (Rig::sharing(), producer(1, 0));
    let log = rig.log(0);
    let send = |sequence| log.append(record(sender, sequence, b"k", b"v", NOW), LeaderEpoch(0), NOW);
    send(0).unwrap();
    assert!(send(0).unwrap().is_duplicate);
    commit(&log, marker(sender, Verdict::Abort, NOW));
    commit(&log, marker(sender, Verdict::Commit, NOW));
    assert!(matches!(send(0), Err(AppendError::OutOfOrderSequence { expected: 1, .. })));
    assert!(!send(1).unwrap().is_duplicate);
}

#[test]
fn a_marker_with_a_new_epoch_fences_the_old_one() {
    let rig = Rig::sharing();
    let log = rig.log(0);
    transact(&log, (1, 0), "a", Verdict::Abort);
    let send = |epoch, sequence| log.append(record(producer(1, epoch), sequence, b"", b"", NOW), LeaderEpoch(0), NOW);
    assert!(matches!(send(0, 1), Err(AppendError::StaleProducerEpoch { .. })));
    assert!(matches!(send(1, 1), Err(AppendError::OutOfOrderSequence { expected: 0, .. })));
    send(1, 0).unwrap();
    let plain = batch_of(&[NOW], b"", Some((1, 1, 1)));
    assert!(matches!(log.append(plain, LeaderEpoch(0), NOW), Err(AppendError::OutsideTransaction { .. })));
}

#[test]
fn a_producer_within_a_transaction_neither_expires_nor_is_evicted() {
    let rig = Rig::new(StoreConfig { max_producers: 4, producer_id_expiration_ms: 10, ..StoreConfig::default() });
    let log = rig.log(0);
    transact(&log, (1, 0), "a", Verdict::Commit);
    // These are the first in line to be forgotten.
    (2..=4).for_each(|id| commit(&log, record(producer(id, 0), 0, b"", b"", NOW)));
    (5..=9).for_each(|id| transact(&log, (id, 0), "a", Verdict::Commit));
    rig.store.maintain(NOW).unwrap();
    let known: Vec<_> = log.producers(NOW).iter().map(|state| state.producer.id.0).collect();
    assert_eq!(known, [1, 2, 3, 4, 6, 7, 8, 9]);
    rig.store.enforce_retention(NOW + HOUR_MS);
    let open: Vec<_> = log.producers(NOW + HOUR_MS).iter().map(|state| state.open_since).collect();
    assert_eq!(open, [2, 3, 4].map(|offset| Some(Offset(offset))));
}

#[test]
fn many_aborts_end_a_segment_and_move_to_its_successor() {
    let mut rig = Rig::unshared();
    let log = rig.log(0);
    commit(&log, record(producer(2, 0), 0, b"long", b"", NOW));
    (0..5000).for_each(|epoch| transact(&log, (1, epoch), "a", Verdict::Abort));
    commit(&log, marker(producer(2, 0), Verdict::Abort, NOW));
    transact(&log, (1, 5000), "a", Verdict::Commit);
    let file = rig.file("segments", ".aborted");
    assert_eq!(visible(&log), [10_002]);

    let log = rig.restart(FakeDisk::kill).remove(0);
    log.advance_high_watermark(log.offsets().end);
    assert_eq!(visible(&log), [10_002]);

    // Without its index, the log cannot tell which records to hide.
    rig.disk.open(&file).unwrap().write_at(&[b"damage"], 100).unwrap();
    assert!(consume(&log, Offset(0), 1 << 20).unwrap_err().to_string().contains(".aborted"));
}

#[test]
fn compaction_drops_aborted_records_and_stops_at_an_open_transaction() {
    for rig in Rig::both() {
        let log = rig.log_with(0, compacted());
        transact(&log, (1, 0), "a", Verdict::Commit);
        transact(&log, (1, 1), "a", Verdict::Abort);
        compact(&rig, NOW + 1, true);
        commit(&log, record(producer(2, 0), 0, b"a", b"", NOW));
        transact(&log, (1, 2), "a", Verdict::Commit);
        compact(&rig, NOW + 2, true);
        assert_eq!(stored(&log), [0, 1, 3, 4, 5, 6]);
        assert_eq!(visible(&log), [0]);
    }
}

#[test]
fn a_marker_outlives_its_records_by_the_delete_retention_and_any_absent_replica() {
    for rig in Rig::both() {
        let log = rig.log_with(0, compacted());
        // The key is that of a commit marker.
        transact(&log, (1, 0), "\0\0\0\u{1}", Verdict::Commit);
        transact(&log, (2, 0), "b", Verdict::Abort);
        transact(&log, (1, 1), "\0\0\0\u{1}", Verdict::Commit);
        compact(&rig, NOW + 1, true);
        assert_eq!(stored(&log), [1, 3, 4, 5]);
        compact(&rig, NOW + HOUR_MS, true);
        compact(&rig, NOW + 2 * HOUR_MS, false);
        assert_eq!(stored(&log), [1, 3, 4, 5]);
        compact(&rig, NOW + 3 * HOUR_MS, true);
        assert_eq!(stored(&log), [4, 5]);

        // What is left still tells a new replica of each producer's epoch.
        let copy = rig.log(1);
        read_all(&log).unwrap().into_iter().for_each(|batch| _ = copy.append_replicated(batch, NOW).unwrap());
        let epochs = |log: &Log| [1, 2].map(|id| log.producer(ProducerId(id), NOW).unwrap().producer.epoch.0);
        assert_eq!((epochs(&log), epochs(&copy)), ([2, 1], [2, 1]));
    }
}

#[test]
fn cutting_a_committed_marker_reopens_its_transaction_though_compaction_has_passed_its_start() {
    let rig = Rig::unshared();
    let log = rig.log_with(0, compacted());
    commit(&log, record(producer(1, 0), 0, b"a", b"", NOW));
    compact(&rig, NOW + 1, true);
    for batch in [record(producer(1, 0), 1, b"b", b"", NOW + 1), marker(producer(1, 0), Verdict::Abort, NOW + 1)] {
        commit(&log, batch);
    }
    compact(&rig, NOW + 1, true);
    assert_eq!(stored(&log), [1, 2]);
    log.truncate(Offset(2)).unwrap();
    assert_eq!((log.offsets().last_stable, visible(&log)), (Offset(0), vec![]));
}
