//! The time-out that a request for a change carries.

use std::time::Duration;

use klamm_protocol::{ApiError, ErrorCode};

/// Waits for the controller. Some clients send 0 and still expect the outcome, so only a positive time-out counts.
pub(super) async fn within<T>(timeout_ms: i32, outcome: impl Future<Output = T>) -> Result<T, ApiError> {
    let Ok(timeout_ms @ 1..) = u64::try_from(timeout_ms) else { return Ok(outcome.await) };
    let late =
        |_| ErrorCode::REQUEST_TIMED_OUT.because("The request's time-out ran out. The change may still be made.");
    tokio::time::timeout(Duration::from_millis(timeout_ms), outcome).await.map_err(late)
}
