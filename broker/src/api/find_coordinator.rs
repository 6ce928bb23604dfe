//! FindCoordinator 0 to 6: names the leader of a key's partition of `__consumer_offsets` or `__transaction_state`, which
//! the first such request creates. From version 4 a request has many keys, and one that it repeats is answered once.

use std::collections::BTreeSet;

use klamm_protocol::messages::find_coordinator::*;
use klamm_protocol::{ApiError, ErrorCode, NodeId};
use klamm_raft::metadata::{CONSUMER_OFFSETS, Image, TRANSACTION_STATE};

use super::{Call, auto_create, describing};
use crate::coordinator::partition_for;

pub(super) const FIRST_VERSION_WITH_MANY_KEYS: i16 = 4;

pub(super) const GROUP: i8 = 0;
pub(super) const TRANSACTION: i8 = 1;
const SHARE: i8 = 2;

pub(super) async fn handle(call: &Call<'_>, request: FindCoordinatorRequest) -> FindCoordinatorResponse {
    // COORDINATOR_NOT_AVAILABLE would have clients ask for ever for a kind of coordinator that there is none of.
    let topic = match request.key_type {
        GROUP => Ok(CONSUMER_OFFSETS),
        TRANSACTION => Ok(TRANSACTION_STATE),
        SHARE => Err(ErrorCode::INVALID_REQUEST.because("klamm does not support share groups")),
        other => Err(ErrorCode::INVALID_REQUEST.because(format!("{other} is not a type of coordinator"))),
    };
    // Rights go with keys, so a request without any has shown none, and creates nothing.
    let has_key = call.version < FIRST_VERSION_WITH_MANY_KEYS || !request.coordinator_keys.is_empty();
    let image = auto_create::ensure(call, topic.iter().copied().filter(|_| has_key).collect()).await;
    let answer = |key: String| match topic.clone().and_then(|topic| locate(call, &image, topic, &key)) {
        Ok((node_id, (host, port))) => Coordinator { key, node_id, host, port, ..Default::default() },
        Err(ApiError { code: error_code, message: error_message }) => {
            Coordinator { key, node_id: NodeId::NONE, host: String::new(), port: -1, error_code, error_message }
        }
    };
    if call.version >= FIRST_VERSION_WITH_MANY_KEYS {
        let mut named = BTreeSet::new();
        let keys = request.coordinator_keys.into_iter().filter(|key| named.insert(key.clone()));
        let coordinators = keys.map(answer).collect();
        return FindCoordinatorResponse { coordinators, ..Default::default() };
    }
    let Coordinator { node_id, host, port, error_code, error_message, .. } = answer(request.key);
    FindCoordinatorResponse { error_code, error_message, node_id, host, port, ..Default::default() }
}

fn locate(call: &Call<'_>, image: &Image, topic: &str, key: &str) -> Result<(NodeId, (String, i32)), ApiError> {
    let unavailable = |why| ErrorCode::COORDINATOR_NOT_AVAILABLE.because(why);
    let topic = image.topic(topic).ok_or_else(|| unavailable("the coordinator's topic does not exist yet"))?;
    let leader = topic.partitions.get(partition_for(key, topic)).and_then(|partition| image.broker(partition.leader?));
    let leader = leader.ok_or_else(|| unavailable("the key's partition of the coordinator's topic has no leader"))?;
    let address = describing::address(call, leader);
    Ok((leader.id, address.ok_or_else(|| unavailable("the coordinator has no listener of this one's name"))?))
}
