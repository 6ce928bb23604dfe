//! The limits that follow from a node's memory, which here is 64 MiB.

use std::time::Duration;

use anyhow::Result;
use klamm::{Cluster, Settings};
use klamm_protocol::frame::write_request;
use klamm_protocol::messages::describe_groups::DescribeGroupsRequest;
use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchResponse, ReplicaState};
use klamm_protocol::messages::list_offsets::ListOffsetsPartition;
use klamm_protocol::messages::offset_commit::OffsetCommitRequestPartition;
use klamm_protocol::messages::produce::{PartitionProduceData, ProduceRequest};
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::wire::Writer;
use klamm_protocol::{ErrorCode, NodeId, Offset, PartitionIndex, Timestamp};
use klamm_tests::client::Connection;
use klamm_tests::workload::{fetch_request, produce_request};
use tempfile::{TempDir, tempdir};

fn start() -> Result<(Cluster, TempDir)> {
    let directory = tempdir()?;
    let settings =
        Settings::default().port(0).data_dir(&directory).topic("t:1:1:max.message.bytes=20000000".parse().unwrap());
    Ok((Cluster::start(settings.set("klamm.memory.bytes", (64 << 20).to_string()))?, directory))
}

fn produce(value_bytes: usize, compression: Compression) -> Vec<u8> {
    let (mut builder, mut writer) = (BatchBuilder::new(), Writer::new());
    builder.push(Timestamp::NONE, None, Some(&vec![0; value_bytes]));
    write_request(12, 1, "test", &produce_request("t", PartitionIndex(0), &builder.build(compression)), &mut writer);
    writer.into_bytes()
}

async fn outcome(mut connection: Connection, rest: &[u8]) -> Result<ErrorCode> {
    connection.send_bytes(rest).await?;
    Ok(connection.receive::<ProduceRequest>(12).await?.responses[0].partition_responses[0].error_code)
}

#[tokio::test]
async fn a_request_beyond_the_budget_may_pause_until_another_needs_its_place() -> Result<()> {
    let (cluster, _directory) = start()?;
    let (address, request) = (cluster.bootstrap(), produce(12 << 20, Compression::None));
    let (most, last) = request.split_at(request.len() - 1);
    let begin = async || {
        let mut connection = Connection::open(&address).await?;
        connection.send_bytes(most).await.map(|()| connection)
    };

    let slow = begin().await?;
    // Longer than a connection may stall when others wait.
    tokio::time::sleep(Duration::from_millis(1200)).await;
    assert_eq!(outcome(slow, last).await?, ErrorCode::NONE);

    let mut stalled = begin().await?;
    assert_eq!(outcome(begin().await?, last).await?, ErrorCode::NONE);
    assert!(stalled.is_closed().await);
    Ok(())
}

#[tokio::test]
async fn a_huge_request_that_cannot_be_taken_yet_keeps_no_other_out() -> Result<()> {
    let (cluster, _directory) = start()?;
    let (address, request) = (cluster.bootstrap(), produce(12 << 20, Compression::None));
    let mut blocked = Connection::open(&address).await?;
    let idle = fetch_request("t", PartitionIndex(0), Offset(0));
    let endless = FetchRequest { max_wait_ms: i32::MAX, min_bytes: i32::MAX, ..idle };
    for _ in 0..256 {
        blocked.send(12, &endless).await?;
    }
    // As much of it as is taken.
    _ = tokio::time::timeout(Duration::from_millis(500), blocked.send_bytes(&request)).await;
    assert_eq!(outcome(Connection::open(&address).await?, &request).await?, ErrorCode::NONE);
    Ok(())
}

#[tokio::test]
async fn a_consumer_that_pauses_within_a_reply_is_not_closed_for_a_huge_request() -> Result<()> {
    let (cluster, _directory) = start()?;
    let (address, request) = (cluster.bootstrap(), produce(12 << 20, Compression::None));
    let open = async || Connection::open(&address).await;
    assert_eq!(outcome(open().await?, &request).await?, ErrorCode::NONE);
    let (mut consumer, mut stalled) = (open().await?, open().await?);
    consumer.send(12, &fetch_request("t", PartitionIndex(0), Offset(0))).await?;
    // This one is closed once it lags by a second, and by then the consumer lags by more.
    stalled.send_bytes(&request[..request.len() - 1]).await?;
    assert_eq!(outcome(open().await?, &request).await?, ErrorCode::NONE);
    assert!(consumer.receive_frame().await?.len() > 12 << 20);
    Ok(())
}

#[tokio::test]
async fn a_consumer_gets_no_session_while_all_slots_are_taken() -> Result<()> {
    let directory = tempdir()?;
    let settings = Settings::default().port(0).data_dir(&directory).topic("t".parse().unwrap());
    let cluster = Cluster::start(settings.set("max.incremental.fetch.session.cache.slots", "2"))?;
    let mut connection = Connection::open(&cluster.bootstrap()).await?;
    let request = FetchRequest { session_epoch: 0, ..fetch_request("t", PartitionIndex(0), Offset(0)) };
    for has_session in [true, true, false] {
        let response = connection.call(12, &request).await?;
        assert_eq!(response.responses[0].partitions[0].error_code, ErrorCode::NONE);
        assert_eq!(response.session_id != 0, has_session);
    }
    Ok(())
}

#[tokio::test]
async fn a_frame_a_decoded_request_and_a_decompressed_batch_each_have_their_share() -> Result<()> {
    let (cluster, _directory) = start()?;
    let open = async || Connection::open(&cluster.bootstrap()).await;
    let mut connection = open().await?;
    connection.send_bytes(&((16 << 20) + 1u32).to_be_bytes()).await?;
    assert!(connection.is_closed().await);

    for (count, is_taken) in [(170_000, true), (180_000, false)] {
        let request = DescribeGroupsRequest { groups: vec![String::new(); count], ..Default::default() };
        assert_eq!(open().await?.call(5, &request).await.is_ok(), is_taken);
    }
    for &codec in &Compression::ALL[1..] {
        assert_eq!(outcome(open().await?, &produce((4 << 20) - 100, codec)).await?, ErrorCode::NONE);
        assert_eq!(outcome(open().await?, &produce(4 << 20, codec)).await?, ErrorCode::INVALID_RECORD);
    }
    Ok(())
}

#[tokio::test]
async fn sessions_that_claim_to_be_a_followers_hold_little_more_than_exists() -> Result<()> {
    let (cluster, _directory) = start()?;
    let mut connection = Connection::open(&cluster.bootstrap()).await?;
    let mut request = FetchRequest { session_epoch: 0, ..fetch_request("t", PartitionIndex(0), Offset(0)) };
    // A broker's epoch is a small number, which any client can find.
    let mut response = FetchResponse::default();
    for replica_epoch in 0..100 {
        request.replica_state = ReplicaState { replica_id: NodeId(1), replica_epoch };
        response = connection.call(15, &request).await?;
        if response.error_code == ErrorCode::NONE {
            break;
        }
    }
    request.session_id = response.session_id;
    for (epoch, is_kept) in [(1, true), (2, true), (3, false)] {
        let asked = |index| FetchPartition { partition: PartitionIndex(epoch * 35_000 + index), ..Default::default() };
        (request.session_epoch, request.topics[0].partitions) = (epoch, (0..35_000).map(asked).collect());
        let response = connection.call(15, &request).await?;
        assert_eq!((response.error_code, response.session_id != 0), (ErrorCode::NONE, is_kept));
    }
    Ok(())
}

#[test]
fn with_a_gibibyte_a_request_may_name_a_million_partitions() {
    let each = [
        size_of::<FetchPartition>(),
        size_of::<PartitionProduceData>(),
        size_of::<ListOffsetsPartition>(),
        size_of::<OffsetCommitRequestPartition>(),
    ];
    assert!(each.iter().all(|bytes| bytes * 1_000_000 < (1 << 30) / 16), "{each:?}");
}
