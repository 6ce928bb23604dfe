//! Kafka's rules for the names of topics.

use klamm_protocol::{ApiError, ErrorCode};

use crate::metadata::Image;

const MAX_NAME_LEN: usize = 249;

/// Kafka's name for its own metadata log.
const METADATA_TOPIC: &str = "__cluster_metadata";

/// Whether a topic can have this name at all.
pub fn check_name(name: &str) -> Result<(), ApiError> {
    let fault = if name.is_empty() {
        "the empty string is not allowed".to_owned()
    } else if name == "." || name == ".." {
        format!("'{name}' is not allowed")
    } else if name.chars().nth(MAX_NAME_LEN).is_some() {
        // A name can be as long as a string on the wire, which leaves no room to quote all of it.
        format!("the length of '{name:.1000}' is longer than the max allowed length {MAX_NAME_LEN}")
    } else if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) {
        format!("'{name}' contains one or more characters other than ASCII alphanumerics, '.', '_' and '-'")
    } else {
        return Ok(());
    };
    Err(ErrorCode::INVALID_TOPIC_EXCEPTION.because(format!("Topic name is invalid: {fault}")))
}

/// Whether a new topic can have this name in `image`.
pub fn check_new_name(image: &Image, name: &str) -> Result<(), ApiError> {
    check_name(name)?;
    if name == METADATA_TOPIC {
        let message = format!("Creation of internal topic {METADATA_TOPIC} is prohibited.");
        return Err(ErrorCode::INVALID_REQUEST.because(message));
    }
    match image.topic_named_like(name) {
        None => Ok(()),
        Some(topic) if &*topic.name == name => {
            Err(ErrorCode::TOPIC_ALREADY_EXISTS.because(format!("Topic '{name}' already exists.")))
        }
        Some(topic) => {
            let message = format!("Topic '{name}' collides with existing topic: {}", topic.name);
            Err(ErrorCode::INVALID_TOPIC_EXCEPTION.because(message))
        }
    }
}
