//! Heartbeat 0 to 4: renews a member's session, and tells it of a rebalance.

use futures_util::FutureExt;
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::heartbeat::*;

use super::{Call, Reply};

pub(super) async fn handle(call: &Call<'_>, request: HeartbeatRequest) -> Reply<HeartbeatResponse> {
    if request.group_id.is_empty() {
        return response(Err(ErrorCode::INVALID_GROUP_ID)).into();
    }
    Reply::later(call.broker.groups.heartbeat(call.peer.id, request).map(response))
}

fn response(renewed: Result<(), ErrorCode>) -> HeartbeatResponse {
    // Every session starts afresh when a load ends, so until then a member has nothing to fear or to do.
    let error = renewed.err().filter(|&code| code != ErrorCode::COORDINATOR_LOAD_IN_PROGRESS);
    HeartbeatResponse { error_code: error.unwrap_or(ErrorCode::NONE), ..Default::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn succeeds_while_the_coordinator_loads_but_not_once_it_has_moved() {
        assert_eq!(response(Err(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS)).error_code, ErrorCode::NONE);
        assert_eq!(response(Err(ErrorCode::NOT_COORDINATOR)).error_code, ErrorCode::NOT_COORDINATOR);
    }
}
