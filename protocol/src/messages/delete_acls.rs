// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 31 DeleteAcls: DeleteAclsRequest => DeleteAclsResponse, 1..=3, flexible 2 }

structs! {
    DeleteAclsRequest {
        filters: Vec<DeleteAclsFilter> [0..],
    }
    DeleteAclsFilter {
        resource_type_filter: i8 [0..],
        resource_name_filter: Option<String> [0..] = Some(String::default()),
        pattern_type_filter: i8 [1..] = 3,
        principal_filter: Option<String> [0..] = Some(String::default()),
        host_filter: Option<String> [0..] = Some(String::default()),
        operation: i8 [0..],
        permission_type: i8 [0..],
    }
    DeleteAclsResponse {
        throttle_time_ms: i32 [0..],
        filter_results: Vec<DeleteAclsFilterResult> [0..],
    }
    DeleteAclsFilterResult {
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        matching_acls: Vec<DeleteAclsMatchingAcl> [0..],
    }
    DeleteAclsMatchingAcl {
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        resource_type: i8 [0..],
        resource_name: String [0..],
        pattern_type: i8 [1..] = 3,
        principal: String [0..],
        host: String [0..],
        operation: i8 [0..],
        permission_type: i8 [0..],
    }
}
