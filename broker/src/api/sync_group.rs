//! SyncGroup 0 to 5: answers with the member's assignment, once the leader's has been stored. From version 5 a request
//! must name the group's protocol.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::sync_group::*;

use super::{Call, Reply};

pub(super) async fn handle(call: &Call<'_>, request: SyncGroupRequest) -> Reply<SyncGroupResponse> {
    if call.version >= 5 && (request.protocol_type.is_none() || request.protocol_name.is_none()) {
        return refusal(ErrorCode::INCONSISTENT_GROUP_PROTOCOL).into();
    }
    if request.group_id.is_empty() {
        return refusal(ErrorCode::INVALID_GROUP_ID).into();
    }
    let synced = call.broker.groups.sync(call.peer.id, request);
    Reply::later(async { synced.await.unwrap_or_else(refusal) })
}

fn refusal(error_code: ErrorCode) -> SyncGroupResponse {
    SyncGroupResponse { error_code, ..Default::default() }
}
