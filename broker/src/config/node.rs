//! From [`Settings`] to what a node needs in order to start, or to the one reason why it cannot.

use std::collections::BTreeMap;
use std::path::{self, PathBuf};

use klamm_protocol::{ClusterId, NodeId};
use klamm_raft::controller::check_name;
use tracing::warn;

use super::{
    BindAddress, BrokerConfig, ConfigError, Listener, Settings, TopicSpec,
    address::{bind_addresses, split_host_port},
    keys,
    listeners::ListenerSettings,
    notices, validate_topic_overrides,
    value::Value,
};

const ONE_NODE: &str = "this release of klamm runs as a single node";

#[derive(Clone, Debug)]
pub(crate) struct NodeConfig {
    pub node_id: NodeId,
    /// `None` takes the data directory's, or draws one.
    pub cluster_id: Option<ClusterId>,
    pub rack: Option<String>,
    /// Absolute.
    pub data_dir: PathBuf,
    /// For clients, and never empty. The first is the bootstrap address.
    pub listeners: Vec<Listener>,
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
}

impl Settings {
    /// Checks everything and, if all is well, logs the settings that have no effect.
    pub(crate) fn resolve(&self) -> Result<NodeConfig, ConfigError> {
        let broker = BrokerConfig::from_settings(self)?;
        self.refuse_unsupported(&broker)?;
        let node_id = self.node_id(&broker)?;
        let listener_settings = ListenerSettings::parse(self, &broker)?;
        self.check_single_node(&broker, node_id)?;
        self.check_quorum_bootstrap(&broker, &listener_settings)?;
        let listeners = listener_settings.resolve()?;
        self.check_bounds(&broker)?;
        let topics = self.checked_topics(&broker)?;
        let data_dir = self.chosen_data_dir(&broker)?;
        notices::log_unused(self);

        let id = Value::Integer(node_id.0.into());
        let log_dirs = Value::List(vec![data_dir.display().to_string()]);
        Ok(NodeConfig {
            node_id,
            cluster_id: broker.get(keys::CLUSTER_ID).map(ClusterId),
            rack: broker.get(keys::BROKER_RACK),
            data_dir,
            listeners,
            topics,
            broker: broker.with_static([
                (keys::NODE_ID.name(), id.clone()),
                (keys::BROKER_ID.name(), id),
                (keys::LOG_DIRS.name(), log_dirs),
            ]),
        })
    }

    pub(crate) fn resolve_http(&self) -> Result<HttpConfig, ConfigError> {
        let broker = BrokerConfig::from_settings(self)?;
        let addresses = bind_addresses(&broker.get(keys::HTTP_HOST))
            .map_err(|reason| self.refuse(keys::HTTP_HOST.name(), reason))?;
        let port_chosen = self.is_given(&keys::HTTP_PORT);
        let port = if self.port == Some(0) && !port_chosen { 0 } else { broker.get(keys::HTTP_PORT) as u16 };
        Ok(HttpConfig { addresses, port, port_chosen })
    }

    /// Settings that would do harm if they only drew a notice.
    fn refuse_unsupported(&self, broker: &BrokerConfig) -> Result<(), ConfigError> {
        const ZOOKEEPER_CONNECT: &str = "zookeeper.connect";
        if self.given.get(ZOOKEEPER_CONNECT).is_some_and(|given| !given.text.trim().is_empty()) {
            let reason = "like Kafka 4, klamm does not use ZooKeeper; remove the setting to run one node, \
                          which is its own controller (process.roles=broker,controller)";
            return Err(self.refuse(ZOOKEEPER_CONNECT, reason));
        }
        if broker.get(keys::AUTHORIZER_CLASS_NAME).is_some() {
            let reason = "klamm has no authorizer, and every client would be allowed everything; remove the setting to accept that";
            return Err(self.refuse(keys::AUTHORIZER_CLASS_NAME.name(), reason));
        }
        Ok(())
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

    fn check_single_node(&self, broker: &BrokerConfig, node_id: NodeId) -> Result<(), ConfigError> {
        if broker.get(keys::PROCESS_ROLES).len() < 2 {
            return Err(self.refuse(keys::PROCESS_ROLES.name(), format!("{ONE_NODE}, which needs broker,controller")));
        }
        if broker.get(keys::OFFSETS_TOPIC_REPLICATION_FACTOR) > 1 {
            let reason = format!("{ONE_NODE}, so no group could find its coordinator; set it to 1");
            return Err(self.refuse(keys::OFFSETS_TOPIC_REPLICATION_FACTOR.name(), reason));
        }
        let refuse = |reason| self.refuse(keys::CONTROLLER_QUORUM_VOTERS.name(), reason);
        for voter in broker.get(keys::CONTROLLER_QUORUM_VOTERS) {
            if voter_id(&voter).map_err(refuse)? != node_id {
                return Err(refuse(format!(
                    "{ONE_NODE}, so the only voter must be this one, whose node.id is {node_id}"
                )));
            }
        }
        Ok(())
    }

    fn check_quorum_bootstrap(&self, broker: &BrokerConfig, listeners: &ListenerSettings) -> Result<(), ConfigError> {
        let refuse = |reason| self.refuse(keys::CONTROLLER_QUORUM_BOOTSTRAP_SERVERS.name(), reason);
        match broker.get(keys::CONTROLLER_QUORUM_BOOTSTRAP_SERVERS).as_slice() {
            [] => Ok(()),
            [only] if listeners.may_serve_controller_on(split_host_port(only).map_err(refuse)?.1) => Ok(()),
            _ => Err(refuse(format!("{ONE_NODE}, so the only controller must be this node's own controller listener"))),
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

fn voter_id(voter: &str) -> Result<NodeId, String> {
    let malformed = || format!("expected ID@HOST:PORT, found {voter:?}");
    let (id, address) = voter.split_once('@').ok_or_else(malformed)?;
    split_host_port(address)?;
    id.parse().map(NodeId).map_err(|_| malformed())
}
