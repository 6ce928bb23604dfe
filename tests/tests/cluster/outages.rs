//! What a node answers while it lacks a quorum, replicas, or the controller's trust.

use std::time::Duration;

use anyhow::{Result, ensure};
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::api_versions::ApiVersionsRequest;
use klamm_protocol::messages::create_topics::{CreatableTopic, CreateTopicsRequest};
use klamm_protocol::messages::incremental_alter_configs::*;
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataRequestTopic};
use klamm_tests::client::{Client, Connection, eventually};
use klamm_tests::process::get;
use klamm_tests::workload::Committer;
use tokio::time::timeout;

use crate::nodes::{BROKER, CONTROLLER, Nodes};
use crate::requests::*;

#[tokio::test]
async fn a_starting_node_tells_its_versions_at_once_and_the_rest_when_it_is_ready() -> Result<()> {
    let mut nodes = Nodes::new(&[CONTROLLER, BROKER], "");
    nodes.spawn(2);
    let mut connection = eventually(async || Connection::open(&nodes.address(2)).await).await?;
    let early = timeout(Duration::from_secs(60), connection.call(2, &ApiVersionsRequest::default())).await??;
    connection.send(12, &MetadataRequest::default()).await?;
    nodes.start(&[1]);
    assert_eq!(connection.receive::<MetadataRequest>(12).await?.brokers.len(), 1);
    assert_eq!(early, connection.call(2, &ApiVersionsRequest::default()).await?);
    Ok(())
}

#[tokio::test]
async fn a_broker_is_not_ready_while_it_is_fenced() -> Result<()> {
    // The controller's session is shorter than the broker's pause between heartbeats, so it is fenced again and again.
    let mut nodes = Nodes::new(&[CONTROLLER, BROKER], "");
    nodes.args.insert(1, "--set broker.session.timeout.ms=100".into());
    nodes.start_all();
    for status in [503, 200] {
        eventually(async || {
            ensure!((0..100).any(|_| get(&nodes.http(2), "/readyz").is_ok_and(|it| it.0 == status)), "no {status}");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

#[tokio::test]
async fn without_a_quorum_no_request_waits_longer_than_it_must() -> Result<()> {
    let mut nodes = Nodes::started(&[CONTROLLER, BROKER], "--topic t --topic u");
    nodes.kill(1);
    nodes.await_metric(2, "quorum_leader", "", -1).await?;
    let mut client = Client::new(&nodes.bootstrap());

    let topics = Some(vec![MetadataRequestTopic { name: Some("new".into()), ..Default::default() }]);
    let asked =
        client.call_any(12, &MetadataRequest { topics, allow_auto_topic_creation: true, ..Default::default() }).await?;
    assert_eq!(asked.topics.to_vec()[0].error_code, ErrorCode::UNKNOWN_TOPIC_OR_PARTITION);
    assert!(!nodes.process(2).log().contains("cannot create the topic"), "it waited for a controller");

    let topics =
        vec![CreatableTopic { name: "new".into(), num_partitions: 1, replication_factor: 1, ..Default::default() }];
    let created = client.call_any(7, &CreateTopicsRequest { topics, timeout_ms: 50, validate_only: false }).await?;
    assert_eq!(created.topics[0].error_code, ErrorCode::REQUEST_TIMED_OUT);
    assert!(created.topics[0].error_message.as_ref().is_some_and(|it| it.starts_with("The request's time-out")));

    let resource = |name: &str| AlterConfigsResource { resource_type: 2, resource_name: name.into(), configs: vec![] };
    let request = IncrementalAlterConfigsRequest { resources: ["t", "u"].map(resource).into(), validate_only: false };
    let altered = client.call_any(1, &request).await?.responses;
    assert_eq!(altered.iter().map(|it| it.error_code).collect::<Vec<_>>(), [ErrorCode::REQUEST_TIMED_OUT; 2]);
    assert!(altered[1].error_message.as_ref().is_some_and(|it| it.starts_with("Not tried")));
    Ok(())
}

#[tokio::test]
async fn a_coordinator_with_too_few_replicas_refuses_commits_and_goes_on_reading() -> Result<()> {
    let args = "--topic t:2:2 --set min.insync.replicas=2 --set offsets.topic.num.partitions=1";
    let mut nodes = Nodes::started(&[CONTROLLER, BROKER, BROKER], args);
    let mut committer = Committer::new(&nodes.bootstrap(), TOPIC);
    while !committer.advance().await? {}
    let leader = partitions(&nodes.bootstrap(), "__consumer_offsets").await?[0].leader_id.0;
    let follower = nodes.other_than(leader);
    nodes.kill(follower);
    await_isr(&nodes.address(leader), 1).await?;
    for _ in 0..3 {
        assert!(!committer.advance().await?);
    }
    assert!(!nodes.process(leader).log().contains("will reload its state"));
    nodes.start(&[follower]);
    eventually(async || {
        ensure!(committer.advance().await?, "the commit was refused");
        Ok(())
    })
    .await
}
