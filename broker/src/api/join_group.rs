//! JoinGroup 0 to 9: answers once the group's next generation has formed.
//!
//! From version 4 a new dynamic member is first refused, and handed the id to come again with. From version 9 a static
//! leader that restarts is told to skip the assignment.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::join_group::*;

use super::{Call, Reply};
use crate::coordinator::group::{Join, refused_join};

pub(super) async fn handle(call: &Call<'_>, mut request: JoinGroupRequest) -> Reply<JoinGroupResponse> {
    let member_id = request.member_id.clone();
    if request.group_id.is_empty() {
        return refused_join(ErrorCode::INVALID_GROUP_ID, &member_id).into();
    }
    if call.version == 0 {
        request.rebalance_timeout_ms = request.session_timeout_ms;
    }
    let joined = call.broker.groups.join(Join {
        request,
        connection: call.peer.id,
        client_id: call.client_id.to_owned(),
        client_address: call.peer.remote.ip().to_canonical(),
        takes_two_steps: call.version >= 4,
        can_skip_assignment: call.version >= 9,
    });
    Reply::later(async move { joined.await.unwrap_or_else(|code| refused_join(code, &member_id)) })
}
