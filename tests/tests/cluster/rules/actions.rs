//! What each action does to a request, to the rest of it, and to those around it.

use std::time::{Duration, Instant};

use anyhow::Result;
use klamm::{Cluster, Rule, Settings};
use klamm_protocol::messages::add_partitions_to_txn::{AddPartitionsToTxnRequest, AddPartitionsToTxnTopic};
use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchResponse};
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataRequestTopic};
use klamm_protocol::messages::offset_fetch::{OffsetFetchRequest, OffsetFetchRequestGroup, OffsetFetchRequestTopics};
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::{ErrorCode, Offset, PartitionIndex};
use klamm_tests::client::{Client, Connection, eventually};
use klamm_tests::workload::{fetch_request, read_all};

use super::{hits, start, write, written};
use crate::requests::*;

const OK: ErrorCode = ErrorCode::NONE;
const PAUSE: Duration = Duration::from_millis(100);

async fn stored(cluster: &Cluster, partition: i32) -> Result<usize> {
    Ok(read_all(&mut Client::new(&cluster.bootstrap()), TOPIC, PartitionIndex(partition)).await?.len())
}

/// Both partitions of `t` from their start, with a wait that no test sits out.
fn read_both() -> FetchRequest {
    let mut request = FetchRequest { max_wait_ms: 3_600_000, min_bytes: 1, ..fetch_request(TOPIC, FIRST, Offset(0)) };
    let second = FetchPartition { partition: PartitionIndex(1), ..request.topics[0].partitions[0].clone() };
    request.topics[0].partitions.push(second);
    request
}

fn read(response: &FetchResponse) -> Vec<(i32, ErrorCode)> {
    let partitions = response.responses.iter().flat_map(|topic| &topic.partitions);
    partitions.map(|it| (it.partition_index.0, it.error_code)).collect()
}

#[tokio::test]
async fn an_error_takes_one_partition_and_the_rest_is_served() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    cluster.add_rule(Rule::error("NOT_ENOUGH_REPLICAS").api("Produce").topic(TOPIC).partition(0).count(2))?;
    let refused = (0, ErrorCode::NOT_ENOUGH_REPLICAS, -1);
    assert_eq!(written(&connection.call(12, &write(&[1])).await?), [(1, OK, 0)]);
    assert_eq!(written(&connection.call(12, &write(&[0, 1])).await?), [(1, OK, 1), refused]);

    let mut by_id = write(&[0, 1]);
    by_id.topic_data[0].topic_id = metadata(&cluster.bootstrap()).await?.topics.to_vec()[0].topic_id;
    assert_eq!(written(&connection.call(13, &by_id).await?), [(1, OK, 2), refused]);
    assert_eq!(written(&connection.call(12, &write(&[0])).await?), [(0, OK, 0)]);
    assert_eq!(hits(&cluster), [2]);
    Ok(())
}

#[tokio::test]
async fn with_acks_0_an_error_closes_the_connection() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    cluster.add_rule(Rule::error("CORRUPT_MESSAGE").api("Produce").partition(0))?;
    connection.send(12, &ProduceRequest { acks: 0, ..write(&[0, 1]) }).await?;
    assert!(connection.is_closed().await);
    assert_eq!([stored(&cluster, 0).await?, stored(&cluster, 1).await?], [0, 1]);
    Ok(())
}

#[tokio::test]
async fn a_cut_comes_after_the_earlier_replies_and_before_the_later_requests() -> Result<()> {
    for (rule, stored_by_it) in [(Rule::drop_connection(), 0), (Rule::lose_reply(), 1)] {
        let (cluster, mut connection) = start().await?;
        cluster.add_rule(Rule::delay(PAUSE).api("Produce").count(1))?;
        cluster.add_rule(rule.api("Produce").partition(1))?;
        for partition in [0, 1, 0] {
            connection.send(12, &write(&[partition])).await?;
        }
        assert_eq!(written(&connection.receive::<ProduceRequest>(12).await?), [(0, OK, 0)]);
        assert!(connection.is_closed().await);
        assert_eq!([stored(&cluster, 0).await?, stored(&cluster, 1).await?], [1, stored_by_it]);
    }
    Ok(())
}

#[tokio::test]
async fn a_delay_holds_the_reply_and_not_the_work() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    cluster.add_rule(Rule::delay(PAUSE).api("Produce").count(1))?;
    cluster.add_rule(Rule::delay(Duration::from_secs(3600)).api("Produce"))?;
    let began = Instant::now();
    connection.call(12, &write(&[0])).await?;
    assert!(began.elapsed() >= PAUSE);
    connection.send(12, &write(&[0])).await?;
    eventually(async || {
        anyhow::ensure!(stored(&cluster, 0).await? == 2, "the record is not there");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_throttle_is_in_the_reply_and_holds_the_next_request() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    cluster.add_rule(Rule::throttle(PAUSE).client_id("test").count(1))?;
    let began = Instant::now();
    assert_eq!(connection.call(12, &write(&[0])).await?.throttle_time_ms, 100);
    assert_eq!(connection.call(12, &write(&[0])).await?.throttle_time_ms, 0);
    assert!(began.elapsed() >= PAUSE);
    Ok(())
}

#[tokio::test]
async fn a_fetch_session_hides_no_partition_from_a_rule() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    let opening = FetchRequest { session_epoch: 0, ..read_both() };
    let session_id = connection.call(12, &FetchRequest { max_wait_ms: 0, ..opening.clone() }).await?.session_id;
    assert_ne!(session_id, 0);

    cluster.add_rule(Rule::error("OFFSET_OUT_OF_RANGE").topic(TOPIC).partition(1).count(1))?;
    let incremental = FetchRequest { session_id, session_epoch: 1, ..Default::default() };
    assert_eq!(connection.call(12, &incremental).await?.error_code, ErrorCode::FETCH_SESSION_ID_NOT_FOUND);
    assert_eq!(hits(&cluster), [0]);
    let response = connection.call(12, &opening).await?;
    assert_eq!((response.session_id, read(&response)), (0, vec![(0, OK), (1, ErrorCode::OFFSET_OUT_OF_RANGE)]));
    assert_ne!(connection.call(12, &FetchRequest { max_wait_ms: 0, ..opening }).await?.session_id, 0);

    cluster.add_rule(Rule::error("INVALID_FETCH_SESSION_EPOCH").api("Fetch"))?;
    assert_eq!(connection.call(12, &read_both()).await?.error_code, ErrorCode::INVALID_FETCH_SESSION_EPOCH);
    Ok(())
}

#[tokio::test]
async fn a_refused_topic_is_not_created_and_the_brokers_are_still_listed() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    let id = cluster.add_rule(Rule::error("LEADER_NOT_AVAILABLE").topic("new"))?;
    let mut ask = async |version, names: &[&str]| {
        let topics = names.iter().map(|&name| MetadataRequestTopic { name: Some(name.into()), ..Default::default() });
        let request = MetadataRequest { topics: Some(topics.collect()), ..Default::default() };
        let response = connection.call(version, &request).await.unwrap();
        let errors = response.topics.to_vec().iter().map(|topic| topic.error_code).collect::<Vec<_>>();
        (response.brokers.len(), errors, response.error_code)
    };
    assert_eq!(ask(13, &["new", "t"]).await, (1, vec![OK, ErrorCode::LEADER_NOT_AVAILABLE], OK));
    assert_eq!(ask(13, &["new"]).await, (1, vec![ErrorCode::LEADER_NOT_AVAILABLE], OK));
    assert_eq!(ask(0, &["new"]).await.1, [ErrorCode::LEADER_NOT_AVAILABLE]);
    assert_eq!(cluster.remove_rule(id)?.hits, 3);
    assert_eq!(ask(0, &[]).await.1, [OK, OK]);
    cluster.add_rule(Rule::error("REBOOTSTRAP_REQUIRED").api("Metadata"))?;
    assert_eq!(ask(13, &["t"]).await.2, ErrorCode::REBOOTSTRAP_REQUIRED);
    Ok(())
}

#[tokio::test]
async fn a_groups_error_is_beside_the_group_and_a_partitions_beside_the_partition() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    eventually(async || Client::new(&cluster.bootstrap()).coordinator("g").await).await?;
    cluster.add_rule(Rule::error("NOT_COORDINATOR").group("h"))?;
    cluster.add_rule(Rule::error("UNSTABLE_OFFSET_COMMIT").group("g").partition(1))?;
    let partition_indexes = vec![FIRST, PartitionIndex(1)];
    let topics = Some(vec![OffsetFetchRequestTopics { name: TOPIC.into(), partition_indexes, ..Default::default() }]);
    let group =
        |id: &str| OffsetFetchRequestGroup { group_id: id.into(), topics: topics.clone(), ..Default::default() };
    let request = OffsetFetchRequest { groups: vec![group("h"), group("g")], ..Default::default() };
    let groups = connection.call(9, &request).await?.groups;
    let errors: Vec<_> = groups.iter().map(|it| (&*it.group_id, it.error_code, it.topics.len())).collect();
    assert_eq!(errors, [("g", OK, 1), ("h", ErrorCode::NOT_COORDINATOR, 0)]);
    let errors: Vec<_> = groups[0].topics[0].partitions.iter().map(|it| it.error_code).collect();
    assert_eq!(errors, [OK, ErrorCode::UNSTABLE_OFFSET_COMMIT]);
    Ok(())
}

#[tokio::test]
async fn a_transaction_gets_all_of_its_partitions_or_none() -> Result<()> {
    let (cluster, mut connection) = start().await?;
    cluster.add_rule(Rule::error("TOPIC_AUTHORIZATION_FAILED").partition(1))?;
    let topics = vec![AddPartitionsToTxnTopic { name: TOPIC.into(), partitions: vec![FIRST, PartitionIndex(1)] }];
    let response =
        connection.call(3, &AddPartitionsToTxnRequest { v3_and_below_topics: topics, ..Default::default() }).await?;
    let results = &response.results_by_topic_v3_and_below[0].results_by_partition;
    let errors: Vec<_> = results.iter().map(|it| (it.partition_index.0, it.partition_error_code)).collect();
    assert_eq!(errors, [(1, ErrorCode::TOPIC_AUTHORIZATION_FAILED), (0, ErrorCode::OPERATION_NOT_ATTEMPTED)]);
    Ok(())
}

#[tokio::test]
async fn followers_meet_no_rule_and_a_producer_outlives_lost_replies() -> Result<()> {
    let cluster =
        Cluster::ephemeral(Settings::default().brokers(3).topic("t:1:3:min.insync.replicas=3".parse().unwrap()))?;
    let leader = await_isr(&cluster.bootstrap(), 3).await?;
    let fetches = cluster.add_rule(Rule::drop_connection().api("Fetch"))?;
    cluster.add_rule(Rule::lose_reply().api("Produce").node(leader % 3 + 1))?;
    cluster.add_rule(Rule::lose_reply().api("Produce").node(leader).count(2))?;
    let mut producer = fill(&cluster.bootstrap()).await?;
    assert_eq!(hits(&cluster), [0, 0, 2]);

    let mut consumer = Connection::open(cluster.bootstrap().split(',').next().unwrap()).await?;
    assert!(consumer.call(12, &read_both()).await.is_err());
    assert_eq!(cluster.remove_rule(fetches)?.hits, 1);
    producer.verify().await
}
