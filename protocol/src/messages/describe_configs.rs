// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 32 DescribeConfigs: DescribeConfigsRequest => DescribeConfigsResponse, 1..=4, flexible 4 }

structs! {
    DescribeConfigsRequest {
        resources: Vec<DescribeConfigsResource> [0..],
        include_synonyms: bool [1..],
        include_documentation: bool [3..],
    }
    DescribeConfigsResource {
        resource_type: i8 [0..],
        resource_name: String [0..],
        configuration_keys: Option<Vec<String>> [0..] = Some(Vec::default()),
    }
    DescribeConfigsResponse {
        throttle_time_ms: i32 [0..],
        results: Streamed<DescribeConfigsResult> [0..],
    }
    DescribeConfigsResult {
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        resource_type: i8 [0..],
        resource_name: String [0..],
        configs: Vec<DescribeConfigsResourceResult> [0..],
    }
    DescribeConfigsResourceResult {
        name: String [0..],
        value: Option<String> [0..] = Some(String::default()),
        read_only: bool [0..],
        config_source: i8 [1..] = -1,
        is_sensitive: bool [0..],
        synonyms: Vec<DescribeConfigsSynonym> [1..],
        config_type: i8 [3..],
        documentation: Option<String> [3..] = Some(String::default()),
    }
    DescribeConfigsSynonym {
        name: String [1..],
        value: Option<String> [1..] = Some(String::default()),
        source: i8 [1..],
    }
}
