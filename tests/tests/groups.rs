//! The group coordinator in a whole node, where the conformance suite cannot compare it with Kafka.

use anyhow::Result;
use klamm::{Cluster, Settings};
use klamm_protocol::messages::find_coordinator::FindCoordinatorRequest;
use klamm_protocol::messages::offset_commit::*;
use klamm_protocol::messages::offset_fetch::*;
use klamm_protocol::{ErrorCode, Offset, PartitionIndex};
use klamm_tests::client::{Connection, eventually};
use klamm_tests::process::quiet_port;
use tempfile::TempDir;

const WIDE: i32 = 100_000;

async fn start(directory: &TempDir) -> Result<(Cluster, Connection)> {
    let settings = Settings::default().port(quiet_port()).data_dir(directory);
    let cluster = Cluster::start(settings.topic(format!("wide:{WIDE}").parse().unwrap()))?;
    let connection = Connection::open(&cluster.bootstrap()).await?;
    Ok((cluster, connection))
}

fn find(key_type: i8) -> FindCoordinatorRequest {
    FindCoordinatorRequest { key: "g".into(), key_type, ..Default::default() }
}

fn commit(partitions: i32, offset: i64) -> OffsetCommitRequest {
    let partitions = (0..partitions).map(|index| OffsetCommitRequestPartition {
        partition_index: PartitionIndex(index),
        committed_offset: Offset(offset),
        ..Default::default()
    });
    let topic =
        OffsetCommitRequestTopic { name: "wide".into(), partitions: partitions.collect(), ..Default::default() };
    OffsetCommitRequest { group_id: "g".into(), topics: vec![topic], ..Default::default() }
}

fn fetch(partitions: i32) -> OffsetFetchRequest {
    let partition_indexes = (0..partitions).map(PartitionIndex).collect();
    let topics = Some(vec![OffsetFetchRequestTopic { name: "wide".into(), partition_indexes }]);
    OffsetFetchRequest { group_id: "g".into(), topics, ..Default::default() }
}

#[tokio::test]
async fn a_node_that_is_not_the_coordinator_says_so_in_every_version_of_a_fetch() -> Result<()> {
    let directory = TempDir::new()?;
    let (_cluster, mut connection) = start(&directory).await?;
    let oldest = connection.call(1, &fetch(2)).await?;
    let codes: Vec<_> = oldest.topics[0].partitions.iter().map(|partition| partition.error_code).collect();
    assert_eq!(codes, [ErrorCode::NOT_COORDINATOR; 2]);

    let newer = connection.call(2, &fetch(2)).await?;
    assert_eq!((newer.error_code, newer.topics), (ErrorCode::NOT_COORDINATOR, vec![]));
    let committed = connection.call(2, &commit(1, 5)).await?;
    assert_eq!(committed.topics[0].partitions[0].error_code, ErrorCode::NOT_COORDINATOR);
    Ok(())
}

#[tokio::test]
async fn other_kinds_of_coordinator_are_refused_for_good() -> Result<()> {
    let directory = TempDir::new()?;
    let (_cluster, mut connection) = start(&directory).await?;
    for (key_type, code, what) in [
        (1, ErrorCode::TRANSACTIONAL_ID_AUTHORIZATION_FAILED, "transactions"),
        (2, ErrorCode::INVALID_REQUEST, "share groups"),
    ] {
        let response = connection.call(3, &find(key_type)).await?;
        assert_eq!(response.error_code, code);
        assert_eq!(response.error_message, Some(format!("klamm does not support {what}")));
    }
    Ok(())
}

#[tokio::test]
async fn a_commit_of_a_hundred_thousand_partitions_survives_a_crash() -> Result<()> {
    let directory = TempDir::new()?;
    let (mut cluster, mut connection) = start(&directory).await?;
    assert_eq!(connection.call(3, &find(0)).await?.error_code, ErrorCode::NONE);
    let committed = connection.call(8, &commit(WIDE, 7)).await?;
    assert!(committed.topics[0].partitions.iter().all(|partition| partition.error_code == ErrorCode::NONE));

    cluster.crash(1).unwrap();
    cluster.restart(&[1])?;
    let mut connection = Connection::open(&cluster.bootstrap()).await?;
    let fetched = eventually(async || {
        let response = connection.call(7, &fetch(WIDE)).await?;
        response.error_code.into_result()?;
        Ok(response)
    });
    let partitions = &fetched.await?.topics[0].partitions;
    assert_eq!(partitions.iter().filter(|partition| partition.committed_offset == Offset(7)).count(), WIDE as usize);
    Ok(())
}
