// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 57 UpdateFeatures: UpdateFeaturesRequest => UpdateFeaturesResponse, 0..=2, flexible 0 }

structs! {
    UpdateFeaturesRequest {
        timeout_ms: i32 [0..] = 60000,
        feature_updates: Vec<FeatureUpdateKey> [0..],
        validate_only: bool [1..],
    }
    FeatureUpdateKey {
        feature: String [0..],
        max_version_level: i16 [0..],
        allow_downgrade: bool [0..=0],
        upgrade_type: i8 [1..] = 1,
    }
    UpdateFeaturesResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        results: Vec<UpdatableFeatureResult> [0..=1],
    }
    UpdatableFeatureResult {
        feature: String [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
    }
}
