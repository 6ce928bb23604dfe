// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 64 UnregisterBroker: UnregisterBrokerRequest => UnregisterBrokerResponse, 0..=0, flexible 0 }

structs! {
    UnregisterBrokerRequest {
        broker_id: NodeId [0..],
    }
    UnregisterBrokerResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
    }
}
