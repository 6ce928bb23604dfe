//! Valid requests of every API and version, each changed a little.
//!
//! Some of them still make sense, and then delete topics or create a million partitions. That is their right, so the
//! broker must bear it. Each round starts with the topics restored, or later ones would only meet unknown topics.

use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use klamm_protocol::frame::{RequestHeader, read_request};
use klamm_protocol::messages::unregister_broker::UnregisterBrokerRequest;
use klamm_protocol::messages::*;
use klamm_protocol::records::{Batch, BatchBuilder, Compression};
use klamm_protocol::wire::{Reader, Writer};
use klamm_protocol::{NodeId, PartitionIndex, ProducerEpoch, ProducerId, Timestamp, TopicId};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tokio::time::timeout;

use super::{create, creation, frame, probe};
use crate::client::{Connection, eventually};
use crate::samples::{Sample, sample, samples};
use crate::with;
use crate::workload::produce_request;

const ROUND: usize = 2_000;
const CONNECTIONS: usize = 16;
/// A request may rightly wait for long, or have no reply.
const PATIENCE: Duration = Duration::from_millis(250);
const SIZE_LEN: usize = 4;
/// The size, the API key, the version and the correlation id.
const FIXED_HEADER_LEN: usize = 12;
const EDGES: [i32; 10] = [0, 1, 2, -1, -2, 0x7f, 0x7fff, 1 << 16, i32::MAX, i32::MIN];

#[derive(Debug, Default)]
pub struct Tally {
    /// The pairs of an API and a version that were mutated.
    pub versions: usize,
    pub answered: usize,
    pub closed: usize,
    pub unanswered: usize,
}

pub async fn run(address: &str, count: usize, seed: u64) -> Result<Tally> {
    let (mut rng, tally) = (StdRng::seed_from_u64(seed), RefCell::new(Tally::default()));
    for first in (0..count).step_by(ROUND) {
        let (valid, versions) = valid_frames(address, eventually(async || restore(address).await).await?).await?;
        tally.borrow_mut().versions = versions;
        let mutation = |index: usize| loop {
            let frame = if index.is_multiple_of(8) {
                with_mutated_batch(&mut rng)
            } else {
                mutated_frame(&valid[(index - index / 8) % valid.len()], &mut rng)
            };
            if !unregisters_the_broker(&frame) {
                return frame;
            }
        };
        let frames: Vec<_> = (first..count.min(first + ROUND)).map(mutation).collect();
        let frames = RefCell::new(frames.into_iter());
        let senders =
            (0..CONNECTIONS).map(|_| send_all(address, std::iter::from_fn(|| frames.borrow_mut().next()), &tally));
        try_join_all(senders).await.with_context(|| format!("in the round from mutation {first} of seed {seed}"))?;
    }
    Ok(tally.take())
}

async fn send_all(address: &str, frames: impl Iterator<Item = Vec<u8>>, tally: &RefCell<Tally>) -> Result<()> {
    let mut kept = None;
    for frame in frames {
        let mut connection = match kept.take() {
            Some(connection) => connection,
            None => Connection::open(address).await?,
        };
        let exchange = async {
            connection.send_bytes(&frame).await?;
            connection.receive_frame().await
        };
        match timeout(PATIENCE, exchange).await {
            Ok(Ok(_)) => {
                tally.borrow_mut().answered += 1;
                // After a wrong size, the broker has not found the start of the next frame.
                kept = (frame[..SIZE_LEN] == size_of_frame(&frame)).then_some(connection);
            }
            Ok(Err(_)) => tally.borrow_mut().closed += 1,
            Err(_) => tally.borrow_mut().unanswered += 1,
        }
    }
    Ok(())
}

/// Leaves only the probe's topic, the internal ones and a new `t`.
async fn restore(address: &str) -> Result<TopicId> {
    let mut connection = Connection::open(address).await?;
    let all =
        connection.call(12, &metadata::MetadataRequest { topics: None, ..Default::default() }).await?.topics.to_vec();
    let names = all.into_iter().filter(|topic| !topic.is_internal).filter_map(|topic| topic.name);
    let topic_names = names.filter(|name| name != probe::TOPIC).collect();
    connection.call(5, &delete_topics::DeleteTopicsRequest { topic_names, ..Default::default() }).await?;
    for key_type in [0, 1] {
        connection
            .call(3, &with!(find_coordinator::FindCoordinatorRequest { key: "g", key_type: key_type as i8 }))
            .await?;
    }
    create(address, "t", 2, &[]).await
}

/// In each version that the broker offers, and how many those are.
async fn valid_frames(address: &str, id: TopicId) -> Result<(Vec<Vec<u8>>, usize)> {
    let offered =
        Connection::open(address).await?.call(0, &api_versions::ApiVersionsRequest::default()).await?.api_keys;
    let (samples, mut frames) = (samples(id).into_iter().chain(weightier()).collect::<Vec<_>>(), Vec::new());
    for api in &offered {
        let own: Vec<_> = samples.iter().filter(|sample| sample.key == api.api_key).collect();
        own.first().with_context(|| format!("API {} has no sample", api.api_key))?;
        for (sample, version) in
            own.iter().flat_map(|it| (api.min_version..=api.max_version).map(move |version| (it, version)))
        {
            let mut writer = Writer::new();
            (sample.write)(version, &mut writer);
            frames.push(writer.into_bytes());
        }
    }
    Ok((frames, offered.iter().map(|api| (api.min_version..=api.max_version).len()).sum()))
}

/// Requests that succeed and leave something behind, where the plain samples are refused early.
#[allow(clippy::needless_update, clippy::useless_conversion, reason = "one notation for all")]
#[rustfmt::skip]
fn weightier() -> Vec<Sample> {
    let protocol = with!(join_group::JoinGroupRequestProtocol { name: "range", metadata: vec![0u8; 10] });
    let setting = with!(incremental_alter_configs::AlterableConfig { name: "segment.ms", value: String::from("100000") });
    let resource = with!(incremental_alter_configs::AlterConfigsResource { resource_type: 2i8, resource_name: "t", configs: [setting] });
    let grown = with!(create_partitions::CreatePartitionsTopic { name: "t", count: 3, assignments: None::<Vec<_>> });
    vec![
        sample(produce_request("t", PartitionIndex(0), &batch(Compression::None, false))),
        sample(creation("u", 3, &[("cleanup.policy", "compact")])),
        sample(with!(create_partitions::CreatePartitionsRequest { topics: [grown] })),
        sample(with!(incremental_alter_configs::IncrementalAlterConfigsRequest { resources: [resource] })),
        sample(with!(init_producer_id::InitProducerIdRequest { transactional_id: String::from("x"), transaction_timeout_ms: 1000 })),
        sample(with!(list_transactions::ListTransactionsRequest { transactional_id_pattern: String::from("(x|y{2,3})[a-z]*") })),
        sample(with!(join_group::JoinGroupRequest {
            group_id: "classic", session_timeout_ms: 6000, rebalance_timeout_ms: 10, protocol_type: "consumer", protocols: [protocol]
        })),
        sample(with!(consumer_group_heartbeat::ConsumerGroupHeartbeatRequest {
            group_id: "consumer", member_id: "m", rebalance_timeout_ms: 1000, topic_partitions: Some(Vec::new()),
            subscribed_topic_names: vec![String::from("t")], subscribed_topic_regex: String::from("[t-v].*")
        })),
    ]
}

fn batch(compression: Compression, is_idempotent: bool) -> Batch {
    let mut builder = BatchBuilder::new();
    if is_idempotent {
        builder = builder.producer(ProducerId(1), ProducerEpoch(0), 0);
    }
    (0..3).for_each(|time| builder.push(Timestamp(time), Some(b"key"), Some(b"value value value")));
    builder.build(compression)
}

/// The CRC is made right again, or nothing behind its check would be reached.
fn with_mutated_batch(rng: &mut StdRng) -> Vec<u8> {
    let valid = batch(*Compression::ALL.choose(rng).expect("codecs"), rng.r#gen());
    let (mut header, mut body) = (valid.header, valid.body.to_vec());
    if rng.r#gen() {
        mutate(&mut body, 0, rng);
    } else {
        let mut bytes = valid.to_bytes().to_vec();
        mutate(&mut bytes, 0, rng);
        if let Ok(changed) = Batch::split_from(&mut bytes.into()) {
            (header, body) = (changed.header, changed.body.to_vec());
        }
    }
    header.seal(&body);
    frame(rng.gen_range(3..=12), &produce_request("t", PartitionIndex(0), &Batch { header, body: body.into() }))
}

fn mutated_frame(valid: &[u8], rng: &mut StdRng) -> Vec<u8> {
    let mut frame = valid.to_vec();
    let from = if rng.gen_ratio(1, 16) { SIZE_LEN } else { FIXED_HEADER_LEN };
    while frame == valid {
        (0..rng.gen_range(1..=3)).for_each(|_| mutate(&mut frame, from, rng));
    }
    let size =
        if rng.gen_ratio(1, 200) { EDGES.choose(rng).expect("edges").to_be_bytes() } else { size_of_frame(&frame) };
    frame[..SIZE_LEN].copy_from_slice(&size);
    frame
}

fn size_of_frame(frame: &[u8]) -> [u8; SIZE_LEN] {
    ((frame.len() - SIZE_LEN) as u32).to_be_bytes()
}

/// Changes what lies at or behind `from`. Most changes keep the length, since those get furthest.
fn mutate(bytes: &mut Vec<u8>, from: usize, rng: &mut StdRng) {
    if bytes.len() <= from {
        return bytes.push(rng.r#gen());
    }
    let at = rng.gen_range(from..bytes.len());
    let end = rng.gen_range(at..=bytes.len());
    let edge = EDGES.choose(rng).expect("edges").to_be_bytes();
    let mut overwrite = |new: &[u8]| bytes[at..].iter_mut().zip(new).for_each(|(byte, new)| *byte = *new);
    match rng.gen_range(0..12) {
        0..=1 => overwrite(&[rng.r#gen()]),
        2..=3 => overwrite(&edge),
        4 => overwrite(&edge[2..]),
        5 => overwrite(&[edge, [edge[3]; 4]].concat()),
        6..=8 => bytes[at] ^= 1 << rng.gen_range(0..8),
        9 => drop(bytes.drain(at..end)),
        10 => drop(bytes.splice(at..at, bytes[at..end].repeat(rng.gen_range(1..100)))),
        _ => drop(bytes.splice(at..=at, [0xff; 4].into_iter().chain([rng.r#gen::<u8>() & 0x7f]))),
    }
}

/// The one request that rightly ends the service to all clients.
fn unregisters_the_broker(frame: &[u8]) -> bool {
    let mut reader = Reader::new(&frame[SIZE_LEN..]);
    let header = RequestHeader::read(&mut reader).ok().filter(|header| header.key == UnregisterBrokerRequest::KEY);
    let request = header.and_then(|header| read_request::<UnregisterBrokerRequest>(header.version, &mut reader).ok());
    request.is_some_and(|request| request.broker_id == NodeId(1))
}
