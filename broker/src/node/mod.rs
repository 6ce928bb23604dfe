//! One node: wires its subsystems together, and hands each metadata image to them.

mod error;
mod held;
mod images;
mod last_run;
mod ports;
mod quorum_port;
mod start;
mod supervisor;
mod topics;
mod vetting;

use std::sync::Arc;
use std::time::Duration;

use klamm_raft::controller::ShutDownBroker;
use klamm_raft::metadata::BrokerEpoch;
use klamm_raft::quorum::Quorum;
use klamm_storage::DataDir;
use tokio::time::{sleep, timeout};
use tracing::warn;

pub use error::NodeError;
pub(crate) use ports::Ports;

use self::supervisor::Supervisor;
use crate::api::Broker;
use crate::config::keys;
use crate::net::Dialers;
use crate::replica::Replicas;

/// Without a quorum there is no one to hand over to, and a stop must not hang on that.
const HAND_OVER_PATIENCE: Duration = Duration::from_secs(5);
/// For the replies that send clients to the new leaders.
const FAREWELL: Duration = Duration::from_millis(50);

/// A running node. It crashes when its `Env` is taken away, and [`Node::stop`] is what to do before that.
pub(crate) struct Node {
    quorum: Quorum,
    pub dialers: Arc<Dialers>,
    supervisor: Arc<Supervisor>,
    /// `None` on a node that is only a controller.
    serving: Option<Serving>,
}

struct Serving {
    broker: Arc<Broker>,
    epoch: BrokerEpoch,
    dir: DataDir,
}

impl Node {
    pub(crate) fn quorum(&self) -> &Quorum {
        &self.quorum
    }

    /// `None` on a node that is only a controller.
    pub(crate) fn broker(&self) -> Option<&Arc<Broker>> {
        self.serving.as_ref().map(|serving| &serving.broker)
    }

    pub(crate) fn replicas(&self) -> Option<&Arc<Replicas>> {
        self.broker().map(|broker| &broker.replicas)
    }

    /// Ends with the cause once the node must not go on.
    pub(crate) async fn failed(&self) -> NodeError {
        self.supervisor.failed().await
    }

    /// Gives the node's partitions to other brokers, so that their clients hardly notice the stop that follows.
    pub(crate) async fn hand_over(&self) {
        let Some(Serving { broker, epoch, .. }) = &self.serving else { return };
        let id = broker.node.node_id;
        let has_heirs = self.quorum.image().brokers().any(|other| other.id != id && other.is_active());
        if !has_heirs || !broker.node.broker.get(keys::CONTROLLED_SHUTDOWN_ENABLE) {
            return;
        }
        match timeout(HAND_OVER_PATIENCE, broker.controller.submit(ShutDownBroker { id, epoch: *epoch })).await {
            Ok(Ok(())) => sleep(FAREWELL).await,
            Ok(Err(cause)) => warn!("node {id} stops without handing over: {cause}"),
            Err(_) => warn!("node {id} stops without handing over, since no controller answers"),
        }
    }

    /// Leaves the directory synced and checkpointed, so that the next start reads no log.
    pub(crate) async fn stop(self) -> Result<(), NodeError> {
        self.quorum.stop().await;
        let Some(Serving { broker, epoch, dir }) = self.serving else { return Ok(()) };
        let close = broker.env.threads.clone().run(move || {
            broker.replicas.store().close().map_err(NodeError::storage)?;
            if let Err(cause) = last_run::write(&dir, epoch) {
                warn!("the controller will take this stop for a crash, since it cannot be recorded: {cause}");
            }
            Ok(())
        });
        close.await
    }
}
