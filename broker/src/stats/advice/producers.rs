//! Rules about producers. No client tells its `batch.size` or `linger.ms`, so they go by Java's defaults.

use super::{About, Advice, Finding};
use crate::stats::Seen;
use crate::stats::telemetry::Reported;

const DEFAULT_BATCH_BYTES: f64 = 16_384.0;
/// Two such records do not fit into one batch.
const LARGE_RECORD_BYTES: f64 = DEFAULT_BATCH_BYTES / 2.0;
const SMALL_BATCH_BYTES: f64 = DEFAULT_BATCH_BYTES / 4.0;
/// A mean below this says that most batches hold one record.
const ONE_RECORD: f64 = 1.5;
/// Batches a second. Below them, what batching could save is not worth a word.
const HIGH_RATE: f64 = 100.0;
const STEADY_RATE: f64 = 10.0;
/// Requests a second. A client that sends fewer lingers already, and spreads its records over many partitions.
const HASTY_RATE: f64 = 50.0;
const QUIET_RATE: f64 = 1.0;
/// Requests in flight. Above it they overlap, so records wait and could share a batch.
const OVERLAP: f64 = 1.5;
const LONG_QUEUE_MS: f64 = 50.0;
/// Kafka Streams names its producers so, and lingers for 100 ms by design.
const STREAMS: &str = "-StreamThread-";
const LONG_QUEUE_IN_STREAMS_MS: f64 = 150.0;
const NEARLY_EMPTY: f64 = 0.1;
const NO_SAVING: f64 = 0.95;
const MOSTLY: f64 = 0.5;

/// `reports` has one for each process with this client id. `unreplicated_topic` is one that the client has written to
/// without waiting for its followers.
pub(crate) fn for_client(id: &str, seen: &Seen, reports: &[Reported], unreplicated_topic: Option<&str>) -> Vec<Advice> {
    let findings = [
        one_record_batches(seen),
        large_records(seen),
        reports.iter().find_map(|reported| long_queue_time(id, seen, reported)),
        reports.iter().find_map(full_buffer),
        useless_compression(seen),
        unreplicated_topic.and_then(|topic| weak_acks(seen, topic)),
    ];
    About::Client.advise(id, findings)
}

fn one_record_batches(seen: &Seen) -> Option<Finding> {
    let Seen { batch_rate, request_rate, records_per_batch_avg, record_size_avg, .. } = *seen;
    let is_hasty = batch_rate >= HIGH_RATE && request_rate >= HASTY_RATE;
    (is_hasty && records_per_batch_avg < ONE_RECORD && record_size_avg < LARGE_RECORD_BYTES).then(|| Finding {
        rule: "one-record-batches",
        finding: "It sends batches of one record at a high rate.",
        evidence: format!(
            "{batch_rate:.0} batches a second, with {records_per_batch_avg:.1} records of {record_size_avg:.0} bytes in each."
        ),
        change: "Raise linger.ms, say to 10, keep batch.size at 16384 or more, and do not wait for each send.",
    })
}

fn large_records(seen: &Seen) -> Option<Finding> {
    let Seen { batch_rate, requests_in_flight, records_per_batch_avg, record_size_avg, .. } = *seen;
    let could_share = batch_rate >= HIGH_RATE || (batch_rate >= STEADY_RATE && requests_in_flight >= OVERLAP);
    (could_share && records_per_batch_avg < ONE_RECORD && record_size_avg >= LARGE_RECORD_BYTES).then(|| Finding {
        rule: "records-fill-batches",
        finding: "Its records are as large as its batches.",
        evidence: format!(
            "Records average {record_size_avg:.0} bytes, and a batch holds {records_per_batch_avg:.1} of them, \
             {batch_rate:.0} times a second."
        ),
        change: "Raise batch.size to several times the size of a record, with a linger.ms above 0.",
    })
}

fn long_queue_time(id: &str, seen: &Seen, reported: &Reported) -> Option<Finding> {
    let (queue_ms, batch_bytes) = (reported.record_queue_time_avg?, reported.batch_size_avg?);
    let is_busy = seen.request_rate.max(reported.request_rate.unwrap_or_default()) >= QUIET_RATE;
    let long_ms = if id.contains(STREAMS) { LONG_QUEUE_IN_STREAMS_MS } else { LONG_QUEUE_MS };
    (is_busy && queue_ms >= long_ms && batch_bytes < SMALL_BATCH_BYTES).then(|| Finding {
        rule: "long-queue-time",
        finding: "Its records wait long, and still leave in small batches.",
        evidence: format!("record-queue-time-avg is {queue_ms:.0} ms, and batch-size-avg is {batch_bytes:.0} bytes."),
        change: "If linger.ms is about that long, lower it, since the wait fills no batch. Otherwise raise batch.size.",
    })
}

fn full_buffer(reported: &Reported) -> Option<Finding> {
    let (available, total) = (reported.buffer_available_bytes?, reported.buffer_total_bytes?);
    (available < total * NEARLY_EMPTY).then(|| Finding {
        rule: "buffer-exhausted",
        finding: "Its buffer is nearly used up, and then send() blocks.",
        evidence: format!("buffer-available-bytes is {available:.0}, of a buffer.memory of {total:.0}."),
        change: "Raise buffer.memory if the load comes in bursts, or if many partitions each hold a batch.size of it. \
                 Otherwise the client sends more than gets through: raise batch.size, or set compression.type.",
    })
}

fn useless_compression(&Seen { batch_rate, compressed_share, compression_ratio, .. }: &Seen) -> Option<Finding> {
    (batch_rate >= STEADY_RATE && compressed_share >= MOSTLY && compression_ratio >= NO_SAVING).then(|| Finding {
        rule: "useless-compression",
        finding: "Its compression saves nothing.",
        evidence: format!("Compressed, its records take {:.0}% of their plain size.", compression_ratio * 100.0),
        change: "Set compression.type=none if the data is random or compressed already. If batches are small, raise linger.ms.",
    })
}

fn weak_acks(seen: &Seen, topic: &str) -> Option<Finding> {
    (seen.unreplicated_share > 0.0).then(|| Finding {
        rule: "weak-acks",
        finding: "It does not wait for replicas, so a failover can lose records that it takes for written.",
        evidence: format!(
            "{:.0}% of its batches went to a replicated topic with acks=1 or acks=0, the last of them to {topic}.",
            seen.unreplicated_share * 100.0
        ),
        change: "Set acks=all.",
    })
}
