//! `/faults`: the verbs, what is in force, and the gate in front of them.

mod rules;

use std::sync::{Arc, OnceLock};

use axum::extract::{FromRequestParts, Path};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Map, Value, json};
use tokio::task::spawn_blocking;

use super::json::{JsonBody, JsonError};
use crate::cluster::{Control, InForce};
use crate::faults::FaultError;

/// The cluster, once it has started.
pub(super) type Controlled = Arc<OnceLock<Arc<Control>>>;

pub(super) fn router<S>(controlled: Controlled) -> Router<S> {
    Router::new()
        .route("/faults", get(in_force))
        .route("/faults/{verb}", post(inject))
        .merge(rules::router())
        .with_state(controlled)
}

/// A handler's only way to the cluster. It refuses while faults are off.
struct Gate(Arc<Control>);

impl FromRequestParts<Controlled> for Gate {
    type Rejection = JsonError;

    async fn from_request_parts(_: &mut Parts, controlled: &Controlled) -> Result<Self, JsonError> {
        let control = controlled.get().ok_or_else(|| JsonError::new(StatusCode::SERVICE_UNAVAILABLE, "not ready"))?;
        control.faults().check_enabled()?;
        Ok(Self(control.clone()))
    }
}

async fn in_force(Gate(control): Gate) -> Result<Json<InForce>, JsonError> {
    blocking(move || control.in_force()).await.map(Json)
}

async fn inject(
    Gate(control): Gate,
    Path(verb): Path<String>,
    JsonBody(fields): JsonBody<Map<String, Value>>,
) -> Result<Json<Value>, JsonError> {
    let fault = serde_path_to_error::deserialize(json!({ verb: fields }));
    let fault = fault.map_err(|cause| JsonError::new(StatusCode::BAD_REQUEST, cause))?;
    let leader = blocking(move || control.inject(fault)).await??;
    Ok(Json(leader.map_or_else(|| json!({}), |leader| json!({ "leader": leader }))))
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, JsonError> {
    Ok(spawn_blocking(work).await?)
}

impl From<FaultError> for JsonError {
    fn from(error: FaultError) -> Self {
        let status = match error {
            FaultError::Disabled => StatusCode::FORBIDDEN,
            FaultError::Refused(_) => StatusCode::BAD_REQUEST,
            FaultError::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}
