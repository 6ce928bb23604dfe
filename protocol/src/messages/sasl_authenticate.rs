// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 36 SaslAuthenticate: SaslAuthenticateRequest => SaslAuthenticateResponse, 0..=2, flexible 2 }

structs! {
    SaslAuthenticateRequest {
        auth_bytes: Bytes [0..],
    }
    SaslAuthenticateResponse {
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        auth_bytes: Bytes [0..],
        session_lifetime_ms: i64 [1..],
    }
}
