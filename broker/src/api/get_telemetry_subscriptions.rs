//! GetTelemetrySubscriptions 0: which of its metrics a client is to push, and how often (KIP-714).

use klamm_protocol::messages::get_telemetry_subscriptions::*;
use klamm_protocol::{ErrorCode, Uuid};

use super::Call;
use crate::config::keys;

pub(super) async fn handle(
    call: &Call<'_>,
    request: GetTelemetrySubscriptionsRequest,
) -> GetTelemetrySubscriptionsResponse {
    let telemetry = &call.broker.stats.telemetry;
    let is_new = request.client_instance_id == Uuid::default();
    let instance = if is_new { call.broker.env.random.uuid() } else { request.client_instance_id };
    let terms = telemetry.terms(&call.client(instance), call.image());
    if let Err(error_code) = telemetry.admit_question(instance, &terms, call.began) {
        return GetTelemetrySubscriptionsResponse { error_code, ..Default::default() };
    }
    GetTelemetrySubscriptionsResponse {
        throttle_time_ms: 0,
        error_code: ErrorCode::NONE,
        client_instance_id: instance,
        subscription_id: terms.id(),
        // Reports are small, and a codec would load native code into applications that use none.
        accepted_compression_types: Vec::new(),
        push_interval_ms: terms.interval_ms,
        telemetry_max_bytes: call.config().get(keys::TELEMETRY_MAX_BYTES),
        // Prometheus wants running totals.
        delta_temporality: false,
        requested_metrics: terms.metrics.into_iter().collect(),
    }
}
