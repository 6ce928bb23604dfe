//! What the tests ask of a cluster. Unless they say otherwise, it is about the topic `t`.

use anyhow::{Result, ensure};
use klamm_protocol::messages::incremental_alter_configs::*;
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataResponse, MetadataResponsePartition};
use klamm_protocol::messages::produce::{ProduceRequest, ProduceResponse};
use klamm_protocol::records::{BatchBuilder, Batches, Compression};
use klamm_protocol::{ErrorCode, Offset, PartitionIndex, Timestamp};
use klamm_tests::client::{Client, eventually};
use klamm_tests::workload::{Producer, fetch_request, produce_request};

pub(crate) const TOPIC: &str = "t";
pub(crate) const FIRST: PartitionIndex = PartitionIndex(0);
/// The labels of that partition's series.
pub(crate) const OF_FIRST: &str = r#",topic="t",partition="0""#;
/// Values of `klamm.log.shared.bytes`. 0 gives every log segments of its own.
pub(crate) const SHARED_BYTES: [&str; 2] = ["0", "65536"];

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

/// A batch for each record. `a=1` has a value, and `a` is a tombstone.
pub(crate) async fn write(client: &mut Client, records: &str) -> Result<()> {
    for record in records.split(' ') {
        let (key, value) = record.split_once('=').map_or((record, None), |(key, value)| (key, Some(value)));
        let mut builder = BatchBuilder::new();
        builder.push(Timestamp::NONE, Some(key.as_bytes()), value.map(str::as_bytes));
        let request = produce_request(TOPIC, FIRST, &builder.build(Compression::Lz4));
        eventually(async || {
            let (leader, _) = client.leader(TOPIC, FIRST).await?;
            let response = client.call(&leader, 12, &request).await?;
            Ok(response.responses[0].partition_responses[0].error_code.into_result()?)
        })
        .await?;
    }
    Ok(())
}

pub(crate) async fn read(client: &mut Client) -> Result<String> {
    let (leader, _) = client.leader(TOPIC, FIRST).await?;
    let (mut records, mut next) = (Vec::new(), Offset(0));
    loop {
        let request = fetch_request(TOPIC, FIRST, next);
        let data = client.call(&leader, 12, &request).await?.responses.remove(0).partitions.remove(0);
        data.error_code.into_result()?;
        for batch in Batches(data.records.unwrap_or_default().into_bytes()) {
            let batch = batch?;
            batch.verify_crc()?;
            for record in batch.records()? {
                let fields: Vec<_> = record.key.into_iter().chain(record.value).collect();
                records.push(String::from_utf8(fields.join(&b'='))?);
            }
            next = batch.header.end_offset();
        }
        if next.max(data.log_start_offset) >= data.high_watermark {
            return Ok(records.join(" "));
        }
    }
}
