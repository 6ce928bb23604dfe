//! DescribeProducers 0: the producers that a replica remembers, and where their open transactions begin.

use std::collections::BTreeSet;

use klamm_protocol::messages::describe_producers::*;
use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, PartitionIndex};

use super::{Call, describing};

pub(super) async fn handle(call: &Call<'_>, request: DescribeProducersRequest) -> DescribeProducersResponse {
    // Four bytes ask for all of a partition's producers, so one that is named again is answered once.
    let mut named = BTreeSet::new();
    let topics = request.topics.iter().map(|TopicRequest { name, partition_indexes }| {
        let indexes = partition_indexes.iter().filter(|&&index| named.insert((name, index)));
        TopicResponse { name: name.clone(), partitions: indexes.map(|&index| describe(call, name, index)).collect() }
    });
    DescribeProducersResponse { topics: topics.collect(), ..Default::default() }
}

fn describe(call: &Call<'_>, topic: &str, partition_index: PartitionIndex) -> PartitionResponse {
    let topic = call.view.topic(topic).map_err(|_| describing::absence(topic));
    let found = topic.and_then(|topic| topic.replica(partition_index)?.producers(call.broker.env.clock.now()));
    let state = |known: &klamm_storage::ProducerState| ProducerState {
        producer_id: known.producer.id,
        producer_epoch: known.producer.epoch.0.into(),
        last_sequence: known.last_sequence.unwrap_or(-1),
        last_timestamp: known.last_timestamp,
        coordinator_epoch: known.last_marker.map_or(LeaderEpoch::NONE, |marker| marker.coordinator_epoch).0,
        current_txn_start_offset: known.open_since.unwrap_or(Offset::NONE),
    };
    PartitionResponse {
        partition_index,
        active_producers: found.iter().flatten().map(state).collect(),
        error_code: found.err().unwrap_or(ErrorCode::NONE),
        error_message: None,
    }
}
