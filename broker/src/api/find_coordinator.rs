//! FindCoordinator 0 to 6: names the leader of a group's partition of `__consumer_offsets`, which the first such
//! request creates. From version 4 a request has many keys, and one that it repeats is answered once.

use std::collections::BTreeSet;

use klamm_protocol::messages::find_coordinator::*;
use klamm_protocol::{ApiError, ErrorCode, NodeId};
use klamm_raft::metadata::{CONSUMER_OFFSETS, Image};
use tracing::warn;

use super::{Call, auto_create, describing};
use crate::coordinator::partition_for;

const GROUP: i8 = 0;
const TRANSACTION: i8 = 1;
const SHARE: i8 = 2;

pub(super) async fn handle(call: &Call<'_>, request: FindCoordinatorRequest) -> FindCoordinatorResponse {
    // COORDINATOR_NOT_AVAILABLE would have clients ask for ever for a kind of coordinator that there is none of.
    let image = match request.key_type {
        GROUP => Ok(auto_create::ensure(call, vec![CONSUMER_OFFSETS]).await),
        TRANSACTION => Err(refuse_transactions(call)),
        SHARE => Err(ErrorCode::INVALID_REQUEST.because("klamm does not support share groups")),
        other => Err(ErrorCode::INVALID_REQUEST.because(format!("{other} is not a type of coordinator"))),
    };
    let answer = |key: String| match image.clone().and_then(|image| locate(call, &image, &key)) {
        Ok((node_id, (host, port))) => Coordinator { key, node_id, host, port, ..Default::default() },
        Err(ApiError { code: error_code, message: error_message }) => {
            Coordinator { key, node_id: NodeId::NONE, host: String::new(), port: -1, error_code, error_message }
        }
    };
    if call.version >= 4 {
        let mut named = BTreeSet::new();
        let keys = request.coordinator_keys.into_iter().filter(|key| named.insert(key.clone()));
        let coordinators = keys.map(answer).collect();
        return FindCoordinatorResponse { coordinators, ..Default::default() };
    }
    let Coordinator { node_id, host, port, error_code, error_message, .. } = answer(request.key);
    FindCoordinatorResponse { error_code, error_message, node_id, host, port, ..Default::default() }
}

/// No other code makes every client give up. Some do not show the message, so the log has it too.
fn refuse_transactions(call: &Call<'_>) -> ApiError {
    warn!("client {:?} looks for a transaction coordinator, but klamm does not support transactions", call.client_id);
    ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED.because("klamm does not support transactions")
}

fn locate(call: &Call<'_>, image: &Image, group: &str) -> Result<(NodeId, (String, i32)), ApiError> {
    let unavailable = |why| ErrorCode::COORDINATOR_NOT_AVAILABLE.because(why);
    let topic = image.topic(CONSUMER_OFFSETS).ok_or_else(|| unavailable("the offsets topic does not exist yet"))?;
    let leader =
        topic.partitions.get(partition_for(group, topic)).and_then(|partition| image.broker(partition.leader?));
    let leader = leader.ok_or_else(|| unavailable("the group's partition of the offsets topic has no leader"))?;
    let address = describing::address(call, leader);
    Ok((leader.id, address.ok_or_else(|| unavailable("the coordinator has no listener of this one's name"))?))
}
