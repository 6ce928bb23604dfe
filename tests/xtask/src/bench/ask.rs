//! Single requests, by which a workload sets a cluster up and watches it.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use klamm_protocol::frame::{read_response, write_request};
use klamm_protocol::messages::Request;
use klamm_protocol::messages::create_topics::{CreatableTopic, CreateTopicsRequest};
use klamm_protocol::messages::describe_quorum::{self, AskedPartitionData, AskedTopicData, DescribeQuorumRequest};
use klamm_protocol::messages::elect_leaders::ElectLeadersRequest;
use klamm_protocol::messages::metadata::{
    MetadataRequest, MetadataRequestTopic, MetadataResponsePartition, MetadataResponseTopic,
};
use klamm_protocol::wire::{Reader, Writer};

const PATIENCE: Duration = Duration::from_secs(120);
const POLL_PAUSE: Duration = Duration::from_millis(10);

pub(super) fn ask<R: Request>(address: SocketAddr, request: &R) -> Result<R::Response> {
    ask_on(&mut TcpStream::connect(address)?, request)
}

pub(super) fn ask_on<R: Request>(stream: &mut TcpStream, request: &R) -> Result<R::Response> {
    let (version, mut writer) = (*R::VERSIONS.end(), Writer::new());
    write_request(version, 0, "bench", request, &mut writer);
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(writer.as_bytes())?;
    let mut size = [0; 4];
    stream.read_exact(&mut size)?;
    let mut frame = vec![0; u32::from_be_bytes(size) as usize];
    stream.read_exact(&mut frame)?;
    Ok(read_response::<R>(version, &mut Reader::sharing(&frame.into()))?.1)
}

pub(super) fn until<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Err(_) if Instant::now() < deadline => sleep(POLL_PAUSE),
            outcome => return outcome,
        }
    }
}

pub(super) fn live_brokers(address: SocketAddr) -> Result<usize> {
    Ok(ask(address, &MetadataRequest::default())?.brokers.len())
}

pub(super) fn create_topic(
    stream: &mut TcpStream,
    name: &str,
    num_partitions: i32,
    replication_factor: i16,
) -> Result<()> {
    let topics = vec![CreatableTopic { name: name.into(), num_partitions, replication_factor, ..Default::default() }];
    Ok(ask_on(stream, &CreateTopicsRequest { topics, ..Default::default() })?.topics[0].error_code.into_result()?)
}

pub(super) fn partitions(address: SocketAddr, name: &str) -> Result<Vec<MetadataResponsePartition>> {
    Ok(topic(address, name)?.partitions.to_vec())
}

pub(super) fn topic(address: SocketAddr, name: &str) -> Result<MetadataResponseTopic> {
    let topics = Some(vec![MetadataRequestTopic { name: Some(name.into()), ..Default::default() }]);
    let response = ask(address, &MetadataRequest { topics, allow_auto_topic_creation: false, ..Default::default() })?;
    let topic = response.topics.to_vec().pop().context("the reply has no topic")?;
    Ok(topic.error_code.into_result().map(|()| topic)?)
}

/// Waits until a node's Metadata shows each partition of the topic as it should be.
pub(super) fn until_all(
    address: SocketAddr,
    topic: &str,
    holds: impl Fn(&MetadataResponsePartition) -> bool,
) -> Result<()> {
    until(|| {
        let amiss = partitions(address, topic)?.into_iter().find(|partition| !holds(partition));
        ensure!(amiss.is_none(), "one partition is still {amiss:?}");
        Ok(())
    })
}

pub(super) fn elect_preferred_leaders(address: SocketAddr) -> Result<()> {
    Ok(ask(address, &ElectLeadersRequest { topic_partitions: None, ..Default::default() })?.error_code.into_result()?)
}

pub(super) fn quorum(address: SocketAddr) -> Result<describe_quorum::PartitionData> {
    let partitions = vec![AskedPartitionData::default()];
    let topics = vec![AskedTopicData { topic_name: "__cluster_metadata".into(), partitions }];
    let mut response = ask(address, &DescribeQuorumRequest { topics })?;
    response.error_code.into_result()?;
    let quorum = response.topics.remove(0).partitions.remove(0);
    Ok(quorum.error_code.into_result().map(|()| quorum)?)
}
