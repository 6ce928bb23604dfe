// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 72 PushTelemetry: PushTelemetryRequest => PushTelemetryResponse, 0..=0, flexible 0 }

structs! {
    PushTelemetryRequest {
        client_instance_id: Uuid [0..],
        subscription_id: i32 [0..],
        terminating: bool [0..],
        compression_type: i8 [0..],
        metrics: Bytes [0..],
    }
    PushTelemetryResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
    }
}
