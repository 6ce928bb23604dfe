//! ListOffsets 1 to 11: the offset at a time, or at one of the marks that negative timestamps stand for.

use std::sync::Arc;

use foldhash::HashMap;
use klamm_protocol::messages::list_offsets::*;
use klamm_protocol::{ErrorCode, PartitionIndex, Timestamp};
use klamm_storage::Found;

use super::Call;
use crate::replica::{Isolation, LocalTopic, Lookup};

const FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE: i16 = 5;

pub(super) async fn handle(call: &Call<'_>, request: ListOffsetsRequest) -> ListOffsetsResponse {
    let mut mentions = HashMap::<(&str, PartitionIndex), usize>::default();
    mentions.reserve(request.topics.iter().map(|topic| topic.partitions.len()).sum());
    for topic in &request.topics {
        for asked in &topic.partitions {
            *mentions.entry((&topic.name, asked.partition_index)).or_default() += 1;
        }
    }
    let mut topics = Vec::new();
    for topic in &request.topics {
        let (local, mut partitions) = (call.view.topic(&topic.name), Vec::with_capacity(topic.partitions.len()));
        for asked in &topic.partitions {
            let found = match mentions.remove(&(&topic.name, asked.partition_index)) {
                Some(1) => find(call, local, asked, Isolation::of_level(request.isolation_level)).await,
                Some(_) => Err(ErrorCode::INVALID_REQUEST),
                None => continue,
            };
            let blank = ListOffsetsPartitionResponse { partition_index: asked.partition_index, ..Default::default() };
            partitions.push(match found {
                Ok(Some(Found { offset, timestamp, leader_epoch })) => {
                    ListOffsetsPartitionResponse { offset, timestamp, leader_epoch, ..blank }
                }
                Ok(None) => blank,
                Err(ErrorCode::OFFSET_NOT_AVAILABLE) if call.version < FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE => {
                    ListOffsetsPartitionResponse { error_code: ErrorCode::LEADER_NOT_AVAILABLE, ..blank }
                }
                Err(error_code) => ListOffsetsPartitionResponse { error_code, ..blank },
            });
        }
        topics.push(ListOffsetsTopicResponse { name: topic.name.clone(), partitions });
    }
    ListOffsetsResponse { topics, ..Default::default() }
}

async fn find(
    call: &Call<'_>,
    topic: Result<&Arc<LocalTopic>, ErrorCode>,
    asked: &ListOffsetsPartition,
    isolation: Isolation,
) -> Result<Option<Found>, ErrorCode> {
    let lookup = match (asked.timestamp, call.version) {
        (Timestamp(0..), _) => Some(Lookup::AtOrAfter(asked.timestamp)),
        (Timestamp(-1), _) => Some(Lookup::Latest),
        // With no tiered storage, the earliest local offset (-4) is the earliest of all.
        (Timestamp(-2), _) | (Timestamp(-4), 8..) => Some(Lookup::Earliest),
        (Timestamp(-3), 7..) => Some(Lookup::MaxTimestamp),
        // Nor is there a latest tiered offset (-5), or an earliest that waits for its upload (-6).
        (Timestamp(-5), 9..) | (Timestamp(-6), 11..) => None,
        _ => return Err(ErrorCode::UNSUPPORTED_VERSION),
    };
    let replica = topic?.replica(asked.partition_index)?;
    match lookup {
        Some(lookup) => replica.look_up(asked.current_leader_epoch, lookup, isolation).await,
        None => replica.offsets(asked.current_leader_epoch).map(|_| None),
    }
}
