// Derived from Kafka's message specs by `cargo xtask codegen`. Do not edit.

use super::schema::prelude::*;

api! { 20 DeleteTopics: DeleteTopicsRequest => DeleteTopicsResponse, 1..=6, flexible 4 }

structs! {
    DeleteTopicsRequest {
        topics: Vec<DeleteTopicState> [6..],
        topic_names: Vec<String> [0..=5],
        timeout_ms: i32 [0..],
    }
    DeleteTopicState {
        name: Option<String> [6..],
        topic_id: TopicId [6..],
    }
    DeleteTopicsResponse {
        throttle_time_ms: i32 [1..],
        responses: Vec<DeletableTopicResult> [0..],
    }
    DeletableTopicResult {
        name: Option<String> [0..] nullable 6 = Some(String::default()),
        topic_id: TopicId [6..],
        error_code: ErrorCode [0..],
        error_message: Option<String> [5..],
    }
}
