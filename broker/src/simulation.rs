//! What the project's simulator and fuzzers need in order to run a node and look into it. None of it is a stable interface.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use klamm_protocol::PartitionIndex;
use klamm_raft::quorum::Quorum;

use crate::config::BrokerConfig;
pub use crate::env::{Env, Listener, Network, Socket};
use crate::faults::Faults;
use crate::node::{Node, Ports};
pub use crate::replica::ReplicaState;
use crate::replica::Replicas;
use crate::{ConfigError, Settings, StartError};

/// A window on a running node.
#[derive(Clone)]
pub struct Probe {
    pub quorum: Quorum,
    replicas: Option<Arc<Replicas>>,
}

impl Probe {
    /// `None` where the node holds no replica of the partition.
    pub fn replica(&self, topic: &str, partition: PartitionIndex) -> Option<ReplicaState> {
        self.replicas.as_ref()?.view().replica(topic, partition).ok()?.state()
    }
}

/// Starts a node on `env`, runs it until the future of `running` ends, and then stops it cleanly.
pub async fn run_node(env: Env, settings: Settings, running: impl AsyncFnOnce(Probe)) -> Result<(), StartError> {
    let mut config = settings.resolve()?;
    let ports = Ports::open(env, Faults::new(false), &mut config).await?;
    let node = Node::start(ports, config).await?;
    let probe = Probe { quorum: node.quorum().clone(), replicas: node.replicas().cloned() };
    tokio::select! {
        biased;
        cause = node.failed() => return Err(cause.into()),
        () = running(probe) => node.hand_over().await,
    }
    Ok(node.stop().await?)
}

/// Takes a properties file as far as a start does before it opens a port, or until it would look up a host name.
pub fn try_properties(file: &[u8]) -> Result<(), ConfigError> {
    let settings = Settings::default().properties(Path::new("server.properties"), Ok(file))?;
    let broker = BrokerConfig::from_settings(&settings)?;
    if settings.host_names(&broker)?.iter().all(|host| host == "localhost" || host.parse::<IpAddr>().is_ok()) {
        settings.resolve()?;
        settings.resolve_http()?;
    }
    Ok(())
}
