//! Asking the other brokers that a transaction involves.

use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::messages::Request;
use klamm_protocol::{ErrorCode, NodeId};
use klamm_raft::metadata::Broker;
use tokio::time::{sleep, timeout};

use crate::net::Peers;
use crate::replica::Replicas;

/// Longer than any of these requests waits at the other end.
const PATIENCE: Duration = Duration::from_secs(15);
/// How soon a wait ends once the controller has given the broker up.
const FENCING_POLL: Duration = Duration::from_millis(250);

pub(super) struct Remote {
    pub peers: Peers,
    pub replicas: Arc<Replicas>,
}

impl Remote {
    pub(super) async fn call<R: Request>(&self, node: NodeId, request: &R) -> Result<R::Response, ErrorCode> {
        let image = self.replicas.view().image.clone();
        let broker = image.broker(node).ok_or(ErrorCode::NETWORK_EXCEPTION)?;
        let cause = tokio::select! {
            biased;
            answer = timeout(PATIENCE, self.peers.call(broker, request)) => match answer {
                Ok(Ok(response)) => return Ok(response),
                Ok(Err(cause)) => cause.to_string(),
                Err(late) => late.to_string(),
            },
            () = self.fenced(node) => "it is fenced".into(),
        };
        tracing::debug!("node {node} has not answered {}: {cause}", R::NAME);
        Err(ErrorCode::NETWORK_EXCEPTION)
    }

    async fn fenced(&self, node: NodeId) {
        while !self.replicas.view().image.broker(node).is_none_or(Broker::is_fenced) {
            sleep(FENCING_POLL).await;
        }
    }
}
