//! Bringing the replicas into line with each new metadata image.

use std::sync::Arc;

use imbl::OrdMap;
use klamm_protocol::{NodeId, PartitionIndex};
use klamm_raft::metadata::{Image, Partition, Topic, TopicChange};
use klamm_storage::{Log, Store};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use super::fetch::Sessions;
use super::handle::Replica;
use super::slot::{Role, Run, Shared, Slot, Written};
use super::upkeep::Recovered;
use super::view::{LocalTopic, View};
use crate::config::{BrokerConfig, TopicConfig};
use crate::env::Env;

pub(crate) struct Replicas {
    node: NodeId,
    pub(super) shared: Arc<Shared>,
    pub(super) sessions: Sessions,
    pub(super) maintenance_due: Arc<Notify>,
    view: RwLock<Arc<View>>,
}

impl Replicas {
    /// `image` must hold this run's registration: an older one may lack topics whose logs would be taken for remains.
    pub(crate) fn new(env: Env, node: NodeId, config: &BrokerConfig, recovered: Recovered, image: Arc<Image>) -> Self {
        let Recovered { store, logs, maintenance_due } = recovered;
        let empty = View {
            image: Arc::new(Image::new(image.cluster_id().clone(), image.formation_id())),
            config: config.clone(),
            default_topic_config: Arc::new(TopicConfig::resolve(config, &Default::default())),
            topics: OrdMap::new(),
        };
        let (shared, sessions) = (Arc::new(Shared { env, store }), Sessions::new(config));
        let replicas = Self { node, shared, sessions, maintenance_due, view: RwLock::new(Arc::new(empty)) };
        replicas.apply(image);
        let view = replicas.view();
        let remains: Vec<_> = logs.into_iter().filter_map(|log| replicas.adopt(&view, log).err()).collect();
        replicas.shared.store.delete(remains);
        replicas
    }

    pub(crate) fn view(&self) -> Arc<View> {
        self.view.read().clone()
    }

    pub(crate) fn store(&self) -> &Store {
        &self.shared.store
    }

    /// Takes time in proportion to what changed, which can be a million partitions. One thread at a time may call it.
    pub(crate) fn apply(&self, image: Arc<Image>) {
        let old = self.view();
        let config = old.config.with_dynamic(image.cluster_configs(), image.broker_configs(self.node));
        let reconfigured = config != old.config;
        let default_topic_config = if reconfigured {
            Arc::new(TopicConfig::resolve(&config, &Default::default()))
        } else {
            old.default_topic_config.clone()
        };
        let mut view = View { image: image.clone(), config, default_topic_config, topics: old.topics.clone() };

        let mut deleted = Vec::new();
        for change in image.topic_changes_since(&old.image) {
            match change {
                TopicChange::Created(topic) | TopicChange::Changed { new: topic, .. } => self.update(&mut view, topic),
                TopicChange::Deleted(topic) => deleted.extend(view.topics.remove(&topic.id)),
            }
        }
        if reconfigured {
            image.topics().for_each(|topic| self.update(&mut view, topic));
        }
        *self.view.write() = Arc::new(view);

        // Only now, so that the requests that this wakes find the topic gone.
        let logs: Vec<_> = deleted.iter().flat_map(|topic| topic.replicas()).filter_map(retire).collect();
        self.shared.store.delete(logs);
    }

    fn update(&self, view: &mut View, topic: &Arc<Topic>) {
        let config = if topic.configs.is_empty() {
            view.default_topic_config.clone()
        } else {
            Arc::new(TopicConfig::resolve(&view.config, &topic.configs))
        };
        let old = view.topics.get(&topic.id);
        let mut local =
            LocalTopic { metadata: topic.clone(), config, runs: old.map(|old| old.runs.clone()).unwrap_or_default() };
        if let Some(old) = old {
            if old.config != local.config {
                reconfigure(&local);
            }
            for change in topic.partitions.changes_since(&old.metadata.partitions) {
                if let Ok(replica) = old.replica(change.index) {
                    self.reassign(&replica, change.new);
                }
            }
        }
        let known = old.map_or(0, |old| old.metadata.partitions.len());
        if topic.partitions.len() > known {
            local.runs.push(Arc::new(Run {
                shared: self.shared.clone(),
                topic: topic.id,
                first: PartitionIndex(known as i32),
                config: RwLock::new(local.config.clone()),
                slots: topic
                    .partitions
                    .iter_from(known)
                    .map(|(_, partition)| Mutex::new(self.slot(partition)))
                    .collect(),
            }));
        }
        view.topics.insert(topic.id, Arc::new(local));
    }

    fn slot(&self, partition: &Partition) -> Slot {
        Slot {
            role: if partition.leader == Some(self.node) { Role::Leader } else { Role::Bystander },
            leader_epoch: partition.leader_epoch,
            generation: partition.replicas.generation(self.node).unwrap_or_default(),
            ..Slot::default()
        }
    }

    fn reassign(&self, replica: &Replica, partition: &Partition) {
        let mut slot = replica.lock();
        let assigned = Slot { written: slot.written.take(), ..self.slot(partition) };
        let previous = std::mem::replace(&mut *slot, assigned);
        drop(slot);
        previous.watchers.wake();
    }

    /// Gives a recovered log to its replica, or back if it has none any more.
    fn adopt(&self, view: &View, log: Log) -> Result<(), Log> {
        let id = log.id();
        let Ok(topic) = view.topic_by_id(id.topic) else { return Err(log) };
        let generation = topic.metadata.partitions.get(id.partition).and_then(|it| it.replicas.generation(self.node));
        let Some(replica) = topic.replica(id.partition).ok().filter(|_| generation == Some(id.generation.0)) else {
            return Err(log);
        };
        log.set_config(topic.config.log.clone());
        let offsets = log.offsets();
        let mut written = Written::new(log);
        // What recovery found after `kill -9` is only in the page cache, and may have been waiting for its sync.
        let needs_sync = topic.config.log.flush_messages.is_some() && offsets.synced_end < offsets.end;
        if needs_sync {
            written.sync_due = offsets.end;
        }
        let mut slot = replica.lock();
        slot.written = Some(written);
        let watchers = slot.advance_high_watermark();
        drop(slot);
        watchers.wake();
        if needs_sync {
            replica.sync_soon();
        }
        Ok(())
    }
}

fn reconfigure(topic: &LocalTopic) {
    for run in &topic.runs {
        *run.config.write() = topic.config.clone();
    }
    for replica in topic.replicas() {
        if let Some(log) = replica.lock().log() {
            log.set_config(topic.config.log.clone());
        }
    }
}

/// Ends a replica of a deleted topic, and gives its log.
fn retire(replica: Replica) -> Option<Log> {
    let last = std::mem::replace(&mut *replica.lock(), Slot { role: Role::Deleted, ..Slot::default() });
    last.watchers.wake();
    last.written.map(|written| written.log)
}
