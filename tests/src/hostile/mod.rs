//! Clients that try to break a broker or to hold it up, and one that behaves and must be served all the same.

pub mod bombs;
pub mod mutations;
pub mod probe;
pub mod stalls;

use anyhow::Result;
use klamm_protocol::frame::write_request;
use klamm_protocol::messages::Request;
use klamm_protocol::messages::create_topics::{CreatableTopic, CreatableTopicConfig, CreateTopicsRequest};
use klamm_protocol::records::{Batch, BatchBuilder, Compression};
use klamm_protocol::wire::Writer;
use klamm_protocol::{Timestamp, TopicId};

use crate::client::Connection;

fn frame<R: Request>(version: i16, request: &R) -> Vec<u8> {
    let mut writer = Writer::new();
    write_request(version, 1, "hostile", request, &mut writer);
    writer.into_bytes()
}

/// One record of so many zeros.
fn zeros(len: usize, compression: Compression) -> Batch {
    let mut builder = BatchBuilder::new();
    builder.push(Timestamp::NONE, None, Some(&vec![0; len]));
    builder.build(compression)
}

fn creation(name: &str, num_partitions: i32, configs: &[(&str, &str)]) -> CreateTopicsRequest {
    let configs =
        configs.iter().map(|&(name, value)| CreatableTopicConfig { name: name.into(), value: Some(value.into()) });
    let configs = configs.collect();
    let topic =
        CreatableTopic { name: name.into(), num_partitions, replication_factor: 1, configs, ..Default::default() };
    CreateTopicsRequest { topics: vec![topic], ..Default::default() }
}

async fn create(address: &str, name: &str, partitions: i32, configs: &[(&str, &str)]) -> Result<TopicId> {
    let response = Connection::open(address).await?.call(7, &creation(name, partitions, configs)).await?;
    response.topics[0].error_code.into_result()?;
    Ok(response.topics[0].topic_id)
}
