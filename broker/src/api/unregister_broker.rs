//! UnregisterBroker 0: forgets a broker that is gone for good.

use klamm_protocol::messages::unregister_broker::*;
use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::controller::UnregisterBroker;

use super::Call;

pub(super) async fn handle(call: &Call<'_>, request: UnregisterBrokerRequest) -> UnregisterBrokerResponse {
    let outcome = call.broker.controller.submit(UnregisterBroker { id: request.broker_id }).await;
    let ApiError { code, message } = outcome.err().unwrap_or(ErrorCode::NONE.into());
    UnregisterBrokerResponse { error_code: code, error_message: message, ..Default::default() }
}
