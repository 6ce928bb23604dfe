//! The parts of requests about records.

use klamm_protocol::messages::delete_records::*;
use klamm_protocol::messages::fetch::{
    FetchPartition, FetchRequest, FetchResponse, FetchTopic, FetchableTopicResponse, PartitionData,
};
use klamm_protocol::messages::list_offsets::*;
use klamm_protocol::messages::offset_for_leader_epoch::*;
use klamm_protocol::messages::produce::*;
use klamm_protocol::{ErrorCode, Offset, PartitionIndex};

use super::sieve::merge;
use super::{Call, Name, Parts, Rest, Sieve};

const FIRST_FETCH_WITH_SESSIONS: i16 = 7;
const FIRST_EPOCH: i32 = 0;
const NO_SESSION_EPOCH: i32 = -1;
const SESSION_ERRORS: [ErrorCode; 3] = [
    ErrorCode::FETCH_SESSION_ID_NOT_FOUND,
    ErrorCode::INVALID_FETCH_SESSION_EPOCH,
    ErrorCode::FETCH_SESSION_TOPIC_ID_ERROR,
];

topics! {
    TopicProduceData { name, topic_id; partition_data: PartitionProduceData }
    TopicProduceResponse { name, topic_id; partition_responses: PartitionProduceResponse }
    FetchTopic { topic, topic_id; partitions: FetchPartition }
    FetchableTopicResponse { topic, topic_id; partitions: PartitionData }
    ListOffsetsTopic { name; partitions: ListOffsetsPartition }
    ListOffsetsTopicResponse { name; partitions: ListOffsetsPartitionResponse }
    OffsetForLeaderTopic { topic; partitions: OffsetForLeaderPartition }
    OffsetForLeaderTopicResult { topic; partitions: EpochEndOffset }
    DeleteRecordsTopic { name; partitions: DeleteRecordsPartition }
    DeleteRecordsTopicResult { name; partitions: DeleteRecordsPartitionResult }
}

by_partition! {
    ListOffsetsRequest.topics => topics,
        |asked| asked.partition_index,
        |partition_index, error_code| ListOffsetsPartitionResponse { partition_index, error_code, ..Default::default() };
    OffsetForLeaderEpochRequest.topics => topics,
        |asked| asked.partition,
        |partition, error_code| EpochEndOffset { partition, error_code, ..Default::default() };
    DeleteRecordsRequest.topics => topics,
        |asked| asked.partition_index,
        |partition_index, error_code| {
            DeleteRecordsPartitionResult { partition_index, error_code, low_watermark: Offset::NONE }
        };
}

impl Parts for ProduceRequest {
    const NAMES: &'static [Name] = &[Name::Topic, Name::Partition];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> ProduceResponse {
        let refusal = |index, error_code| PartitionProduceResponse {
            index,
            error_code,
            base_offset: Offset::NONE,
            ..Default::default()
        };
        let responses = sieve.partitions(None, &mut self.topic_data, |data| data.index, refusal);
        if self.acks == 0 {
            sieve.rest = Rest::HandleAndClose;
        }
        ProduceResponse { responses, ..Default::default() }
    }

    fn join(served: &mut ProduceResponse, refused: ProduceResponse) {
        merge(&mut served.responses, refused.responses);
    }

    throttle_time!();
}

impl Parts for FetchRequest {
    const NAMES: &'static [Name] = &[Name::Topic, Name::Partition];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> FetchResponse {
        let responses: Vec<FetchableTopicResponse> =
            sieve.partitions(None, &mut self.topics, |asked| asked.partition, unread);
        let mut codes = responses.iter().flat_map(|topic| &topic.partitions).map(|data| data.error_code);
        if sieve.version >= FIRST_FETCH_WITH_SESSIONS
            && let Some(error_code) = codes.find(|code| SESSION_ERRORS.contains(code))
        {
            sieve.rest = Rest::Nothing;
            return FetchResponse { error_code, ..Default::default() };
        }
        if sieve.has_refused {
            // An error does not wait for the other partitions' records.
            self.max_wait_ms = 0;
        }
        FetchResponse { responses, ..Default::default() }
    }

    fn join(served: &mut FetchResponse, refused: FetchResponse) {
        merge(&mut served.responses, refused.responses);
    }

    throttle_time!();

    /// A session's requests name only what has moved. So the client loses it and gets no other, as from a full cache.
    fn spell_out(&mut self) -> Option<FetchResponse> {
        if !matches!(self.session_epoch, FIRST_EPOCH | NO_SESSION_EPOCH) {
            return Some(FetchResponse { error_code: ErrorCode::FETCH_SESSION_ID_NOT_FOUND, ..Default::default() });
        }
        self.session_epoch = NO_SESSION_EPOCH;
        None
    }

    fn is_from_a_node(&self, _: &Call<'_>) -> bool {
        self.replica_state.replica_id.known().is_some()
    }
}

fn unread(partition_index: PartitionIndex, error_code: ErrorCode) -> PartitionData {
    PartitionData { partition_index, error_code, high_watermark: Offset::NONE, ..Default::default() }
}
