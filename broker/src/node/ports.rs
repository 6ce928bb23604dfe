//! Opening a node's ports. That comes first, so that a port in use leaves no directory behind.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join_all;
use klamm_raft::env::{Lane, Stream};
use tokio::sync::{mpsc, oneshot};

use super::NodeError;
use super::quorum_port::pass_on;
use super::supervisor::Supervisor;
use super::vetting::Vetting;
use crate::api::Door;
use crate::config::{self, NodeConfig};
use crate::env::{Env, Listener};
use crate::faults::Faults;
use crate::net::{Dialers, Gate, bind};

/// Connections of other nodes that the quorum has yet to take.
const ACCEPTED_QUEUE_LEN: usize = 64;

/// A node whose ports are open, and that has done nothing else.
pub(crate) struct Ports {
    pub(super) env: Env,
    pub(super) supervisor: Arc<Supervisor>,
    pub(super) door: Arc<Door>,
    pub(super) dialers: Arc<Dialers>,
    pub(super) vetting: Vetting,
    pub(super) for_quorum: mpsc::Receiver<Box<dyn Stream>>,
}

impl Ports {
    /// Puts the ports that were left to chance into `config`.
    pub(crate) async fn open(env: Env, faults: Arc<Faults>, config: &mut NodeConfig) -> Result<Self, NodeError> {
        let supervisor = Supervisor::new(env.threads.clone());
        let memory_bytes =
            config.broker.get(config::keys::MEMORY_BYTES).map_or(env.memory_bytes, |bytes| bytes as usize);
        config.broker = config.broker.clone().fitted_to(memory_bytes);
        let env = Env { threads: supervisor.clone(), memory_bytes, ..env };
        let vetting = Vetting::new(config.authorizer.clone());
        let door = Door::new(env.clone(), faults, config).map_err(NodeError::new)?;
        let security = config.security.clone();
        let gate = |listener: &config::Listener| {
            let gate = Gate::new(&security.of(&listener.name), &env).map_err(NodeError::new)?;
            Ok::<_, NodeError>(Arc::new(if listener.is_private { gate.for_nodes() } else { gate }))
        };
        for index in 0..config.listeners.len() {
            let gate = gate(&config.listeners[index])?;
            let sockets = listen(&env, &mut config.listeners[index]).await?;
            let listener = Arc::new(config.listeners[index].clone());
            let is_for_followers = config.is_for_followers(&listener.name);
            for socket in sockets {
                env.spawn(door.clone().accept(listener.clone(), gate.clone(), is_for_followers, socket));
            }
        }
        let (accepted, for_quorum) = mpsc::channel(ACCEPTED_QUEUE_LEN);
        if let Some(listener) = &mut config.quorum.listener {
            // A socket belongs to the runtime that opened it, and the quorum's must not wait behind clients.
            let (opened, port) = oneshot::channel();
            let serving =
                serve_quorum(env.clone(), listener.clone(), gate(listener)?, vetting.clone(), opened, accepted);
            env.threads.spawn(Lane::Quorum, serving.boxed());
            listener.port = port.await.map_err(|_| NodeError::new("the controller listener's task has ended"))??;
        }
        let dialers = Arc::new(Dialers::new(env.network.clone(), config).map_err(NodeError::new)?);
        Ok(Self { env, supervisor, door, dialers, vetting, for_quorum })
    }
}

async fn listen(env: &Env, listener: &mut config::Listener) -> Result<Vec<Box<dyn Listener>>, NodeError> {
    let bound = bind(&*env.network, &listener.addresses, listener.port).await;
    let bound = bound.map_err(|cause| NodeError::new(format!("{cause}; --port or listeners chooses another port")))?;
    listener.port = bound.address.port();
    Ok(bound.listeners)
}

async fn serve_quorum(
    env: Env,
    mut listener: config::Listener,
    gate: Arc<Gate>,
    vetting: Vetting,
    opened: oneshot::Sender<Result<u16, NodeError>>,
    accepted: mpsc::Sender<Box<dyn Stream>>,
) {
    let sockets = listen(&env, &mut listener).await;
    _ = opened.send(sockets.as_ref().map(|_| listener.port).map_err(Clone::clone));
    join_all(sockets.into_iter().flatten().map(|socket| pass_on(&env, socket, &gate, &vetting, &accepted))).await;
}
