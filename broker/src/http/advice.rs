//! `/api/advice` and `/api/clients`: how clients produce, and what they could do better.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::json::{JsonError, Params};
use super::routes::{Observed, started};
use crate::cluster::Observer;

pub(super) fn router() -> Router<Observed> {
    Router::new()
        .route("/api/advice", get(advice))
        .route("/api/clients", get(clients))
        .route("/api/clients/history", get(history))
}

async fn advice(State(observed): State<Observed>) -> Result<Json<Value>, JsonError> {
    Ok(Json(json!({ "advice": started(&observed)?.look(Observer::advice).await? })))
}

async fn clients(State(observed): State<Observed>) -> Result<Json<Value>, JsonError> {
    let now = Instant::now();
    let clients = started(&observed)?.look(move |it| it.clients(now)).await?.into_iter().map(|(id, client)| {
        let (reported_at, reported) = client.last_report().unzip();
        let idle_ms = client.last_request.or(reported_at).map(|at| millis(now - at));
        json!({ "client_id": id, "idle_ms": idle_ms, "seen": client.seen(), "reported": reported.unwrap_or_default() })
    });
    Ok(Json(json!({ "clients": Vec::from_iter(clients) })))
}

#[derive(Deserialize)]
struct Whose {
    client: String,
}

#[derive(Serialize)]
struct Past<T> {
    ago_ms: u64,
    #[serde(flatten)]
    figures: T,
}

async fn history(State(observed): State<Observed>, Params(whose): Params<Whose>) -> Result<Json<Value>, JsonError> {
    let now = Instant::now();
    let unknown = || JsonError::new(StatusCode::NOT_FOUND, format!("no client {:?} has produced lately", whose.client));
    let client =
        started(&observed)?.look(move |it| it.clients(now)).await?.remove(&whose.client).ok_or_else(unknown)?;
    let seen = client.timeline.history(now).map(|(ago, figures)| Past { ago_ms: millis(ago), figures });
    let reported = client.reports.iter().map(|(at, figures)| Past { ago_ms: millis(now - *at), figures });
    Ok(Json(json!({ "seen": Vec::from_iter(seen), "reported": Vec::from_iter(reported) })))
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis() as u64
}
