//! Heartbeat 0 to 4: renews a member's session, and tells it of a rebalance.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::heartbeat::*;

use super::{Call, Reply};

pub(super) async fn handle(call: &Call<'_>, request: HeartbeatRequest) -> Reply<HeartbeatResponse> {
    if request.group_id.is_empty() {
        return response(ErrorCode::INVALID_GROUP_ID).into();
    }
    let renewed = call.broker.groups.heartbeat(call.peer.id, request);
    Reply::later(async {
        match renewed.await {
            // Every session starts afresh when the load ends, so the member has nothing to fear or to do.
            Ok(()) | Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS) => response(ErrorCode::NONE),
            Err(code) => response(code),
        }
    })
}

fn response(error_code: ErrorCode) -> HeartbeatResponse {
    HeartbeatResponse { error_code, ..Default::default() }
}
