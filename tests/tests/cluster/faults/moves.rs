//! Leaders and coordinators that move, and rebalances.

use anyhow::Result;
use klamm::{Fault, FaultError};
use klamm_protocol::ErrorCode;
use klamm_tests::client::eventually;
use klamm_tests::workload::{Ending, Transactor};

use super::members::{CLASSIC, CONSUMERS, Classic, Consumer};
use super::{Rig, move_leader};
use crate::requests::*;

#[tokio::test]
async fn a_leader_moves_to_any_replica_in_sync() -> Result<()> {
    let mut rig = Rig::new(3)?;
    let mut producer = fill(&rig.bootstrap).await?;
    for (end, to) in (10..).zip([1, 2, 3, 3]) {
        assert_eq!(rig.inject(move_leader(Some(to)))?, Some(to));
        assert_eq!(rig.extent(TOPIC).await?, [0, end]);
        for node in 1..=3 {
            assert_eq!(rig.roles(node).await?.0, to);
        }
        assert_eq!(produce_error(rig.address(to % 3 + 1), 1).await?, ErrorCode::NOT_LEADER_OR_FOLLOWER);
        producer.send(1, 10).await?;
    }
    assert_eq!(rig.inject(move_leader(None))?, Some(2));
    rig.inject(Fault::HoldFollower { node: 1 })?;
    let refusal = rig.cluster.inject(move_leader(Some(1))).unwrap_err().to_string();
    assert_eq!(refusal, r#"node 1 is no running replica in the ISR of partition 0 of "t"; choose from 2, 3"#);
    producer.verify().await
}

#[tokio::test]
async fn a_move_avoids_a_node_that_is_cut_off_and_is_refused_without_a_quorum() -> Result<()> {
    let rig = Rig::new(3)?;
    let (_, followers) = rig.roles(1).await?;
    rig.inject(Fault::Stall { between: vec![followers[0]], one_way: false })?;
    assert_eq!(rig.inject(move_leader(None))?, Some(followers[1]));
    rig.inject(Fault::Cut { between: vec![followers[1]], one_way: true })?;
    let refusal = rig.cluster.inject(move_leader(None));
    assert!(matches!(&refusal, Err(FaultError::Refused(said)) if said.contains("a majority")), "{refusal:?}");
    Ok(())
}

#[tokio::test]
async fn a_coordinator_moves_with_its_members_and_its_transactions() -> Result<()> {
    let mut rig = Rig::new(3)?;
    rig.await_coordinators().await?;
    let (mut member, mut transactor) =
        (Classic::joined(&rig.bootstrap).await?, Transactor::new(&rig.bootstrap, "x", false));
    transactor.transact(Ending::Commit).await?;
    for to in 1..=3 {
        rig.inject(Fault::MoveCoordinator { group: Some(CLASSIC.into()), transactional_id: None, to: Some(to) })?;
        assert_eq!(rig.client.coordinator(CLASSIC).await?, rig.address(to));
        assert_eq!(member.beat().await?, ErrorCode::NONE);
        rig.inject(Fault::MoveCoordinator { group: None, transactional_id: Some("x".into()), to: Some(to) })?;
        assert_eq!(rig.client.transaction_coordinator("x").await?, rig.address(to));
        transactor.transact(Ending::Commit).await?;
    }
    eventually(async || transactor.check_outcome().await).await
}

#[tokio::test]
async fn a_forced_rebalance_takes_the_partitions_away_and_gives_them_back() -> Result<()> {
    let rig = Rig::new(1)?;
    let (mut classic, mut consumer) = (Classic::joined(&rig.bootstrap).await?, Consumer::joined(&rig.bootstrap).await?);
    for _ in 0..2 {
        let (generation, epoch) = (classic.generation, consumer.epoch);
        assert_eq!((classic.beat().await?, consumer.beat().await?), (ErrorCode::NONE, 1));

        rig.inject(Fault::Rebalance { group: CLASSIC.into() })?;
        assert_eq!(classic.beat().await?, ErrorCode::REBALANCE_IN_PROGRESS);
        classic.join().await?;
        rig.inject(Fault::Rebalance { group: CONSUMERS.into() })?;
        assert_eq!([consumer.beat().await?, consumer.beat().await?], [0, 1]);
        assert_eq!((classic.generation, consumer.epoch), (generation + 1, epoch + 1));
    }
    let refusal = rig.cluster.inject(Fault::Rebalance { group: "other".into() }).unwrap_err().to_string();
    assert_eq!(refusal, r#"there is no group "other"; choose from "classic", "consumers""#);
    Ok(())
}
