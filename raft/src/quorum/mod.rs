//! The durable log that puts commands in order and applies them. Nothing outside this folder names openraft.

mod error;
mod journal;
mod machine;
mod peers;
mod proposer;
mod record;
mod store;
#[cfg(test)]
mod tests;
mod types;
mod voter;

use std::sync::Arc;

use klamm_protocol::{ApiError, ClusterId, ErrorCode, NodeId};
use klamm_storage::DataDir;
use tokio::sync::{mpsc, oneshot, watch};

pub use error::QuorumError;

use self::proposer::{Answer, Proposal};
use crate::controller::Listed;
use crate::env::{Lane, Random, Threads};
use crate::metadata::Image;
use crate::stored;

/// Past this many waiting commands, submitting waits too.
const QUEUE_LEN: usize = 4096;

pub struct Options {
    pub node_id: NodeId,
    /// The id that a new cluster gets and an existing one must have. Without it a new cluster draws its own.
    pub cluster_id: Option<ClusterId>,
    pub dir: DataDir,
    pub threads: Arc<dyn Threads>,
    pub random: Arc<dyn Random>,
}

/// A running controller. Clones are handles to the same one.
#[derive(Clone)]
pub struct Quorum {
    proposals: mpsc::Sender<Proposal>,
    images: watch::Receiver<Arc<Image>>,
    stop: watch::Sender<bool>,
    ended: watch::Receiver<Option<Result<(), QuorumError>>>,
}

impl Quorum {
    /// Forms a cluster in an empty directory, or else recovers the one there. Once it returns, the image holds every
    /// command that was ever answered.
    pub async fn start(options: Options) -> Result<Self, QuorumError> {
        let (proposals, queue) = mpsc::channel(QUEUE_LEN);
        let (stop, stopping) = watch::channel(false);
        let (end, ended) = watch::channel(None);
        let (start, started) = oneshot::channel();
        let threads = options.threads.clone();
        let run = async move { drop(end.send(Some(voter::run(options, start, queue, stopping).await))) };
        threads.spawn(Lane::Quorum, Box::pin(run));
        match started.await {
            Ok(images) => Ok(Self { proposals, images, stop, ended }),
            Err(_) => Err(failure(ended).await),
        }
    }

    /// Commits a command and applies it. When the answer comes, the published image shows it.
    ///
    /// Commands apply in the order of their submission, and those that wait together share a sync.
    pub async fn submit<C: Listed>(&self, command: C) -> Result<C::Outcome, ApiError> {
        outcome::<C>(self.enqueue(command).await).await
    }

    /// Submits many commands at once. Each succeeds or fails on its own.
    pub async fn submit_all<C: Listed>(&self, commands: Vec<C>) -> Vec<Result<C::Outcome, ApiError>> {
        let mut answers = Vec::with_capacity(commands.len());
        for command in commands {
            answers.push(self.enqueue(command).await);
        }
        let mut outcomes = Vec::with_capacity(answers.len());
        for answer in answers {
            outcomes.push(outcome::<C>(answer).await);
        }
        outcomes
    }

    async fn enqueue(&self, command: impl Listed) -> oneshot::Receiver<Answer> {
        let (reply, answer) = oneshot::channel();
        // A closed queue drops `reply`, which is how the caller learns of it.
        _ = self.proposals.send(Proposal { command: stored::encode(&command.into_any()).into(), reply }).await;
        answer
    }

    /// The newest image.
    pub fn image(&self) -> Arc<Image> {
        self.images.borrow().clone()
    }

    /// Every image from now on, though a slow reader skips some.
    pub fn images(&self) -> watch::Receiver<Arc<Image>> {
        self.images.clone()
    }

    /// Ends the controller, and returns once it has let go of the directory.
    pub async fn stop(&self) {
        self.stop.send_replace(true);
        _ = self.ended.clone().wait_for(Option::is_some).await;
    }

    /// Ends with the cause if the controller fails, and never otherwise.
    pub fn failed(&self) -> impl Future<Output = QuorumError> + Send + use<> {
        failure(self.ended.clone())
    }
}

async fn outcome<C: Listed>(answer: oneshot::Receiver<Answer>) -> Result<C::Outcome, ApiError> {
    // The command may have been committed all the same, and a time-out is the error that says so.
    let stopped = |_| ErrorCode::REQUEST_TIMED_OUT.because("The controller stopped before it answered.");
    answer.await.map_err(stopped)?.map(C::outcome)
}

async fn failure(mut ended: watch::Receiver<Option<Result<(), QuorumError>>>) -> QuorumError {
    let end = ended.wait_for(Option::is_some).await.map(|end| end.clone());
    match end {
        Ok(Some(Err(cause))) => cause,
        Ok(_) => std::future::pending().await,
        Err(_) => QuorumError::Failed("its task was ended".to_owned()),
    }
}
