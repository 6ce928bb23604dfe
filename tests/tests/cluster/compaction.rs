//! Compacted topics and the offsets topic, on one node and on three.

use std::path::Path;

use anyhow::{Result, ensure};
use klamm::{Cluster, Settings};
use klamm_protocol::messages::offset_commit::*;
use klamm_protocol::messages::offset_fetch::*;
use klamm_protocol::{ErrorCode, Offset, PartitionIndex};
use klamm_tests::client::{Client, eventually};
use klamm_tests::process::quiet_ports;
use tempfile::{TempDir, tempdir};

use crate::requests::{SHARED_BYTES, TOPIC, await_isr, read, set_on_topic, write};

const PROMPT: &str = "cleanup.policy=compact:max.compaction.lag.ms=1:delete.retention.ms=0";

fn start(directory: &TempDir, nodes: u16, topic: &str, shared_bytes: &str) -> Result<Cluster> {
    let settings = Settings::default().brokers(nodes).port(quiet_ports(nodes)).data_dir(directory);
    let settings = settings.set("log.cleaner.backoff.ms", "20").set("klamm.log.shared.bytes", shared_bytes);
    Ok(Cluster::start(settings.topic(format!("{TOPIC}:1:{nodes}:{topic}").parse().unwrap()))?)
}

async fn await_records(client: &mut Client, expected: &str) -> Result<()> {
    eventually(async || {
        let found = read(client).await?;
        ensure!(found == expected, "the topic holds {found:?}, not {expected:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_topic_is_compacted_once_its_policy_says_so_and_again_after_a_crash() -> Result<()> {
    for shared_bytes in SHARED_BYTES {
        let directory = tempdir()?;
        let mut cluster = start(&directory, 1, "max.compaction.lag.ms=1:delete.retention.ms=0", shared_bytes)?;
        let mut client = Client::new(&cluster.bootstrap());
        write(&mut client, "a=1 b=1 a=2 c=1 b").await?;
        assert_eq!(read(&mut client).await?, "a=1 b=1 a=2 c=1 b");
        set_on_topic(&cluster.bootstrap(), "cleanup.policy", "compact").await?;
        await_records(&mut client, "a=2 c=1").await?;
        write(&mut client, "a=3").await?;
        cluster.crash(1)?;
        cluster.restart(&[1])?;
        await_records(&mut client, "c=1 a=3").await?;
        cluster.stop()?;
    }
    Ok(())
}

#[tokio::test]
async fn a_replica_that_was_away_copies_the_gaps_and_revives_no_deleted_key() -> Result<()> {
    for shared_bytes in SHARED_BYTES {
        let directory = tempdir()?;
        let mut cluster = start(&directory, 3, PROMPT, shared_bytes)?;
        let (bootstrap, mut client) = (cluster.bootstrap(), Client::new(&cluster.bootstrap()));
        let first = await_isr(&bootstrap, 3).await?;
        write(&mut client, "a=1 b=1").await?;
        cluster.crash(first)?;
        let survivor = bootstrap.split(',').nth(first as usize % 3).unwrap();
        let second = await_isr(survivor, 2).await?;
        write(&mut client, "b=2 a b=3 b=4").await?;
        await_records(&mut client, "a b=4").await?;
        // The tombstone's retention is over by this second pass.
        write(&mut client, "b=5").await?;
        await_records(&mut client, "a b=5").await?;

        cluster.restart(&[first])?;
        await_records(&mut client, "b=5").await?;
        cluster.restart(&[second])?;
        // Another node may not have heard yet that this one was away.
        let returned = bootstrap.split(',').nth(second as usize - 1).unwrap();
        assert_eq!(await_isr(returned, 3).await?, first);
        await_records(&mut client, "b=5").await?;
        cluster.stop()?;
    }
    Ok(())
}

fn size_bytes(directory: &Path) -> Result<u64> {
    std::fs::read_dir(directory)?.map(|entry| Ok(entry?.metadata()?.len())).sum()
}

#[tokio::test]
async fn the_offsets_topic_does_not_grow_with_the_number_of_commits() -> Result<()> {
    const PARTITIONS: i32 = 2000;
    const METADATA_BYTES: usize = 500;
    const ROUNDS: i64 = 40;
    let directory = tempdir()?;
    let settings = Settings::default().port(quiet_ports(1)).data_dir(&directory);
    // Only a log that does not wait for the cleaner's turn can pass.
    let settings = settings.set("log.cleaner.backoff.ms", "3600000");
    let mut cluster = Cluster::start(settings.topic(format!("{TOPIC}:{PARTITIONS}").parse().unwrap()))?;
    let mut client = Client::new(&cluster.bootstrap());
    let coordinator = eventually(async || client.coordinator("g").await).await?;
    for round in 1..=ROUNDS {
        // The first partition's only commit must outlast every pass.
        let partitions = (i32::from(round > 1)..PARTITIONS).map(|index| OffsetCommitRequestPartition {
            partition_index: PartitionIndex(index),
            committed_offset: Offset(round),
            committed_metadata: Some("m".repeat(METADATA_BYTES)),
            ..Default::default()
        });
        let topic =
            OffsetCommitRequestTopic { name: TOPIC.into(), partitions: partitions.collect(), ..Default::default() };
        let request = OffsetCommitRequest { group_id: "g".into(), topics: vec![topic], ..Default::default() };
        let response = client.call(&coordinator, 8, &request).await?;
        assert!(response.topics[0].partitions.iter().all(|partition| partition.error_code == ErrorCode::NONE));
    }
    eventually(async || {
        let size_bytes = size_bytes(&directory.path().join("segments"))?;
        ensure!(size_bytes < 3 * PARTITIONS as u64 * METADATA_BYTES as u64, "the segments take {size_bytes} bytes");
        Ok(())
    })
    .await?;

    cluster.crash(1)?;
    cluster.restart(&[1])?;
    let request = OffsetFetchRequest { group_id: "g".into(), topics: None, ..Default::default() };
    let fetched = eventually(async || {
        let response = client.call(&coordinator, 7, &request).await?;
        response.error_code.into_result()?;
        Ok(response)
    });
    let offsets: Vec<i64> = fetched.await?.topics[0].partitions.iter().map(|it| it.committed_offset.0).collect();
    assert!(offsets.into_iter().eq((0..PARTITIONS).map(|index| if index == 0 { 1 } else { ROUNDS })));
    Ok(cluster.stop()?)
}
