//! What each path answers.

use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::{Query, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::get;

use super::access::{self, Policed};
use super::faults::{self, Controlled};
use super::guard::guard;
use super::json::JsonError;
use super::{advice, console, metrics};
use crate::cluster::Observer;

/// The cluster, once it has started.
pub(super) type Observed = Arc<OnceLock<Observer>>;

const NOT_READY: (StatusCode, &str) = (StatusCode::SERVICE_UNAVAILABLE, "not ready\n");

pub(super) fn router(observed: Observed, controlled: Controlled, policed: Policed, host_names: &[String]) -> Router {
    let access = from_fn_with_state(policed, access::admit);
    let guarded = Router::new()
        // Routes that are added here are guarded, and are for administrators until `access` says otherwise.
        .merge(advice::router())
        .merge(console::router())
        .merge(faults::router(controlled))
        .method_not_allowed_fallback(wrong_method)
        .fallback(unknown_path)
        .layer(access.clone());
    // Scrapers and probes come under any host name.
    guard(guarded, host_names)
        .route("/metrics", get(scrape).route_layer(access))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .with_state(observed)
}

pub(super) fn started(observed: &Observed) -> Result<Observer, JsonError> {
    observed.get().cloned().ok_or_else(starting)
}

pub(super) fn starting() -> JsonError {
    JsonError::new(StatusCode::SERVICE_UNAVAILABLE, "klamm is still starting")
}

async fn wrong_method(method: Method, uri: Uri) -> JsonError {
    JsonError::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
}

async fn unknown_path(uri: Uri) -> JsonError {
    let message =
        format!("there is no {}; klamm serves its console at /, and /metrics, /healthz and /readyz", uri.path());
    JsonError::new(StatusCode::NOT_FOUND, message)
}

async fn readiness(State(observed): State<Observed>) -> (StatusCode, &'static str) {
    if observed.get().is_some_and(Observer::is_ready) { (StatusCode::OK, "ready\n") } else { NOT_READY }
}

async fn scrape(State(observed): State<Observed>, Query(filter): Query<metrics::Filter>) -> Response {
    let Some(observer) = observed.get().cloned() else { return NOT_READY.into_response() };
    metrics::scrape(observer, filter).await
}
