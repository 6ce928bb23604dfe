// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 13 LeaveGroup: LeaveGroupRequest => LeaveGroupResponse, 0..=5, flexible 4 }

structs! {
    LeaveGroupRequest {
        group_id: String [0..],
        member_id: String [0..=2],
        members: Vec<MemberIdentity> [3..],
    }
    MemberIdentity {
        member_id: String [3..],
        group_instance_id: Option<String> [3..],
        reason: Option<String> [5..],
    }
    LeaveGroupResponse {
        throttle_time_ms: i32 [1..],
        error_code: ErrorCode [0..],
        members: Vec<MemberResponse> [3..],
    }
    MemberResponse {
        member_id: String [3..],
        group_instance_id: Option<String> [3..] = Some(String::default()),
        error_code: ErrorCode [3..],
    }
}
