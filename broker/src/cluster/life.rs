//! One life of a node, from its start to its stop or crash, watched over by a thread of its own.

use std::pin::pin;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use klamm_raft::quorum::Controller;
use tokio::sync::{SetOnce, oneshot};

use super::Observer;
use crate::config::NodeConfig;
use crate::env::{Env, Host};
use crate::node::{Node, NodeError, Ports};

/// Dropping it crashes the node, and waits until nothing of it runs.
pub(super) struct Life {
    /// A message asks for a clean stop, and a hang-up for a crash.
    stop: Option<oneshot::Sender<Stop>>,
    thread: Option<JoinHandle<()>>,
    stages: Arc<Stages>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// Other nodes may go on, and get this one's partitions.
    Alone,
    WithAll,
}

/// What the node and its owner tell each other, in this order.
#[derive(Default)]
struct Stages {
    /// The settings, with the ports that the node got.
    opened: SetOnce<NodeConfig>,
    controllers: SetOnce<Vec<Controller>>,
    ready: SetOnce<()>,
    end: SetOnce<Result<(), NodeError>>,
}

impl Life {
    pub(super) fn begin(config: NodeConfig, nodes: usize, observer: Observer) -> Result<Self, NodeError> {
        let no_threads = |cause| NodeError::new(format!("cannot start a node's threads: {cause}"));
        let ((stop, stopping), stages) = (oneshot::channel(), Arc::new(Stages::default()));
        let told = stages.clone();
        let thread = thread::Builder::new().name("node".into()).spawn(move || {
            let run = |host: Host| host.run(async |env| live(env, config, &observer, &told, stopping).await);
            let lived = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                Host::new(nodes).map_err(no_threads).and_then(run)
            }));
            _ = told.end.set(lived.unwrap_or_else(|_| Err(NodeError::new("the node's own thread panicked"))));
        });
        Ok(Self { stop: Some(stop), thread: Some(thread.map_err(no_threads)?), stages })
    }

    pub(super) async fn opened(&self) -> Result<NodeConfig, NodeError> {
        self.reached(&self.stages.opened).await
    }

    /// Lets a node whose ports are open go on, and waits until it is ready.
    pub(super) async fn start(&self, controllers: Vec<Controller>) -> Result<(), NodeError> {
        _ = self.stages.controllers.set(controllers);
        self.reached(&self.stages.ready).await
    }

    pub(super) async fn failed(&self) -> NodeError {
        self.stages.end.wait().await.clone().expect_err("a node that was not stopped can only end by failing")
    }

    pub(super) fn order(&mut self, stop: Stop) {
        _ = self.stop.take().map(|sender| sender.send(stop));
    }

    /// Waits for the end of a node that was ordered to stop.
    pub(super) fn finish(self) -> Result<(), NodeError> {
        let stages = self.stages.clone();
        drop(self);
        stages.end.get().cloned().expect("the node's thread has ended")
    }

    async fn reached<T: Clone>(&self, stage: &SetOnce<T>) -> Result<T, NodeError> {
        tokio::select! {
            biased;
            value = stage.wait() => Ok(value.clone()),
            cause = self.failed() => Err(cause),
        }
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        self.stop = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

async fn live(
    env: Env,
    mut config: NodeConfig,
    observer: &Observer,
    stages: &Stages,
    stopping: oneshot::Receiver<Stop>,
) -> Result<(), NodeError> {
    let (id, mut stopping) = (config.node_id, pin!(stopping));
    let start = async {
        let ports = Ports::open(env, &mut config).await?;
        _ = stages.opened.set(config.clone());
        config.quorum.controllers = stages.controllers.wait().await.clone();
        Node::start(ports, config).await
    };
    let node = tokio::select! {
        node = start => node?,
        _ = &mut stopping => return Ok(()),
    };
    observer.watch(id, &node);
    _ = stages.ready.set(());
    let order = tokio::select! {
        order = stopping => Ok(order.ok()),
        cause = node.failed() => Err(cause),
    };
    observer.forget(id);
    let Some(stop) = order? else { return Ok(()) };
    if stop == Stop::Alone {
        node.hand_over().await;
    }
    node.stop().await
}
