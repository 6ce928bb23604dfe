//! The series that `/metrics` has, and where each one's samples come from.

use klamm_protocol::NodeId;
use klamm_raft::quorum::Role;

use crate::cluster::{NodeFigures, PartitionFigures};

pub(super) struct Series<F> {
    pub name: &'static str,
    pub help: &'static str,
    pub read: Read<F>,
}

pub(super) enum Read<F> {
    One(fn(&F) -> i64),
    /// A sample for each value of one more label.
    ByLabel(&'static str, fn(&F) -> Vec<(String, i64)>),
}

impl<F> Series<F> {
    const fn new(name: &'static str, help: &'static str, read: fn(&F) -> i64) -> Self {
        Self { name, help, read: Read::One(read) }
    }

    pub(super) fn kind(&self) -> &'static str {
        if self.name.ends_with("_total") { "counter" } else { "gauge" }
    }
}

pub(super) static OF_NODES: [Series<NodeFigures>; 8] = [
    Series::new("klamm_node_replication_bytes_in_total", "Bytes of the batches copied from leaders.", |it| {
        it.replication_bytes_in as i64
    }),
    Series::new("klamm_node_replication_bytes_out_total", "Bytes of the batches sent to followers.", |it| {
        it.replication_bytes_out as i64
    }),
    Series::new(
        "klamm_node_under_replicated_partitions",
        "Partitions that this node leads, and whose ISR is smaller than their replication factor.",
        |it| it.under_replicated as i64,
    ),
    Series::new("klamm_node_offline_partitions", "Partitions of the whole cluster that have no leader.", |it| {
        it.offline as i64
    }),
    Series {
        name: "klamm_quorum_role",
        help: "1 for this node's role (leader, follower or observer), and 0 for the others.",
        read: Read::ByLabel("role", |it| {
            let roles = [("leader", Role::Leader), ("follower", Role::Follower), ("observer", Role::Observer)];
            roles.map(|(name, role)| (name.into(), (role == it.quorum.role).into())).into()
        }),
    },
    Series::new("klamm_quorum_leader", "The active controller's id, or -1 if this node knows none.", |it| {
        id(it.quorum.leader)
    }),
    Series::new("klamm_quorum_epoch", "The quorum's epoch, which each election raises.", |it| it.quorum.epoch as i64),
    Series::new("klamm_quorum_position", "How far this node has applied the metadata log.", |it| {
        it.quorum.position as i64
    }),
];

pub(super) static OF_PARTITIONS: [Series<PartitionFigures>; 11] = [
    Series::new("klamm_partition_log_start_offset", "The first offset that can be read.", |it| {
        it.log.log_start_offset.0
    }),
    Series::new("klamm_partition_log_end_offset", "The offset that the next record will get.", |it| {
        it.log.log_end_offset.0
    }),
    Series::new("klamm_partition_high_watermark", "The offset up to which consumers may read.", |it| {
        it.log.high_watermark.0
    }),
    Series::new("klamm_partition_size_bytes", "The bytes of the batches that the log holds.", |it| {
        it.log.size_bytes as i64
    }),
    Series::new("klamm_partition_records_in_total", "Records appended.", |it| it.log.traffic.records_in as i64),
    Series::new("klamm_partition_batches_in_total", "Batches appended.", |it| it.log.traffic.batches_in as i64),
    Series::new("klamm_partition_bytes_in_total", "Bytes of the batches appended.", |it| {
        it.log.traffic.bytes_in as i64
    }),
    Series::new("klamm_partition_bytes_out_total", "Bytes of the batches sent to consumers.", |it| {
        it.log.traffic.bytes_out as i64
    }),
    Series::new("klamm_partition_leader", "The leader's id, or -1 if there is none.", |it| id(it.leader)),
    Series::new("klamm_partition_isr_size", "The replicas that are in sync.", |it| it.isr_size as i64),
    Series {
        name: "klamm_partition_follower_lag",
        help: "At the leader, the offsets by which a follower is behind, once it has fetched.",
        read: Read::ByLabel("follower", |it| {
            it.follower_lags().into_iter().map(|(follower, lag)| (follower.to_string(), lag)).collect()
        }),
    },
];

fn id(node: Option<NodeId>) -> i64 {
    node.map_or(-1, |node| node.0.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row<F>(series: &Series<F>) -> String {
        let label = match series.read {
            Read::One(_) => String::new(),
            Read::ByLabel(label, _) => format!("{{{label}}}"),
        };
        format!("| `{}{label}` | {} | {} |", series.name, series.kind(), series.help)
    }

    #[test]
    fn the_docs_list_every_series() {
        let page = include_str!("../../../docs/metrics.md");
        let listed: Vec<_> = page.lines().filter(|line| line.starts_with("| `klamm_")).collect();
        assert_eq!(listed, OF_NODES.iter().map(row).chain(OF_PARTITIONS.iter().map(row)).collect::<Vec<_>>());
    }
}
