//! Keeps other sites' web pages from using a visitor's browser to read or change anything through this port.
//!
//! It is no authentication, which is for `access`: a program that can reach the port sends what headers it likes.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::{self, AsHeaderName};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};

use super::json::{JsonError, MAX_BODY_BYTES};
use crate::config::keys;

const REPLY_HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Guards the routes that `router` has so far, and its fallback. `names` are the hosts that it answers to, besides
/// addresses and `localhost`.
pub(super) fn guard<S: Clone + Send + Sync + 'static>(router: Router<S>, names: &[String]) -> Router<S> {
    router.layer(DefaultBodyLimit::max(MAX_BODY_BYTES)).layer(middleware::from_fn_with_state(Arc::from(names), admit))
}

async fn admit(State(names): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let checked = check_host(headers, &names)
        .and_then(|()| check_origin(headers))
        .and_then(|()| check_content_type(request.method(), headers));
    let mut response = match checked {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in REPLY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Whoever owns a name can point it at this port, and their pages are then of the same origin (DNS rebinding). The
/// port is not compared, since a mapping changes it.
fn check_host(headers: &HeaderMap, names: &[String]) -> Result<(), JsonError> {
    // Browsers always send one.
    let Some(host) = text(headers, header::HOST) else { return Ok(()) };
    let authority = host.parse::<Authority>().ok().filter(|_| !host.contains('@'));
    let authority = authority.ok_or_else(|| JsonError::new(StatusCode::BAD_REQUEST, "the Host header is malformed"))?;
    let name = authority.host();
    let is_same = |known: &str| known.trim_end_matches('.').eq_ignore_ascii_case(name.trim_end_matches('.'));
    let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if is_address || is_same("localhost") || names.iter().any(|known| is_same(known)) {
        return Ok(());
    }
    let setting = keys::HTTP_ALLOWED_HOSTS.name();
    let message =
        format!("klamm does not answer to the host name {name}; use its address, or add the name to {setting}");
    Err(JsonError::new(StatusCode::FORBIDDEN, message))
}

fn check_origin(headers: &HeaderMap) -> Result<(), JsonError> {
    let is_own = |origin: &str| {
        // A proxy in front may speak TLS.
        let authority = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
        authority.zip(text(headers, header::HOST)).is_some_and(|(origin, host)| origin.eq_ignore_ascii_case(host))
    };
    // Images, scripts and frames are asked for without an Origin. So is a link that is followed, which may pass.
    let is_embedded = matches!(text(headers, "sec-fetch-site"), Some("cross-site" | "same-site"))
        && text(headers, "sec-fetch-dest") != Some("document");
    if is_embedded || !text(headers, header::ORIGIN).is_none_or(is_own) {
        return Err(JsonError::new(StatusCode::FORBIDDEN, "klamm does not answer web pages of another origin"));
    }
    Ok(())
}

/// Of the methods that change things, a page can send only POST to another origin unasked, and not as JSON.
fn check_content_type(method: &Method, headers: &HeaderMap) -> Result<(), JsonError> {
    let media_type = text(headers, header::CONTENT_TYPE).and_then(|value| value.split(';').next());
    if method == Method::POST && !media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json")) {
        let message = "a POST needs the header Content-Type: application/json";
        return Err(JsonError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message));
    }
    Ok(())
}

/// A value that is not ASCII counts as empty, which no check takes for a good one.
fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
