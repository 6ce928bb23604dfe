//! The replicas of all nodes in the process, as one look at their metadata found them.

use std::sync::Arc;

use klamm_protocol::{NodeId, PartitionIndex, Timestamp};

use crate::api::Broker;
use crate::config::keys;
use crate::replica::{Figures, LocalTopic, Replica, View};

#[derive(Clone)]
pub(crate) struct Logs {
    /// In order of node.
    pub(super) views: Vec<(NodeId, Arc<View>)>,
    /// The nodes of a process share their clock.
    pub(super) now: Timestamp,
}

/// What one node knows of a partition of which it holds a replica.
#[derive(Clone)]
pub(crate) struct PartitionFigures {
    pub node: NodeId,
    pub topic: Arc<str>,
    pub partition: PartitionIndex,
    pub leader: Option<NodeId>,
    pub isr_size: usize,
    pub log: Figures,
    replica: Replica,
}

impl Logs {
    pub(super) fn of(brokers: &[Arc<Broker>]) -> Self {
        let views = brokers.iter().map(|broker| (broker.node.node_id, broker.replicas.view())).collect();
        Self { views, now: brokers.first().map_or(Timestamp::NONE, |broker| broker.env.clock.now()) }
    }

    /// The most subjects of one kind that a scrape gives unasked.
    pub(crate) fn limit(&self) -> usize {
        self.views.first().map_or(0, |(_, view)| view.config.get(keys::METRICS_MAX_PARTITIONS) as usize)
    }

    /// Those of one topic or of all, by node, topic and partition. Each is read as its turn comes.
    pub(crate) fn partitions(&self, topic: Option<&str>) -> impl Iterator<Item = PartitionFigures> + use<> {
        let (mut topics, now) = (Vec::new(), self.now);
        for (node, view) in &self.views {
            match topic {
                Some(name) => topics.extend(view.topic(name).map(|topic| (*node, topic.clone()))),
                None => topics.extend(view.topics().map(|topic| (*node, topic.clone()))),
            }
        }
        topics.into_iter().flat_map(move |(node, topic)| {
            topic.replicas().filter_map(move |replica| PartitionFigures::of(node, &topic, replica, now))
        })
    }

    /// The partitions of a topic that a node of this process leads, node by node. Blocking.
    pub(crate) fn led(&self, topic: &str) -> impl Iterator<Item = (PartitionIndex, Figures)> {
        let topics = self.views.iter().filter_map(move |(_, view)| view.topic(topic).ok());
        topics.flat_map(|topic| topic.figures(self.now)).filter(|(_, figures)| figures.leads)
    }
}

impl PartitionFigures {
    pub(super) fn of(node: NodeId, topic: &LocalTopic, replica: Replica, now: Timestamp) -> Option<Self> {
        let (log, partition) = (replica.figures(now)?, topic.metadata.partitions.get(replica.partition())?);
        Some(Self {
            node,
            topic: topic.metadata.name.clone(),
            partition: replica.partition(),
            leader: partition.leader,
            isr_size: partition.replicas.isr().len(),
            log,
            replica,
        })
    }

    pub(crate) fn follower_lags(&self) -> Vec<(NodeId, i64)> {
        self.replica.follower_lags()
    }
}
