//! Idempotence.

use klamm_protocol::{LeaderEpoch, Offset, Timestamp};
use klamm_storage::disk::FakeDisk;
use klamm_storage::{AppendError, Log, LogConfig, StoreConfig};

use crate::rig::{NOW, Rig, batch_of, fill};
use Outcome::{Duplicate, OutOfOrder, Stale, Stored};

const DAY_MS: i64 = 86_400_000;

#[derive(Debug, PartialEq)]
enum Outcome {
    Stored(i64),
    Duplicate(i64),
    OutOfOrder,
    Stale,
}

/// Sends `records` as the producer (id, epoch, sequence).
fn send_at(log: &Log, producer: (i64, i16, i32), records: usize, now: Timestamp) -> Outcome {
    match log.append(batch_of(&vec![NOW; records], b"value", Some(producer)), LeaderEpoch(0), now) {
        Ok(appended) if appended.is_duplicate => Duplicate(appended.base_offset.0),
        Ok(appended) => Stored(appended.base_offset.0),
        Err(AppendError::OutOfOrderSequence { .. }) => OutOfOrder,
        Err(AppendError::StaleProducerEpoch { .. }) => Stale,
        Err(error) => panic!("{error}"),
    }
}

fn send(log: &Log, producer: (i64, i16, i32), records: usize) -> Outcome {
    send_at(log, producer, records, NOW)
}

#[test]
fn only_an_exact_retry_of_the_last_five_batches_is_a_duplicate() {
    let log = Rig::sharing().log(0);
    for index in 0..6 {
        assert_eq!(send(&log, (1, 0, 2 * index), 2), Stored(2 * i64::from(index)));
    }
    assert_eq!(send(&log, (1, 0, 2), 2), Duplicate(2));
    assert_eq!(send(&log, (1, 0, 0), 2), OutOfOrder);
    assert_eq!(send(&log, (1, 0, 10), 1), OutOfOrder);
    assert_eq!(send(&log, (1, 0, 13), 1), OutOfOrder);
    assert_eq!(log.offsets().end, Offset(12));
}

#[test]
fn an_unknown_producer_may_start_anywhere_unless_the_log_is_new() {
    let log = Rig::sharing().log(0);
    assert_eq!(send(&log, (1, 0, 5), 1), OutOfOrder);
    assert_eq!(send(&log, (1, 0, 0), 1), Stored(0));
    assert_eq!(send(&log, (2, 3, 77), 1), Stored(1));
}

#[test]
fn a_new_epoch_starts_at_zero_and_fences_the_old() {
    let log = Rig::sharing().log(0);
    assert_eq!(send(&log, (1, 0, 0), 1), Stored(0));
    assert_eq!(send(&log, (1, 1, 1), 1), OutOfOrder);
    assert_eq!(send(&log, (1, 1, 0), 1), Stored(1));
    assert_eq!(send(&log, (1, 0, 1), 1), Stale);
}

#[test]
fn sequences_wrap_to_zero() {
    let log = Rig::sharing().log(0);
    fill(&log, 1, 1);
    assert_eq!(send(&log, (1, 0, i32::MAX - 1), 3), Stored(1));
    assert_eq!(send(&log, (1, 0, 1), 1), Stored(4));
    assert_eq!(send(&log, (1, 0, i32::MAX - 1), 3), Duplicate(1));
}

#[test]
fn a_follower_learns_the_window_from_the_batches() {
    let log = Rig::sharing().log(0);
    let mut batch = batch_of(&[NOW], b"value", Some((1, 0, 9)));
    (batch.header.base_offset, batch.header.leader_epoch) = (Offset(4), LeaderEpoch(0));
    log.append_replicated(batch.clone(), NOW).unwrap();
    assert!(matches!(log.append_replicated(batch, NOW), Err(AppendError::OffsetsOutOfOrder { .. })));
    assert_eq!(send(&log, (1, 0, 9), 1), Duplicate(4));
}

#[test]
fn producers_outlive_retention_and_expire_by_their_own_timer() {
    for mut rig in Rig::both() {
        let log = rig.log_with(0, LogConfig { retention_ms: Some(1), ..LogConfig::default() });
        assert_eq!([send(&log, (1, 0, 0), 1), send(&log, (2, 0, 0), 1)], [Stored(0), Stored(1)]);
        log.advance_high_watermark(Offset(2));
        assert_eq!(rig.store.enforce_retention(NOW + 2).len(), 1);

        let log = rig.restart(FakeDisk::kill).remove(0);
        assert_eq!((log.offsets().start, log.size_bytes()), (Offset(2), 0));
        for producer in [1, 2] {
            assert_eq!(send_at(&log, (producer, 0, 0), 1, NOW + DAY_MS - 1), Duplicate(producer - 1));
            assert_eq!(send_at(&log, (producer, 0, 7), 1, NOW + DAY_MS), Stored(producer + 1));
        }
    }
}

#[test]
fn truncation_brings_back_a_producer_from_an_earlier_segment() {
    for rig in Rig::both() {
        let log = rig.log_with(0, LogConfig { segment_bytes: 1000, ..LogConfig::default() });
        assert_eq!(send(&log, (1, 0, 0), 1), Stored(0));
        fill(&log, 20, 100);
        (0..8).for_each(|sequence| assert_ne!(send(&log, (1, 1, sequence), 1), OutOfOrder));
        assert_eq!(log.truncate(Offset(21)).unwrap(), Offset(21));
        assert_eq!(send(&log, (1, 0, 0), 1), Duplicate(0));
        assert_eq!(send(&log, (1, 0, 1), 1), Stored(21));
    }
}

#[test]
fn past_the_cap_the_longest_idle_producers_are_forgotten() {
    let rig = Rig::new(StoreConfig { max_producers: 8, ..StoreConfig::default() });
    let log = rig.log(0);
    (0..12).for_each(|producer| assert_eq!(send_at(&log, (producer, 0, 0), 1, NOW + producer), Stored(producer)));
    rig.store.maintain(NOW).unwrap();
    let is_known = |producer: &i64| send(&log, (*producer, 0, 5), 1) == OutOfOrder;
    assert_eq!((0..12).filter(is_known).collect::<Vec<_>>(), [0, 5, 6, 7, 8, 9, 10, 11]);
}

#[test]
fn at_twice_the_cap_new_producers_wait_until_others_are_forgotten() {
    let rig = Rig::new(StoreConfig { max_producers: 4, ..StoreConfig::default() });
    let log = rig.log(0);
    (0..9).for_each(|producer| assert_eq!(send(&log, (producer, 0, 0), 1), Stored(producer)));
    let refused = log.append(batch_of(&[NOW], b"value", Some((9, 0, 0))), LeaderEpoch(0), NOW);
    assert!(matches!(refused, Err(AppendError::TooManyProducers { count: 8 })));
    assert_eq!(send(&log, (8, 0, 1), 1), Stored(9));
    rig.store.maintain(NOW).unwrap();
    assert_eq!(send(&log, (9, 0, 0), 1), Stored(10));
}
