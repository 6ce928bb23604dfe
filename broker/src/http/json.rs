//! What all JSON routes share: one shape of error, and extractors that refuse in that shape.

use std::fmt::Display;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::task::JoinError;
use tokio::time::timeout;

/// Room for a record of the default `max.message.bytes`, written as hex with spaces.
pub(super) const MAX_BODY_BYTES: usize = 4 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// Answers `{"error": "..."}`.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct JsonError {
    status: StatusCode,
    message: String,
}

impl JsonError {
    pub(super) fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }
}

impl IntoResponse for JsonError {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self.message }))).into_response()
    }
}

impl From<JoinError> for JsonError {
    fn from(cause: JoinError) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, cause)
    }
}

/// A request's body. An empty one counts as `{}`. The guard has checked its content type.
pub(super) struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Sync + Send> FromRequest<S> for JsonBody<T> {
    type Rejection = JsonError;

    async fn from_request(request: Request, state: &S) -> Result<Self, JsonError> {
        let late = |_| JsonError::new(StatusCode::REQUEST_TIMEOUT, format!("the body took over {BODY_TIMEOUT:?}"));
        let bytes = timeout(BODY_TIMEOUT, Bytes::from_request(request, state)).await.map_err(late)?;
        let bytes = bytes.map_err(|refusal| match refusal.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => {
                JsonError::new(status, format!("the body is larger than {} MiB", MAX_BODY_BYTES >> 20))
            }
            status => JsonError::new(status, refusal.body_text()),
        })?;
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii_end();
        let parsed = Json::from_bytes(if text.is_empty() { b"{}" } else { text });
        parsed
            .map(|Json(body)| Self(body))
            .map_err(|refusal| JsonError::new(StatusCode::BAD_REQUEST, refusal.body_text()))
    }
}

/// A request's query string.
pub(super) struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = JsonError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, JsonError> {
        Self::of(&parts.uri)
    }
}

impl<T: DeserializeOwned> Params<T> {
    pub(super) fn of(uri: &Uri) -> Result<Self, JsonError> {
        let parsed = Query::try_from_uri(uri);
        parsed
            .map(|Query(params)| Self(params))
            .map_err(|refusal| JsonError::new(refusal.status(), refusal.body_text()))
    }
}
