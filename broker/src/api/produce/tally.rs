//! What one request adds to its producer's figures.

use std::sync::Arc;

use klamm_protocol::records::Sent;
use tokio::time::Instant;

use crate::api::Call;
use crate::replica::{Acks, LocalTopic};
use crate::stats::{Produced, Stats};

/// It is counted as it is dropped, since a client may leave before its reply.
pub(super) struct Tally {
    stats: Arc<Stats>,
    client_id: String,
    began: Instant,
    produced: Produced,
    unreplicated_topic: Option<Arc<str>>,
}

impl Tally {
    pub(super) fn new(call: &Call<'_>) -> Self {
        Self {
            stats: call.broker.stats.clone(),
            client_id: call.client_id.into(),
            began: call.began,
            produced: Produced { requests: 1, in_flight: call.in_flight as u64, ..Default::default() },
            unreplicated_topic: None,
        }
    }

    /// Notes a batch that the log has taken.
    pub(super) fn add(&mut self, topic: &LocalTopic, sent: Sent, acks: Acks) {
        let is_unreplicated = acks == Acks::Leader && topic.metadata.replication_factor() > 1;
        self.produced.add_batch(sent, is_unreplicated);
        if is_unreplicated {
            self.unreplicated_topic = Some(topic.metadata.name.clone());
        }
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        let now = Instant::now();
        self.produced.latency = now - self.began;
        self.stats.producers.count(&self.client_id, &self.produced, self.unreplicated_topic.take(), now);
    }
}
