//! What a request sees: one metadata image, with the settings and the replicas that go with it.

use std::sync::Arc;

use imbl::OrdMap;
use klamm_protocol::{ErrorCode, PartitionIndex, TopicId, TopicPartition};
use klamm_raft::metadata::{Image, Partition, Topic};
use smallvec::SmallVec;

use super::handle::Replica;
use super::slot::Run;
use crate::config::{BrokerConfig, TopicConfig};

pub(crate) struct View {
    pub image: Arc<Image>,
    pub config: BrokerConfig,
    /// The settings of the many topics that override none.
    pub(super) default_topic_config: Arc<TopicConfig>,
    pub(super) topics: OrdMap<TopicId, Arc<LocalTopic>>,
}

/// A topic as a request names it. Newer versions of an API use the id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum TopicRef {
    Name(Arc<str>),
    Id(TopicId),
}

pub(crate) struct LocalTopic {
    pub metadata: Arc<Topic>,
    pub config: Arc<TopicConfig>,
    pub(super) min_isr: usize,
    pub(super) runs: SmallVec<[Arc<Run>; 1]>,
}

impl View {
    pub(crate) fn topic(&self, name: &str) -> Result<&Arc<LocalTopic>, ErrorCode> {
        self.image.topic(name).and_then(|topic| self.topics.get(&topic.id)).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)
    }

    pub(crate) fn topic_by_id(&self, id: TopicId) -> Result<&Arc<LocalTopic>, ErrorCode> {
        self.topics.get(&id).ok_or(ErrorCode::UNKNOWN_TOPIC_ID)
    }

    /// In order of name.
    pub(crate) fn topics(&self) -> impl Iterator<Item = &Arc<LocalTopic>> {
        self.image.topics().filter_map(|topic| self.topics.get(&topic.id))
    }

    pub(crate) fn resolve(&self, topic: &TopicRef) -> Result<&Arc<LocalTopic>, ErrorCode> {
        match topic {
            TopicRef::Name(name) => self.topic(name),
            TopicRef::Id(id) => self.topic_by_id(*id),
        }
    }

    pub(super) fn replica_by_id(&self, id: TopicPartition) -> Option<Replica> {
        self.topics.get(&id.topic)?.replica(id.partition).ok()
    }

    pub(super) fn partition(&self, id: TopicPartition) -> Option<&Partition> {
        self.topics.get(&id.topic)?.metadata.partitions.get(id.partition)
    }

    pub(crate) fn replica(&self, topic: &str, partition: PartitionIndex) -> Result<Replica, ErrorCode> {
        self.topic(topic)?.replica(partition)
    }
}

impl LocalTopic {
    pub(crate) fn replica(&self, partition: PartitionIndex) -> Result<Replica, ErrorCode> {
        let runs_before = &self.runs[..self.runs.partition_point(|run| run.first <= partition)];
        runs_before.last().and_then(|run| Replica::within(run, partition)).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)
    }

    /// One for each partition, in order.
    pub(crate) fn replicas(&self) -> impl Iterator<Item = Replica> + use<> {
        self.runs.clone().into_iter().flat_map(Replica::all)
    }
}
