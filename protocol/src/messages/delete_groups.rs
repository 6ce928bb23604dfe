// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 42 DeleteGroups: DeleteGroupsRequest => DeleteGroupsResponse, 0..=3, flexible 2 }

structs! {
    DeleteGroupsRequest {
        groups_names: Vec<String> [0..],
    }
    DeleteGroupsResponse {
        throttle_time_ms: i32 [0..],
        results: Vec<DeletableGroupResult> [0..],
    }
    DeletableGroupResult {
        group_id: String [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [3..],
    }
}
