//! What the project's simulator needs in order to run a node and look into it. None of it is a stable interface.

use std::sync::Arc;

use klamm_protocol::PartitionIndex;
use klamm_raft::quorum::Quorum;

pub use crate::env::{Env, Listener, Network, Socket};
use crate::faults::Faults;
use crate::node::{Node, Ports};
pub use crate::replica::ReplicaState;
use crate::replica::Replicas;
use crate::{Settings, StartError};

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
