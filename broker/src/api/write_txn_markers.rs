//! WriteTxnMarkers 1 to 2: ends transactions in partitions that this broker leads, and answers once the markers have
//! committed. Coordinators send it, and so do operators who abort a hanging transaction.

use futures_util::FutureExt;
use futures_util::future::join_all;
use klamm_protocol::messages::write_txn_markers::*;
use klamm_protocol::records::{Marker, Producer, Verdict};
use klamm_protocol::{LeaderEpoch, ProducerId};

use super::{Call, Reply};
use crate::coordinator::txn::{Markers, Outcomes, Partitions};
use crate::replica::Protocol;

pub(super) async fn handle(call: &Call<'_>, request: WriteTxnMarkersRequest) -> Reply<WriteTxnMarkersResponse> {
    let results = request.markers.into_iter().map(|asked| {
        let producer = asked.producer_id;
        call.broker.transactions.write_markers(&translate(asked)).map(move |outcomes| result(producer, outcomes))
    });
    Reply::later(join_all(results).map(|markers| WriteTxnMarkersResponse { markers }))
}

fn translate(asked: WritableTxnMarker) -> Markers {
    let mut partitions = Partitions::new();
    asked
        .topics
        .into_iter()
        .for_each(|topic| partitions.entry(topic.name).or_default().extend(topic.partition_indexes));
    let marker = Marker {
        producer: Producer { id: asked.producer_id, epoch: asked.producer_epoch },
        verdict: Verdict::of(asked.transaction_result),
        coordinator_epoch: LeaderEpoch(asked.coordinator_epoch),
    };
    Markers { marker, protocol: Protocol::of_version(asked.transaction_version.into()), partitions }
}

fn result(producer_id: ProducerId, outcomes: Outcomes) -> WritableTxnMarkerResult {
    let partition = |(partition_index, error_code)| WritableTxnMarkerPartitionResult { partition_index, error_code };
    let topics = outcomes.into_iter();
    let topics = topics.map(|(name, codes)| WritableTxnMarkerTopicResult {
        name,
        partitions: codes.into_iter().map(partition).collect(),
    });
    WritableTxnMarkerResult { producer_id, topics: topics.collect() }
}
