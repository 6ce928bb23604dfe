//! AddPartitionsToTxn 0 to 5: adds all of the partitions to a transaction, or none. From version 4 it is a leader that
//! asks, for many transactions, and may only want to know whether a client has added them.

use std::collections::BTreeSet;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all, ready};
use klamm_protocol::messages::add_partitions_to_txn::*;
use klamm_protocol::records::Producer;
use klamm_protocol::{ErrorCode, PartitionIndex};
use klamm_raft::metadata::{CONSUMER_OFFSETS, Image, is_internal};

use super::{Call, Reply, fencing};
use crate::coordinator::txn::{Addition, Partitions};
use crate::replica::Protocol;

const FIRST_VERSION_WITH_PRODUCER_FENCED: i16 = 2;
pub(super) const FIRST_VERSION_FOR_LEADERS: i16 = 4;

type Results = Vec<AddPartitionsToTxnTopicResult>;

pub(super) async fn handle(call: &Call<'_>, request: AddPartitionsToTxnRequest) -> Reply<AddPartitionsToTxnResponse> {
    if call.version < FIRST_VERSION_FOR_LEADERS {
        let transaction = AddPartitionsToTxnTransaction {
            transactional_id: request.v3_and_below_transactional_id,
            producer_id: request.v3_and_below_producer_id,
            producer_epoch: request.v3_and_below_producer_epoch,
            verify_only: false,
            topics: request.v3_and_below_topics,
        };
        let response =
            |results| AddPartitionsToTxnResponse { results_by_topic_v3_and_below: results, ..Default::default() };
        return Reply::later(add(call, &transaction).map(response));
    }
    let mut named = BTreeSet::new();
    let results = request.transactions.into_iter().map(|transaction| {
        // Each addition stores all of a transaction's partitions, so a request may make only one to each.
        let is_repeat = !transaction.verify_only && !named.insert(transaction.transactional_id.clone());
        let added = match is_repeat {
            true => ready(results(partitions(&transaction), |_, _| ErrorCode::CONCURRENT_TRANSACTIONS)).boxed(),
            false => add(call, &transaction),
        };
        added.map(|topic_results| AddPartitionsToTxnResult {
            transactional_id: transaction.transactional_id,
            topic_results,
        })
    });
    let response = |results_by_transaction| AddPartitionsToTxnResponse { results_by_transaction, ..Default::default() };
    Reply::later(join_all(results).map(response))
}

fn add(call: &Call<'_>, asked: &AddPartitionsToTxnTransaction) -> BoxFuture<'static, Results> {
    let partitions = partitions(asked);
    let fault = |topic: &str, index| check(call.image(), topic, index).err();
    if partitions.iter().any(|(topic, indexes)| indexes.iter().any(|&index| fault(topic, index).is_some())) {
        let code = |topic: &str, index| fault(topic, index).unwrap_or(ErrorCode::OPERATION_NOT_ATTEMPTED);
        return ready(results(partitions, code)).boxed();
    }
    let addition = Addition {
        producer: Producer { id: asked.producer_id, epoch: asked.producer_epoch },
        partitions: partitions.clone(),
        protocol: Protocol::since(FIRST_VERSION_FOR_LEADERS, call.version),
        verify_only: asked.verify_only,
    };
    let knows_fenced = call.version >= FIRST_VERSION_WITH_PRODUCER_FENCED;
    let respond = move |added: Result<Partitions, ErrorCode>| {
        results(partitions, |topic, index| match &added {
            Ok(outside) if outside.get(topic).is_some_and(|it| it.contains(&index)) => ErrorCode::TRANSACTION_ABORTABLE,
            Ok(_) => ErrorCode::NONE,
            Err(code) => fencing::for_client(*code, knows_fenced),
        })
    };
    call.broker.transactions.add(&asked.transactional_id, addition).map(respond).boxed()
}

fn partitions(asked: &AddPartitionsToTxnTransaction) -> Partitions {
    let mut partitions = Partitions::new();
    asked.topics.iter().for_each(|topic| partitions.entry(topic.name.clone()).or_default().extend(&topic.partitions));
    partitions
}

fn check(image: &Image, topic: &str, index: PartitionIndex) -> Result<(), ErrorCode> {
    image.topic(topic).and_then(|topic| topic.partitions.get(index)).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)?;
    // Such a partition takes no marker, so the transaction could never end.
    if is_internal(topic) && topic != CONSUMER_OFFSETS { Err(ErrorCode::INVALID_TOPIC_EXCEPTION) } else { Ok(()) }
}

fn results(partitions: Partitions, code: impl Fn(&str, PartitionIndex) -> ErrorCode) -> Results {
    let topics = partitions.into_iter().map(|(name, indexes)| {
        let result = |partition_index| AddPartitionsToTxnPartitionResult {
            partition_index,
            partition_error_code: code(&name, partition_index),
        };
        AddPartitionsToTxnTopicResult { results_by_partition: indexes.into_iter().map(result).collect(), name }
    });
    topics.collect()
}
