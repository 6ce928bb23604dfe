//! What the APIs that describe the cluster and its topics all say alike.

use klamm_protocol::{ErrorCode, NodeId, TopicId};
use klamm_raft::controller::check_name;
use klamm_raft::metadata::acl::Operation::{self, *};
use klamm_raft::metadata::acl::Resource;
use klamm_raft::metadata::{Broker, Image, Partition};

use super::Call;
use crate::access::Rights;

/// What stands for "not asked" in a field of authorized operations.
const NOT_ASKED: i32 = i32::MIN;

/// Fills in what the caller may do with a resource, as a bit for each code of an operation.
#[derive(Clone)]
pub(super) struct Operations(Option<Rights>);

impl Operations {
    pub(super) fn if_asked(asked: bool, call: &Call<'_>) -> Self {
        Self(asked.then(|| call.rights()))
    }

    pub(super) fn on_topic(&self, name: &str) -> i32 {
        self.on(Resource::topic(name), &[Read, Write, Create, Delete, Alter, Describe, DescribeConfigs, AlterConfigs])
    }

    pub(super) fn on_group(&self, id: &str) -> i32 {
        self.on(Resource::group(id), &[Read, Delete, Describe, DescribeConfigs, AlterConfigs])
    }

    pub(super) fn on_cluster(&self) -> i32 {
        if self.0.as_ref().is_some_and(|rights| !rights.has(Describe, Resource::CLUSTER)) {
            return 0;
        }
        let all = [Create, Alter, Describe, ClusterAction, DescribeConfigs, AlterConfigs, IdempotentWrite];
        self.on(Resource::CLUSTER, &all)
    }

    fn on(&self, resource: Resource<'_>, applicable: &[Operation]) -> i32 {
        let Some(rights) = &self.0 else { return NOT_ASKED };
        applicable.iter().filter(|&&it| rights.has(it, resource)).map(|&operation| 1 << operation as i32).sum()
    }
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
