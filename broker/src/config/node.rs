//! From [`Settings`] to what a node needs in order to start, or to the one reason why it cannot.

use std::collections::BTreeMap;
use std::path::{self, PathBuf};
use std::sync::Arc;

use klamm_protocol::{ClusterId, NodeId};
use klamm_raft::controller::check_name;
use klamm_raft::metadata::{CONSUMER_OFFSETS, Endpoint, TRANSACTION_STATE};
use tracing::{info, warn};

use super::{
    BindAddress, BrokerConfig, ConfigError, Listener, NodeSecurity, QuorumConfig, Settings, TopicSpec,
    address::{bind_addresses, host_of},
    keys,
    listeners::ListenerSettings,
    notices, validate_topic_overrides,
    value::Value,
};
use crate::access::Authorizer;

const MAX_INTERNAL_REPLICAS: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct NodeConfig {
    pub node_id: NodeId,
    /// `None` takes the data directory's, or draws one.
    pub cluster_id: Option<ClusterId>,
    pub rack: Option<String>,
    /// Absolute.
    pub data_dir: PathBuf,
    /// For clients: none on a node that is only a controller. The first is the bootstrap address.
    pub listeners: Vec<Listener>,
    pub quorum: QuorumConfig,
    /// `None` lets everyone do everything.
    pub authorizer: Option<Arc<Authorizer>>,
    pub security: NodeSecurity,
    /// Their names and overrides have been checked.
    pub topics: Vec<TopicSpec>,
    /// The start-up settings, before any dynamic one. It also says whether the node is strict.
    pub broker: BrokerConfig,
}

/// Where the HTTP port listens. There is one for a process, so it is no part of a [`NodeConfig`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HttpConfig {
    pub addresses: Vec<BindAddress>,
    /// 0 asks for a free port.
    pub port: u16,
    /// Whether the user named the port, so that no other will do.
    pub port_chosen: bool,
    /// The names by which the settings call this machine.
    pub host_names: Vec<String>,
}

impl NodeConfig {
    /// Puts what the node has worked out for itself among its settings, so that it is described as it runs.
    pub(super) fn described(mut self, cluster_size: usize) -> Self {
        let for_followers = self.listeners.iter().find(|listener| listener.name == self.broker.between_brokers());
        self.security.broker_listener =
            for_followers.or(self.listeners.first()).map(|it| it.name.clone()).unwrap_or_default();
        self.security.is_controller = self.quorum.is_controller;
        let id = Value::Integer(self.node_id.0.into());
        let log_dirs = Value::List(vec![self.data_dir.display().to_string()]);
        let mut values =
            vec![(keys::NODE_ID.name(), id.clone()), (keys::BROKER_ID.name(), id), (keys::LOG_DIRS.name(), log_dirs)];
        for key in [keys::OFFSETS_TOPIC_REPLICATION_FACTOR, keys::TRANSACTION_STATE_LOG_REPLICATION_FACTOR] {
            if cluster_size > 1 && !self.broker.is_set(key.name()) {
                values.push((key.name(), Value::Integer(cluster_size.min(MAX_INTERNAL_REPLICAS) as i64)));
            }
        }
        Self { broker: self.broker.with_static(values), ..self }
    }

    /// The topic that a coordinator of this name keeps its state in.
    pub(crate) fn internal_topic(&self, name: &str, registered_brokers: usize) -> Option<TopicSpec> {
        let config = &self.broker;
        let (partitions, replicas, overrides) = match name {
            CONSUMER_OFFSETS => (
                keys::OFFSETS_TOPIC_NUM_PARTITIONS,
                keys::OFFSETS_TOPIC_REPLICATION_FACTOR,
                vec![
                    ("compression.type", "producer".into()),
                    ("segment.bytes", config.get(keys::OFFSETS_TOPIC_SEGMENT_BYTES).to_string()),
                ],
            ),
            TRANSACTION_STATE => (
                keys::TRANSACTION_STATE_LOG_NUM_PARTITIONS,
                keys::TRANSACTION_STATE_LOG_REPLICATION_FACTOR,
                vec![
                    ("compression.type", "uncompressed".into()),
                    ("min.insync.replicas", config.get(keys::TRANSACTION_STATE_LOG_MIN_ISR).to_string()),
                    ("segment.bytes", config.get(keys::TRANSACTION_STATE_LOG_SEGMENT_BYTES).max(1 << 20).to_string()),
                    ("unclean.leader.election.enable", "false".into()),
                ],
            ),
            _ => return None,
        };
        // A broker that is no controller cannot tell the size of its cluster from its settings.
        let knows_replicas = self.quorum.is_controller || config.is_set(replicas.name());
        let registered = registered_brokers.min(MAX_INTERNAL_REPLICAS) as i16;
        Some(TopicSpec {
            name: name.into(),
            partitions: Some(config.get(partitions)),
            replicas: Some(if knows_replicas { config.get(replicas) } else { registered }),
            overrides: overrides.into_iter().map(|(key, value)| (key.into(), value)).collect(),
        })
    }

    /// Whether the settings keep this listener for followers, apart from the one that clients are given.
    pub(crate) fn is_for_followers(&self, listener: &str) -> bool {
        let named = self.broker.get(keys::INTER_BROKER_LISTENER_NAME);
        self.listeners.len() > 1 && named.is_some_and(|name| name.eq_ignore_ascii_case(listener))
    }

    /// Where the other nodes reach each client listener. The one for followers comes first.
    pub(crate) fn endpoints(&self) -> Vec<Endpoint> {
        let mut endpoints: Vec<_> = self.listeners.iter().map(|listener| self.endpoint(listener)).collect();
        let for_followers = self.broker.between_brokers();
        endpoints.sort_by_key(|endpoint| !endpoint.listener.eq_ignore_ascii_case(&for_followers));
        endpoints
    }

    pub(crate) fn endpoint(&self, listener: &Listener) -> Endpoint {
        let (mut host, port) = listener.advertised_to(listener.local_address());
        if listener.advertised.host.is_none() && listener.addresses[0].ip.is_unspecified() {
            host = self.quorum.host_for_others(self.node_id).unwrap_or(host);
        }
        Endpoint { listener: listener.name.clone(), host, port }
    }
}

impl Settings {
    /// Checks everything and, if all is well, logs the settings that have no effect.
    pub(crate) fn resolve(&self) -> Result<NodeConfig, ConfigError> {
        let broker = BrokerConfig::from_settings(self)?;
        self.refuse_unsupported()?;
        self.refuse_unhonoured()?;
        let authorizer = self.resolve_authorizer(&broker)?;
        let node_id = self.node_id(&broker)?;
        let listener_settings = ListenerSettings::parse(self, &broker)?;
        let listeners = listener_settings.resolve()?;
        let quorum = self.resolve_quorum(&broker, &listener_settings, &listeners)?;
        self.check_bounds(&broker)?;
        self.check_sasl()?;
        let topics = self.checked_topics(&broker)?;
        let data_dir = self.chosen_data_dir(&broker)?;
        if listeners.is_empty() && !topics.is_empty() {
            info!("--topic has no effect on a node that is only a controller; give it to a broker");
        }

        let (cluster_id, rack) = (broker.get(keys::CLUSTER_ID).map(ClusterId), broker.get(keys::BROKER_RACK));
        let combined_voters = if quorum.is_controller { quorum.controllers.len() } else { 0 };
        let security = listener_settings.security();
        let mut node =
            NodeConfig { authorizer, node_id, cluster_id, rack, data_dir, listeners, quorum, security, topics, broker };
        node.security.node_password = self.node_password(&node);
        let warnings = self.check_reach(&node)?;
        notices::log_unused(self);
        warnings.iter().for_each(|warning| warn!("{warning}"));
        Ok(node.described(combined_voters))
    }

    pub(crate) fn resolve_http(&self) -> Result<HttpConfig, ConfigError> {
        let broker = BrokerConfig::from_settings(self)?;
        let addresses = bind_addresses(&broker.get(keys::HTTP_HOST))
            .map_err(|reason| self.refuse(keys::HTTP_HOST.name(), reason))?;
        let port_chosen = self.is_given(&keys::HTTP_PORT);
        let port = if self.port == Some(0) && !port_chosen { 0 } else { broker.get(keys::HTTP_PORT) as u16 };
        Ok(HttpConfig { addresses, port, port_chosen, host_names: self.host_names(&broker)? })
    }

    pub(crate) fn host_names(&self, broker: &BrokerConfig) -> Result<Vec<String>, ConfigError> {
        let mut names = ListenerSettings::parse(self, broker)?.hosts();
        names.push(broker.get(keys::HTTP_HOST));
        names.extend(self.host.clone());
        names.extend(self.advertise.iter().filter_map(|advertised| advertised.host.clone()));
        for listed in broker.get(keys::HTTP_ALLOWED_HOSTS) {
            let name = host_of(&listed).map_err(|reason| self.refuse(keys::HTTP_ALLOWED_HOSTS.name(), reason))?;
            names.push(name.into());
        }
        names.retain(|name| !name.is_empty());
        Ok(names)
    }

    /// Whoever reaches the HTTP port could wipe the cluster, and a cluster that others reach is hardly a test's.
    pub(crate) fn allows_faults(&self, node: &NodeConfig) -> Result<bool, ConfigError> {
        let is_local = |addresses: &[BindAddress]| addresses.iter().all(|address| address.ip.is_loopback());
        let is_allowed = node.broker.get(keys::FAULTS).unwrap_or_else(|| {
            node.listeners.iter().chain(&node.quorum.listener).all(|listener| is_local(&listener.addresses))
                && self.resolve_http().is_ok_and(|http| is_local(&http.addresses))
        });
        if !is_allowed && node.broker.get(keys::LINK_DELAY_MS) > 0 {
            return Err(self.refuse(keys::LINK_DELAY_MS.name(), "faults are off; set klamm.faults=true"));
        }
        Ok(is_allowed)
    }

    fn node_id(&self, broker: &BrokerConfig) -> Result<NodeId, ConfigError> {
        let node_id = NodeId(broker.get(keys::NODE_ID));
        match NodeId(broker.get(keys::BROKER_ID)).known() {
            Some(broker_id) if broker_id != node_id && self.is_given(&keys::NODE_ID) => {
                Err(self.refuse(keys::BROKER_ID.name(), format!("it differs from node.id, which is {node_id}")))
            }
            broker_id => Ok(broker_id.unwrap_or(node_id)),
        }
    }

    /// Pairs of settings of which one bounds the other.
    fn check_bounds(&self, broker: &BrokerConfig) -> Result<(), ConfigError> {
        let (min, max) = (keys::GROUP_MIN_SESSION_TIMEOUT_MS, keys::GROUP_MAX_SESSION_TIMEOUT_MS);
        let culprit = if self.is_given(&max) { max.name() } else { min.name() };
        let reason = format!("{} must not be above {}", min.name(), max.name());
        if broker.get(min) > broker.get(max) {
            return Err(self.refuse(culprit, reason));
        }
        let (heartbeat, session) = (keys::CONSUMER_HEARTBEAT_INTERVAL_MS, keys::CONSUMER_SESSION_TIMEOUT_MS);
        let culprit = if self.is_given(&session) { session.name() } else { heartbeat.name() };
        let reason = format!("{} must be below {}", heartbeat.name(), session.name());
        if broker.get(heartbeat) >= broker.get(session) {
            return Err(self.refuse(culprit, reason));
        }
        if broker.get(keys::MIN_COMPACTION_LAG_MS) > broker.get(keys::MAX_COMPACTION_LAG_MS) {
            let reason = format!("it is above {}", keys::MAX_COMPACTION_LAG_MS.name());
            return Err(self.refuse(keys::MIN_COMPACTION_LAG_MS.name(), reason));
        }
        let largest_request_bytes = i64::from(broker.get(keys::SOCKET_REQUEST_MAX_BYTES));
        if (1..largest_request_bytes).contains(&broker.get(keys::QUEUED_MAX_REQUEST_BYTES)) {
            let reason = format!("it is below socket.request.max.bytes, which is {largest_request_bytes}");
            return Err(self.refuse(keys::QUEUED_MAX_REQUEST_BYTES.name(), reason));
        }
        Ok(())
    }

    fn checked_topics(&self, broker: &BrokerConfig) -> Result<Vec<TopicSpec>, ConfigError> {
        let mut by_name = BTreeMap::new();
        let mut topics = Vec::new();
        for topic in &self.topics {
            let refuse = |reason| ConfigError::Topic { name: topic.name.clone(), reason };
            check_name(&topic.name)
                .and_then(|()| validate_topic_overrides(broker, &topic.overrides))
                .map_err(|error| refuse(error.message.unwrap_or_default().replace(char::is_control, " ")))?;
            match by_name.insert(&topic.name, topic) {
                None => topics.push(topic.clone()),
                Some(earlier) if earlier == topic => {}
                Some(_) => return Err(refuse("it is given twice, in two ways".into())),
            }
        }
        Ok(topics)
    }

    fn chosen_data_dir(&self, broker: &BrokerConfig) -> Result<PathBuf, ConfigError> {
        if let Some(directory) = &self.data_dir {
            return path::absolute(directory).map_err(|cause| ConfigError::File { path: directory.clone(), cause });
        }
        let (key, directories) = match broker.get(keys::LOG_DIRS) {
            Some(directories) => (keys::LOG_DIRS.name(), directories),
            None => (keys::LOG_DIR.name(), broker.get(keys::LOG_DIR)),
        };
        let first = directories.first().map_or("", String::as_str);
        let directory = path::absolute(first).map_err(|error| self.refuse(key, error.to_string()))?;
        if directories.len() > 1 {
            warn!(
                "{key} names {} directories; klamm keeps all its data in the first, {directory:?}",
                directories.len()
            );
        }
        Ok(directory)
    }
}
