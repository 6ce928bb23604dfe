//! The rights that requests about records need.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::delete_records::DeleteRecordsRequest;
use klamm_protocol::messages::fetch::FetchRequest;
use klamm_protocol::messages::list_offsets::ListOffsetsRequest;
use klamm_protocol::messages::offset_for_leader_epoch::OffsetForLeaderEpochRequest;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::records::BatchHeader;
use klamm_protocol::wire::Records;
use klamm_raft::metadata::acl::{Operation, Resource};

use super::{Check, Guarded, Judged, Parts, Refusal, Rest};

rules! {
    ListOffsetsRequest: topics(Describe);
    DeleteRecordsRequest: topics(Delete);
}

impl Guarded for ProduceRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        // The handler takes no more than one batch for a partition.
        let mut batches = self.topic_data.iter().flat_map(|topic| &topic.partition_data).flat_map(|it| &it.records);
        if batches.any(is_transactional) {
            let verdict = match &self.transactional_id {
                Some(id) => check.rights.demand(Operation::Write, Resource::transactional_id(id)),
                None => Err(ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED),
            };
            check.all_or_nothing(self, verdict)?;
        }
        check.topics(self, Operation::Write)
    }
}

fn is_transactional(records: &Records) -> bool {
    matches!(records, Records::Bytes(bytes) if BatchHeader::parse(bytes).is_ok_and(|header| header.is_transactional()))
}

/// A consumer needs Read on each topic. A request names only some of those that it fetches, so its session checks that.
impl Guarded for FetchRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        let is_followers = self.replica_id.known().or(self.replica_state.replica_id.known()).is_some();
        if !is_followers || check.rights.demand(Operation::ClusterAction, Resource::CLUSTER).is_ok() {
            return Ok(());
        }
        match self.spell_out() {
            Some(response) => Err(Refusal { response, rest: Rest::Nothing }),
            None => check.all_or_nothing(self, Err(ErrorCode::TOPIC_AUTHORIZATION_FAILED)),
        }
    }
}

impl Guarded for OffsetForLeaderEpochRequest {
    fn authorize(&mut self, check: &Check<'_>) -> Judged<Self> {
        match check.rights.has(Operation::ClusterAction, Resource::CLUSTER) {
            true => Ok(()),
            false => check.topics(self, Operation::Describe),
        }
    }
}
