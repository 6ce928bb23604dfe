//! A broker's way to the controller.

use std::sync::Arc;

use klamm_protocol::{ApiError, ProducerId};
use klamm_raft::controller::{AllocateProducerIds, Listed, ProducerIdBlock};
use klamm_raft::metadata::Image;
use klamm_raft::quorum::{Description, Quorum};
use tokio::sync::{Mutex, watch};

/// Its answers come once the brokers act on the change, so that a client's next request finds it made.
#[derive(Clone)]
pub(crate) struct ControllerLink {
    quorum: Quorum,
    /// The position of the last image that the node's subsystems have all taken in.
    applied: watch::Receiver<u64>,
    /// What is left of the last block that the controller granted.
    producer_ids: Arc<Mutex<ProducerIdBlock>>,
}

impl ControllerLink {
    pub(crate) fn new(quorum: Quorum, applied: watch::Receiver<u64>, producer_ids: ProducerIdBlock) -> Self {
        Self { quorum, applied, producer_ids: Arc::new(Mutex::new(producer_ids)) }
    }

    pub(crate) async fn submit<C: Listed>(&self, command: C) -> Result<C::Outcome, ApiError> {
        let outcome = self.report(command).await;
        self.quorum.await_brokers().await;
        outcome
    }

    /// Submits a command that no client waits for, and so waits only for this node to act on it.
    pub(crate) async fn report<C: Listed>(&self, command: C) -> Result<C::Outcome, ApiError> {
        let outcome = self.quorum.submit(command).await;
        self.catch_up().await;
        outcome
    }

    /// Each command succeeds or fails on its own.
    pub(crate) async fn submit_all<C: Listed>(&self, commands: Vec<C>) -> Vec<Result<C::Outcome, ApiError>> {
        let outcomes = self.quorum.submit_all(commands).await;
        self.catch_up().await;
        self.quorum.await_brokers().await;
        outcomes
    }

    pub(crate) async fn describe_quorum(&self) -> Result<Description, ApiError> {
        self.quorum.describe().await
    }

    /// The newest image, which this node may not have acted on yet.
    pub(crate) fn image(&self) -> Arc<Image> {
        self.quorum.image()
    }

    /// An id that no other producer of this cluster ever gets.
    pub(crate) async fn next_producer_id(&self) -> Result<ProducerId, ApiError> {
        let mut block = self.producer_ids.lock().await;
        loop {
            match block.next() {
                Some(id) => return Ok(id),
                None => *block = self.quorum.submit(AllocateProducerIds).await?,
            }
        }
    }

    /// The position of the last image that this node acts on.
    pub(crate) fn applied(&self) -> u64 {
        *self.applied.borrow()
    }

    /// Also after a refusal: whoever hears that a topic exists already goes on to use it.
    pub(crate) async fn catch_up(&self) {
        let position = self.quorum.image().position();
        _ = self.applied.clone().wait_for(|&applied| applied >= position).await;
    }
}
