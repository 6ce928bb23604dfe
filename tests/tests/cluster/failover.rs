//! Nodes die, freeze, restart and lose their disks, and nothing that was acknowledged is lost.

use anyhow::{Result, ensure};
use klamm_tests::client::{Client, eventually};
use klamm_tests::process::get;
use klamm_tests::workload::Committer;
use rustix::process::Signal;

use crate::load::{ARGS, Load};
use crate::nodes::{BOTH, BROKER, CONTROLLER, Nodes};
use crate::requests::*;

/// Waits until a node that has come back is in every ISR, that of the offsets too.
async fn await_healed(nodes: &Nodes, returned: i32) -> Result<()> {
    eventually(async || {
        let topics = metadata(&nodes.address(returned)).await?.topics.to_vec();
        let mut all = topics.iter().flat_map(|topic| topic.partitions.to_vec());
        ensure!(all.all(|it| it.isr_nodes.len() == it.replica_nodes.len()), "some replica is not in sync");
        Ok(())
    })
    .await
}

async fn check_each_in_turn(end: fn(&mut Nodes, i32)) -> Result<()> {
    let mut nodes = Nodes::started(&[BOTH; 3], ARGS);
    let mut load = Load::start(nodes.bootstrap()).await;
    for id in [nodes.active_controller().await?, 3, 2, 1] {
        end(&mut nodes, id);
        load.progress().await;
        nodes.start(&[id]);
        await_healed(&nodes, id).await?;
    }
    load.verify().await
}

#[tokio::test]
async fn killing_each_node_loses_nothing() -> Result<()> {
    check_each_in_turn(Nodes::kill).await
}

#[tokio::test]
async fn a_rolling_restart_loses_nothing() -> Result<()> {
    check_each_in_turn(Nodes::stop).await
}

#[tokio::test]
async fn killing_all_nodes_at_once_loses_nothing() -> Result<()> {
    let mut nodes = Nodes::started(&[BOTH; 3], ARGS);
    let load = Load::start(nodes.bootstrap()).await;
    (1..=3).for_each(|id| nodes.kill(id));
    nodes.start_all();
    load.verify().await
}

#[tokio::test]
async fn a_frozen_node_is_replaced_and_comes_back() -> Result<()> {
    let mut nodes = Nodes::started(&[BOTH; 3], &format!("{ARGS} --set broker.session.timeout.ms=1500"));
    let mut load = Load::start(nodes.bootstrap()).await;
    for is_controller in [true, false] {
        let controller = nodes.active_controller().await?;
        let id = if is_controller { controller } else { nodes.other_than(controller) };
        nodes.process(id).freeze();
        let witness = nodes.address(nodes.other_than(id));
        assert_ne!(await_isr(&witness, 2).await?, id);
        nodes.process(id).signal(Signal::CONT);
        await_isr(&witness, 3).await?;
        load.progress().await;
    }
    load.verify().await
}

#[tokio::test]
async fn each_voter_in_turn_is_wiped_and_refills() -> Result<()> {
    let mut nodes = Nodes::started(&[BOTH; 3], ARGS);
    let mut load = Load::start(nodes.bootstrap()).await;
    for id in 1..=3 {
        nodes.wipe(id);
        load.progress().await;
        nodes.start(&[id]);
        await_healed(&nodes, id).await?;
        nodes.await_metric(id, "quorum_role", r#",role="observer""#, 0).await?;
    }
    load.verify().await
}

#[tokio::test]
async fn each_broker_in_turn_is_wiped_and_refills() -> Result<()> {
    let mut nodes = Nodes::started(&[CONTROLLER, BROKER, BROKER, BROKER], "--topic t:1:3");
    let mut producer = fill(&nodes.bootstrap()).await?;
    for id in 2..=4 {
        nodes.wipe(id);
        nodes.start(&[id]);
        await_healed(&nodes, id).await?;
        assert_eq!(nodes.metric(id, "partition_log_end_offset", OF_FIRST)?, 10);
    }
    producer.verify().await
}

#[tokio::test]
async fn leaders_keep_serving_without_a_quorum() -> Result<()> {
    let mut nodes = Nodes::started(&[CONTROLLER, BROKER, BROKER, BROKER], ARGS);
    let mut load = Load::start(nodes.bootstrap()).await;
    nodes.kill(1);
    nodes.await_metric(2, "quorum_leader", "", -1).await?;
    load.progress().await;
    assert_eq!(get(&nodes.http(2), "/readyz")?.0, 200);
    nodes.start(&[1]);
    nodes.await_metric(2, "quorum_leader", "", 1).await?;
    load.verify().await
}

#[tokio::test]
async fn offsets_move_with_the_coordinator() -> Result<()> {
    let mut nodes = Nodes::started(&[BOTH; 3], ARGS);
    let (mut client, mut committer) = (Client::new(&nodes.bootstrap()), Committer::new(&nodes.bootstrap(), TOPIC));
    committer.advance().await?;
    committer.advance().await?;
    let first = eventually(async || client.coordinator("committer").await).await?;
    nodes.kill((1..=3).find(|&id| nodes.address(id) == first).unwrap());
    committer.advance().await?;
    assert_ne!(eventually(async || client.coordinator("committer").await).await?, first);
    Ok(())
}
