//! DescribeQuorum 0 to 2: the voters and observers of the metadata log, as the active controller sees them.

use klamm_protocol::messages::describe_quorum::*;
use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, PartitionIndex, Timestamp};
use klamm_raft::quorum::{Description, Member};

use super::Call;
use crate::config::keys;

/// What Kafka calls its metadata log, which has one partition.
const METADATA_TOPIC: &str = "__cluster_metadata";

pub(super) async fn handle(call: &Call<'_>, request: DescribeQuorumRequest) -> DescribeQuorumResponse {
    let is_metadata_log = |topic: &AskedTopicData| {
        topic.topic_name == METADATA_TOPIC
            && topic.partitions == [AskedPartitionData { partition_index: PartitionIndex(0) }]
    };
    if !matches!(&request.topics[..], [only] if is_metadata_log(only)) {
        return DescribeQuorumResponse {
            topics: request.topics.into_iter().map(unknown).collect(),
            ..Default::default()
        };
    }
    match call.broker.controller.describe_quorum().await {
        Ok(description) => describe(call, description),
        Err(error) => {
            DescribeQuorumResponse { error_code: error.code, error_message: error.message, ..Default::default() }
        }
    }
}

fn unknown(topic: AskedTopicData) -> TopicData {
    let partitions = topic.partitions.into_iter().map(|AskedPartitionData { partition_index }| PartitionData {
        partition_index,
        error_code: ErrorCode::UNKNOWN_TOPIC_OR_PARTITION,
        ..Default::default()
    });
    TopicData { topic_name: topic.topic_name, partitions: partitions.collect() }
}

fn describe(call: &Call<'_>, quorum: Description) -> DescribeQuorumResponse {
    let now = call.broker.env.clock.now();
    let partition = PartitionData {
        leader_id: quorum.leader,
        leader_epoch: LeaderEpoch(quorum.epoch as i32),
        high_watermark: Offset(quorum.high_watermark as i64),
        current_voters: quorum.voters.iter().map(|member| state(member, now)).collect(),
        observers: quorum.observers.iter().map(|member| state(member, now)).collect(),
        ..Default::default()
    };
    let name = call.config().get(keys::CONTROLLER_LISTENER_NAMES).into_iter().next().unwrap_or("CONTROLLER".into());
    let nodes = quorum.voters.into_iter().map(|Member { id, address, .. }| Node {
        node_id: id,
        listeners: address
            .into_iter()
            .map(|it| Listener { name: name.clone(), host: it.host, port: it.port })
            .collect(),
    });
    let topics = vec![TopicData { topic_name: METADATA_TOPIC.into(), partitions: vec![partition] }];
    DescribeQuorumResponse { topics, nodes: nodes.collect(), ..Default::default() }
}

fn state(member: &Member, now: Timestamp) -> ReplicaState {
    let ago = |elapsed_ms: Option<u64>| elapsed_ms.map_or(Timestamp::NONE, |elapsed_ms| now - elapsed_ms as i64);
    ReplicaState {
        replica_id: member.id,
        replica_directory_id: member.directory,
        log_end_offset: member.progress.map_or(Offset::NONE, |progress| Offset(progress.log_end as i64)),
        last_fetch_timestamp: ago(member.progress.map(|progress| progress.heard_ago_ms)),
        last_caught_up_timestamp: ago(member.progress.and_then(|progress| progress.caught_up_ago_ms)),
    }
}
