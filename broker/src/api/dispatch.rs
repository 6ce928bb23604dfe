//! A request's header is read, and its body goes to the stages of its API.

use bytes::Bytes;
use klamm_protocol::frame::{RequestHeader, read_request};
use klamm_protocol::identify::{IdentifyRequest, IdentifyResponse};
use klamm_protocol::messages::Request;
use klamm_protocol::messages::api_versions::ApiVersionsRequest;
use klamm_protocol::wire::Reader;
use tokio::time::Instant;

use super::authenticate::{Porch, renew};
use super::call::Peer;
use super::encode::{Outcome, encode};
use super::fault_rules::carry_out;
use super::hold::Hold;
use super::measure::Stopwatch;
use super::pending::Pending;
use super::stages::Handling;
use super::{Call, Door, api_versions, table};
use crate::stats::Ending;

pub(super) async fn dispatch(
    door: &Door,
    peer: &Peer,
    frame: Bytes,
    in_flight: usize,
    hold: &mut Option<Hold>,
    pending: &mut Pending,
) -> Outcome {
    if let Some(session) = &peer.session
        && let Some(outcome) = renew(Porch { door, software: &peer.software }, session, &frame, hold).await
    {
        return outcome;
    }
    let mut reader = Reader::sharing(&frame);
    reader.limit_memory(door.max_decoded_bytes);
    let allowed_bytes = reader.memory_left_bytes();
    let RequestHeader { key, version, correlation_id, client_id } = match RequestHeader::read(&mut reader) {
        Ok(header) => header,
        Err(cause) => return Outcome::Close(format!("a request's header is malformed: {cause}")),
    };
    if key == IdentifyRequest::KEY {
        return encode::<IdentifyRequest>(0, correlation_id, IdentifyResponse { incarnation: door.incarnation }.into());
    }
    let Some(api) = table::find(key) else {
        return Outcome::Close(format!("client {client_id:?} sent unsupported API key {}, version {version}", key.0));
    };
    let describe = || format!("client {client_id:?} sent {} (key {}) version {version}", api.name, key.0);
    if !api.versions.contains(&version) {
        if key == ApiVersionsRequest::KEY {
            return encode::<ApiVersionsRequest>(0, correlation_id, api_versions::unsupported_version().into());
        }
        let (first, last) = (api.versions.start(), api.versions.end());
        return Outcome::Close(format!("{}, and only {first} to {last} are supported", describe()));
    }
    if !door.broker.initialized() && key == ApiVersionsRequest::KEY {
        let request = read_request(version, &mut reader.clone());
        if let Some(response) =
            request.ok().and_then(|request| api_versions::while_starting(door, peer, version, &request))
        {
            return encode::<ApiVersionsRequest>(version, correlation_id, response.into());
        }
    }
    let broker = door.broker.wait().await;
    let began = Instant::now();
    let call = Call { broker, peer, version, client_id: &client_id, began, in_flight, view: broker.replicas.view() };
    let stopwatch = Stopwatch { stats: broker.stats.clone(), api, started: began };
    let (outcome, verdict) = match (api.serve)(door, &call, correlation_id, &mut reader) {
        Ok(Handling { outcome, verdict }) => {
            pending.handling(allowed_bytes - reader.memory_left_bytes());
            (outcome.await, verdict)
        }
        Err(cause) => (Outcome::Close(format!("{}, which is malformed: {cause}", describe())), None),
    };
    match verdict {
        None => stopwatch.stop_with(outcome),
        Some(verdict) if verdict.cut.is_none() => stopwatch.stop_with(carry_out(&verdict, outcome, hold)),
        Some(verdict) => {
            stopwatch.stop(Ending::Closed);
            carry_out(&verdict, outcome, hold)
        }
    }
}
