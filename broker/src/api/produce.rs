//! Produce 3 to 13: one batch for each partition. Version 13 names topics by id.
//!
//! With acks=0 there is no reply, and an error closes the connection. Otherwise the reply waits for each batch's commit.

use std::time::Duration;

use klamm_protocol::messages::produce::*;
use klamm_protocol::records::{BatchRules, Rejection};
use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, PartitionIndex, Timestamp};
use klamm_raft::metadata::is_internal;
use tokio::time::{Instant, timeout_at};

use super::call::Peer;
use super::hints::Hints;
use super::{Broker, Call, Reply};
use crate::replica::{Acks, Commit, LocalTopic};

const ACKS_ALL: i16 = -1;
const FIRST_VERSION_WITH_ZSTD: i16 = 7;
const FIRST_VERSION_WITH_TOPIC_IDS: i16 = 13;
/// A batch that decompresses to more than this is checked on another thread, where it holds up no other client.
const INLINE_DECOMPRESSED_BYTES: usize = 2 << 20;

/// A batch that has yet to commit, and where its answer is in the response.
type Uncommitted = ((usize, usize), Commit);

pub(super) async fn handle(call: &Call<'_>, request: ProduceRequest) -> Reply<ProduceResponse> {
    let is_stalled = !call.broker.replicas.uncongested().await;
    let now = call.broker.env.clock.now();
    let mut response = ProduceResponse::default();
    let mut uncommitted = Vec::new();
    for TopicProduceData { name, topic_id, partition_data } in request.topic_data {
        let by_id = call.version >= FIRST_VERSION_WITH_TOPIC_IDS;
        let topic = if by_id { call.view.topic_by_id(topic_id) } else { call.view.topic(&name) };
        let mut partition_responses = Vec::with_capacity(partition_data.len());
        for data in partition_data {
            let index = data.index;
            let appended = async {
                match is_stalled {
                    true => Err(topic?.replica(index)?.stalled().into()),
                    false => append(call, topic?, request.acks, data, now).await,
                }
            };
            let (answer, commit) = appended.await.unwrap_or_else(|rejection| (refusal(index, rejection), None));
            uncommitted.extend(commit.map(|commit| ((response.responses.len(), partition_responses.len()), commit)));
            partition_responses.push(answer);
        }
        response.responses.push(TopicProduceResponse { name, topic_id, partition_responses });
    }

    if request.acks == 0 {
        return without_reply(call, &response);
    }
    if uncommitted.is_empty() {
        return with_hints(response, call.broker, call.peer).into();
    }
    let deadline = Instant::now() + Duration::from_millis(request.timeout_ms.max(0) as u64);
    let (broker, peer) = (call.broker.clone(), call.peer.clone());
    Reply::later(async move { with_hints(after_commits(response, uncommitted, deadline).await, &broker, &peer) })
}

async fn append(
    call: &Call<'_>,
    topic: &LocalTopic,
    acks: i16,
    data: PartitionProduceData,
    now: Timestamp,
) -> Result<(PartitionProduceResponse, Option<Commit>), Rejection> {
    let replica = topic.replica(data.index)?;
    if !(ACKS_ALL..=1).contains(&acks) {
        return Err(ErrorCode::INVALID_REQUIRED_ACKS.into());
    }
    if is_internal(&topic.metadata.name) {
        return Err(ErrorCode::INVALID_TOPIC_EXCEPTION.because("clients may not write to an internal topic").into());
    }
    let (rules, records) = (rules(call, topic, now), data.records.unwrap_or_default().into_bytes());
    let batch = match rules.check_within(records.clone(), INLINE_DECOMPRESSED_BYTES)? {
        Some(batch) => batch,
        None => call.broker.env.threads.run(move || rules.check(records)).await?,
    };
    if batch.header.is_transactional() {
        return Err(ErrorCode::INVALID_TXN_STATE.because("this broker does not support transactions").into());
    }
    let appended =
        replica.append(batch, LeaderEpoch::NONE, if acks == ACKS_ALL { Acks::All } else { Acks::Leader }, now)?;
    let answer = PartitionProduceResponse {
        index: data.index,
        base_offset: appended.base_offset,
        log_append_time_ms: appended.log_append_time,
        log_start_offset: appended.log_start_offset,
        ..Default::default()
    };
    Ok((answer, appended.commit))
}

fn rules(call: &Call<'_>, topic: &LocalTopic, now: Timestamp) -> BatchRules {
    let config = &topic.config;
    BatchRules {
        max_bytes: config.max_message_bytes,
        max_decompressed_bytes: config.max_decompressed_bytes,
        allows_zstd: call.version >= FIRST_VERSION_WITH_ZSTD,
        compression: config.compression.map(|codec| (codec, config.compression_level)),
        needs_keys: config.compacted,
        timestamp_type: config.timestamp_type,
        timestamps: now - config.timestamp_before_max_ms..=now + config.timestamp_after_max_ms,
        now,
    }
}

fn refusal(index: PartitionIndex, Rejection { error, records }: Rejection) -> PartitionProduceResponse {
    let record_errors = records.into_iter().map(|record| BatchIndexAndErrorMessage {
        batch_index: record.index,
        batch_index_error_message: Some(record.message),
    });
    PartitionProduceResponse {
        index,
        error_code: error.code,
        error_message: error.message,
        base_offset: Offset::NONE,
        record_errors: record_errors.collect(),
        ..Default::default()
    }
}

/// Closing the connection is the only way to make a client that expects no reply look at the metadata again.
fn without_reply(call: &Call<'_>, response: &ProduceResponse) -> Reply<ProduceResponse> {
    let mut answers = response.responses.iter().flat_map(|topic| &topic.partition_responses);
    match answers.find(|answer| answer.error_code != ErrorCode::NONE) {
        Some(failed) => {
            Reply::Close(format!("client {:?} wrote with acks=0, and got {}", call.client_id, failed.error_code))
        }
        None => Reply::None,
    }
}

async fn after_commits(
    mut response: ProduceResponse,
    uncommitted: Vec<Uncommitted>,
    deadline: Instant,
) -> ProduceResponse {
    for ((topic, partition), commit) in uncommitted {
        if let Err(code) = timeout_at(deadline, commit.wait()).await.unwrap_or(Err(ErrorCode::REQUEST_TIMED_OUT)) {
            let answer = &mut response.responses[topic].partition_responses[partition];
            *answer = refusal(answer.index, code.into());
        }
    }
    response
}

fn with_hints(mut response: ProduceResponse, broker: &Broker, peer: &Peer) -> ProduceResponse {
    let mut hints = Hints::new(broker, peer);
    for TopicProduceResponse { name, topic_id, partition_responses } in &mut response.responses {
        for answer in partition_responses {
            if let Some((leader_id, leader_epoch)) = hints.leader(answer.error_code, (name, *topic_id), answer.index) {
                answer.current_leader = LeaderIdAndEpoch { leader_id, leader_epoch };
            }
        }
    }
    response.node_endpoints = hints.nodes(|node_id, host, port, rack| NodeEndpoint { node_id, host, port, rack });
    response
}
