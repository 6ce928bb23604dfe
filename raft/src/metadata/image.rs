//! The whole of the cluster's metadata at one position of the log.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use imbl::OrdMap;
use klamm_protocol::{ClusterId, NodeId, ProducerId, TopicId, Uuid};

use super::acl::Acls;
use super::{Broker, BrokerEpoch, ConfigResource, Configs, Policy, Quotas, ReplicaPool, ScramCredentials, Topic};

static NO_CONFIGS: Configs = Configs::new();

/// Cloning takes constant time, and a change copies only what it touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub(crate) cluster_id: ClusterId,
    pub(crate) formation_id: Uuid,
    pub(crate) position: u64,
    pub(crate) brokers: Arc<BTreeMap<NodeId, Broker>>,
    pub(crate) last_broker_epoch: BrokerEpoch,
    pub(crate) acls: Acls,
    pub(crate) defaults: Policy,
    pub(crate) cluster_configs: Arc<Configs>,
    pub(crate) broker_configs: Arc<BTreeMap<NodeId, Configs>>,
    pub(crate) client_metrics: Arc<BTreeMap<String, Configs>>,
    pub(crate) next_producer_id: ProducerId,
    pub(super) topics_by_id: OrdMap<TopicId, Arc<Topic>>,
    topics_by_name: OrdMap<Arc<str>, Arc<Topic>>,
    /// The names that hold a '.', by their spelling with '_' in its place.
    dotted_names: OrdMap<Arc<str>, Arc<str>>,
    partition_count: usize,
    pub(crate) pool: ReplicaPool,
    pub(crate) quotas: Quotas,
    pub(crate) scram_credentials: ScramCredentials,
}

impl Image {
    /// A cluster that has just formed, with no broker and no topic.
    pub fn new(cluster_id: ClusterId, formation_id: Uuid) -> Self {
        Self {
            cluster_id,
            formation_id,
            position: 0,
            brokers: Arc::default(),
            last_broker_epoch: BrokerEpoch(0),
            acls: Acls::default(),
            defaults: Policy::default(),
            cluster_configs: Arc::default(),
            broker_configs: Arc::default(),
            client_metrics: Arc::default(),
            next_producer_id: ProducerId(0),
            topics_by_id: OrdMap::new(),
            topics_by_name: OrdMap::new(),
            dotted_names: OrdMap::new(),
            partition_count: 0,
            pool: ReplicaPool::default(),
            quotas: Quotas::default(),
            scram_credentials: ScramCredentials::default(),
        }
    }

    pub fn cluster_id(&self) -> &ClusterId {
        &self.cluster_id
    }

    /// Drawn when the cluster formed, so it differs even between clusters that were given one id.
    pub fn formation_id(&self) -> Uuid {
        self.formation_id
    }

    /// The index of the last log entry that this image includes.
    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn broker(&self, id: NodeId) -> Option<&Broker> {
        self.brokers.get(&id)
    }

    /// In order of id.
    pub fn brokers(&self) -> impl ExactSizeIterator<Item = &Broker> + Clone {
        self.brokers.values()
    }

    pub fn topic(&self, name: &str) -> Option<&Arc<Topic>> {
        self.topics_by_name.get(name)
    }

    pub fn topic_by_id(&self, id: TopicId) -> Option<&Arc<Topic>> {
        self.topics_by_id.get(&id)
    }

    /// In order of name.
    pub fn topics(&self) -> impl ExactSizeIterator<Item = &Arc<Topic>> {
        self.topics_by_name.values()
    }

    /// The topics named `first` or later, in order of name.
    pub fn topics_from<'a>(&'a self, first: &'a str) -> impl Iterator<Item = &'a Arc<Topic>> {
        self.topics_by_name.range::<_, str>((Bound::Included(first), Bound::Unbounded)).map(|(_, topic)| topic)
    }

    /// The topic whose name equals `name` once '.' and '_' count as the same character.
    pub fn topic_named_like(&self, name: &str) -> Option<&Arc<Topic>> {
        let undotted = undotted(name);
        self.topic(self.dotted_names.get(&undotted).unwrap_or(&undotted))
    }

    /// Of all topics together.
    pub fn partition_count(&self) -> usize {
        self.partition_count
    }

    pub fn acls(&self) -> &Acls {
        &self.acls
    }

    pub fn cluster_configs(&self) -> &Configs {
        &self.cluster_configs
    }

    pub fn broker_configs(&self, id: NodeId) -> &Configs {
        self.broker_configs.get(&id).unwrap_or(&NO_CONFIGS)
    }

    /// The settings of each subscription, by its name. Images share the map until it changes.
    pub fn client_metrics(&self) -> &Arc<BTreeMap<String, Configs>> {
        &self.client_metrics
    }

    /// `None` for a topic that does not exist.
    pub fn configs(&self, resource: &ConfigResource) -> Option<&Configs> {
        match resource {
            ConfigResource::Topic(id) => self.topic_by_id(*id).map(|topic| &*topic.configs),
            ConfigResource::Broker(id) => Some(self.broker_configs(*id)),
            ConfigResource::Cluster => Some(self.cluster_configs()),
            ConfigResource::ClientMetrics(name) => Some(self.client_metrics.get(name).unwrap_or(&NO_CONFIGS)),
        }
    }

    pub fn quotas(&self) -> &Quotas {
        &self.quotas
    }

    pub fn scram_credentials(&self) -> &ScramCredentials {
        &self.scram_credentials
    }

    /// Adds a topic, or replaces the one that has its id and name.
    pub fn put_topic(&mut self, topic: Topic) {
        let topic = Arc::new(topic);
        self.partition_count += topic.partitions.len();
        self.topics_by_name.insert(topic.name.clone(), topic.clone());
        match self.topics_by_id.insert(topic.id, topic.clone()) {
            Some(replaced) => self.partition_count -= replaced.partitions.len(),
            None if topic.name.contains('.') => {
                drop(self.dotted_names.insert(undotted(&topic.name), topic.name.clone()))
            }
            None => {}
        }
    }

    pub fn remove_topic(&mut self, id: TopicId) {
        if let Some(topic) = self.topics_by_id.remove(&id) {
            self.topics_by_name.remove(&topic.name);
            self.dotted_names.remove(&undotted(&topic.name));
            self.partition_count -= topic.partitions.len();
        }
    }
}

fn undotted(name: &str) -> Arc<str> {
    name.replace('.', "_").into()
}
