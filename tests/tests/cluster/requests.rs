//! What the tests ask of a cluster. Unless they say otherwise, it is about the topic `t`.

use anyhow::{Result, ensure};
use klamm_protocol::messages::incremental_alter_configs::*;
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataResponse, MetadataResponsePartition};
use klamm_protocol::messages::produce::{ProduceRequest, ProduceResponse};
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{ErrorCode, PartitionIndex, Timestamp};
use klamm_tests::client::{Client, eventually};
use klamm_tests::workload::{Producer, produce_request};

pub(crate) const TOPIC: &str = "t";
pub(crate) const FIRST: PartitionIndex = PartitionIndex(0);
/// The labels of that partition's series.
pub(crate) const OF_FIRST: &str = r#",topic="t",partition="0""#;

pub(crate) async fn metadata(bootstrap: &str) -> Result<MetadataResponse> {
    Client::new(bootstrap).call_any(12, &MetadataRequest { topics: None, ..Default::default() }).await
}

pub(crate) async fn partitions(bootstrap: &str, topic: &str) -> Result<Vec<MetadataResponsePartition>> {
    let topics = metadata(bootstrap).await?.topics.to_vec().into_iter();
    Ok(topics.filter(|it| it.name.as_deref() == Some(topic)).flat_map(|it| it.partitions.to_vec()).collect())
}

/// Waits until every partition has a leader and an ISR of this size, and gives the first one's leader.
pub(crate) async fn await_isr(bootstrap: &str, size: usize) -> Result<i32> {
    eventually(async || {
        let all = partitions(bootstrap, TOPIC).await?;
        let is_settled = |it: &MetadataResponsePartition| it.leader_id.0 > 0 && it.isr_nodes.len() == size;
        ensure!(!all.is_empty() && all.iter().all(is_settled), "not all have {size} in sync: {all:?}");
        Ok(all[0].leader_id.0)
    })
    .await
}

/// The producer of the first partition, once it has had some records acknowledged.
pub(crate) async fn fill(bootstrap: &str) -> Result<Producer> {
    let mut producer = Producer::new(bootstrap, TOPIC, FIRST).await?;
    producer.send(10, 100).await?;
    Ok(producer)
}

/// One record, sent once.
pub(crate) async fn produce(address: &str, acks: i16) -> Result<ProduceResponse> {
    let mut builder = BatchBuilder::new();
    builder.push(Timestamp::NONE, None, Some(b"value"));
    let request = ProduceRequest { acks, ..produce_request(TOPIC, FIRST, &builder.build(Compression::None)) };
    Client::new(address).call_any(12, &request).await
}

pub(crate) async fn produce_error(address: &str, acks: i16) -> Result<ErrorCode> {
    Ok(produce(address, acks).await?.responses[0].partition_responses[0].error_code)
}

pub(crate) async fn set_on_topic(address: &str, name: &str, value: &str) -> Result<()> {
    let configs = vec![AlterableConfig { name: name.into(), config_operation: 0, value: Some(value.into()) }];
    let resources = vec![AlterConfigsResource { resource_type: 2, resource_name: TOPIC.into(), configs }];
    let request = IncrementalAlterConfigsRequest { resources, validate_only: false };
    Ok(Client::new(address).call_any(1, &request).await?.responses[0].error_code.into_result()?)
}
