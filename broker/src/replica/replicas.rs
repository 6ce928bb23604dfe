//! Bringing the replicas into line with each new metadata image.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use imbl::OrdMap;
use klamm_protocol::{NodeId, PartitionIndex, TopicPartition};
use klamm_raft::metadata::{BrokerEpoch, Configs, Image, Partitions, Topic, TopicChange, is_internal};
use klamm_storage::{Log, Store};
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;

use super::assign::Consequences;
use super::fetch::Sessions;
use super::figures::Activity;
use super::follow::Fetchers;
use super::isr::Agenda;
use super::slot::{Run, Shared};
use super::upkeep::Recovered;
use super::view::{LocalTopic, View};
use crate::config::{BrokerConfig, TopicConfig, cluster_configs, keys};
use crate::env::Env;
use crate::faults::Faults;
use crate::net::Dialers;

/// The node's memory for each search by time that may run at once.
const MEMORY_PER_SEARCH: usize = 1 << 30;

/// One run of one broker.
#[derive(Clone, Copy)]
pub(crate) struct Identity {
    pub node: NodeId,
    pub broker_epoch: BrokerEpoch,
}

/// The bytes of the batches that a node has copied from leaders and sent to followers, since it started.
#[derive(Default)]
pub(crate) struct Replication {
    pub bytes_in: AtomicU64,
    pub bytes_out: AtomicU64,
}

pub(crate) struct Replicas {
    pub replication: Replication,
    pub activity: Activity,
    pub(super) shared: Arc<Shared>,
    pub(super) sessions: Sessions,
    pub(super) maintenance_due: Arc<Notify>,
    pub(super) compaction_due: Notify,
    fetchers: Fetchers,
    view: RwLock<Arc<View>>,
}

impl Replicas {
    /// `image` must hold this run's registration: an older one may lack topics whose logs would be taken for remains.
    pub(crate) fn new(
        env: Env,
        faults: Arc<Faults>,
        dialers: Arc<Dialers>,
        identity: Identity,
        config: &BrokerConfig,
        recovered: Recovered,
        image: Arc<Image>,
    ) -> Arc<Self> {
        let (Identity { node, broker_epoch }, Recovered { dir, store, logs, maintenance_due }) = (identity, recovered);
        let agenda = Agenda::new(Duration::from_millis(config.get(keys::REPLICA_LAG_TIME_MAX_MS) as u64));
        let empty = View {
            image: Arc::new(Image::new(image.cluster_id().clone(), image.formation_id())),
            config: config.clone(),
            default_topic_config: Arc::new(TopicConfig::resolve(config, &Default::default())),
            topics: OrdMap::new(),
        };
        let sessions = Sessions::new(config, env.memory_bytes);
        let searches = tokio::sync::Semaphore::new((env.memory_bytes / MEMORY_PER_SEARCH).clamp(1, 16));
        let replicas = Arc::new(Self {
            replication: Replication::default(),
            activity: Activity::default(),
            shared: Arc::new(Shared {
                env,
                faults,
                dialers,
                node,
                broker_epoch,
                dir,
                store,
                agenda,
                searches,
                roles: RwLock::new(()),
            }),
            sessions,
            maintenance_due,
            compaction_due: Notify::new(),
            fetchers: Fetchers::new(config.get(keys::NUM_REPLICA_FETCHERS) as u32),
            view: RwLock::new(Arc::new(empty)),
        });
        replicas.reconcile(image, logs);
        replicas
    }

    pub(crate) fn view(&self) -> Arc<View> {
        self.view.read().clone()
    }

    /// How this node reaches the others.
    pub(crate) fn dialers(&self) -> &Arc<Dialers> {
        &self.shared.dialers
    }

    pub(crate) fn store(&self) -> &Store {
        &self.shared.store
    }

    /// Blocking: it takes time in proportion to what changed, which can be a million partitions.
    pub(crate) fn apply(self: &Arc<Self>, image: Arc<Image>) {
        self.reconcile(image, Vec::new());
    }

    fn reconcile(self: &Arc<Self>, image: Arc<Image>, recovered: Vec<Log>) {
        let _roles = self.shared.roles.write();
        let old = self.view();
        let changes: Vec<_> = image.topic_changes_since(&old.image).collect();
        let view = Arc::new(self.next_view(&old, &image, &changes));
        let mut then = Consequences::default();
        for log in recovered {
            match view.replica_by_id(TopicPartition { topic: log.id().topic, partition: log.id().partition }) {
                Some(replica) if holds(&view, self.shared.node, &log) => replica.adopt(log),
                _ => then.dead_logs.push(log),
            }
        }
        for change in &changes {
            match *change {
                TopicChange::Created(new) => assign(&view, &Partitions::default(), new, &mut then),
                TopicChange::Changed { old, new } => assign(&view, &old.partitions, new, &mut then),
                TopicChange::Deleted(_) => {}
            }
        }
        *self.view.write() = view;

        // Only now, so that the requests that this wakes find the topic gone.
        for change in changes {
            if let TopicChange::Deleted(topic) = change {
                let replicas = old.topics[&topic.id].replicas().zip(topic.partitions.iter());
                replicas.for_each(|(replica, (_, last))| replica.retire(last, &mut then));
            }
        }
        self.shared.store.delete(then.dead_logs);
        self.fetchers.dispatch(self, then.orders);
        then.awaited_log_ends.into_iter().for_each(|id| self.shared.agenda.report_log_end(id));
    }

    /// A view with the new settings in force, and a slot without a role for each new partition.
    fn next_view(&self, old: &View, image: &Arc<Image>, changes: &[TopicChange<'_>]) -> View {
        let config = old.config.with_dynamic(&cluster_configs(image), image.broker_configs(self.shared.node));
        let reconfigured = config != old.config;
        let default_topic_config = if reconfigured {
            Arc::new(TopicConfig::resolve(&config, &Default::default()))
        } else {
            old.default_topic_config.clone()
        };
        let mut view = View { image: image.clone(), config, default_topic_config, topics: old.topics.clone() };
        // Topics that are made together tend to have the same settings, and then share one resolution of them.
        let mut resolved = BTreeMap::from([(Arc::default(), view.default_topic_config.clone())]);
        for change in changes {
            match *change {
                TopicChange::Created(topic) | TopicChange::Changed { new: topic, .. } => {
                    self.update(&mut view, topic, &mut resolved);
                }
                TopicChange::Deleted(topic) => drop(view.topics.remove(&topic.id)),
            }
        }
        if reconfigured {
            image.topics().for_each(|topic| self.update(&mut view, topic, &mut resolved));
        }
        view
    }

    fn update(&self, view: &mut View, topic: &Arc<Topic>, resolved: &mut BTreeMap<Arc<Configs>, Arc<TopicConfig>>) {
        let resolve = || TopicConfig::resolve(&view.config, &topic.configs);
        let mut config = if is_internal(&topic.name) && !view.config.strict() {
            Arc::new(resolve().compacted_eagerly())
        } else {
            resolved.entry(topic.configs.clone()).or_insert_with(|| Arc::new(resolve())).clone()
        };
        if config.expires_before_write_back() && topic.partitions.iter().any(|(_, it)| it.replicas.nodes().len() > 1) {
            config = Arc::new(Arc::unwrap_or_clone(config).flushing_every_batch());
        }
        let (old, min_isr) = (view.topics.get(&topic.id), view.image.min_isr(topic));
        let runs = old.map(|old| old.runs.clone()).unwrap_or_default();
        let mut local = LocalTopic { metadata: topic.clone(), config, min_isr, runs };
        if old.is_some_and(|old| old.config != local.config) {
            reconfigure(&local);
        }
        if old.is_some_and(|old| old.min_isr != min_isr) {
            local.replicas().for_each(|replica| replica.set_min_isr(min_isr));
        }
        let known = old.map_or(0, |old| old.metadata.partitions.len());
        if topic.partitions.len() > known {
            local.runs.push(Arc::new(Run {
                shared: self.shared.clone(),
                topic: topic.id,
                first: PartitionIndex(known as i32),
                config: RwLock::new(local.config.clone()),
                slots: (known..topic.partitions.len()).map(|_| Mutex::default()).collect(),
            }));
        }
        view.topics.insert(topic.id, Arc::new(local));
    }
}

/// Whether a log is that of the replica that `node` has now, and not of one that it had before.
fn holds(view: &View, node: NodeId, log: &Log) -> bool {
    let id = log.id();
    let partition = view.partition(TopicPartition { topic: id.topic, partition: id.partition });
    partition.and_then(|partition| partition.replicas.generation(node)) == Some(id.generation.0)
}

fn assign(view: &View, old: &Partitions, topic: &Topic, then: &mut Consequences) {
    let local = &view.topics[&topic.id];
    for change in topic.partitions.changes_since(old) {
        let replica = local.replica(change.index).expect("the view has a slot for each partition");
        replica.assign(change.old, change.new, local.min_isr, then);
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
