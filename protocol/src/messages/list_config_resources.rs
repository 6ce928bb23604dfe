// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 74 ListConfigResources: ListConfigResourcesRequest => ListConfigResourcesResponse, 0..=1, flexible 0 }

structs! {
    ListConfigResourcesRequest {
        resource_types: Vec<i8> [1..],
    }
    ListConfigResourcesResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        config_resources: Vec<ConfigResource> [0..],
    }
    ConfigResource {
        resource_name: String [0..],
        resource_type: i8 [1..] = 16,
    }
}
