//! The replicated log that puts commands in order and applies them. Nothing outside this folder names openraft.

mod active;
mod election;
mod error;
mod forward;
mod heartbeat;
mod lifecycle;
mod log;
mod machine;
mod net;
mod node;
mod observer;
mod options;
mod report;
mod server;
mod survey;
#[cfg(test)]
mod tests;
mod types;
mod voter;

use std::sync::Arc;

use klamm_protocol::{ApiError, Uuid};
use tokio::sync::{oneshot, watch};

pub use error::QuorumError;
pub use options::{Address, Controller, Options};
pub use report::{Description, Member, Progress, Role, Status};

use self::node::Node;
use crate::controller::{Listed, RegisterBroker, Registration};
use crate::env::Lane;
use crate::metadata::Image;

/// A node's part in the quorum, as a voter or as an observer. Clones are handles to the same one.
#[derive(Clone)]
pub struct Quorum {
    node: Arc<Node>,
    images: watch::Receiver<Arc<Image>>,
    stop: watch::Sender<bool>,
    ended: watch::Receiver<Option<Result<(), QuorumError>>>,
}

impl Quorum {
    /// Forms a cluster, joins it or returns to it, and waits for as long as it has no active controller. Once this
    /// returns, the image holds what that controller had committed. Dropping the future ends the attempt.
    pub async fn start(options: Options) -> Result<Self, QuorumError> {
        let (stop, stopping) = watch::channel(false);
        let (end, ended) = watch::channel(None);
        let (start, started) = oneshot::channel();
        let threads = options.threads.clone();
        let run = async move { drop(end.send(Some(lifecycle::run(options, start, stopping).await))) };
        threads.spawn(Lane::Quorum, Box::pin(run));
        match started.await {
            Ok(node) => Ok(Self { images: node.images.subscribe(), node, stop, ended }),
            Err(_) => Err(failure(ended).await),
        }
    }

    /// Has the active controller commit a command. When the answer comes, the local image shows it.
    ///
    /// Commands apply in the order of their submission, and those that wait together share a sync. After
    /// `REQUEST_TIMED_OUT` a command may or may not have been committed.
    pub async fn submit<C: Listed>(&self, command: C) -> Result<C::Outcome, ApiError> {
        forward::enqueue(&self.node, command).await.await
    }

    /// Submits many commands at once. Each succeeds or fails on its own.
    pub async fn submit_all<C: Listed>(&self, commands: Vec<C>) -> Vec<Result<C::Outcome, ApiError>> {
        let mut answers = Vec::with_capacity(commands.len());
        for command in commands {
            answers.push(forward::enqueue(&self.node, command).await);
        }
        let mut outcomes = Vec::with_capacity(answers.len());
        for answer in answers {
            outcomes.push(answer.await);
        }
        outcomes
    }

    /// Registers this node's broker, however long that takes, and sends its heartbeats from then on. If it is fenced
    /// while it lives, it is unfenced once it reports with [`Self::applied`] that it has seen that.
    pub async fn register(&self, broker: RegisterBroker) -> Result<Registration, QuorumError> {
        let mut ended = self.ended.clone();
        tokio::select! {
            biased;
            _ = async { ended.wait_for(Option::is_some).await.is_ok() } => {
                Err(self.ended.borrow().clone().and_then(Result::err).unwrap_or_else(|| error::failed("it was stopped")))
            }
            registered = heartbeat::register(&self.node, broker) => registered,
        }
    }

    /// Tells the quorum that this node's broker has acted on the image at `position`.
    pub fn applied(&self, position: u64) {
        self.node.applied.send_replace(position);
    }

    /// Ends once every unfenced broker has applied what the local image holds, or after a short while.
    pub async fn await_brokers(&self) {
        forward::await_brokers(&self.node, self.image().position()).await;
    }

    /// Asks the active controller about the quorum.
    pub async fn describe(&self) -> Result<Description, ApiError> {
        forward::describe(&self.node).await
    }

    pub fn status(&self) -> Status {
        self.node.status()
    }

    /// Tells this node's data directory from any other, and from the same one wiped.
    pub fn directory(&self) -> Uuid {
        self.node.id.directory
    }

    /// The newest image.
    pub fn image(&self) -> Arc<Image> {
        self.images.borrow().clone()
    }

    /// Every image from now on, though a slow reader skips some.
    pub fn images(&self) -> watch::Receiver<Arc<Image>> {
        self.images.clone()
    }

    /// Hands over if this node is the active controller, and returns once it has let go of the directory.
    pub async fn stop(&self) {
        self.stop.send_replace(true);
        _ = self.ended.clone().wait_for(Option::is_some).await;
    }

    /// Ends with the cause if this node cannot go on, and never otherwise.
    pub fn failed(&self) -> impl Future<Output = QuorumError> + Send + use<> {
        failure(self.ended.clone())
    }
}

async fn failure(mut ended: watch::Receiver<Option<Result<(), QuorumError>>>) -> QuorumError {
    let end = ended.wait_for(Option::is_some).await.map(|end| end.clone());
    match end {
        Ok(Some(Err(cause))) => cause,
        Ok(_) => std::future::pending().await,
        Err(_) => error::failed("its task was ended"),
    }
}
