//! What the routes say about a partition, and about many together.

use std::ops::AddAssign;

use klamm_protocol::NodeId;
use klamm_raft::metadata::Partition;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cluster::{Census, Counted};
use crate::replica::Figures;

/// Counts partitions. One that is offline is not also under-replicated.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Health {
    pub under_replicated: usize,
    pub offline: usize,
}

/// Of one replica of each partition.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Load {
    /// Between the start and the high watermark. Markers and compaction make them more than the records.
    offsets: u64,
    bytes: u64,
    /// Bytes in a second.
    rate: u64,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Measure {
    #[default]
    Rate,
    Bytes,
    Offsets,
}

impl Health {
    pub(super) fn add(&mut self, partition: &Partition) {
        if partition.leader.is_none() {
            self.offline += 1;
        } else if partition.replicas.isr().len() < partition.replicas.replication_factor() {
            self.under_replicated += 1;
        }
    }
}

impl Load {
    pub(super) fn of(census: &Census, log: &Figures) -> Self {
        let offsets = (log.high_watermark - log.log_start_offset).max(0) as u64;
        Self { offsets, bytes: log.size_bytes, rate: census.byte_rate(log) }
    }

    pub(super) fn by(self, measure: Measure) -> u64 {
        match measure {
            Measure::Rate => self.rate,
            Measure::Bytes => self.bytes,
            Measure::Offsets => self.offsets,
        }
    }
}

impl AddAssign for Load {
    fn add_assign(&mut self, other: Self) {
        self.offsets += other.offsets;
        self.bytes += other.bytes;
        self.rate += other.rate;
    }
}

pub(super) fn row(census: &Census, topic: &str, Counted { index, metadata, log }: Counted<'_>) -> Value {
    let ids = |nodes: &[NodeId]| Vec::from_iter(nodes.iter().map(|node| node.0));
    let log = log.map(|log| {
        let Load { bytes, rate, .. } = Load::of(census, &log);
        json!({ "start": log.log_start_offset.0, "end": log.high_watermark.0, "bytes": bytes, "rate": rate })
    });
    json!({
        "topic": topic,
        "partition": index.0,
        "leader": metadata.leader.map(|node| node.0),
        "replicas": ids(metadata.replicas.nodes()),
        "isr": ids(metadata.replicas.isr()),
        "log": log,
    })
}
