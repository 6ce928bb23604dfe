//! InitProducerId 0 to 5. An idempotent producer gets a new id at epoch 0, also one that had an id. A transactional one
//! gets the next epoch of its id, which fences those before it.

use klamm_protocol::messages::init_producer_id::*;
use klamm_protocol::records::Producer;
use klamm_protocol::{ErrorCode, ProducerEpoch, ProducerId};
use tracing::warn;

use super::{Call, Reply, fencing};
use crate::config::keys;
use crate::coordinator::txn::Init;

const FIRST_VERSION_WITH_PRODUCER_FENCED: i16 = 4;

pub(super) async fn handle(call: &Call<'_>, request: InitProducerIdRequest) -> Reply<InitProducerIdResponse> {
    let version = call.version;
    let init = match check(call, &request).await {
        Ok(init) => init,
        Err(code) => return response(Err(code), version).into(),
    };
    let Some(id) = &request.transactional_id else {
        return response(Ok(Producer { id: init.spare_id, epoch: ProducerEpoch(0) }), version).into();
    };
    let granted = call.broker.transactions.init(id, init);
    Reply::later(async move { response(granted.await, version) })
}

async fn check(call: &Call<'_>, request: &InitProducerIdRequest) -> Result<Init, ErrorCode> {
    let (id, epoch, timeout_ms) = (request.producer_id, request.producer_epoch, request.transaction_timeout_ms);
    if (id == ProducerId::NONE) != (epoch == ProducerEpoch::NONE) || request.transactional_id.as_deref() == Some("") {
        return Err(ErrorCode::INVALID_REQUEST);
    }
    let (max_timeout_ms, client) = (call.config().get(keys::TRANSACTION_MAX_TIMEOUT_MS), call.client_id);
    if request.transactional_id.is_some() && !(1..=max_timeout_ms).contains(&timeout_ms) {
        // The reply has no room for a message.
        warn!(
            "client {client:?} asks for a time-out of {timeout_ms} ms, and transaction.max.timeout.ms is {max_timeout_ms}"
        );
        return Err(ErrorCode::INVALID_TRANSACTION_TIMEOUT);
    }
    let current = (id != ProducerId::NONE).then_some(Producer { id, epoch });
    Ok(Init { timeout_ms, current, spare_id: new_id(call).await? })
}

pub(super) async fn new_id(call: &Call<'_>) -> Result<ProducerId, ErrorCode> {
    call.broker.controller.next_producer_id().await.map_err(|cause| {
        warn!("cannot give client {:?} a producer id: {cause}", call.client_id);
        // What Kafka says while it has no block of ids, and clients try again.
        ErrorCode::COORDINATOR_LOAD_IN_PROGRESS
    })
}

fn response(granted: Result<Producer, ErrorCode>, version: i16) -> InitProducerIdResponse {
    let Producer { id: producer_id, epoch: producer_epoch } = granted.unwrap_or(Producer::NONE);
    let error_code =
        fencing::for_client(granted.err().unwrap_or_default(), version >= FIRST_VERSION_WITH_PRODUCER_FENCED);
    InitProducerIdResponse { error_code, producer_id, producer_epoch, ..Default::default() }
}
