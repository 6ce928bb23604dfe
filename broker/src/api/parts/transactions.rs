//! The parts of requests about producers and transactions.

use klamm_protocol::messages::add_offsets_to_txn::AddOffsetsToTxnRequest;
use klamm_protocol::messages::add_partitions_to_txn::*;
use klamm_protocol::messages::describe_producers::*;
use klamm_protocol::messages::describe_transactions::{DescribeTransactionsRequest, TransactionState};
use klamm_protocol::messages::end_txn::EndTxnRequest;
use klamm_protocol::messages::init_producer_id::InitProducerIdRequest;
use klamm_protocol::messages::list_transactions::ListTransactionsRequest;
use klamm_protocol::messages::txn_offset_commit::*;
use klamm_protocol::messages::write_txn_markers::*;
use klamm_protocol::{ErrorCode, PartitionIndex, ProducerEpoch};

use super::sieve::{Topic, merge};
use super::{Call, Name, Parts, Rest, Sieve};
use crate::api::add_partitions_to_txn::FIRST_VERSION_FOR_LEADERS;
use crate::coordinator::txn::MARKER_SENDER;

topics! {
    AddPartitionsToTxnTopic { name; partitions: PartitionIndex }
    AddPartitionsToTxnTopicResult { name; results_by_partition: AddPartitionsToTxnPartitionResult }
    TxnOffsetCommitRequestTopic { name, topic_id; partitions: TxnOffsetCommitRequestPartition }
    TxnOffsetCommitResponseTopic { name, topic_id; partitions: TxnOffsetCommitResponsePartition }
    WritableTxnMarkerTopic { name; partition_indexes: PartitionIndex }
    WritableTxnMarkerTopicResult { name; partitions: WritableTxnMarkerPartitionResult }
    TopicRequest { name; partition_indexes: PartitionIndex }
    TopicResponse { name; partitions: PartitionResponse }
}

whole! {
    InitProducerIdRequest { producer_epoch: ProducerEpoch::NONE };
    AddOffsetsToTxnRequest [group_id];
    EndTxnRequest;
    ListTransactionsRequest;
}

by_item! {
    DescribeTransactionsRequest.transactional_ids [] => transaction_states,
        |sieve, _| sieve.whole(),
        |transactional_id, error_code| TransactionState { transactional_id, error_code, ..Default::default() };
}

by_partition! {
    TxnOffsetCommitRequest.topics [group_id] => topics,
        |asked| asked.partition_index,
        |partition_index, error_code| TxnOffsetCommitResponsePartition { partition_index, error_code };
    DescribeProducersRequest.topics => topics,
        |&index| index,
        |partition_index, error_code| PartitionResponse { partition_index, error_code, ..Default::default() };
}

/// A client's partitions are added all together or not at all. A leader's request is refused as a whole.
impl Parts for AddPartitionsToTxnRequest {
    const NAMES: &'static [Name] = &[Name::Topic, Name::Partition];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> AddPartitionsToTxnResponse {
        if sieve.version >= FIRST_VERSION_FOR_LEADERS {
            return AddPartitionsToTxnResponse { error_code: sieve.whole(), ..Default::default() };
        }
        let result = |partition_index, partition_error_code| AddPartitionsToTxnPartitionResult {
            partition_index,
            partition_error_code,
        };
        let mut results = sieve.partitions(None, &mut self.v3_and_below_topics, |&index| index, result);
        if sieve.has_refused {
            sieve.rest = Rest::Nothing;
            let untried = self.v3_and_below_topics.drain(..).map(|mut topic| {
                let (name, id, partitions) = topic.open();
                let results = partitions.iter().map(|&index| result(index, ErrorCode::OPERATION_NOT_ATTEMPTED));
                AddPartitionsToTxnTopicResult::new(name.into(), id, results.collect())
            });
            merge(&mut results, untried.collect());
        }
        AddPartitionsToTxnResponse { results_by_topic_v3_and_below: results, ..Default::default() }
    }

    throttle_time!();

    fn is_from_a_node(&self, call: &Call<'_>) -> bool {
        call.version >= FIRST_VERSION_FOR_LEADERS
    }
}

impl Parts for WriteTxnMarkersRequest {
    const NAMES: &'static [Name] = &[Name::Topic, Name::Partition];

    fn sift(&mut self, sieve: &mut Sieve<'_>) -> WriteTxnMarkersResponse {
        let refusal = |partition_index, error_code| WritableTxnMarkerPartitionResult { partition_index, error_code };
        let markers = self.markers.iter_mut().map(|marker| WritableTxnMarkerResult {
            producer_id: marker.producer_id,
            topics: sieve.partitions(None, &mut marker.topics, |&index| index, refusal),
        });
        WriteTxnMarkersResponse { markers: markers.collect() }
    }

    /// Both have a result for each marker, in the request's order.
    fn join(served: &mut WriteTxnMarkersResponse, refused: WriteTxnMarkersResponse) {
        served
            .markers
            .iter_mut()
            .zip(refused.markers)
            .for_each(|(rest, marker)| merge(&mut rest.topics, marker.topics));
    }

    fn set_throttle_time(_: &mut WriteTxnMarkersResponse, _: i32) {}

    /// An operator sends it too, to abort a transaction that hangs.
    fn is_from_a_node(&self, call: &Call<'_>) -> bool {
        call.client_id == MARKER_SENDER
    }
}
