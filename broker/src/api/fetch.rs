//! Fetch 4 to 18: committed records, as soon as there are enough. Sessions start at version 7, and topic ids at 13.

use std::time::Duration;

use klamm_protocol::messages::fetch::*;
use klamm_protocol::wire::Records;
use klamm_protocol::{ErrorCode, Offset};
use klamm_raft::metadata::{BrokerEpoch, QuotaKind};
use klamm_storage::{FileRange, Slice};
use tokio::time::Instant;

use super::hints::Hints;
use super::{Answer, Call, Reply, quota};
use crate::access::Rights;
use crate::config::keys;
use crate::replica::fetch::{Content, Fetch, Fetched, Follower, Position, Served, SessionId, SessionRef};
use crate::replica::{Isolation, TopicRef};

const FIRST_VERSION_WITH_STORAGE_ERROR: i16 = 6;
const FIRST_VERSION_WITH_TOPIC_IDS: i16 = 13;

pub(super) async fn handle(call: &Call<'_>, request: FetchRequest) -> Reply<FetchResponse> {
    let style = Style { version: call.version, isolation: Isolation::of_level(request.isolation_level) };
    let fetching = call.broker.replicas.clone().fetch(translate(call, request));
    let (broker, peer) = (call.broker.clone(), call.peer.clone());
    Reply::later(async move {
        match fetching.await {
            Ok(Fetched { session, served, throttle }) => {
                let mut answer = style.answer(session, served, Hints::new(&broker, &peer));
                if !throttle.is_zero() {
                    answer.response.throttle_time_ms = peer.mute.impose(throttle);
                }
                answer
            }
            Err(error_code) => FetchResponse { error_code, ..Default::default() }.into(),
        }
    })
}

fn translate(call: &Call<'_>, request: FetchRequest) -> Fetch {
    let topic_ref = |name: String, id| match call.version {
        FIRST_VERSION_WITH_TOPIC_IDS.. => TopicRef::Id(id),
        _ => TopicRef::Name(name.into()),
    };
    let bytes = |count: i32| count.max(0) as usize;
    let position = |asked: FetchPartition| Position {
        partition: asked.partition,
        offset: asked.fetch_offset,
        start: asked.log_start_offset,
        max_bytes: asked.partition_max_bytes.max(0) as u32,
        known_epoch: asked.current_leader_epoch,
        last_fetched_epoch: asked.last_fetched_epoch,
    };
    let wanted = request.topics.into_iter();
    let forgotten = request.forgotten_topics_data.into_iter();
    let max_bytes = bytes(request.max_bytes.min(call.config().get(keys::FETCH_MAX_BYTES)));
    let ReplicaState { replica_id, replica_epoch } = request.replica_state;
    let meter = replica_id.known().is_none().then(|| quota::meter(call, QuotaKind::Fetch)).flatten();
    let max_bytes = meter.as_ref().map_or(max_bytes, |meter| max_bytes.min(meter.burst_bytes()));
    let follower = |node| Follower { node, broker_epoch: BrokerEpoch(replica_epoch), client_id: call.client_id.into() };
    Fetch {
        uses_topic_ids: call.version >= FIRST_VERSION_WITH_TOPIC_IDS,
        follower: replica_id.known().map(follower),
        principal: call.peer.principal.clone(),
        rights: if replica_id.known().is_some() { Rights::default() } else { call.rights() },
        isolation: Isolation::of_level(request.isolation_level),
        session: SessionRef { id: SessionId(request.session_id), epoch: request.session_epoch },
        wanted: wanted
            .map(|it| (topic_ref(it.topic, it.topic_id), it.partitions.into_iter().map(position).collect()))
            .collect(),
        forgotten: forgotten.map(|it| (topic_ref(it.topic, it.topic_id), it.partitions)).collect(),
        min_bytes: bytes(request.min_bytes).min(max_bytes),
        max_bytes,
        meter,
        deadline: Instant::now() + Duration::from_millis(request.max_wait_ms.max(0) as u64),
    }
}

/// What a request decides about the form of its response.
#[derive(Clone, Copy)]
struct Style {
    version: i16,
    isolation: Isolation,
}

impl Style {
    fn answer(self, session: SessionId, served: Vec<Served>, mut hints: Hints<'_>) -> Answer<FetchResponse> {
        let (mut responses, mut files) = (Vec::<FetchableTopicResponse>::new(), Vec::new());
        let mut current = None;
        for Served { topic, partition, result } in served {
            if current.as_ref() != Some(&topic) {
                responses.push(match &topic {
                    TopicRef::Name(name) => FetchableTopicResponse { topic: name.to_string(), ..Default::default() },
                    TopicRef::Id(id) => FetchableTopicResponse { topic_id: *id, ..Default::default() },
                });
                current = Some(topic);
            }
            let last = responses.last_mut().expect("a topic was pushed for the first partition");
            let mut data = result.map_or_else(|code| self.error(code), |content| self.content(content, &mut files));
            data.partition_index = partition;
            if let Some((leader_id, leader_epoch)) =
                hints.leader(data.error_code, (&last.topic, last.topic_id), partition)
            {
                data.current_leader = LeaderIdAndEpoch { leader_id, leader_epoch };
            }
            last.partitions.push(data);
        }
        let node_endpoints = hints.nodes(|node_id, host, port, rack| NodeEndpoint { node_id, host, port, rack });
        Answer {
            response: FetchResponse { session_id: session.0, responses, node_endpoints, ..Default::default() },
            files,
        }
    }

    fn content(self, content: Content, files: &mut Vec<FileRange>) -> PartitionData {
        let records = match content.records {
            Slice::Bytes(bytes) => Records::Bytes(bytes),
            Slice::File(range) => Records::Gap(files.push_mut(range).len),
        };
        let aborted = content.aborted.iter();
        let aborted =
            aborted.map(|ended| AbortedTransaction { producer_id: ended.producer, first_offset: ended.first });
        PartitionData {
            high_watermark: content.high_watermark,
            last_stable_offset: content.last_stable_offset,
            log_start_offset: content.log_start_offset,
            aborted_transactions: (self.isolation == Isolation::ReadCommitted).then(|| aborted.collect()),
            records: Some(records),
            diverging_epoch: content
                .diverging
                .map(|(epoch, end_offset)| EpochEndOffset { epoch, end_offset })
                .unwrap_or_default(),
            ..Default::default()
        }
    }

    fn error(self, code: ErrorCode) -> PartitionData {
        let error_code = match code {
            // Older clients would take a code that they do not know for fatal.
            ErrorCode::KAFKA_STORAGE_ERROR if self.version < FIRST_VERSION_WITH_STORAGE_ERROR => {
                ErrorCode::NOT_LEADER_OR_FOLLOWER
            }
            code => code,
        };
        PartitionData { error_code, high_watermark: Offset::NONE, ..Default::default() }
    }
}
