//! The two ways in which a route learns of the cluster.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use klamm_raft::metadata::Topic;

use crate::api::CONSOLE_CLIENT_ID;
use crate::client::{Address, Kafka};
use crate::cluster::Census;
use crate::http::json::JsonError;
use crate::http::routes::{Observed, started};

/// Short, since someone is watching, and had better be told what is wrong.
const PATIENCE: Duration = Duration::from_secs(3);
/// A page repeats a read by itself, but a write that is given up may or may not have happened.
const WRITE_PATIENCE: Duration = Duration::from_secs(15);

pub(super) type Reply<T> = Result<Json<T>, JsonError>;

impl FromRequestParts<Observed> for Census {
    type Rejection = JsonError;

    async fn from_request_parts(_: &mut Parts, observed: &Observed) -> Result<Self, JsonError> {
        let stopped = || JsonError::new(StatusCode::SERVICE_UNAVAILABLE, "no node of this process is running");
        started(observed)?.census().ok_or_else(stopped)
    }
}

pub(super) fn topic<'a>(census: &'a Census, name: &str) -> Result<&'a Arc<Topic>, JsonError> {
    census.image.topic(name).ok_or_else(|| JsonError::new(StatusCode::NOT_FOUND, format!("there is no topic {name}")))
}

pub(super) fn client(census: &Census) -> Result<Kafka, JsonError> {
    client_with(census, PATIENCE)
}

pub(super) fn writing_client(census: &Census) -> Result<Kafka, JsonError> {
    client_with(census, WRITE_PATIENCE)
}

/// A client for one request. Behind a port mapping, this process cannot reach what its own brokers advertise.
fn client_with(census: &Census, patience: Duration) -> Result<Kafka, JsonError> {
    let own = census.local.iter().filter_map(|(&node, address)| Some((node, (*address)?)));
    let own: BTreeMap<_, _> =
        own.map(|(node, it)| (node, Address { host: it.ip().to_string(), port: it.port() })).collect();
    let others = census.image.brokers().filter(|broker| !own.contains_key(&broker.id) && !broker.is_fenced());
    let others = others.filter_map(|broker| broker.endpoints.first());
    let others = others.map(|endpoint| Address { host: endpoint.host.clone(), port: endpoint.port });
    let bootstrap: Vec<_> = own.values().cloned().chain(others).collect();
    let unavailable = |reason| JsonError::new(StatusCode::SERVICE_UNAVAILABLE, reason);
    if bootstrap.is_empty() {
        return Err(unavailable("no broker is running"));
    }
    let dialer = census.dialer.clone().ok_or_else(|| unavailable("this node has no credentials for the brokers"))?;
    Ok(Kafka::new(dialer, bootstrap, CONSOLE_CLIENT_ID, patience).reaching(own))
}
