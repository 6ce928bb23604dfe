//! Nodes that stop, crash and pause, and their disks.

use anyhow::Result;
use futures_util::FutureExt;
use klamm::{Fault, Settings};
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::api_versions::ApiVersionsRequest;
use klamm_tests::client::{Client, Connection};

use super::{Rig, crash, power_loss, restart};
use crate::requests::*;

#[tokio::test]
async fn a_leader_that_ends_has_a_successor_and_comes_back_in_sync() -> Result<()> {
    let mut rig = Rig::new(3)?;
    let mut producer = fill(&rig.bootstrap).await?;
    for end in [|node| Fault::Stop { node }, crash, power_loss] {
        let (leader, followers) = rig.roles(1).await?;
        rig.inject(end(leader))?;
        assert!(Connection::open(rig.address(leader)).await.is_err());
        for &node in &followers {
            assert_eq!(rig.roles(node).await?, (followers[0], vec![followers[1]]));
            assert_eq!(metadata(rig.address(node)).await?.brokers.len(), 2);
        }
        rig.client = Client::new(rig.address(followers[0]));
        assert_eq!(rig.extent(TOPIC).await?, [0, producer.acknowledged() as i64]);
        producer.send(3, 10).await?;
        rig.inject(restart(leader))?;
        rig.check_whole().await?;
    }
    producer.verify().await
}

#[tokio::test]
async fn nodes_come_back_one_by_one_or_all_together() -> Result<()> {
    let rig = Rig::new(3)?;
    let mut producer = fill(&rig.bootstrap).await?;
    for fault in (1..=3).map(crash).chain((1..=3).map(restart)) {
        rig.inject(fault)?;
    }
    rig.check_whole().await?;
    rig.inject(Fault::Restart { nodes: vec![1, 2, 3] })?;
    rig.check_whole().await?;
    producer.verify().await
}

#[tokio::test]
async fn a_paused_leader_keeps_its_connections_answers_nothing_and_is_replaced() -> Result<()> {
    let rig = Rig::new(3)?;
    let mut producer = fill(&rig.bootstrap).await?;
    let (node, followers) = rig.roles(1).await?;
    let mut connection = Connection::open(rig.address(node)).await?;
    rig.inject(Fault::Pause { node })?;
    connection.send(0, &ApiVersionsRequest::default()).await?;
    assert_eq!(await_isr(rig.address(followers[0]), 2).await?, followers[0]);
    assert!(connection.receive::<ApiVersionsRequest>(0).now_or_never().is_none());

    rig.inject(Fault::Resume { node })?;
    rig.check_whole().await?;
    assert_eq!(connection.receive::<ApiVersionsRequest>(0).await?.error_code, ErrorCode::NONE);
    producer.send(3, 10).await?;
    producer.verify().await
}

#[tokio::test]
async fn only_a_power_loss_takes_records_and_only_those_that_were_not_synced() -> Result<()> {
    for shared_bytes in SHARED_BYTES {
        let mut rig = Rig::with(1, "", Settings::default().set("klamm.log.shared.bytes", shared_bytes))?;
        for (records, fault, flush_messages, left) in [
            ("stopped", Fault::Stop { node: 1 }, "1000", "stopped"),
            ("lost", power_loss(1), "1000", "stopped"),
            ("flushed", power_loss(1), "1", "stopped flushed"),
            ("killed", crash(1), "1000", "stopped flushed killed"),
        ] {
            set_on_topic(&rig.bootstrap, "flush.messages", flush_messages).await?;
            write(&mut rig.client, records).await?;
            rig.inject(fault)?;
            rig.inject(restart(1))?;
            rig.client = Client::new(&rig.bootstrap);
            assert_eq!(read(&mut rig.client).await?, left, "with {shared_bytes} shared bytes");
        }
    }
    Ok(())
}

#[tokio::test]
async fn a_full_disk_refuses_records_and_serves_reads_until_it_is_freed() -> Result<()> {
    let mut rig = Rig::new(1)?;
    write(&mut rig.client, "before").await?;
    for _ in 0..2 {
        rig.inject(Fault::FillDisk { node: 1 })?;
        for _ in 0..2 {
            assert_eq!(produce_error(&rig.bootstrap, 1).await?, ErrorCode::KAFKA_STORAGE_ERROR);
        }
        assert!(read(&mut rig.client).await?.starts_with("before"));
        rig.inject(Fault::FreeDisk { node: 1 })?;
        assert_eq!(produce_error(&rig.bootstrap, 1).await?, ErrorCode::NONE);
    }
    assert_eq!(read(&mut rig.client).await?, "before value value");
    Ok(())
}

#[tokio::test]
async fn a_leader_with_a_full_disk_hands_over() -> Result<()> {
    let rig = Rig::new(3)?;
    let mut producer = fill(&rig.bootstrap).await?;
    let (node, followers) = rig.roles(1).await?;
    rig.inject(Fault::FillDisk { node })?;
    producer.send(3, 10).await?;
    assert_eq!(rig.roles(followers[0]).await?, (followers[0], vec![followers[1]]));
    rig.inject(Fault::FreeDisk { node })?;
    rig.check_whole().await?;
    producer.verify().await
}
