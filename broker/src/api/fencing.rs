//! How a transaction's coordinator tells a producer that another has taken its place.

use klamm_protocol::ErrorCode;

/// PRODUCER_FENCED is younger than the first versions of these APIs.
pub(super) fn for_client(code: ErrorCode, knows_fenced: bool) -> ErrorCode {
    if code == ErrorCode::PRODUCER_FENCED && !knows_fenced { ErrorCode::INVALID_PRODUCER_EPOCH } else { code }
}
