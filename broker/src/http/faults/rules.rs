//! `/faults/rules`: adding, listing and removing rules for requests.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use serde::Serialize;

use super::{Controlled, Gate, blocking};
use crate::faults::{AddedRule, Rule};
use crate::http::json::{JsonBody, JsonError};

#[derive(Serialize)]
struct Listed {
    rules: Vec<AddedRule>,
}

pub(super) fn router() -> Router<Controlled> {
    Router::new()
        .route("/faults/rules", get(list).post(add).delete(clear))
        .route("/faults/rules/{id}", get(show).delete(remove))
}

async fn add(Gate(control): Gate, JsonBody(rule): JsonBody<Rule>) -> Result<Json<AddedRule>, JsonError> {
    Ok(Json(blocking(move || control.add_rule(rule)).await??))
}

async fn list(Gate(control): Gate) -> Json<Listed> {
    Json(Listed { rules: control.faults().rules.list() })
}

async fn clear(Gate(control): Gate) -> Json<Listed> {
    Json(Listed { rules: control.faults().rules.clear() })
}

async fn show(Gate(control): Gate, Path(id): Path<String>) -> Result<Json<AddedRule>, JsonError> {
    by_id(&id, |id| control.faults().rules.get(id))
}

async fn remove(Gate(control): Gate, Path(id): Path<String>) -> Result<Json<AddedRule>, JsonError> {
    by_id(&id, |id| control.faults().rules.remove(id))
}

fn by_id(id: &str, find: impl FnOnce(u64) -> Result<AddedRule, String>) -> Result<Json<AddedRule>, JsonError> {
    let found = id.parse().map_err(|_| format!("{id:?} is not the id of a rule")).and_then(find);
    found.map(Json).map_err(|reason| JsonError::new(StatusCode::NOT_FOUND, reason))
}
