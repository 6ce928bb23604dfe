//! The series that `/metrics` has, and where each one's samples come from.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use klamm_protocol::NodeId;
use klamm_raft::quorum::Role;

use super::series::{Read, Series, Value, series};
use super::subjects::{ClientMetric, Committed, Group, Instance, Omitted, On, Producer};
use crate::cluster::{BrokerFigures, NodeFigures, PartitionFigures, Sums, TopicFigures};
use crate::stats::ApiFigures;

series! { OF_THE_SCRAPE, |it: Omitted|
    /// The partitions, topics, groups and offsets that this scrape left out. `?topic=NAME` gives all of one topic.
    "klamm_scrape_omitted" by "kind" =>
        [("partitions", it.partitions), ("topics", it.topics), ("groups", it.groups), ("offsets", it.offsets)];
}

series! { OF_NODES, |it: NodeFigures|
    /// Bytes of the batches copied from leaders.
    "klamm_node_replication_bytes_in_total" =>
        it.broker.as_ref().map_or(0, |broker| broker.replicas.replication.bytes_in.load(Relaxed));
    /// Bytes of the batches sent to followers.
    "klamm_node_replication_bytes_out_total" =>
        it.broker.as_ref().map_or(0, |broker| broker.replicas.replication.bytes_out.load(Relaxed));
    /// Partitions that this node leads, and whose ISR is smaller than their replication factor.
    "klamm_node_under_replicated_partitions" => it.under_replicated;
    /// Partitions of the whole cluster that have no leader.
    "klamm_node_offline_partitions" => it.offline;
    /// 1 for this node's role (leader, follower or observer), and 0 for the others.
    "klamm_quorum_role" by "role" => [("leader", Role::Leader), ("follower", Role::Follower), ("observer", Role::Observer)]
        .map(|(name, role)| (name, role == it.quorum.role));
    /// The active controller's id, or -1 if this node knows none.
    "klamm_quorum_leader" => it.quorum.leader.unwrap_or(NodeId::NONE).0;
    /// The quorum's epoch, which each election raises.
    "klamm_quorum_epoch" => it.quorum.epoch;
    /// How far this node has applied the metadata log.
    "klamm_quorum_position" => it.quorum.position;
}

series! { OF_BROKERS, |on: On<BrokerFigures>|
    /// Records taken from producers.
    "klamm_node_records_in_total" => on.it.stats.producers.total().records;
    /// Bytes of the batches taken from producers.
    "klamm_node_bytes_in_total" => on.it.stats.producers.total().bytes;
    /// Bytes of the batches sent to consumers.
    "klamm_node_bytes_out_total" => on.it.replicas.activity.bytes_out.load(Relaxed);
    /// Open connections from clients and from other brokers.
    "klamm_node_connections" => on.it.stats.connections.load(Relaxed);
    /// Open transactions that this node coordinates.
    "klamm_node_open_transactions" => on.it.open_transactions;
    /// Rounds of compaction.
    "klamm_node_cleaner_rounds_total" => on.it.replicas.activity.cleaner_rounds.load(Relaxed);
    /// The time that they took.
    "klamm_node_cleaner_seconds_total" => Duration::from_micros(on.it.replicas.activity.cleaner_micros.load(Relaxed));
    /// Produce requests of clients that have no series, since `klamm.metrics.max.clients` others do.
    "klamm_node_unlisted_requests_total" => on.it.stats.producers.unlisted_requests();
    /// Values that clients pushed, and that there was no room for.
    "klamm_node_dropped_client_metrics_total" => on.it.stats.telemetry.dropped_points();
    /// Requests that were over a quota (produce or fetch).
    "klamm_node_throttled_requests_total" by "quota" => on.it.stats.rates.throttles().map(|(kind, it)| (kind, it.count));
    /// The throttle times that they were given.
    "klamm_node_throttle_seconds_total" by "quota" => on.it.stats.rates.throttles().map(|(kind, it)| (kind, it.time));
}

series! { OF_LOGS, |on: On<Sums>|
    /// The partitions of which this node holds a replica.
    "klamm_node_replicas" => on.it.replicas;
    /// The partitions that it leads.
    "klamm_node_leaders" => on.it.leaders;
    /// The bytes of the batches that its logs hold.
    "klamm_node_size_bytes" => on.it.size_bytes;
}

series! { OF_APIS, |on: On<ApiFigures>|
    /// Requests that have ended.
    "klamm_requests_total" => on.it.durations.count();
    /// Those that failed, by the first error in the reply, or CONNECTION_CLOSED.
    "klamm_request_errors_total" by "error" => on.it.failures();
    /// From a request's turn until its reply is encoded. It includes waits for records, replicas and members.
    "klamm_request_duration_seconds" histogram => on.it.durations;
}

series! { OF_TOPICS, |it: TopicFigures|
    /// The partitions of which this node holds a replica.
    "klamm_topic_replicas" => it.sums.replicas;
    /// The partitions that it leads.
    "klamm_topic_leaders" => it.sums.leaders;
    /// The offsets that consumers can read in those that it leads.
    "klamm_topic_offsets" => it.sums.offsets;
    /// The bytes of the batches that its replicas hold.
    "klamm_topic_size_bytes" => it.sums.size_bytes;
    /// Records appended, copies from leaders included.
    "klamm_topic_records_in_total" => it.sums.records_in;
    /// Batches appended, likewise.
    "klamm_topic_batches_in_total" => it.sums.batches_in;
    /// Bytes of those batches.
    "klamm_topic_bytes_in_total" => it.sums.bytes_in;
    /// Bytes of the batches sent to consumers.
    "klamm_topic_bytes_out_total" => it.sums.bytes_out;
}

series! { OF_PARTITIONS, |it: PartitionFigures|
    /// The first offset that can be read.
    "klamm_partition_log_start_offset" => it.log.log_start_offset.0;
    /// The offset that the next record will get.
    "klamm_partition_log_end_offset" => it.log.log_end_offset.0;
    /// The offset up to which consumers may read.
    "klamm_partition_high_watermark" => it.log.high_watermark.0;
    /// The bytes of the batches that the log holds.
    "klamm_partition_size_bytes" => it.log.size_bytes;
    /// Records appended.
    "klamm_partition_records_in_total" => it.log.traffic.records_in;
    /// Batches appended.
    "klamm_partition_batches_in_total" => it.log.traffic.batches_in;
    /// Bytes of the batches appended.
    "klamm_partition_bytes_in_total" => it.log.traffic.bytes_in;
    /// Bytes of the batches sent to consumers.
    "klamm_partition_bytes_out_total" => it.log.traffic.bytes_out;
    /// The leader's id, or -1 if there is none.
    "klamm_partition_leader" => it.leader.unwrap_or(NodeId::NONE).0;
    /// The replicas that are in sync.
    "klamm_partition_isr_size" => it.isr_size;
    /// At the leader, the offsets by which a follower is behind, once it has fetched.
    "klamm_partition_follower_lag" by "follower" => it.follower_lags();
}

series! { OF_GROUPS, |on: Group|
    /// The group's members.
    "klamm_group_members" => on.it.0.members;
    /// The sum of `klamm_group_lag` over all partitions, omitted ones too. It is left out while one is unknown.
    "klamm_group_total_lag" => on.it.1;
    /// 1 while a rebalance is under way, otherwise 0.
    "klamm_group_rebalancing" => on.it.0.rebalances.current.is_some();
    /// Rebalances that have ended with every member holding its assignment.
    "klamm_group_rebalances_total" => on.it.0.rebalances.completed;
    /// The time that they took.
    "klamm_group_rebalance_seconds_total" => on.it.0.rebalances.total;
    /// The time that the last one took.
    "klamm_group_last_rebalance_seconds" => on.it.0.rebalances.last;
}

series! { OF_OFFSETS, |it: Committed|
    /// The offset that the group has committed.
    "klamm_group_committed_offset" => it.commit.offset.0;
    /// The offsets from there to the high watermark. It is left out while the leader does not answer.
    "klamm_group_lag" => it.commit.lag();
}

series! { OF_PRODUCERS, |on: Producer|
    /// Produce requests.
    "klamm_producer_requests_total" => on.it.0.total.requests;
    /// The time that they took in the broker.
    "klamm_producer_request_seconds_total" => on.it.0.total.latency;
    /// Batches that a log took.
    "klamm_producer_batches_total" => on.it.0.total.batches;
    /// Their records.
    "klamm_producer_records_total" => on.it.0.total.records;
    /// Their bytes, as they were sent.
    "klamm_producer_bytes_total" => on.it.0.total.bytes;
    /// The bytes of their records, without compression.
    "klamm_producer_record_bytes_total" => on.it.0.total.record_bytes;
    /// The average batch, as it was sent.
    "klamm_producer_batch_size_bytes" => on.it.1.map(|seen| seen.batch_size_avg);
    /// The average number of records in a request.
    "klamm_producer_records_per_request" => on.it.1.map(|seen| seen.records_per_request_avg);
    /// The average record, without compression.
    "klamm_producer_record_size_bytes" => on.it.1.map(|seen| seen.record_size_avg);
    /// Requests a second.
    "klamm_producer_request_rate" => on.it.1.map(|seen| seen.request_rate);
    /// On average, the unanswered requests on a connection as one had its turn, that one included.
    "klamm_producer_requests_in_flight" => on.it.1.map(|seen| seen.requests_in_flight);
    /// The average time of a request in the broker.
    "klamm_producer_request_latency_seconds" => on.it.1.map(|seen| seen.request_latency_avg_ms / 1e3);
    /// The records' bytes as they were sent, over those without compression.
    "klamm_producer_compression_ratio" => on.it.1.map(|seen| seen.compression_ratio);
}

series! { OF_CLIENTS, |it: Arc<Instance>|
    /// The producer's `batch-size-avg`.
    "klamm_client_batch_size_avg_bytes" => it.reported.batch_size_avg;
    /// Its `records-per-request-avg`.
    "klamm_client_records_per_request_avg" => it.reported.records_per_request_avg;
    /// Its `record-size-avg`.
    "klamm_client_record_size_avg_bytes" => it.reported.record_size_avg;
    /// Its `buffer-available-bytes`.
    "klamm_client_buffer_available_bytes" => it.reported.buffer_available_bytes;
    /// Its `buffer-total-bytes`, which is `buffer.memory`.
    "klamm_client_buffer_memory_bytes" => it.reported.buffer_total_bytes;
    /// Its `record-queue-time-avg`.
    "klamm_client_record_queue_time_avg_seconds" => it.reported.record_queue_time_avg.map(|ms| ms / 1e3);
    /// Its `request-rate`.
    "klamm_client_request_rate" => it.reported.request_rate;
    /// Its `requests-in-flight`.
    "klamm_client_requests_in_flight" => it.reported.requests_in_flight;
    /// Its `request-latency-avg`.
    "klamm_client_request_latency_avg_seconds" => it.reported.request_latency_avg.map(|ms| ms / 1e3);
}

series! { OF_CLIENT_METRICS, |it: ClientMetric|
    /// Any other gauge or sum that a subscription asks for, in the client's units. It has the labels `name` and `attributes`.
    "klamm_client_metric" => it.point().value;
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows<S>(table: &[Series<S>]) -> String {
        let row = |series: &Series<S>| {
            let label = match series.read {
                Read::ByLabel(label, _) => format!("{{{label}}}"),
                _ => String::new(),
            };
            format!("| `{}{label}` | {} | {} |\n", series.name, series.kind(), series.help())
        };
        table.iter().map(row).collect()
    }

    #[test]
    fn the_docs_list_every_series() {
        let page = include_str!("../../../../docs/metrics.md");
        let listed: String = page.split_inclusive('\n').filter(|line| line.starts_with("| `klamm_")).collect();
        let tables = [
            rows(OF_NODES),
            rows(OF_BROKERS),
            rows(OF_LOGS),
            rows(OF_APIS),
            rows(OF_TOPICS),
            rows(OF_PARTITIONS),
            rows(OF_GROUPS),
            rows(OF_OFFSETS),
            rows(OF_PRODUCERS),
            rows(OF_CLIENTS),
            rows(OF_CLIENT_METRICS),
            rows(OF_THE_SCRAPE),
        ];
        assert!(listed == tables.concat(), "docs/metrics.md should hold these rows:\n\n{}", tables.join("\n"));
    }
}
