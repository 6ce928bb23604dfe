//! The topics that exist before a node is ready.

use std::time::Duration;

use klamm_protocol::ErrorCode;
use klamm_raft::quorum::Quorum;
use tokio::time::sleep;
use tracing::info;

use super::NodeError;
use crate::api::Broker;

const RETRY_PAUSE: Duration = Duration::from_millis(20);

/// Waits for the brokers that they need, and creates those that do not exist.
pub(super) async fn create(broker: &Broker, quorum: &Quorum) -> Result<(), NodeError> {
    let (node, view) = (&broker.node, broker.replicas.view());
    let missing: Vec<_> = node.topics.iter().filter(|topic| view.image.topic(&topic.name).is_none()).collect();
    let replicas = missing.iter().map(|topic| topic.replication_factor(&view.config) as usize).max();
    // Where all brokers are known, asking for more is an error. Elsewhere the others may be about to start.
    let is_closed = node.quorum.is_alone() || node.quorum.companions > 1;
    let needed = if is_closed { node.quorum.companions } else { replicas.unwrap_or(1) };
    let active = |image: &klamm_raft::metadata::Image| image.brokers().filter(|broker| broker.is_active()).count();
    if !is_closed && active(&view.image) < needed {
        info!("node {} waits for {needed} brokers, which its start-up topics need", node.node_id);
    }
    _ = quorum.images().wait_for(|image| active(image) >= needed).await;
    broker.controller.catch_up().await;
    if missing.is_empty() {
        return Ok(());
    }

    let outcomes = loop {
        let commands = missing.iter().map(|&it| it.clone().into_command(broker.env.random.topic_id(), &view.config));
        let outcomes = broker.controller.submit_all(commands.collect()).await;
        // An election leaves open whether they were made, and a second try finds out.
        if !outcomes.iter().any(|it| it.as_ref().is_err_and(|cause| cause.code == ErrorCode::REQUEST_TIMED_OUT)) {
            break outcomes;
        }
        sleep(RETRY_PAUSE).await;
    };
    missing.iter().zip(outcomes).try_for_each(|(topic, outcome)| match outcome {
        Err(cause) if cause.code != ErrorCode::TOPIC_ALREADY_EXISTS => {
            Err(NodeError::new(format!("cannot create the topic {:?}: {cause}", topic.name)))
        }
        _ => Ok(()),
    })
}
