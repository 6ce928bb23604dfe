//! What each path answers.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use futures_util::stream;
use serde::Deserialize;

use super::metrics;
use crate::cluster::Observer;

/// The cluster, once it has started.
pub(super) type Observed = Arc<OnceLock<Observer>>;

const NOT_READY: (StatusCode, &str) = (StatusCode::SERVICE_UNAVAILABLE, "not ready\n");

pub(super) fn router(observed: Observed) -> Router {
    Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .fallback(async || (StatusCode::NOT_FOUND, "klamm serves /metrics, /healthz and /readyz\n"))
        .with_state(observed)
}

async fn readiness(State(observed): State<Observed>) -> (StatusCode, &'static str) {
    if observed.get().is_some_and(Observer::is_ready) { (StatusCode::OK, "ready\n") } else { NOT_READY }
}

#[derive(Deserialize)]
struct Filter {
    topic: Option<String>,
}

async fn scrape(State(observed): State<Observed>, Query(filter): Query<Filter>) -> Response {
    let Some(observer) = observed.get().cloned() else { return NOT_READY.into_response() };
    let chunks = metrics::scrape(observer, filter.topic);
    let body = Body::from_stream(stream::iter(chunks.map(Ok::<_, Infallible>)));
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], body).into_response()
}
