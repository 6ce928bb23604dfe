//! Fault rules, `--trace` and `--kafka-version`, as clients meet them.

mod actions;
mod every_api;
mod releases;
mod routes;
mod trace;

use anyhow::Result;
use klamm::{Cluster, Settings};
use klamm_protocol::messages::produce::{ProduceRequest, ProduceResponse};
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{ErrorCode, PartitionIndex, Timestamp};
use klamm_tests::client::Connection;
use klamm_tests::workload::produce_request;

use crate::requests::TOPIC;

/// One node with the topics `t` and `u`, of two partitions each.
async fn start() -> Result<(Cluster, Connection)> {
    let topics = ["t:2", "u:2"].map(|spec| spec.parse().unwrap());
    let cluster = Cluster::ephemeral(topics.into_iter().fold(Settings::default(), Settings::topic))?;
    let connection = Connection::open(&cluster.bootstrap()).await?;
    Ok((cluster, connection))
}

/// One record for each of these partitions of `t`.
pub(crate) fn write(partitions: &[i32]) -> ProduceRequest {
    let mut builder = BatchBuilder::new();
    builder.push(Timestamp::NONE, None, Some(b"the record's value"));
    let batch = builder.build(Compression::None);
    let one = |index| produce_request(TOPIC, PartitionIndex(index), &batch);
    let mut request = one(0);
    let data = partitions.iter().flat_map(|&index| one(index).topic_data.remove(0).partition_data);
    request.topic_data[0].partition_data = data.collect();
    request
}

/// The partition, error and offset of each answer about the only topic.
pub(crate) fn written(response: &ProduceResponse) -> Vec<(i32, ErrorCode, i64)> {
    assert_eq!(response.responses.len(), 1, "{response:?}");
    response.responses[0].partition_responses.iter().map(|it| (it.index.0, it.error_code, it.base_offset.0)).collect()
}

fn hits(cluster: &Cluster) -> Vec<u64> {
    cluster.rules().iter().map(|rule| rule.hits).collect()
}
