//! Each rule speaks on one side of each of its thresholds, and is silent on the other.

use std::time::Duration;

use klamm_protocol::PartitionIndex;

use super::*;
use crate::stats::telemetry::Reported;
use crate::stats::{GroupFigures, HeatFigures, OpenTransaction, RebalanceFigures, Seen};

const SILENT: [&str; 0] = [];

/// Each as `RULE: EVIDENCE`.
fn said(advice: Vec<Advice>) -> Vec<String> {
    advice.into_iter().map(|Advice { finding, .. }| format!("{}: {}", finding.rule, finding.evidence)).collect()
}

fn on_seen(seen: Seen) -> Vec<String> {
    said(for_client("app", &seen, &[], Some("orders")))
}

fn on_reported(reported: Reported) -> Vec<String> {
    said(for_client("app", &Seen::default(), &[Reported::default(), reported], None))
}

fn batching(batch_rate: f64, records_per_batch_avg: f64, record_size_avg: f64) -> Vec<String> {
    on_seen(Seen { batch_rate, request_rate: batch_rate, records_per_batch_avg, record_size_avg, ..Default::default() })
}

#[test]
fn batches_of_one_record_matter_at_a_high_rate() {
    let evidence = "one-record-batches: 100 batches a second, with 1.4 records of 80 bytes in each.";
    assert_eq!(batching(100.0, 1.4, 80.0), [evidence]);
    assert_eq!(batching(99.0, 1.0, 80.0), SILENT);
    assert_eq!(batching(5000.0, 1.5, 80.0), SILENT);
    let spread = Seen { batch_rate: 500.0, request_rate: 49.0, records_per_batch_avg: 1.0, ..Default::default() };
    assert_eq!(on_seen(spread), SILENT);
}

#[test]
fn records_as_large_as_the_batch_get_their_own_advice() {
    let evidence =
        "records-fill-batches: Records average 8192 bytes, and a batch holds 1.0 of them, 500 times a second.";
    assert_eq!(batching(500.0, 1.0, 8192.0), [evidence]);
    assert_eq!(batching(50.0, 1.0, 8191.0), SILENT);
    let steady = Seen { batch_rate: 99.0, records_per_batch_avg: 1.0, record_size_avg: 10_000.0, ..Default::default() };
    assert_eq!([1.0, 1.5].map(|requests_in_flight| on_seen(Seen { requests_in_flight, ..steady }).len()), [0, 1]);
    assert_eq!(batching(500.0, 4.0, 100_000.0), SILENT);
}

#[test]
fn a_long_wait_is_wasted_on_small_batches() {
    let report = |rate, ms, bytes| Reported {
        request_rate: Some(rate),
        record_queue_time_avg: ms,
        batch_size_avg: bytes,
        ..Default::default()
    };
    let on = |ms, bytes| on_reported(report(1.0, ms, bytes));
    let in_streams =
        |ms| for_client("a-StreamThread-1-producer", &Seen::default(), &[report(9.0, ms, Some(90.0))], None);
    assert_eq!([149.0, 150.0].map(|ms| in_streams(Some(ms)).len()), [0, 1]);
    assert_eq!(on_reported(report(0.9, Some(500.0), Some(90.0))), SILENT);
    let evidence = "long-queue-time: record-queue-time-avg is 50 ms, and batch-size-avg is 4095 bytes.";
    assert_eq!(on(Some(50.0), Some(4095.0)), [evidence]);
    assert_eq!(on(Some(49.0), Some(100.0)), SILENT);
    assert_eq!(on(Some(500.0), Some(4096.0)), SILENT);
    assert_eq!(on(Some(500.0), None), SILENT);
}

#[test]
fn a_buffer_is_nearly_used_up_below_a_tenth() {
    let on = |left| {
        on_reported(Reported { buffer_available_bytes: left, buffer_total_bytes: Some(1000.0), ..Default::default() })
    };
    assert_eq!(on(Some(99.0)), ["buffer-exhausted: buffer-available-bytes is 99, of a buffer.memory of 1000."]);
    assert_eq!(on(Some(100.0)), SILENT);
    assert_eq!(on(None), SILENT);
}

#[test]
fn compression_must_save_something() {
    let on = |batch_rate, compressed_share, compression_ratio| {
        on_seen(Seen {
            batch_rate,
            compressed_share,
            compression_ratio,
            records_per_batch_avg: 9.0,
            ..Default::default()
        })
    };
    assert_eq!(on(10.0, 1.0, 0.95), ["useless-compression: Compressed, its records take 95% of their plain size."]);
    assert_eq!(on(10.0, 1.0, 0.94), SILENT);
    assert_eq!(on(10.0, 0.0, 1.0), SILENT);
    assert_eq!(on(9.0, 1.0, 1.2), SILENT);
}

#[test]
fn weak_acks_count_only_while_they_go_on() {
    let on = |unreplicated_share| on_seen(Seen { unreplicated_share, ..Default::default() });
    let evidence =
        "weak-acks: 50% of its batches went to a replicated topic with acks=1 or acks=0, the last of them to orders.";
    assert_eq!(on(0.5), [evidence]);
    assert_eq!(on(0.0), SILENT);
}

#[test]
fn consumers_beyond_the_partitions_are_idle() {
    let on = |members, partitions| said(for_group(&GroupFigures { members, partitions, ..Default::default() }));
    assert_eq!(on(5, Some(3)), ["idle-consumers: Members: 5. Partitions: 3. With nothing to read: 2."]);
    [(3, Some(3)), (5, Some(0)), (5, None)].into_iter().for_each(|(members, it)| assert_eq!(on(members, it), SILENT));
}

#[test]
fn a_group_keeps_rebalancing_if_it_does_so_often_or_without_end() {
    let on = |members, recent_repeats, seconds: Option<u64>| {
        let rebalances =
            RebalanceFigures { recent_repeats, current: seconds.map(Duration::from_secs), ..Default::default() };
        said(for_group(&GroupFigures { members, rebalances, ..Default::default() }))
    };
    let evidence = "frequent-rebalances: 5 rebalances in 10 minutes, not counting those of scaling up or down.";
    assert_eq!(on(2, 5, None), [evidence]);
    assert_eq!(on(2, 0, Some(60)), ["frequent-rebalances: It has been rebalancing for 60 s."]);
    assert_eq!(on(2, 4, Some(59)), SILENT);
    assert_eq!(on(0, 9, None), SILENT);
}

#[test]
fn a_hot_partition_has_much_a_large_share_and_far_more_than_the_others() {
    let after = |batches, mebibytes: &[f64]| {
        let mut heat = HeatFigures::default();
        for (size, at) in mebibytes.iter().zip(0..) {
            heat.add(HeatFigures::of(PartitionIndex(at), size * 1_048_576.0, batches));
        }
        said(for_topic("orders", &heat))
    };
    let on = |mebibytes: &[f64]| after(50, mebibytes);
    assert_eq!([31.0, 32.0].map(|burst| after(49, &[0.0, burst]).len()), [0, 1]);
    let evidence = "hot-partition: Partition 1 took 80% of the recent bytes of the 2 partitions that are held here.";
    assert_eq!(on(&[1.0, 4.0]), [evidence]);
    assert_eq!(on(&[1.0, 3.9]), SILENT);
    assert_eq!(on(&[0.0, 0.015]), SILENT);
    assert_eq!(on(&[100.0]), SILENT);
    assert_eq!(on(&[[5.0; 5], [0.0; 5], [0.0; 5], [0.0; 5], [0.0; 5]].concat()), SILENT);
}

#[test]
fn a_transaction_is_left_open_after_fifteen_seconds() {
    let on = |seconds| {
        let (age, timeout) = (Duration::from_secs(seconds), Duration::from_secs(60));
        said(for_transaction(&OpenTransaction { id: "t".into(), age, timeout, partitions: 2 }))
    };
    assert_eq!(on(15), ["open-transaction: Open for 15 s, and aborted only after 60 s. Partitions held back: 2."]);
    assert_eq!(on(14), SILENT);
}
