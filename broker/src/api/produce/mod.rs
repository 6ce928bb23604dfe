//! Produce 3 to 13: one batch for each partition. Version 13 names topics by id.
//!
//! With acks=0 there is no reply, and an error closes the connection. Otherwise the reply waits for each batch's commit.
//! A transaction's first batch in a partition waits for its coordinator, which from version 12 also adds the partition.

mod checking;
mod tally;
mod transactional;

use std::time::Duration;

use klamm_protocol::messages::produce::*;
use klamm_protocol::records::{Accepted, Batch, BatchRules, Rejection, Sent};
use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, PartitionIndex, Timestamp};
use klamm_raft::metadata::is_internal;
use tokio::time::{Instant, timeout_at};

pub(crate) use self::checking::Checker;
use self::tally::Tally;
use super::call::Peer;
use super::hints::Hints;
use super::{Broker, Call, Reply};
use crate::replica::{Acks, Commit, LocalTopic, Origin, Replica};

const ACKS_ALL: i16 = -1;
const FIRST_VERSION_WITH_ZSTD: i16 = 7;
const FIRST_VERSION_WITH_TOPIC_IDS: i16 = 13;

/// Where a partition's answer is in the response.
type Place = (usize, usize);

type Answered = (PartitionProduceResponse, Option<Commit>);

/// A sound batch, and the replica that it is for.
struct Checked<'a> {
    topic: &'a LocalTopic,
    replica: Replica,
    batch: Batch,
    sent: Sent,
}

/// The response so far, and the batches in it that have yet to commit.
struct Progress {
    response: ProduceResponse,
    uncommitted: Vec<(Place, Commit)>,
    tally: Tally,
}

pub(super) async fn handle(call: &Call<'_>, request: ProduceRequest) -> Reply<ProduceResponse> {
    let is_stalled = !call.broker.replicas.uncongested().await;
    let (now, acks, id) = (call.broker.env.clock.now(), request.acks, request.transactional_id.as_deref());
    let mut progress = Progress { response: Default::default(), uncommitted: Vec::new(), tally: Tally::new(call) };
    let mut unverified = Vec::new();
    for TopicProduceData { name, topic_id, partition_data } in request.topic_data {
        let by_id = call.version >= FIRST_VERSION_WITH_TOPIC_IDS;
        let topic = if by_id { call.view.topic_by_id(topic_id) } else { call.view.topic(&name) };
        let blanks =
            partition_data.iter().map(|data| PartitionProduceResponse { index: data.index, ..Default::default() });
        progress.response.responses.push(TopicProduceResponse {
            name,
            topic_id,
            partition_responses: blanks.collect(),
        });
        for (position, data) in partition_data.into_iter().enumerate() {
            let place = (progress.response.responses.len() - 1, position);
            let checked = async {
                if is_stalled {
                    return Err(topic?.replica(data.index)?.stalled().into());
                }
                let checked = check(call, topic?, acks, data, now).await?;
                Ok((transactional::origin(call, &checked, id, now)?, checked))
            };
            match checked.await {
                Ok((Origin::Transaction(Some(token)), checked)) => unverified.push((place, checked, token)),
                Ok((origin, checked)) => progress.append(place, checked, origin, acks, now),
                Err(rejection) => progress.note(place, Err(rejection)),
            }
        }
    }
    if let Some(id) = id.filter(|_| !unverified.is_empty()) {
        // Boxed, so that a plain request does not carry the state of this wait.
        Box::pin(transactional::append_verified(call, id, unverified, acks, &mut progress)).await;
    }

    if acks == 0 {
        return without_reply(call, &progress.response);
    }
    if progress.uncommitted.is_empty() {
        return with_hints(progress.response, call.broker, call.peer).into();
    }
    let deadline = Instant::now() + Duration::from_millis(request.timeout_ms.max(0) as u64);
    let (broker, peer) = (call.broker.clone(), call.peer.clone());
    Reply::later(async move { with_hints(progress.after_commits(deadline).await, &broker, &peer) })
}

async fn check<'a>(
    call: &Call<'_>,
    topic: &'a LocalTopic,
    acks: i16,
    data: PartitionProduceData,
    now: Timestamp,
) -> Result<Checked<'a>, Rejection> {
    let replica = topic.replica(data.index)?;
    if !(ACKS_ALL..=1).contains(&acks) {
        return Err(ErrorCode::INVALID_REQUIRED_ACKS.into());
    }
    if is_internal(&topic.metadata.name) {
        return Err(ErrorCode::INVALID_TOPIC_EXCEPTION.because("clients may not write to an internal topic").into());
    }
    let (rules, records) = (rules(call, topic, now), data.records.unwrap_or_default().into_bytes());
    let Accepted { batch, sent } = call.broker.checker.check(rules, records).await?;
    Ok(Checked { topic, replica, batch, sent })
}

impl Progress {
    fn append(&mut self, place: Place, checked: Checked<'_>, origin: Origin, acks: i16, now: Timestamp) {
        let Checked { topic, replica, batch, sent } = checked;
        let acks = if acks == ACKS_ALL { Acks::All } else { Acks::Leader };
        let answered = replica.append(batch, origin, LeaderEpoch::NONE, acks, now).map(|appended| {
            if !appended.is_duplicate {
                self.tally.add(topic, sent, acks);
            }
            let answer = PartitionProduceResponse {
                index: replica.partition(),
                base_offset: appended.base_offset,
                log_append_time_ms: appended.log_append_time,
                log_start_offset: appended.log_start_offset,
                ..Default::default()
            };
            (answer, appended.commit)
        });
        self.note(place, answered.map_err(Rejection::from));
    }

    fn note(&mut self, (topic, partition): Place, outcome: Result<Answered, Rejection>) {
        let answer = &mut self.response.responses[topic].partition_responses[partition];
        let commit;
        (*answer, commit) = outcome.unwrap_or_else(|rejection| (refusal(answer.index, rejection), None));
        self.uncommitted.extend(commit.map(|commit| ((topic, partition), commit)));
    }

    async fn after_commits(mut self, deadline: Instant) -> ProduceResponse {
        for (place, commit) in std::mem::take(&mut self.uncommitted) {
            if let Err(code) = timeout_at(deadline, commit.wait()).await.unwrap_or(Err(ErrorCode::REQUEST_TIMED_OUT)) {
                self.note(place, Err(code.into()));
            }
        }
        self.response
    }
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
