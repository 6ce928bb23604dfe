//! EndTxn 0 to 5: commits or aborts. Version 5 gives the producer a new epoch, and so tells a retry from a late request.

use klamm_protocol::messages::end_txn::*;
use klamm_protocol::records::{Producer, Verdict};
use klamm_protocol::{ErrorCode, ProducerId};

use super::{Call, Reply, fencing, init_producer_id};
use crate::coordinator::txn::End;
use crate::replica::Protocol;

const FIRST_VERSION_WITH_PRODUCER_FENCED: i16 = 2;
const FIRST_VERSION_WITH_NEW_EPOCHS: i16 = 5;

pub(super) async fn handle(call: &Call<'_>, request: EndTxnRequest) -> Reply<EndTxnResponse> {
    let version = call.version;
    let mut end = End {
        producer: Producer { id: request.producer_id, epoch: request.producer_epoch },
        verdict: Verdict::of(request.committed),
        protocol: Protocol::since(FIRST_VERSION_WITH_NEW_EPOCHS, version),
        spare_id: ProducerId::NONE,
    };
    if end.needs_spare_id() {
        match init_producer_id::new_id(call).await {
            Ok(id) => end.spare_id = id,
            Err(code) => return response(Err(code), version).into(),
        }
    }
    let ended = call.broker.transactions.end(&request.transactional_id, end);
    Reply::later(async move { response(ended.await, version) })
}

fn response(ended: Result<Producer, ErrorCode>, version: i16) -> EndTxnResponse {
    let Producer { id: producer_id, epoch: producer_epoch } = ended.unwrap_or(Producer::NONE);
    let error_code =
        fencing::for_client(ended.err().unwrap_or_default(), version >= FIRST_VERSION_WITH_PRODUCER_FENCED);
    EndTxnResponse { error_code, producer_id, producer_epoch, ..Default::default() }
}
