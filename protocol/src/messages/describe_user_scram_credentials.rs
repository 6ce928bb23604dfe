// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 50 DescribeUserScramCredentials: DescribeUserScramCredentialsRequest => DescribeUserScramCredentialsResponse, 0..=0, flexible 0 }

structs! {
    DescribeUserScramCredentialsRequest {
        users: Option<Vec<UserName>> [0..] = Some(Vec::default()),
    }
    UserName {
        name: String [0..],
    }
    DescribeUserScramCredentialsResponse {
        throttle_time_ms: i32 [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        results: Vec<DescribeUserScramCredentialsResult> [0..],
    }
    DescribeUserScramCredentialsResult {
        user: String [0..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [0..] = Some(String::default()),
        credential_infos: Vec<CredentialInfo> [0..],
    }
    CredentialInfo {
        mechanism: i8 [0..],
        iterations: i32 [0..],
    }
}
