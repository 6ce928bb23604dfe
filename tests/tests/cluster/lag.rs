//! A group's lag, where its coordinator and the leader are different processes.

use anyhow::{Result, ensure};
use klamm_protocol::Offset;
use klamm_protocol::messages::offset_commit::*;
use klamm_tests::client::{Client, eventually};

use crate::faults::http::post;
use crate::nodes::{BOTH, Nodes};
use crate::requests::*;

#[tokio::test]
async fn a_coordinator_asks_the_leader_and_goes_without_while_that_is_silent() -> Result<()> {
    let mut nodes = Nodes::started(&[BOTH; 3], &format!("--topic {TOPIC}:1:1 --set offsets.topic.num.partitions=3"));
    fill(&nodes.bootstrap()).await?;
    let (leader, mut client) = (await_isr(&nodes.bootstrap(), 1).await?, Client::new(&nodes.bootstrap()));
    let mut found = None;
    for group in ["a", "b", "c"] {
        let address = eventually(async || client.coordinator(group).await).await?;
        found = found.or((1..=3).find(|&id| id != leader && nodes.address(id) == address).map(|id| (group, id)));
    }
    let (group, coordinator) = found.expect("three groups have more than one coordinator");
    let partitions = vec![OffsetCommitRequestPartition { committed_offset: Offset(4), ..Default::default() }];
    let topics = vec![OffsetCommitRequestTopic { name: TOPIC.into(), partitions, ..Default::default() }];
    let request = OffsetCommitRequest { group_id: group.into(), topics, ..Default::default() };
    eventually(async || {
        let response = client.call(&nodes.address(coordinator), 8, &request).await?;
        Ok(response.topics[0].partitions[0].error_code.into_result()?)
    })
    .await?;

    // What nodes ask each other meets no rule.
    assert_eq!(post(nodes.process(leader), "rules", r#"{"api": "ListOffsets", "action": "drop"}"#)?.0, 200);
    let labels = format!(r#",group="{group}"{OF_FIRST}"#);
    nodes.await_metric(coordinator, "group_lag", &labels, 6).await?;
    nodes.process(leader).freeze();
    ensure!(nodes.metric(coordinator, "group_lag", &labels).is_err(), "a frozen leader has told its end");
    assert!(nodes.metric(coordinator, "group_total_lag", &format!(r#",group="{group}""#)).is_err());
    nodes.await_metric(coordinator, "group_committed_offset", &labels, 4).await
}
