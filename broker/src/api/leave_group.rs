//! LeaveGroup 0 to 5: removes one member, or from version 3 any number, each with a code of its own.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::leave_group::*;

use super::{Call, Reply};

pub(super) async fn handle(call: &Call<'_>, request: LeaveGroupRequest) -> Reply<LeaveGroupResponse> {
    let LeaveGroupRequest { group_id, member_id, members } = request;
    if group_id.is_empty() {
        return with_code(ErrorCode::INVALID_GROUP_ID).into();
    }
    let is_single = call.version < 3;
    let members = if is_single { vec![MemberIdentity { member_id, ..Default::default() }] } else { members };
    let left = call.broker.groups.leave(group_id, members);
    Reply::later(async move {
        match left.await {
            Ok(members) if is_single => with_code(members[0].error_code),
            Ok(members) => LeaveGroupResponse { members, ..Default::default() },
            Err(code) => with_code(code),
        }
    })
}

fn with_code(error_code: ErrorCode) -> LeaveGroupResponse {
    LeaveGroupResponse { error_code, ..Default::default() }
}
