//! TxnOffsetCommit 0 to 6: stores a group's offsets, which count once their transaction commits. From version 5 it also
//! adds them to the transaction, and version 6 names topics by id.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{Either, ready};
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::offset_commit::*;
use klamm_protocol::messages::txn_offset_commit::*;
use klamm_protocol::records::Producer;
use klamm_raft::metadata::CONSUMER_OFFSETS;

use super::{Call, Reply, enlisting};
use crate::coordinator::group::{Naming, commit_response};
use crate::coordinator::partition_for;
use crate::coordinator::txn::Addition;
use crate::replica::{Origin, Protocol, Replica};

const FIRST_VERSION_THAT_WAITS_FOR_LOADS: i16 = 2;
const FIRST_VERSION_WITH_ABORTABLE: i16 = 4;
const FIRST_VERSION_THAT_ADDS_OFFSETS: i16 = 5;
/// It also knows the codes of the consumer protocol.
const FIRST_VERSION_WITH_TOPIC_IDS: i16 = 6;

pub(super) async fn handle(call: &Call<'_>, request: TxnOffsetCommitRequest) -> Reply<TxnOffsetCommitResponse> {
    let version = call.version;
    let naming = if version >= FIRST_VERSION_WITH_TOPIC_IDS { Naming::ById } else { Naming::ByName };
    let (enlisted, request) = (enlist(call, &request).await, Arc::new(as_plain(request)));
    let committed = match enlisted {
        Ok(writer) => Either::Left(call.broker.groups.commit_in_transaction(request.clone(), naming, writer)),
        Err(code) => Either::Right(ready(Err(code))),
    };
    Reply::later(committed.map(move |committed| {
        response(committed.unwrap_or_else(|code| commit_response(&request, |_| move |_: &_| code)), version)
    }))
}

async fn enlist(call: &Call<'_>, request: &TxnOffsetCommitRequest) -> Result<(Replica, Producer, Origin), ErrorCode> {
    let topic = call.view.topic(CONSUMER_OFFSETS).map_err(|_| ErrorCode::NOT_COORDINATOR)?;
    let replica = topic.replica(partition_for(&request.group_id, &topic.metadata))?;
    let producer = Producer { id: request.producer_id, epoch: request.producer_epoch };
    let (protocol, now) = (Protocol::since(FIRST_VERSION_THAT_ADDS_OFFSETS, call.version), call.broker.env.clock.now());
    let mut origin = enlisting::origin(call, &replica, producer, protocol, now).map_err(|error| error.code)?;
    if let Origin::Transaction(Some(token)) = &mut origin {
        let partitions = [(CONSUMER_OFFSETS.to_owned(), [replica.partition()].into())].into();
        let addition = Addition::by_write(producer, partitions, protocol);
        let renew = || replica.renew(token, producer, now);
        let verified = call.broker.transactions.verify(&request.transactional_id, addition, renew).await;
        verified.check(CONSUMER_OFFSETS, replica.partition(), call.version >= FIRST_VERSION_WITH_ABORTABLE).map_err(
            // It is the group's coordinator that has yet to be heard of, and none of the client's topics.
            |code| {
                if code == ErrorCode::UNKNOWN_TOPIC_OR_PARTITION { ErrorCode::COORDINATOR_NOT_AVAILABLE } else { code }
            },
        )?;
    }
    Ok((replica, producer, origin))
}

fn as_plain(request: TxnOffsetCommitRequest) -> OffsetCommitRequest {
    let partition = |asked: TxnOffsetCommitRequestPartition| OffsetCommitRequestPartition {
        partition_index: asked.partition_index,
        committed_offset: asked.committed_offset,
        committed_leader_epoch: asked.committed_leader_epoch,
        committed_metadata: asked.committed_metadata,
    };
    let topic = |TxnOffsetCommitRequestTopic { name, topic_id, partitions }| OffsetCommitRequestTopic {
        name,
        topic_id,
        partitions: partitions.into_iter().map(partition).collect(),
    };
    OffsetCommitRequest {
        group_id: request.group_id,
        generation_id_or_member_epoch: request.generation_id_or_member_epoch,
        member_id: request.member_id,
        group_instance_id: request.group_instance_id,
        topics: request.topics.into_iter().map(topic).collect(),
        ..Default::default()
    }
}

fn response(plain: OffsetCommitResponse, version: i16) -> TxnOffsetCommitResponse {
    let partition = |OffsetCommitResponsePartition { partition_index, error_code }| TxnOffsetCommitResponsePartition {
        partition_index,
        error_code: for_client(error_code, version),
    };
    let topic = |OffsetCommitResponseTopic { name, topic_id, partitions }| TxnOffsetCommitResponseTopic {
        name,
        topic_id,
        partitions: partitions.into_iter().map(partition).collect(),
    };
    TxnOffsetCommitResponse { topics: plain.topics.into_iter().map(topic).collect(), ..Default::default() }
}

fn for_client(code: ErrorCode, version: i16) -> ErrorCode {
    match code {
        ErrorCode::NOT_LEADER_OR_FOLLOWER => ErrorCode::NOT_COORDINATOR,
        ErrorCode::NETWORK_EXCEPTION | ErrorCode::NOT_ENOUGH_REPLICAS => ErrorCode::COORDINATOR_NOT_AVAILABLE,
        ErrorCode::COORDINATOR_LOAD_IN_PROGRESS if version < FIRST_VERSION_THAT_WAITS_FOR_LOADS => {
            ErrorCode::COORDINATOR_NOT_AVAILABLE
        }
        ErrorCode::GROUP_ID_NOT_FOUND | ErrorCode::STALE_MEMBER_EPOCH if version < FIRST_VERSION_WITH_TOPIC_IDS => {
            ErrorCode::ILLEGAL_GENERATION
        }
        code => code,
    }
}
