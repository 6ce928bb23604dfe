//! One pass over every replica, which sums them by topic and by node, and finds the busiest.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::sync::Arc;

use klamm_protocol::NodeId;

use super::logs::chosen;
use super::{Busiest, Logs, PartitionFigures};
use crate::replica::Figures;

const BUSIEST_REPLICAS: usize = 100;

pub(crate) struct Survey {
    pub nodes: BTreeMap<NodeId, Sums>,
    /// Past [`Logs::limit`], the busiest.
    pub topics: Vec<TopicFigures>,
    pub omitted_topics: usize,
    pub busiest: Vec<PartitionFigures>,
    pub replicas: usize,
}

#[derive(Clone)]
pub(crate) struct TopicFigures {
    pub node: NodeId,
    pub topic: Arc<str>,
    pub sums: Sums,
}

/// Over some replicas on one node.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sums {
    pub replicas: usize,
    pub leaders: usize,
    /// Between the start and the high watermark, where the node leads.
    pub offsets: i64,
    pub size_bytes: u64,
    pub records_in: u64,
    pub batches_in: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    recent_bytes: f64,
}

impl Logs {
    /// Of one topic or of all. Blocking.
    pub(crate) fn survey(&self, only: Option<&str>) -> Survey {
        let (mut topics, mut busiest) = (Busiest::new(self.limit()), Busiest::new(BUSIEST_REPLICAS.min(self.limit())));
        let mut nodes = BTreeMap::<_, Sums>::new();
        for &(node, ref view) in &self.views {
            let of_node = nodes.entry(node).or_default();
            for topic in chosen(view, only) {
                let mut sums = Sums::default();
                for (index, figures) in topic.figures(self.now) {
                    let own = Sums::from(figures);
                    sums += own;
                    busiest.offer(own.weight(), || (node, topic, index));
                }
                if sums.replicas > 0 {
                    *of_node += sums;
                    topics.offer(sums.weight(), || TopicFigures { node, topic: topic.metadata.name.clone(), sums });
                }
            }
        }
        let busiest = busiest.finish().0.into_iter();
        let busiest =
            busiest.filter_map(|(node, it, index)| PartitionFigures::of(node, it, it.replica(index).ok()?, self.now));
        let ((topics, omitted_topics), replicas) = (topics.finish(), nodes.values().map(|sums| sums.replicas).sum());
        Survey { nodes, topics, omitted_topics, busiest: busiest.collect(), replicas }
    }
}

impl Sums {
    /// What is busy now comes before what has been.
    fn weight(&self) -> (u64, u64) {
        (self.recent_bytes as u64, self.bytes_in + self.bytes_out)
    }
}

impl From<Figures> for Sums {
    fn from(
        Figures { leads, log_start_offset, high_watermark, size_bytes, traffic, recent_bytes, .. }: Figures,
    ) -> Self {
        Self {
            replicas: 1,
            leaders: leads.into(),
            offsets: if leads { (high_watermark - log_start_offset).max(0) } else { 0 },
            size_bytes,
            records_in: traffic.records_in,
            batches_in: traffic.batches_in,
            bytes_in: traffic.bytes_in,
            bytes_out: traffic.bytes_out,
            recent_bytes,
        }
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.replicas += other.replicas;
        self.leaders += other.leaders;
        self.offsets += other.offsets;
        self.size_bytes += other.size_bytes;
        self.records_in += other.records_in;
        self.batches_in += other.batches_in;
        self.bytes_in += other.bytes_in;
        self.bytes_out += other.bytes_out;
        self.recent_bytes += other.recent_bytes;
    }
}
