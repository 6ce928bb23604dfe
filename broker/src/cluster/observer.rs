//! A read-only look at a cluster's running nodes, for the HTTP port.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::{NodeId, Offset, PartitionIndex};
use klamm_raft::quorum::Quorum;
use parking_lot::Mutex;

use crate::node::Node;
use crate::replica::{Figures, LocalTopic, Replica, Replicas, Traffic};

#[derive(Clone, Default)]
pub(crate) struct Observer(Arc<Mutex<BTreeMap<NodeId, Running>>>);

struct Running {
    quorum: Quorum,
    replicas: Option<Arc<Replicas>>,
}

/// One replica's offsets, and its traffic since its node started.
pub(crate) struct PartitionFigures {
    pub node: NodeId,
    pub topic: Arc<str>,
    pub partition: PartitionIndex,
    pub log_start_offset: Offset,
    pub log_end_offset: Offset,
    pub high_watermark: Offset,
    pub size_bytes: u64,
    pub records_in: u64,
    pub batches_in: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
}

impl Observer {
    pub(super) fn watch(&self, id: NodeId, node: &Node) {
        self.0.lock().insert(id, Running { quorum: node.quorum().clone(), replicas: node.replicas().cloned() });
    }

    pub(super) fn forget(&self, node: NodeId) {
        self.0.lock().remove(&node);
    }

    pub(crate) fn is_ready(&self) -> bool {
        !self.0.lock().is_empty()
    }

    /// Those of one topic or of all, by node, topic and partition. Each is read as its turn comes.
    pub(crate) fn partitions(&self, topic: Option<&str>) -> impl Iterator<Item = PartitionFigures> + use<> {
        let mut topics = Vec::new();
        for (&node, running) in &*self.0.lock() {
            let Some(replicas) = &running.replicas else { continue };
            let view = replicas.view();
            match topic {
                Some(name) => topics.extend(view.topic(name).map(|topic| (node, topic.clone()))),
                None => topics.extend(view.topics().map(|topic| (node, topic.clone()))),
            }
        }
        topics.into_iter().flat_map(|(node, topic)| figures(node, &topic))
    }
}

fn figures(node: NodeId, topic: &LocalTopic) -> impl Iterator<Item = PartitionFigures> + use<> {
    let name = topic.metadata.name.clone();
    topic.replicas().filter(Replica::is_local).map(move |replica| {
        let Figures { log_start_offset, log_end_offset, high_watermark, size_bytes, traffic } = replica.figures();
        let Traffic { records_in, batches_in, bytes_in, bytes_out } = traffic;
        PartitionFigures {
            node,
            topic: name.clone(),
            partition: replica.partition(),
            log_start_offset,
            log_end_offset,
            high_watermark,
            size_bytes,
            records_in,
            batches_in,
            bytes_in,
            bytes_out,
        }
    })
}
