//! InitProducerId 0 to 5, for idempotent producers: each call gives a new id at epoch 0, also to one that had an id.

use klamm_protocol::messages::init_producer_id::*;
use klamm_protocol::{ErrorCode, ProducerEpoch, ProducerId};
use tracing::warn;

use super::Call;

pub(super) async fn handle(call: &Call<'_>, request: InitProducerIdRequest) -> InitProducerIdResponse {
    let (error_code, producer_id, producer_epoch) = match new_id(call, &request).await {
        Ok(id) => (ErrorCode::NONE, id, ProducerEpoch(0)),
        Err(code) => (code, ProducerId::NONE, ProducerEpoch::NONE),
    };
    InitProducerIdResponse { error_code, producer_id, producer_epoch, ..Default::default() }
}

async fn new_id(call: &Call<'_>, request: &InitProducerIdRequest) -> Result<ProducerId, ErrorCode> {
    if (request.producer_id == ProducerId::NONE) != (request.producer_epoch == ProducerEpoch::NONE) {
        return Err(ErrorCode::INVALID_REQUEST);
    }
    match request.transactional_id.as_deref() {
        None => call.broker.controller.next_producer_id().await.map_err(|cause| {
            warn!("cannot give client {:?} a producer id: {cause}", call.client_id);
            // What Kafka says while it has no block of ids, and clients try again.
            ErrorCode::COORDINATOR_LOAD_IN_PROGRESS
        }),
        Some("") => Err(ErrorCode::INVALID_REQUEST),
        Some(id) => {
            warn!(
                "client {:?} has the transactional id {id:?}, but klamm does not support transactions",
                call.client_id
            );
            // The reply has no message, and librdkafka keeps retrying on the codes that would fit better.
            Err(ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED)
        }
    }
}
