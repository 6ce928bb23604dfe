// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 18 ApiVersions: ApiVersionsRequest => ApiVersionsResponse, 0..=5, flexible 3 }

structs! {
    ApiVersionsRequest {
        client_software_name: String [3..],
        client_software_version: String [3..],
        cluster_id: Option<String> [5..],
        node_id: NodeId [5..] = NodeId(-1),
    }
    ApiVersionsResponse {
        error_code: ErrorCode [0..],
        api_keys: Vec<ApiVersion> [0..],
        throttle_time_ms: i32 [1..],
        #0 supported_features: Vec<SupportedFeatureKey> [3..],
        #1 finalized_features_epoch: i64 [3..] = -1,
        #2 finalized_features: Vec<FinalizedFeatureKey> [3..],
        #3 zk_migration_ready: bool [3..],
    }
    ApiVersion {
        api_key: i16 [0..],
        min_version: i16 [0..],
        max_version: i16 [0..],
    }
    SupportedFeatureKey {
        name: String [3..],
        min_version: i16 [3..],
        max_version: i16 [3..],
    }
    FinalizedFeatureKey {
        name: String [3..],
        max_version_level: i16 [3..],
        min_version_level: i16 [3..],
    }
}
