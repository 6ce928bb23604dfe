// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 29 DescribeAcls: DescribeAclsRequest => DescribeAclsResponse, 1..=3, flexible 2 }

structs! {
    DescribeAclsRequest {
        resource_type_filter: i8 [0..],
        resource_name_filter: Option<String> [0..] = Some(String::default()),
        pattern_type_filter: i8 [1..] = 3,
        principal_filter: Option<String> [0..] = Some(String::default()),
        host_filter: Option<String> [0..] = Some(String::default()),
        operation: i8 [0..],
        permission_type: i8 [0..],
    }
    DescribeAclsResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        resources: Vec<DescribeAclsResource> [0..],
    }
    DescribeAclsResource {
        resource_type: i8 [0..],
        resource_name: String [0..],
        pattern_type: i8 [1..] = 3,
        acls: Vec<AclDescription> [0..],
    }
    AclDescription {
        principal: String [0..],
        host: String [0..],
        operation: i8 [0..],
        permission_type: i8 [0..],
    }
}
