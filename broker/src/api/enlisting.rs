//! What the two APIs that write within a transaction share.

use klamm_protocol::records::Producer;
use klamm_protocol::{ApiError, Timestamp};

use super::Call;
use crate::config::keys;
use crate::replica::{Origin, Protocol, Replica};

/// With a token in it, the coordinator must be asked before the append.
pub(super) fn origin(
    call: &Call<'_>,
    replica: &Replica,
    producer: Producer,
    protocol: Protocol,
    now: Timestamp,
) -> Result<Origin, ApiError> {
    let token = replica.token_for(producer, now)?;
    let is_trusted =
        protocol == Protocol::Classic && !call.config().get(keys::TRANSACTION_PARTITION_VERIFICATION_ENABLE);
    Ok(if is_trusted { Origin::Unchecked } else { Origin::Transaction(token) })
}
