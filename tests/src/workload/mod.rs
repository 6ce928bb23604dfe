//! Clients that remember what the cluster told them, and check it against what the cluster holds.

mod committed;
mod committer;
mod consumer;
mod member;
mod producer;
mod transactor;

use anyhow::Result;
use klamm_protocol::messages::delete_records::{DeleteRecordsPartition, DeleteRecordsRequest, DeleteRecordsTopic};
use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchTopic};
use klamm_protocol::messages::produce::{PartitionProduceData, ProduceRequest, TopicProduceData};
use klamm_protocol::records::Batch;
use klamm_protocol::wire::Records;
use klamm_protocol::{Offset, PartitionIndex};

pub use committed::{keep_committed, latest_values, read_committed};
pub use committer::Committer;
pub use consumer::{Consumer, earliest_offset, read_all};
pub use member::Member;
pub use producer::Producer;
pub use transactor::{BALANCES, Ending, TRANSFERS, Transactor};

use crate::client::Client;

/// A request that holds one batch, with acks=all.
pub fn produce_request(topic: &str, index: PartitionIndex, batch: &Batch) -> ProduceRequest {
    let partition_data = vec![PartitionProduceData { index, records: Some(Records::Bytes(batch.to_bytes())) }];
    let topic_data = vec![TopicProduceData { name: topic.into(), partition_data, ..Default::default() }];
    ProduceRequest { transactional_id: None, acks: -1, timeout_ms: 5_000, topic_data }
}

/// A request for one partition, which does not wait.
pub fn fetch_request(topic: &str, partition: PartitionIndex, fetch_offset: Offset) -> FetchRequest {
    let partitions =
        vec![FetchPartition { partition, fetch_offset, partition_max_bytes: 1 << 20, ..Default::default() }];
    FetchRequest {
        topics: vec![FetchTopic { topic: topic.into(), partitions, ..Default::default() }],
        ..Default::default()
    }
}

/// Asks once for the records before `offset` to be deleted. `Offset::NONE` stands for the high watermark.
pub async fn delete_records(client: &mut Client, topic: &str, partition: PartitionIndex, offset: Offset) -> Result<()> {
    let partitions = vec![DeleteRecordsPartition { partition_index: partition, offset }];
    let topics = vec![DeleteRecordsTopic { name: topic.into(), partitions }];
    let (leader, _) = client.leader(topic, partition).await?;
    let response = client.call(&leader, 2, &DeleteRecordsRequest { topics, timeout_ms: 500 }).await?;
    Ok(response.topics[0].partitions[0].error_code.into_result()?)
}
