//! Leaders, followers and the ISR, as clients and metrics see them.

use anyhow::{Result, ensure};
use klamm_protocol::messages::delete_records::{DeleteRecordsPartition, DeleteRecordsRequest, DeleteRecordsTopic};
use klamm_protocol::{ErrorCode, Offset, PartitionIndex};
use klamm_tests::client::{Client, eventually};
use klamm_tests::workload::{Producer, fetch_request, read_all};
use rustix::process::Signal;

use crate::nodes::{BOTH, BROKER, CONTROLLER, Nodes};
use crate::requests::*;

/// Two brokers that hold the topic, under a controller that outlives both. Gives the leader and the follower too.
async fn pair(args: &str) -> Result<(Nodes, i32, i32)> {
    let nodes = Nodes::started(&[CONTROLLER, BROKER, BROKER], args);
    let leader = await_isr(&nodes.bootstrap(), 2).await?;
    let follower = nodes.other_than(leader);
    Ok((nodes, leader, follower))
}

#[tokio::test]
async fn too_small_an_isr_refuses_acks_all_until_the_follower_is_back() -> Result<()> {
    let (mut nodes, leader, follower) = pair("--topic t:1:2:min.insync.replicas=2").await?;
    let address = nodes.address(leader);
    nodes.kill(follower);
    await_isr(&address, 1).await?;
    assert_eq!(produce_error(&address, -1).await?, ErrorCode::NOT_ENOUGH_REPLICAS);
    assert_eq!(produce_error(&address, 1).await?, ErrorCode::NONE);
    assert_eq!(nodes.metric(leader, "partition_high_watermark", OF_FIRST)?, 0);
    assert_eq!(nodes.metric(leader, "partition_isr_size", OF_FIRST)?, 1);
    assert_eq!(nodes.metric(leader, "node_under_replicated_partitions", "")?, 1);

    nodes.start(&[follower]);
    await_isr(&address, 2).await?;
    assert_eq!(produce_error(&address, -1).await?, ErrorCode::NONE);
    assert_eq!(nodes.metric(leader, "partition_high_watermark", OF_FIRST)?, 2);
    assert_eq!(nodes.metric(leader, "node_under_replicated_partitions", "")?, 0);
    Ok(())
}

#[tokio::test]
async fn a_stale_replica_leads_only_once_unclean_election_is_switched_on() -> Result<()> {
    let (mut nodes, leader, follower) = pair("--topic t:1:2").await?;
    let mut producer = fill(&nodes.bootstrap()).await?;
    nodes.stop(follower);
    producer.send(5, 1).await?;
    nodes.kill(leader);
    nodes.start(&[follower]);
    nodes.await_metric(follower, "node_offline_partitions", "", 1).await?;
    nodes.await_metric(follower, "partition_leader", OF_FIRST, -1).await?;

    let address = nodes.address(follower);
    set_on_topic(&address, "unclean.leader.election.enable", "true").await?;
    assert_eq!(await_isr(&address, 1).await?, follower);
    assert_eq!(read_all(&mut Client::new(&address), TOPIC, FIRST).await?.len(), 10);
    nodes.start(&[leader]);
    await_isr(&address, 2).await?;
    assert_eq!(nodes.metric(leader, "partition_log_end_offset", OF_FIRST)?, 10);
    Ok(())
}

#[tokio::test]
async fn a_follower_names_the_leader_in_its_refusals() -> Result<()> {
    let (nodes, leader, follower) = pair("--topic t:1:2").await?;
    let response = produce(&nodes.address(follower), -1).await?;
    let (answer, endpoint) = (&response.responses[0].partition_responses[0], &response.node_endpoints[0]);
    assert_eq!((answer.error_code, answer.current_leader.leader_id.0), (ErrorCode::NOT_LEADER_OR_FOLLOWER, leader));
    assert_eq!(format!("{}:{}", endpoint.host, endpoint.port), nodes.address(leader));

    let mut request = fetch_request(TOPIC, FIRST, Offset(0));
    let topics = metadata(&nodes.address(follower)).await?.topics.to_vec();
    request.topics[0].topic_id = topics.iter().find(|it| it.name.as_deref() == Some(TOPIC)).unwrap().topic_id;
    let response = Client::new(&nodes.address(follower)).call_any(16, &request).await?;
    assert_eq!(response.responses[0].partitions[0].current_leader.leader_id.0, leader);
    assert_eq!(response.node_endpoints[0].node_id.0, leader);
    Ok(())
}

#[tokio::test]
async fn metrics_show_a_followers_lag_and_the_bytes_that_it_copies() -> Result<()> {
    let (mut nodes, leader, follower) = pair("--topic t:1:2 --set broker.session.timeout.ms=120000").await?;
    let of_follower = format!(r#"{OF_FIRST},follower="{follower}""#);
    assert_eq!(produce_error(&nodes.address(leader), -1).await?, ErrorCode::NONE);
    assert_eq!(nodes.metric(leader, "partition_follower_lag", &of_follower)?, 0);
    nodes.process(follower).freeze();
    assert_eq!(produce_error(&nodes.address(leader), 1).await?, ErrorCode::NONE);
    assert_eq!(nodes.metric(leader, "partition_follower_lag", &of_follower)?, 1);
    nodes.process(follower).signal(Signal::CONT);
    nodes.await_metric(leader, "partition_follower_lag", &of_follower, 0).await?;

    let bytes = nodes.metric(leader, "partition_size_bytes", OF_FIRST)?;
    nodes.await_metric(leader, "node_replication_bytes_out_total", "", bytes).await?;
    nodes.await_metric(follower, "node_replication_bytes_in_total", "", bytes).await?;
    assert_eq!(nodes.metric(follower, "partition_leader", OF_FIRST)?, i64::from(leader));
    assert_eq!(nodes.metric(follower, "quorum_role", r#",role="observer""#)?, 1);
    Ok(())
}

#[tokio::test]
async fn several_fetchers_copy_every_partition_between_them() -> Result<()> {
    let nodes = Nodes::started(&[BOTH; 3], "--topic t:24:3 --set num.replica.fetchers=4");
    for index in 0..24 {
        Producer::new(&nodes.bootstrap(), TOPIC, PartitionIndex(index)).await?.send(2, 10).await?;
        for id in 1..=3 {
            assert_eq!(nodes.metric(id, "partition_log_end_offset", &format!(r#",topic="t",partition="{index}""#))?, 2);
        }
    }
    Ok(())
}

/// Has `trim` remove records that a stopped follower never saw, and then has that follower return and take over.
async fn check_follows_the_start(args: &str, trim: impl AsyncFn(&str) -> Result<()>) -> Result<()> {
    let (mut nodes, leader, follower) = pair(args).await?;
    let mut producer = fill(&nodes.bootstrap()).await?;
    nodes.stop(follower);
    for _ in 0..9 {
        producer.send(10, 10_000).await?;
    }
    trim(&nodes.address(leader)).await?;
    let start = eventually(async || {
        let start = nodes.metric(leader, "partition_log_start_offset", OF_FIRST)?;
        ensure!(start > 50, "the log still starts at {start}");
        Ok(start)
    });
    let start = start.await?;
    nodes.start(&[follower]);
    await_isr(&nodes.address(follower), 2).await?;
    nodes.kill(leader);
    producer.send(1, 1).await?;
    assert!(nodes.metric(follower, "partition_log_start_offset", OF_FIRST)? >= start);
    let response = Client::new(&nodes.address(follower)).call_any(12, &fetch_request(TOPIC, FIRST, Offset(99))).await?;
    assert!(!response.responses[0].partitions[0].records.clone().unwrap_or_default().into_bytes().is_empty());
    Ok(())
}

#[tokio::test]
async fn a_follower_that_missed_delete_records_starts_where_its_leader_does() -> Result<()> {
    check_follows_the_start("--topic t:1:2", async |leader| {
        let partitions = vec![DeleteRecordsPartition { partition_index: FIRST, offset: Offset(55) }];
        let request = DeleteRecordsRequest {
            topics: vec![DeleteRecordsTopic { name: TOPIC.into(), partitions }],
            timeout_ms: 10_000,
        };
        Ok(Client::new(leader).call_any(2, &request).await?.topics[0].partitions[0].error_code.into_result()?)
    })
    .await
}

#[tokio::test]
async fn a_follower_that_missed_retention_starts_where_its_leader_does() -> Result<()> {
    let args = "--topic t:1:2:internal.segment.bytes=150000 --set log.retention.check.interval.ms=20";
    check_follows_the_start(args, async |leader| set_on_topic(leader, "retention.bytes", "250000").await).await
}
