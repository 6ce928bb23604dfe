//! One life of a node, from its start to its stop or crash, watched over by a thread of its own.

use std::net::SocketAddr;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use tokio::sync::{SetOnce, oneshot};

use super::Observer;
use crate::config::NodeConfig;
use crate::env::{Env, Host};
use crate::node::{Node, NodeError};

/// Dropping it crashes the node, and waits until nothing of it runs.
pub(super) struct Life {
    /// A message asks for a clean stop, and a hang-up for a crash.
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
    end: Arc<SetOnce<Result<(), NodeError>>>,
}

pub(super) struct Started {
    pub config: NodeConfig,
    pub bootstrap: SocketAddr,
}

impl Life {
    pub(super) fn begin(config: NodeConfig, observer: Observer) -> Result<(Self, Started), NodeError> {
        let no_threads = |cause| NodeError::new(format!("cannot start a node's threads: {cause}"));
        let ((stop, stopping), (start, started)) = (oneshot::channel(), mpsc::channel());
        let end = Arc::new(SetOnce::new());
        let ending = end.clone();
        let thread = thread::Builder::new().name("node".into()).spawn(move || {
            let run = |host: Host| host.run(async |env| live(env, config, &observer, start, stopping).await);
            _ = ending.set(Host::new().map_err(no_threads).and_then(run));
        });
        let life = Self { stop: Some(stop), thread: Some(thread.map_err(no_threads)?), end };
        match started.recv() {
            Ok(started) => Ok((life, started)),
            Err(_) => Err(life.stop().expect_err("a node that did not start has failed")),
        }
    }

    pub(super) fn stop(mut self) -> Result<(), NodeError> {
        _ = self.stop.take().map(|stop| stop.send(()));
        self.join();
        self.end.get().cloned().unwrap_or_else(|| Err(NodeError::new("the node's thread panicked")))
    }

    pub(super) async fn failed(&self) -> NodeError {
        self.end.wait().await.clone().expect_err("a node that was not stopped can only end by failing")
    }

    fn join(&mut self) {
        self.stop = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Drop for Life {
    fn drop(&mut self) {
        self.join();
    }
}

async fn live(
    env: Env,
    config: NodeConfig,
    observer: &Observer,
    start: mpsc::Sender<Started>,
    stopping: oneshot::Receiver<()>,
) -> Result<(), NodeError> {
    let node = Node::start(env, config).await?;
    observer.watch(node.config().node_id, node.replicas());
    _ = start.send(Started { config: node.config().clone(), bootstrap: node.bootstrap() });
    let cleanly = tokio::select! {
        order = stopping => Ok(order.is_ok()),
        cause = node.failed() => Err(cause),
    };
    observer.forget(node.config().node_id);
    if cleanly? { node.stop().await } else { Ok(()) }
}
