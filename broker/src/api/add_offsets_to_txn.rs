//! AddOffsetsToTxn 0 to 4: adds a group's partition of `__consumer_offsets` to a transaction.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::add_offsets_to_txn::*;
use klamm_protocol::records::Producer;
use klamm_raft::metadata::CONSUMER_OFFSETS;

use super::{Call, Reply, auto_create, fencing};
use crate::coordinator::partition_for;
use crate::coordinator::txn::Addition;
use crate::replica::Protocol;

const FIRST_VERSION_WITH_PRODUCER_FENCED: i16 = 2;

pub(super) async fn handle(call: &Call<'_>, request: AddOffsetsToTxnRequest) -> Reply<AddOffsetsToTxnResponse> {
    let knows_fenced = call.version >= FIRST_VERSION_WITH_PRODUCER_FENCED;
    let response = move |code| AddOffsetsToTxnResponse {
        error_code: fencing::for_client(code, knows_fenced),
        ..Default::default()
    };
    // A producer looks for the group's coordinator only after this, so the topic may not be there yet.
    auto_create::ensure(call, vec![CONSUMER_OFFSETS]).await;
    let view = call.broker.replicas.view();
    let Some(topic) = view.image.topic(CONSUMER_OFFSETS) else {
        return response(ErrorCode::COORDINATOR_NOT_AVAILABLE).into();
    };
    let addition = Addition {
        producer: Producer { id: request.producer_id, epoch: request.producer_epoch },
        partitions: [(CONSUMER_OFFSETS.to_owned(), [partition_for(&request.group_id, topic)].into())].into(),
        protocol: Protocol::Classic,
        verify_only: false,
    };
    let added = call.broker.transactions.add(&request.transactional_id, addition);
    Reply::later(async move { response(added.await.err().unwrap_or_default()) })
}
