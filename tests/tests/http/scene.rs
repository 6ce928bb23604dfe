//! Clients that give a broker something to count, and reading what it has counted.

use anyhow::{Context, Result};
use bytes::Bytes;
use klamm_protocol::messages::consumer_group_heartbeat::ConsumerGroupHeartbeatRequest;
use klamm_protocol::messages::get_telemetry_subscriptions::GetTelemetrySubscriptionsRequest;
use klamm_protocol::messages::offset_commit::*;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::messages::push_telemetry::PushTelemetryRequest;
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{Offset, PartitionIndex, Timestamp};
use klamm_tests::client::{Client, Connection, eventually};
use klamm_tests::klamm;
use klamm_tests::process::{Process, get};
use klamm_tests::workload::produce_request;
use tempfile::{TempDir, tempdir};

pub(crate) fn start(args: &str) -> (Process, TempDir) {
    let directory = tempdir().unwrap();
    (Process::start(klamm!().current_dir(&directory).args(["--port", "0"]).args(args.split_whitespace())), directory)
}

pub(crate) fn samples(body: &str) -> Vec<&str> {
    body.lines().filter(|line| !line.starts_with('#')).collect()
}

pub(crate) struct Scrape(pub String);

impl Scrape {
    pub(crate) fn of(http: &str, query: &str) -> Result<Self> {
        Ok(Self(get(http, &format!("/metrics{query}"))?.1))
    }

    /// The samples of a series whose labels hold `part`, each as its labels and its value.
    pub(crate) fn all(&self, series: &str, part: &str) -> Vec<(&str, f64)> {
        let own =
            self.0.lines().filter_map(|line| line.strip_prefix("klamm_")?.strip_prefix(series)?.strip_prefix('{'));
        let parsed = own.filter_map(|line| line.rsplit_once("} ")).filter(|(labels, _)| labels.contains(part));
        parsed.map(|(labels, value)| (labels, value.parse().unwrap())).collect()
    }

    /// Their sum, if there are any.
    pub(crate) fn sum(&self, series: &str, part: &str) -> Option<f64> {
        self.all(series, part).into_iter().map(|(_, value)| value).reduce(|sum, value| sum + value)
    }
}

/// A request with one batch of equal records.
pub(crate) fn batch(
    topic: &str,
    partition: i32,
    records: usize,
    value_bytes: usize,
    codec: Compression,
) -> ProduceRequest {
    let mut builder = BatchBuilder::new();
    (0..records).for_each(|_| builder.push(Timestamp::NONE, None, Some(&vec![b'x'; value_bytes])));
    produce_request(topic, PartitionIndex(partition), &builder.build(codec))
}

/// To the leader, as the client `test`.
pub(crate) async fn produce(bootstrap: &str, request: &ProduceRequest) -> Result<()> {
    let (mut client, topic) = (Client::new(bootstrap), &request.topic_data[0]);
    let (leader, _) = client.leader(&topic.name, topic.partition_data[0].index).await?;
    Ok(client.call(&leader, 12, request).await?.responses[0].partition_responses[0].error_code.into_result()?)
}

/// From outside the group, for the first partitions of a topic.
pub(crate) async fn commit(bootstrap: &str, group: &str, topic: &str, offsets: &[i64]) -> Result<()> {
    let partitions = (0..).zip(offsets).map(|(index, &offset)| OffsetCommitRequestPartition {
        partition_index: PartitionIndex(index),
        committed_offset: Offset(offset),
        ..Default::default()
    });
    let topic = OffsetCommitRequestTopic { name: topic.into(), partitions: partitions.collect(), ..Default::default() };
    let request = OffsetCommitRequest { group_id: group.into(), topics: vec![topic], ..Default::default() };
    let mut client = Client::new(bootstrap);
    eventually(async || {
        let coordinator = client.coordinator(group).await?;
        Ok(client.call(&coordinator, 8, &request).await?.topics[0].partitions[0].error_code.into_result()?)
    })
    .await
}

/// A member under the consumer protocol.
pub(crate) struct Member {
    connection: Connection,
    request: ConsumerGroupHeartbeatRequest,
}

impl Member {
    pub(crate) async fn join(bootstrap: &str, group: &str, id: &str, topic: &str) -> Result<Self> {
        let request = ConsumerGroupHeartbeatRequest {
            group_id: group.into(),
            member_id: id.into(),
            rebalance_timeout_ms: 300_000,
            subscribed_topic_names: Some(vec![topic.into()]),
            topic_partitions: Some(Vec::new()),
            ..Default::default()
        };
        eventually(async || {
            let connection = Connection::open(&Client::new(bootstrap).coordinator(group).await?).await?;
            let mut member = Self { connection, request: request.clone() };
            member.heartbeat().await.map(|()| member)
        })
        .await
    }

    pub(crate) async fn heartbeat(&mut self) -> Result<()> {
        let response = self.connection.call(1, &self.request).await?;
        response.error_code.into_result()?;
        self.request.member_epoch = response.member_epoch;
        Ok(())
    }
}

/// Reports gauges of a producer, which are named without their common prefix.
pub(crate) async fn push(bootstrap: &str, gauges: &[(&str, f64)]) -> Result<()> {
    let mut connection = Connection::open(bootstrap.split(',').next().context("no address")?).await?;
    let terms = connection.call(0, &GetTelemetrySubscriptionsRequest::default()).await?;
    let request = PushTelemetryRequest {
        client_instance_id: terms.client_instance_id,
        subscription_id: terms.subscription_id,
        metrics: gauges.iter().flat_map(|&(name, value)| gauge(name, value)).collect::<Bytes>(),
        ..Default::default()
    };
    Ok(connection.call(0, &request).await?.error_code.into_result()?)
}

/// OpenTelemetry's `ResourceMetrics` in protobuf, spelled out so that it shares nothing with the broker's reader.
fn gauge(name: &str, value: f64) -> Vec<u8> {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let point = [&[4 << 3 | 1][..], &value.to_le_bytes()].concat();
    let metric = [field(1, format!("org.apache.kafka.producer.{name}").as_bytes()), field(5, &field(1, &point))];
    field(1, &field(2, &field(2, &metric.concat())))
}
