//! The group coordinator in a whole node, where the conformance suite cannot compare it with Kafka.

use anyhow::Result;
use klamm::{Cluster, Settings};
use klamm_protocol::messages::create_partitions::{CreatePartitionsRequest, CreatePartitionsTopic};
use klamm_protocol::messages::describe_groups::DescribeGroupsRequest;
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
async fn a_share_coordinator_is_refused_for_good() -> Result<()> {
    let directory = TempDir::new()?;
    let (_cluster, mut connection) = start(&directory).await?;
    let response = connection.call(3, &find(2)).await?;
    assert_eq!(response.error_code, ErrorCode::INVALID_REQUEST);
    assert_eq!(response.error_message.as_deref(), Some("klamm does not support share groups"));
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

#[tokio::test]
async fn what_a_request_repeats_is_answered_once() -> Result<()> {
    let directory = TempDir::new()?;
    let (_cluster, mut connection) = start(&directory).await?;
    let names: Vec<String> = ["g", "other", "g", "g"].map(Into::into).into();
    let found =
        connection.call(4, &FindCoordinatorRequest { coordinator_keys: names.clone(), ..Default::default() }).await?;
    assert_eq!(found.coordinators.iter().map(|it| &it.key).collect::<Vec<_>>(), ["g", "other"]);
    connection.call(8, &commit(3, 7)).await?;
    let described = connection.call(5, &DescribeGroupsRequest { groups: names, ..Default::default() }).await?;
    assert_eq!(described.groups.iter().map(|it| &it.group_state).collect::<Vec<_>>(), ["Empty", "Dead"]);

    let group = |indexes: Option<[i32; 3]>| {
        let topic = |indexes: [i32; 3]| OffsetFetchRequestTopics {
            name: "wide".into(),
            partition_indexes: indexes.map(PartitionIndex).into(),
            ..Default::default()
        };
        OffsetFetchRequestGroup {
            group_id: "g".into(),
            topics: indexes.map(|it| vec![topic(it)]),
            ..Default::default()
        }
    };
    for (asked, answered) in [
        ([Some([2, 2, 0]), Some([0, 2, 1]), Some([1, 1, 1])], [2, 0, 1]),
        ([Some([1, 1, 1]), None, Some([2, 2, 2])], [0, 1, 2]),
    ] {
        let request = OffsetFetchRequest { groups: asked.map(group).into(), ..Default::default() };
        let groups = connection.call(8, &request).await?.groups;
        assert_eq!(groups.len(), 1);
        let partitions = groups[0].topics.iter().flat_map(|topic| &topic.partitions);
        let found: Vec<_> = partitions.map(|it| (it.partition_index.0, it.committed_offset.0)).collect();
        assert_eq!(found, answered.map(|index| (index, 7)));
    }
    Ok(())
}

#[tokio::test]
async fn the_offsets_topic_cannot_grow_away_from_its_groups() -> Result<()> {
    let directory = TempDir::new()?;
    let (_cluster, mut connection) = start(&directory).await?;
    connection.call(3, &find(0)).await?;
    connection.call(8, &commit(1, 7)).await?;
    let topics = vec![CreatePartitionsTopic { name: "__consumer_offsets".into(), count: 60, assignments: None }];
    let grown = connection.call(3, &CreatePartitionsRequest { topics, ..Default::default() }).await?;
    assert_eq!(grown.results[0].error_code, ErrorCode::POLICY_VIOLATION);
    assert_eq!(connection.call(7, &fetch(1)).await?.topics[0].partitions[0].committed_offset, Offset(7));
    Ok(())
}

#[tokio::test]
async fn a_node_refuses_commits_past_its_memory_for_groups_and_keeps_what_it_has() -> Result<()> {
    let directory = TempDir::new()?;
    let settings = Settings::default().port(0).data_dir(&directory).set("klamm.max.group.bytes", "100000");
    let cluster = Cluster::start(settings.topic("wide:600".parse().unwrap()))?;
    let mut connection = Connection::open(&cluster.bootstrap()).await?;
    connection.call(3, &find(0)).await?;
    // The two groups are in different shards.
    for (group, code) in [("g", ErrorCode::NONE), ("h", ErrorCode::INVALID_COMMIT_OFFSET_SIZE), ("g", ErrorCode::NONE)]
    {
        let committed = connection.call(8, &OffsetCommitRequest { group_id: group.into(), ..commit(600, 7) }).await?;
        assert_eq!(committed.topics[0].partitions[0].error_code, code);
    }
    Ok(())
}
