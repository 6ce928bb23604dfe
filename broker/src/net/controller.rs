//! A broker's way to the controller.

use klamm_protocol::ApiError;
use klamm_raft::controller::Listed;
use klamm_raft::quorum::Quorum;
use tokio::sync::watch;

/// Its answers come once this node acts on the change, so that a client's next request finds it made.
#[derive(Clone)]
pub(crate) struct ControllerLink {
    quorum: Quorum,
    /// The position of the last image that the node's subsystems have all taken in.
    applied: watch::Receiver<u64>,
}

impl ControllerLink {
    pub(crate) fn new(quorum: Quorum, applied: watch::Receiver<u64>) -> Self {
        Self { quorum, applied }
    }

    pub(crate) async fn submit<C: Listed>(&self, command: C) -> Result<C::Outcome, ApiError> {
        let outcome = self.quorum.submit(command).await;
        self.catch_up().await;
        outcome
    }

    /// Each command succeeds or fails on its own.
    pub(crate) async fn submit_all<C: Listed>(&self, commands: Vec<C>) -> Vec<Result<C::Outcome, ApiError>> {
        let outcomes = self.quorum.submit_all(commands).await;
        self.catch_up().await;
        outcomes
    }

    /// Also after a refusal: whoever hears that a topic exists already goes on to use it.
    async fn catch_up(&self) {
        let position = self.quorum.image().position();
        _ = self.applied.clone().wait_for(|&applied| applied >= position).await;
    }
}
