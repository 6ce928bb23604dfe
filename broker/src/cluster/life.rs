//! One life of a node, from its start to its stop or crash, watched over by a thread of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use klamm_raft::quorum::Controller;
use tokio::sync::{SetOnce, mpsc, oneshot};

use super::Observer;
use crate::api::Broker;
use crate::config::NodeConfig;
use crate::env::{Env, Host};
use crate::faults::Faults;
use crate::node::{Node, NodeError, Ports};

/// What all lives in a process have in common.
pub(super) struct Common {
    pub nodes: usize,
    pub observer: Observer,
    pub faults: Arc<Faults>,
    /// Of the first node that failed by itself, once it was ready.
    pub failure: SetOnce<NodeError>,
}

/// Dropping it crashes the node, and waits until nothing of it runs.
pub(super) struct Life {
    /// A message asks for a clean stop, and a hang-up for a crash.
    stop: Option<oneshot::Sender<Stop>>,
    visits: mpsc::UnboundedSender<Visit>,
    thread: Option<JoinHandle<()>>,
    pub stages: Arc<Stages>,
    pub is_paused: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// Other nodes may go on, and get this one's partitions.
    HandOver,
    /// All nodes stop, or no quorum could be asked.
    InPlace,
}

/// Runs on the thread that watches over a node, which a pause leaves awake. Whoever sends one waits for it.
type Visit = (fn(&Host), oneshot::Sender<()>);

/// What the node and its owner tell each other, in this order.
#[derive(Default)]
pub(super) struct Stages {
    /// The settings, with the ports that the node got.
    opened: SetOnce<NodeConfig>,
    controllers: SetOnce<Vec<Controller>>,
    /// With the broker, unless the node is only a controller.
    ready: SetOnce<Weak<Broker>>,
    end: SetOnce<Result<(), NodeError>>,
}

impl Life {
    pub(super) fn begin(config: NodeConfig, common: Arc<Common>) -> Result<Self, NodeError> {
        let no_threads = |cause| NodeError::new(format!("cannot start a node's threads: {cause}"));
        let ((stop, stopping), (visits, visitors)) = (oneshot::channel(), mpsc::unbounded_channel());
        let stages = Arc::new(Stages::default());
        let told = stages.clone();
        let thread = thread::Builder::new().name("node".into()).spawn(move || {
            let run =
                |host: Host| host.run(async |env| live(&host, env, config, &common, &told, stopping, visitors).await);
            let lived = catch_unwind(AssertUnwindSafe(|| Host::new(common.nodes).map_err(no_threads).and_then(run)));
            let panicked = |_| {
                let cause = NodeError::new("the node's own thread panicked");
                _ = common.failure.set(cause.clone());
                Err(cause)
            };
            _ = told.end.set(lived.unwrap_or_else(panicked));
        });
        Ok(Self { stop: Some(stop), visits, thread: Some(thread.map_err(no_threads)?), stages, is_paused: false })
    }

    /// Lets a node go on once its ports are open.
    pub(super) fn introduce(&self, controllers: Vec<Controller>) {
        _ = self.stages.controllers.set(controllers);
    }

    /// The answer comes once the node is ready, and is an error if it ends first.
    pub(super) fn visit(&self, visit: fn(&Host)) -> oneshot::Receiver<()> {
        let (done, answer) = oneshot::channel();
        _ = self.visits.send((visit, done));
        answer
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
}

impl Drop for Life {
    fn drop(&mut self) {
        self.stop = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Stages {
    pub(super) async fn opened(&self) -> Result<NodeConfig, NodeError> {
        self.reached(&self.opened).await
    }

    pub(super) async fn ready(&self) -> Result<(), NodeError> {
        self.reached(&self.ready).await.map(drop)
    }

    pub(super) fn is_ready(&self) -> bool {
        self.ready.initialized()
    }

    pub(super) fn broker(&self) -> Option<Arc<Broker>> {
        self.ready.get()?.upgrade()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.end.initialized()
    }

    async fn reached<T: Clone>(&self, stage: &SetOnce<T>) -> Result<T, NodeError> {
        tokio::select! {
            biased;
            value = stage.wait() => Ok(value.clone()),
            end = self.end.wait() => {
                Err(end.clone().err().unwrap_or_else(|| NodeError::new("the node was stopped before it was ready")))
            }
        }
    }
}

async fn live(
    host: &Host,
    env: Env,
    mut config: NodeConfig,
    common: &Common,
    stages: &Stages,
    mut stopping: oneshot::Receiver<Stop>,
    mut visitors: mpsc::UnboundedReceiver<Visit>,
) -> Result<(), NodeError> {
    let (id, Common { observer, faults, .. }) = (config.node_id, common);
    let start = async {
        let ports = Ports::open(faults.surround(id, env), faults.clone(), &mut config).await?;
        if common.nodes > 1 {
            faults.links.locate(id, config.listeners.iter().chain(&config.quorum.listener).map(|it| it.port));
        }
        _ = stages.opened.set(config.clone());
        config.quorum.controllers = stages.controllers.wait().await.clone();
        Node::start(ports, config).await
    };
    let node = tokio::select! {
        node = start => node?,
        _ = &mut stopping => return Ok(()),
    };
    observer.watch(id, &node);
    _ = stages.ready.set(node.broker().map(Arc::downgrade).unwrap_or_default());
    let order = loop {
        tokio::select! {
            order = &mut stopping => break Ok(order.ok()),
            cause = node.failed() => break Err(cause),
            Some((visit, done)) = visitors.recv() => {
                visit(host);
                _ = done.send(());
            }
        }
    };
    observer.forget(id);
    let Some(stop) = order.inspect_err(|cause| drop(common.failure.set(cause.clone())))? else { return Ok(()) };
    host.resume();
    if stop == Stop::HandOver {
        node.hand_over().await;
    }
    node.stop().await
}
