//! ApiVersions 0 to 5: what this broker speaks. From version 5 a client may say which node it meant to reach.

use std::sync::OnceLock;

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::api_versions::*;
use klamm_protocol::messages::get_telemetry_subscriptions::GetTelemetrySubscriptionsRequest;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::messages::push_telemetry::PushTelemetryRequest;
use klamm_protocol::messages::{ApiKey, Message, Request};

use super::call::Peer;
use super::release::Release;
use super::table::APIS;
use super::{Call, Door};
use crate::config::{BrokerConfig, keys};
use crate::stats::telemetry::Software;

/// Kafka too lists these only when something takes the reports.
const TELEMETRY_APIS: [ApiKey; 2] = [GetTelemetrySubscriptionsRequest::KEY, PushTelemetryRequest::KEY];

/// Each feature, and the one level that klamm has of it. Tools read `metadata.version` to learn which release they talk
/// to, and 33 is what Kafka calls 4.4-IV2.
const FEATURES: [(&str, i16); 4] = [
    ("eligible.leader.replicas.version", 1),
    ("group.version", 1),
    ("metadata.version", 33),
    ("transaction.version", 2),
];

pub(super) async fn handle(call: &Call<'_>, request: ApiVersionsRequest) -> ApiVersionsResponse {
    match introduce(&call.peer.software, call.version, &request).and_then(|()| check_target(call, &request)) {
        Ok(()) => supported(call.config(), call.image().position() as i64),
        Err(error_code) => ApiVersionsResponse { error_code, ..Default::default() },
    }
}

/// The answer of a node that is still recovering, if it can give one. Some clients wait only a second for it.
pub(super) fn while_starting(
    door: &Door,
    peer: &Peer,
    version: i16,
    request: &ApiVersionsRequest,
) -> Option<ApiVersionsResponse> {
    let names_no_target = request.cluster_id.is_none() && request.node_id.known().is_none();
    (names_no_target && introduce(&peer.software, version, request).is_ok()).then(|| supported(&door.config, 0))
}

/// As in Kafka, a client is not told yet whether it has reached the node that it meant to.
pub(super) fn before_authentication(
    door: &Door,
    software: &OnceLock<Software>,
    version: i16,
    request: &ApiVersionsRequest,
) -> ApiVersionsResponse {
    let epoch = door.broker.get().map_or(0, |broker| broker.quorum.image().position() as i64);
    let refusal = |error_code| ApiVersionsResponse { error_code, ..Default::default() };
    introduce(software, version, request).map_or_else(refusal, |()| supported(&door.config, epoch))
}

pub(super) fn features(config: &BrokerConfig) -> impl Iterator<Item = (&'static str, i16)> {
    let release = Release::of(config);
    let capped = move |(name, level)| Some((name, release.map_or(Some(level), |it| it.level(name))?.min(level)));
    FEATURES.into_iter().filter_map(capped)
}

fn supported(config: &BrokerConfig, features_epoch: i64) -> ApiVersionsResponse {
    let release = Release::of(config);
    let served = APIS.iter().filter(|api| config.get(keys::TELEMETRY) || !TELEMETRY_APIS.contains(&api.key));
    let offered = served.filter_map(|api| {
        let (oldest, newest) = api.versions.clone().into_inner();
        Some(ApiVersion {
            api_key: api.key.0,
            // Older librdkafka compresses only for a broker that lists Produce 0. Kafka lists it too, and refuses it.
            min_version: if api.key == ProduceRequest::KEY { 0 } else { oldest },
            max_version: release.map_or(Some(newest), |release| release.newest_version(api.key))?.min(newest),
        })
    });
    let mut api_keys: Vec<_> = offered.collect();
    api_keys.sort_by_key(|api| api.api_key);
    let supported =
        |(name, level): (&str, _)| SupportedFeatureKey { name: name.into(), min_version: level, max_version: level };
    let finalized = |(name, level): (&str, _)| FinalizedFeatureKey {
        name: name.into(),
        max_version_level: level,
        min_version_level: level,
    };
    ApiVersionsResponse {
        api_keys,
        supported_features: features(config).map(supported).collect(),
        finalized_features_epoch: features_epoch,
        finalized_features: features(config).map(finalized).collect(),
        ..Default::default()
    }
}

/// The answer, in version 0, to a version that this broker does not know. It tells the client which to try.
pub(super) fn unsupported_version() -> ApiVersionsResponse {
    let (min_version, max_version) = ApiVersionsRequest::VERSIONS.into_inner();
    ApiVersionsResponse {
        error_code: ErrorCode::UNSUPPORTED_VERSION,
        api_keys: vec![ApiVersion { api_key: ApiVersionsRequest::KEY.0, min_version, max_version }],
        ..Default::default()
    }
}

/// Takes note of the client's software, which it names from version 3.
fn introduce(software: &OnceLock<Software>, version: i16, request: &ApiVersionsRequest) -> Result<(), ErrorCode> {
    let (name, release) = (&request.client_software_name, &request.client_software_version);
    if is_well_formed(name) && is_well_formed(release) {
        software.get_or_init(|| Software::new(name, release));
    } else if version >= 3 {
        return Err(ErrorCode::INVALID_REQUEST);
    }
    Ok(())
}

fn check_target(call: &Call<'_>, request: &ApiVersionsRequest) -> Result<(), ErrorCode> {
    match (&request.cluster_id, request.node_id.known()) {
        (None, None) => Ok(()),
        (Some(cluster), Some(node)) if *cluster == call.image().cluster_id().0 && node == call.broker.node.node_id => {
            Ok(())
        }
        (Some(_), Some(_)) => Err(ErrorCode::REBOOTSTRAP_REQUIRED),
        _ => Err(ErrorCode::INVALID_REQUEST),
    }
}

/// Letters and digits, with dots and dashes between them.
fn is_well_formed(text: &str) -> bool {
    let is_plain = |character: char| character.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|it| is_plain(it) || matches!(it, '.' | '-'))
}
