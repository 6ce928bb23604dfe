// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 17 SaslHandshake: SaslHandshakeRequest => SaslHandshakeResponse, 0..=1 }

structs! {
    SaslHandshakeRequest {
        mechanism: String [0..],
    }
    SaslHandshakeResponse {
        error_code: ErrorCode [0..],
        mechanisms: Vec<String> [0..],
    }
}
