//! Links that are cut, stalled or slow, and followers that are held back.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use klamm::{Fault, Settings};
use klamm_protocol::messages::describe_log_dirs::DescribeLogDirsRequest;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{ErrorCode, NodeId, Timestamp};
use klamm_tests::client::{Client, eventually};
use klamm_tests::workload::produce_request;

use super::{Rig, move_leader};
use crate::requests::*;

/// One record with acks=all, for which the leader waits only briefly.
async fn hasty_write(leader: &str) -> Result<ErrorCode> {
    let mut builder = BatchBuilder::new();
    builder.push(Timestamp::NONE, None, Some(b"hasty"));
    let request =
        ProduceRequest { timeout_ms: 200, ..produce_request(TOPIC, FIRST, &builder.build(Compression::None)) };
    Ok(Client::new(leader).call_any(12, &request).await?.responses[0].partition_responses[0].error_code)
}

async fn stored_bytes(address: &str) -> Result<i64> {
    let mut described = Client::new(address).call_any(4, &DescribeLogDirsRequest { topics: None }).await?;
    let topics = described.results.remove(0).topics.into_iter();
    Ok(topics.flat_map(|topic| topic.partitions).map(|partition| partition.partition_size).sum())
}

#[tokio::test]
async fn a_leader_that_is_cut_off_commits_nothing_and_loses_what_it_took() -> Result<()> {
    let rig = Rig::new(3)?;
    let mut producer = fill(&rig.bootstrap).await?;
    let (leader, followers) = rig.roles(1).await?;
    rig.inject(Fault::Cut { between: vec![leader], one_way: false })?;
    assert_eq!(produce_error(rig.address(leader), 1).await?, ErrorCode::NONE);
    assert_eq!(hasty_write(rig.address(leader)).await?, ErrorCode::REQUEST_TIMED_OUT);
    assert_eq!(await_isr(rig.address(followers[0]), 2).await?, followers[0]);
    assert_eq!(rig.roles(leader).await?.0, leader);

    rig.inject(Fault::Heal {})?;
    rig.check_whole().await?;
    producer.send(3, 10).await?;
    producer.verify().await
}

#[tokio::test]
async fn one_bad_link_holds_commits_up_until_it_is_healed() -> Result<()> {
    // No one is fenced meanwhile, whichever node is the controller.
    let mut rig = Rig::with(3, "", Settings::default().set("broker.session.timeout.ms", "60000"))?;
    let (leader, followers) = rig.roles(1).await?;
    let (down, up) = (vec![leader, followers[0]], vec![followers[0], leader]);
    // It is followers that open the connections.
    rig.inject(Fault::Cut { between: down.clone(), one_way: true })?;
    assert_eq!(produce_error(rig.address(leader), -1).await?, ErrorCode::NONE);
    rig.inject(Fault::Heal {})?;

    let faults = [
        Fault::Cut { between: up.clone(), one_way: true },
        Fault::Cut { between: down.clone(), one_way: false },
        Fault::Stall { between: up, one_way: true },
        Fault::Stall { between: down, one_way: true },
    ];
    for (committed, fault) in (1..).zip(faults) {
        rig.inject(fault.clone())?;
        assert_eq!(hasty_write(rig.address(leader)).await?, ErrorCode::REQUEST_TIMED_OUT, "{fault:?}");
        assert_eq!(rig.extent(TOPIC).await?, [0, committed], "{fault:?}");
        rig.inject(Fault::Heal {})?;
        eventually(async || {
            ensure!(rig.extent(TOPIC).await? == [0, committed + 1], "{fault:?} lasts");
            Ok(())
        })
        .await?;
    }
    Ok(())
}

#[tokio::test]
async fn acks_all_takes_a_delayed_round_trip_and_large_batches_arrive_whole() -> Result<()> {
    let rig = Rig::with(3, "", Settings::default().set("klamm.faults.delay.ms", "20"))?;
    let mut producer = fill(&rig.bootstrap).await?;
    let (leader, followers) = rig.roles(1).await?;
    for ms in [20, 150] {
        let started = Instant::now();
        assert!(producer.send(1, 1).await.is_ok() && started.elapsed() >= Duration::from_millis(ms));
        rig.inject(Fault::Delay { ms: 150, between: vec![leader, followers[1]] })?;
    }
    producer.send_batches(3, 10, 50_000).await?;
    rig.inject(move_leader(Some(followers[1])))?;
    producer.verify().await
}

#[tokio::test]
async fn a_held_follower_copies_nothing_and_stays_out_of_every_isr() -> Result<()> {
    let mut rig = Rig::with(3, ":min.insync.replicas=2", Settings::default())?;
    let mut producer = fill(&rig.bootstrap).await?;
    let (leader, followers) = rig.roles(1).await?;
    let [node, other] = followers[..] else { panic!("{followers:?}") };
    rig.inject(Fault::HoldFollower { node })?;
    assert_eq!(rig.roles(node).await?, (leader, vec![other]));
    let before = stored_bytes(rig.address(node)).await?;
    producer.send(3, 10).await?;
    assert_eq!(rig.roles(node).await?, (leader, vec![other]));
    assert!(stored_bytes(rig.address(node)).await? == before && stored_bytes(rig.address(other)).await? > before);

    rig.create("new", 3).await?;
    eventually(async || {
        let mut followed = partitions(&rig.bootstrap, "new").await?;
        followed.retain(|partition| partition.leader_id.0 != node);
        ensure!(followed.len() == 2 && followed.iter().all(|it| !it.isr_nodes.contains(&NodeId(node))));
        Ok(())
    })
    .await?;

    rig.inject(Fault::HoldFollower { node: other })?;
    assert_eq!(produce_error(rig.address(leader), -1).await?, ErrorCode::NOT_ENOUGH_REPLICAS);
    rig.inject(Fault::ReleaseFollower { node })?;
    assert_eq!(rig.roles(node).await?, (leader, vec![node]));
    rig.inject(move_leader(Some(node)))?;
    producer.verify().await
}
