//! The reset that leaves nothing, and the one that keeps topics and groups.

use anyhow::Result;
use klamm::{Fault, Rule, Settings};
use klamm_protocol::messages::describe_configs::{DescribeConfigsRequest, DescribeConfigsResource};
use klamm_protocol::messages::describe_quorum::{AskedPartitionData, AskedTopicData, DescribeQuorumRequest};
use klamm_protocol::messages::incremental_alter_configs::*;
use klamm_protocol::{ErrorCode, Offset, TopicId};
use klamm_tests::client::{Client, eventually};
use klamm_tests::process::get;
use klamm_tests::workload::{Ending, TRANSFERS, Transactor, delete_records};

use super::http::{post, start};
use super::members::{Classic, Consumer};
use super::{DAY_MS, Rig, crash, move_leader, power_loss};
use crate::requests::*;

const KEEPING: Fault = Fault::Reset { keep_topics: true };
const BROKER: i8 = 4;

async fn topics(address: &str) -> Result<(Vec<String>, Vec<TopicId>)> {
    let topics = metadata(address).await?.topics.to_vec().into_iter();
    Ok(topics.map(|topic| (topic.name.unwrap_or_default(), topic.topic_id)).unzip())
}

async fn cluster_settings(client: &mut Client) -> Result<usize> {
    let resource = DescribeConfigsResource { resource_type: BROKER, configuration_keys: None, ..Default::default() };
    let request = DescribeConfigsRequest { resources: vec![resource], ..Default::default() };
    Ok(client.call_any(4, &request).await?.results.to_vec()[0].configs.len())
}

#[tokio::test]
async fn a_reset_leaves_the_cluster_as_it_started() -> Result<()> {
    let mut rig = Rig::new(3)?;
    let ((names, ids), settings) = (topics(&rig.bootstrap).await?, cluster_settings(&mut rig.client).await?);
    write(&mut rig.client, "old").await?;
    rig.create("other", 3).await?;
    rig.await_coordinators().await?;
    let mut member = Classic::joined(&rig.bootstrap).await?;
    Transactor::new(&rig.bootstrap, "x", false).transact(Ending::Abandon).await?;
    let configs =
        vec![AlterableConfig { name: "message.max.bytes".into(), config_operation: 0, value: Some("1".into()) }];
    let resources = vec![AlterConfigsResource { resource_type: BROKER, resource_name: String::new(), configs }];
    let alter = IncrementalAlterConfigsRequest { resources, validate_only: false };
    eventually(async || Ok(rig.client.call_any(1, &alter).await?.responses[0].error_code.into_result()?)).await?;
    rig.settle()?;
    assert_eq!(cluster_settings(&mut rig.client).await?, settings + 1);

    rig.inject(Fault::Reset { keep_topics: false })?;
    for node in 1..=3 {
        let (new_names, new_ids) = topics(rig.address(node)).await?;
        assert!(new_names == names && new_ids.iter().all(|id| !ids.contains(id)), "{new_names:?}");
    }
    assert_eq!(rig.coordinated().await?, [""; 0]);
    assert_eq!(cluster_settings(&mut rig.client).await?, settings);
    assert_eq!([rig.extent(TOPIC).await?, rig.extent(TRANSFERS).await?], [[0, 0]; 2]);
    assert_eq!(member.beat().await?, ErrorCode::UNKNOWN_MEMBER_ID);
    fill(&rig.bootstrap).await?.verify().await
}

#[tokio::test]
async fn a_reset_takes_one_commit() -> Result<()> {
    let mut rig = Rig::new(1)?;
    let partitions = vec![AskedPartitionData::default()];
    let topics = vec![AskedTopicData { topic_name: "__cluster_metadata".into(), partitions }];
    let request = DescribeQuorumRequest { topics };
    let before = rig.client.call_any(0, &request).await?.topics[0].partitions[0].high_watermark;
    rig.inject(Fault::Reset { keep_topics: false })?;
    assert_eq!(rig.client.call_any(0, &request).await?.topics[0].partitions[0].high_watermark, before + 1);
    Ok(())
}

#[tokio::test]
async fn either_reset_forgets_the_clients() -> Result<()> {
    let process = start("--topic t");
    let knows_any = || anyhow::Ok(get(&process.http, "/api/clients")?.1.contains("client_id"));
    for body in [r#"{"keep_topics": true}"#, "{}"] {
        write(&mut Client::new(&process.bootstrap), "a").await?;
        assert_eq!((knows_any()?, post(&process, "reset", body)?.0, knows_any()?), (true, 200, false), "{body}");
    }
    Ok(())
}

#[tokio::test]
async fn a_power_loss_brings_back_nothing_that_a_reset_took() -> Result<()> {
    for shared_bytes in SHARED_BYTES {
        let mut rig = Rig::with(3, "", Settings::default().set("klamm.log.shared.bytes", shared_bytes))?;
        rig.await_coordinators().await?;
        // So that one fetch moves several starts.
        for topic in [TOPIC, TRANSFERS] {
            rig.inject(Fault::MoveLeader { topic: topic.into(), partition: 0, to: Some(1) })?;
        }
        write(&mut rig.client, "a b").await?;
        Transactor::new(&rig.bootstrap, "x", false).transact(Ending::Commit).await?;
        for fault in [KEEPING].into_iter().chain((1..=3).map(power_loss)) {
            rig.inject(fault)?;
        }
        rig.inject(Fault::Restart { nodes: vec![1, 2, 3] })?;
        rig.client = Client::new(&rig.bootstrap);
        assert_eq!([rig.extent(TOPIC).await?, rig.extent(TRANSFERS).await?], [[2, 2]; 2]);
    }
    Ok(())
}

#[tokio::test]
async fn either_reset_ends_every_fault() -> Result<()> {
    let rig = Rig::with(3, ":message.timestamp.type=LogAppendTime", Settings::default())?;
    let append_time = async || {
        let leader = rig.roles(1).await?.0;
        let answer = produce(rig.address(leader), -1).await?.responses.remove(0).partition_responses.remove(0);
        anyhow::Ok(answer.error_code.into_result().map(|()| answer.log_append_time_ms)?)
    };
    let days_since = async |then| anyhow::Ok((append_time().await? - then) / DAY_MS as i64);
    let start = append_time().await?;
    for keep_topics in [true, false] {
        rig.inject(Fault::AdvanceClock { ms: 3 * DAY_MS })?;
        assert_eq!(days_since(start).await?, 3);
        rig.cluster.add_rule(Rule::drop_connection())?;
        for fault in [
            Fault::HoldFollower { node: 1 },
            Fault::FillDisk { node: 1 },
            crash(2),
            Fault::Pause { node: 3 },
            Fault::Stall { between: vec![1], one_way: false },
            Fault::Reset { keep_topics },
        ] {
            rig.inject(fault)?;
        }
        rig.check_whole().await?;
        assert_eq!(days_since(start).await?, 0);
    }
    Ok(())
}

#[tokio::test]
async fn members_and_producers_go_on_across_a_reset_that_keeps_topics() -> Result<()> {
    for shared_bytes in SHARED_BYTES {
        let mut rig = Rig::with(3, "", Settings::default().set("klamm.log.shared.bytes", shared_bytes))?;
        rig.await_coordinators().await?;
        let mut classic = Classic::joined(&rig.bootstrap).await?;
        let mut consumer = Consumer::joined(&rig.bootstrap).await?;
        let mut producer = fill(&rig.bootstrap).await?;
        let (before, epoch) = (topics(&rig.bootstrap).await?, consumer.epoch);
        for end in [10, 15] {
            rig.inject(KEEPING)?;
            assert_eq!(rig.extent(TOPIC).await?, [end, end]);
            rig.inject(move_leader(None))?;
            assert_eq!(rig.extent(TOPIC).await?, [end, end]);
            producer.send(5, 10).await?;
        }
        assert_eq!(topics(&rig.bootstrap).await?, before);
        assert_eq!((classic.beat().await?, consumer.beat().await?, consumer.epoch), (ErrorCode::NONE, 1, epoch));
    }
    Ok(())
}

#[tokio::test]
async fn a_consumer_that_was_behind_gets_exactly_what_follows_the_reset() -> Result<()> {
    for policy in ["compact", "delete"] {
        let mut rig = Rig::with(1, &format!(":cleanup.policy={policy}"), Settings::default())?;
        write(&mut rig.client, "a=old b=old").await?;
        rig.inject(KEEPING)?;
        // It reads from offset 0.
        assert_eq!(read(&mut rig.client).await?, "");
        write(&mut rig.client, "b=new c=new").await?;
        assert_eq!(read(&mut rig.client).await?, "b=new c=new");
        if policy == "delete" {
            delete_records(&mut rig.client, TOPIC, FIRST, Offset(3)).await?;
            assert_eq!(
                read(&mut rig.client).await.unwrap_err().downcast::<ErrorCode>()?,
                ErrorCode::OFFSET_OUT_OF_RANGE
            );
        }
    }
    Ok(())
}

#[tokio::test]
async fn an_open_transaction_is_aborted_and_holds_no_reader_up() -> Result<()> {
    let mut rig = Rig::new(3)?;
    rig.await_coordinators().await?;
    let mut transactor = Transactor::new(&rig.bootstrap, "x", false);
    transactor.transact(Ending::Abandon).await?;
    rig.inject(KEEPING)?;
    assert_eq!(rig.coordinated().await?, ["x", "x CompleteAbort"]);
    assert_eq!(rig.extent(TRANSFERS).await?, [2, 2]);
    transactor.transact(Ending::Commit).await?;
    eventually(async || transactor.check_outcome().await).await
}
