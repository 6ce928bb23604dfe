//! What the APIs that describe the cluster and its topics all say alike.

use klamm_protocol::{ErrorCode, NodeId, TopicId};
use klamm_raft::controller::check_name;
use klamm_raft::metadata::{Broker, Image, Partition};

use super::Call;

/// Bit sets of Kafka's ACL operation codes. With no authorizer, everything that applies to a resource is allowed.
pub(super) const TOPIC_OPERATIONS: i32 = 0b1101_1111_1000;
pub(super) const GROUP_OPERATIONS: i32 = 0b1101_0100_1000;
pub(super) const CLUSTER_OPERATIONS: i32 = 0b1_1111_1010_0000;

/// The authorized operations, or what stands for "not asked".
pub(super) fn operations_if(asked: bool, operations: i32) -> i32 {
    if asked { operations } else { i32::MIN }
}

/// The host and port of a broker's listener with the name of the one that this client uses.
pub(super) fn address(call: &Call<'_>, broker: &Broker) -> Option<(String, i32)> {
    call.peer.address_of(broker, call.image(), &call.broker.node)
}

/// Why there is no topic of this name.
pub(super) fn absence(name: &str) -> ErrorCode {
    check_name(name).map_or_else(|error| error.code, |()| ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)
}

/// A missing leader is the partition's error, never its topic's, which some clients would take for everyone's.
pub(super) fn leader(partition: &Partition) -> (NodeId, ErrorCode) {
    partition.leader.map_or((NodeId::NONE, ErrorCode::LEADER_NOT_AVAILABLE), |leader| (leader, ErrorCode::NONE))
}

/// The replicas whose broker is fenced or unregistered.
pub(super) fn offline_replicas<'a>(image: &'a Image, partition: &'a Partition) -> impl Iterator<Item = NodeId> + 'a {
    let replicas = &partition.replicas;
    // No one in the ISR is fenced, which spares most partitions the look-ups.
    let outside = replicas.nodes().iter().copied().filter(|node| !replicas.isr().contains(node));
    outside.filter(|&node| image.broker(node).is_none_or(Broker::is_fenced))
}

/// For the controller, which knows topics by id. An unknown name gets one that no topic has.
pub(super) fn id_or_none(image: &Image, name: &str) -> TopicId {
    image.topic(name).map_or(TopicId::NONE, |topic| topic.id)
}

/// The controller's code, for a client that gave a name.
pub(super) fn by_name(code: ErrorCode) -> ErrorCode {
    if code == ErrorCode::UNKNOWN_TOPIC_ID { ErrorCode::UNKNOWN_TOPIC_OR_PARTITION } else { code }
}
