//! The rights that requests about producers and transactions need.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::add_offsets_to_txn::AddOffsetsToTxnRequest;
use klamm_protocol::messages::add_partitions_to_txn::AddPartitionsToTxnRequest;
use klamm_protocol::messages::describe_producers::DescribeProducersRequest;
use klamm_protocol::messages::describe_transactions::{DescribeTransactionsRequest, DescribeTransactionsResponse};
use klamm_protocol::messages::end_txn::EndTxnRequest;
use klamm_protocol::messages::init_producer_id::InitProducerIdRequest;
use klamm_protocol::messages::list_transactions::{ListTransactionsRequest, ListTransactionsResponse};
use klamm_protocol::messages::txn_offset_commit::TxnOffsetCommitRequest;
use klamm_protocol::messages::write_txn_markers::WriteTxnMarkersRequest;
use klamm_raft::metadata::Image;
use klamm_raft::metadata::acl::Operation::{Alter, ClusterAction, Describe, IdempotentWrite, Read, Write};
use klamm_raft::metadata::acl::Resource;

use super::{Check, Guarded, Judged, Rights};
use crate::api::add_partitions_to_txn::FIRST_VERSION_FOR_LEADERS;

rules! {
    DescribeProducersRequest: topics(Read);
}

fn transact(check: &Check<'_>, id: &str) -> Result<(), ErrorCode> {
    check.rights.demand(Write, Resource::transactional_id(id))
}

fn commit_offsets(check: &Check<'_>, id: &str, group: &str) -> Result<(), ErrorCode> {
    transact(check, id)?;
    check.rights.demand(Read, Resource::group(group))
}

impl Guarded for InitProducerIdRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let verdict = match &self.transactional_id {
            Some(id) => transact(check, id),
            None if check.rights.may_write_some_topic() => Ok(()),
            None => check.rights.demand(IdempotentWrite, Resource::CLUSTER),
        };
        check.all_or_nothing(self, verdict)
    }
}

impl Guarded for AddPartitionsToTxnRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        if check.call.version >= FIRST_VERSION_FOR_LEADERS {
            return check.whole(self, ClusterAction, Resource::CLUSTER);
        }
        let verdict = transact(check, &self.v3_and_below_transactional_id);
        check.all_or_nothing(self, verdict)?;
        check.topics(self, Write)
    }
}

impl Guarded for AddOffsetsToTxnRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let verdict = commit_offsets(check, &self.transactional_id, &self.group_id);
        check.all_or_nothing(self, verdict)
    }
}

impl Guarded for TxnOffsetCommitRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let verdict = commit_offsets(check, &self.transactional_id, &self.group_id);
        check.all_or_nothing(self, verdict)?;
        check.topics(self, Read)
    }
}

impl Guarded for EndTxnRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let verdict = transact(check, &self.transactional_id);
        check.all_or_nothing(self, verdict)
    }
}

/// Alter is an operator's right, for aborting a transaction that hangs.
impl Guarded for WriteTxnMarkersRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        match check.rights.has(Alter, Resource::CLUSTER) {
            true => Ok(()),
            false => check.whole(self, ClusterAction, Resource::CLUSTER),
        }
    }
}

impl Guarded for DescribeTransactionsRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let ids = self.transactional_ids.iter();
        let verdicts = ids.map(|id| check.rights.demand(Describe, Resource::transactional_id(id))).collect();
        check.in_turn(self, verdicts)
    }

    fn censor(response: &mut DescribeTransactionsResponse, rights: &Rights, _: &Image) {
        for transaction in &mut response.transaction_states {
            transaction.topics.retain(|topic| rights.may_see_topic(&topic.topic));
        }
    }
}

impl Guarded for ListTransactionsRequest {
    fn authorize(&mut self, _: &Check<'_>) -> Judged<Self> {
        Ok(())
    }

    fn censor(response: &mut ListTransactionsResponse, rights: &Rights, _: &Image) {
        response.transaction_states.retain(|it| rights.has(Describe, Resource::transactional_id(&it.transactional_id)));
    }
}
