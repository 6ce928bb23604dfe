//! One node: wires its subsystems together, and hands each metadata image to them.

mod error;
mod images;
mod start;
mod supervisor;

use std::net::SocketAddr;
use std::sync::Arc;

use klamm_raft::quorum::Quorum;

pub use error::NodeError;

use self::supervisor::Supervisor;
use crate::api::Broker;
use crate::config::NodeConfig;
use crate::replica::Replicas;

/// A running node. It crashes when its `Env` is taken away, and [`Node::stop`] is what to do before that.
pub(crate) struct Node {
    broker: Arc<Broker>,
    quorum: Quorum,
    supervisor: Arc<Supervisor>,
    bootstrap: SocketAddr,
}

impl Node {
    /// What the node started with, but with the ports that it got where it asked for free ones.
    pub(crate) fn config(&self) -> &NodeConfig {
        &self.broker.node
    }

    /// Where a client on this machine reaches the first listener.
    pub(crate) fn bootstrap(&self) -> SocketAddr {
        self.bootstrap
    }

    pub(crate) fn replicas(&self) -> &Arc<Replicas> {
        &self.broker.replicas
    }

    /// Ends with the cause once the node must not go on.
    pub(crate) async fn failed(&self) -> NodeError {
        self.supervisor.failed().await
    }

    /// Leaves the directory synced and checkpointed, so that the next start reads no log.
    pub(crate) async fn stop(self) -> Result<(), NodeError> {
        self.quorum.stop().await;
        let replicas = self.broker.replicas.clone();
        self.broker.env.threads.run(move || replicas.store().close()).await.map_err(NodeError::storage)
    }
}
