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
            topics.extend(chosen(view, topic).map(|topic| (*node, topic.clone())));
        }
        topics.into_iter().flat_map(move |(node, topic)| {
            topic.replicas().filter_map(move |replica| PartitionFigures::of(node, &topic, replica, now))
        })
    }

    /// Each partition of a topic once, as its leader has it or else this node's copy. In no order. Blocking.
    pub(crate) fn held(&self, topic: &str) -> impl Iterator<Item = (PartitionIndex, Figures)> {
        let topics = self.views.iter().filter_map(move |(_, view)| view.topic(topic).ok());
        // Several nodes in a process are a whole cluster, and so have all leaders among them.
        topics.flat_map(|topic| topic.figures(self.now)).filter(|(_, figures)| figures.leads || self.views.len() == 1)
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

/// One topic, or all in order of name.
pub(super) fn chosen<'a>(view: &'a View, only: Option<&str>) -> impl Iterator<Item = &'a Arc<LocalTopic>> + use<'a> {
    let (one, all) = (only.and_then(|name| view.topic(name).ok()), only.is_none().then(|| view.topics()));
    one.into_iter().chain(all.into_iter().flatten())
}
