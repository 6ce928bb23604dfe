//! Telling a client that asked the wrong node who leads, which saves it a Metadata request (KIP-951).

use std::collections::BTreeMap;

use klamm_protocol::{ErrorCode, LeaderEpoch, NodeId, PartitionIndex, TopicId};

use super::Broker;
use super::call::Peer;

pub(super) struct Hints<'a> {
    broker: &'a Broker,
    peer: &'a Peer,
    /// The host, port and rack of each leader that was named.
    named: BTreeMap<NodeId, (String, i32, Option<String>)>,
}

impl<'a> Hints<'a> {
    pub(super) fn new(broker: &'a Broker, peer: &'a Peer) -> Self {
        Self { broker, peer, named: BTreeMap::new() }
    }

    /// The hint that goes with `error`, if any. A topic has either its name or its id.
    pub(super) fn leader(
        &mut self,
        error: ErrorCode,
        topic: (&str, TopicId),
        index: PartitionIndex,
    ) -> Option<(NodeId, LeaderEpoch)> {
        if !matches!(error, ErrorCode::NOT_LEADER_OR_FOLLOWER | ErrorCode::FENCED_LEADER_EPOCH) {
            return None;
        }
        // The newest, since a role changes a moment before the view that shows it is out.
        let image = self.broker.controller.image();
        let partition = image.topic(topic.0).or_else(|| image.topic_by_id(topic.1))?.partitions.get(index)?;
        let leader = image.broker(partition.leader?)?;
        let (host, port) = self.peer.address_of(leader, &image, &self.broker.node)?;
        self.named.insert(leader.id, (host, port, leader.rack.clone()));
        Some((leader.id, partition.leader_epoch))
    }

    pub(super) fn nodes<T>(self, endpoint: impl Fn(NodeId, String, i32, Option<String>) -> T) -> Vec<T> {
        self.named.into_iter().map(|(node, (host, port, rack))| endpoint(node, host, port, rack)).collect()
    }
}
