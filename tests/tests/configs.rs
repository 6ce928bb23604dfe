//! Settings that change while the broker runs: they take effect, last, and are not lost to one another.

use anyhow::Result;
use klamm::{Cluster, Settings};
use klamm_protocol::messages::describe_configs::{DescribeConfigsRequest, DescribeConfigsResource};
use klamm_protocol::messages::incremental_alter_configs::*;
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{ErrorCode, PartitionIndex, Timestamp};
use klamm_tests::client::Client;
use klamm_tests::process::quiet_port;
use klamm_tests::workload::produce_request;
use tempfile::{TempDir, tempdir};
use tokio::task::JoinSet;

type Resource = (i8, &'static str);

const TOPIC: Resource = (2, "orders");
const BROKER: Resource = (4, "1");
const CLUSTER: Resource = (4, "");
const SET: i8 = 0;
const DELETE: i8 = 1;
const APPEND: i8 = 2;

fn start() -> Result<(Cluster, TempDir)> {
    let directory = tempdir()?;
    let settings = Settings::default().port(quiet_port()).data_dir(&directory).topic(TOPIC.1.parse().unwrap());
    Ok((Cluster::start(settings)?, directory))
}

async fn alter(bootstrap: &str, resource: Resource, config_operation: i8, key: &str, value: &str) -> Result<()> {
    let configs = vec![AlterableConfig { name: key.into(), config_operation, value: Some(value.into()) }];
    let resources = vec![AlterConfigsResource { resource_type: resource.0, resource_name: resource.1.into(), configs }];
    let request = IncrementalAlterConfigsRequest { resources, validate_only: false };
    Ok(Client::new(bootstrap).call_any(1, &request).await?.responses[0].error_code.into_result()?)
}

fn describing((resource_type, name): Resource, key: &str) -> DescribeConfigsResource {
    DescribeConfigsResource { resource_type, resource_name: name.into(), configuration_keys: Some(vec![key.into()]) }
}

async fn value(bootstrap: &str, resource: Resource, key: &str) -> Result<String> {
    let request = DescribeConfigsRequest { resources: vec![describing(resource, key)], ..Default::default() };
    let results = Client::new(bootstrap).call_any(4, &request).await?.results.to_vec();
    Ok(results[0].configs[0].value.clone().unwrap_or_default())
}

/// What a batch of about 2,000 bytes gets.
async fn produce(bootstrap: &str) -> Result<ErrorCode> {
    let mut builder = BatchBuilder::new();
    builder.push(Timestamp::NONE, None, Some(&[0; 2000]));
    let request = produce_request(TOPIC.1, PartitionIndex(0), &builder.build(Compression::None));
    Ok(Client::new(bootstrap).call_any(12, &request).await?.responses[0].partition_responses[0].error_code)
}

#[tokio::test]
async fn each_level_overrides_the_one_below_at_once_and_after_a_crash() -> Result<()> {
    let (mut cluster, _directory) = start()?;
    let bootstrap = &cluster.bootstrap();
    for (resource, operation, key, value, expected) in [
        (CLUSTER, SET, "message.max.bytes", "1000", ErrorCode::MESSAGE_TOO_LARGE),
        (BROKER, SET, "message.max.bytes", "3000", ErrorCode::NONE),
        (TOPIC, SET, "max.message.bytes", "1000", ErrorCode::MESSAGE_TOO_LARGE),
        (TOPIC, DELETE, "max.message.bytes", "", ErrorCode::NONE),
        (BROKER, DELETE, "message.max.bytes", "", ErrorCode::MESSAGE_TOO_LARGE),
    ] {
        alter(bootstrap, resource, operation, key, value).await?;
        assert_eq!(produce(bootstrap).await?, expected);
        cluster.crash(1).unwrap();
        cluster.restart(&[1])?;
        assert_eq!(produce(bootstrap).await?, expected);
    }
    Ok(())
}

#[tokio::test]
async fn racing_appends_all_land() -> Result<()> {
    const KEY: &str = "leader.replication.throttled.replicas";
    let (cluster, _directory) = start()?;
    let mut appends = JoinSet::new();
    for partition in 0..20 {
        let bootstrap = cluster.bootstrap();
        appends.spawn(async move { alter(&bootstrap, TOPIC, APPEND, KEY, &format!("{partition}:1")).await });
    }
    appends.join_all().await.into_iter().collect::<Result<()>>()?;
    assert_eq!(value(&cluster.bootstrap(), TOPIC, KEY).await?.split(',').count(), 20);
    Ok(())
}

#[tokio::test]
async fn a_resource_that_is_named_again_and_again_is_described_once() -> Result<()> {
    let (cluster, _directory) = start()?;
    let request = DescribeConfigsRequest { resources: vec![describing(BROKER, "node.id"); 1000], ..Default::default() };
    assert_eq!(Client::new(&cluster.bootstrap()).call_any(4, &request).await?.results.to_vec().len(), 1);
    Ok(())
}
