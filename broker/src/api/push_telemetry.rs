//! PushTelemetry 0: a client's report of its own metrics (KIP-714). The checks come in Kafka's order.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::push_telemetry::*;

use super::Call;
use crate::config::keys;
use crate::stats::telemetry::Report;

/// A larger report is read on another thread.
const INLINE_BYTES: usize = 64 << 10;

pub(super) async fn handle(call: &Call<'_>, request: PushTelemetryRequest) -> PushTelemetryResponse {
    PushTelemetryResponse { error_code: take(call, request).await.err().unwrap_or_default(), ..Default::default() }
}

async fn take(call: &Call<'_>, request: PushTelemetryRequest) -> Result<(), ErrorCode> {
    let PushTelemetryRequest { client_instance_id: instance, subscription_id, terminating, compression_type, metrics } =
        request;
    // Kafka reserves the ids 0 and 1.
    if u128::from_be_bytes(instance.0) <= 1 {
        return Err(ErrorCode::INVALID_REQUEST);
    }
    let (telemetry, client) = (&call.broker.stats.telemetry, call.client(instance));
    let terms = telemetry.terms(&client, call.image());
    telemetry.admit_push(instance, &terms, terminating, call.began)?;
    let other_terms = (subscription_id != terms.id()).then_some(ErrorCode::UNKNOWN_SUBSCRIPTION_ID);
    if let Some(code) = other_terms.or((compression_type != 0).then_some(ErrorCode::UNSUPPORTED_COMPRESSION_TYPE)) {
        telemetry.expect_question(instance, call.began);
        return Err(code);
    }
    let report = match metrics.len() {
        bytes if bytes > call.config().get(keys::TELEMETRY_MAX_BYTES) as usize => Err(ErrorCode::TELEMETRY_TOO_LARGE),
        ..=INLINE_BYTES => Report::read(&metrics),
        _ => {
            let _turn = telemetry.large_reports.lock().await;
            call.broker.env.threads.run(move || Report::read(&metrics)).await
        }
    };
    telemetry.keep(&client, &terms, report?, terminating, call.began);
    Ok(())
}
