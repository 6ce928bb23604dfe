//! Rights that come and go while clients are at work, and while the node restarts.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result, ensure};
use klamm::Cluster;
use klamm_protocol::messages::consumer_group_heartbeat::{ConsumerGroupHeartbeatRequest, TopicPartitions};
use klamm_protocol::messages::create_acls::AclCreation;
use klamm_protocol::messages::create_topics::{CreatableTopic, CreateTopicsRequest};
use klamm_protocol::messages::delete_topics::DeleteTopicsRequest;
use klamm_protocol::messages::fetch::{FetchRequest, FetchResponse};
use klamm_protocol::messages::find_coordinator::FindCoordinatorRequest;
use klamm_protocol::{ErrorCode, Offset, TopicId};
use klamm_raft::metadata::acl::Operation::{Describe, Read, Write};
use klamm_raft::metadata::acl::Resource;
use klamm_storage::format::{FileKind, split_framed};
use klamm_tests::client::{Connection, eventually};
use klamm_tests::klamm;
use klamm_tests::process::Process;
use klamm_tests::workload::fetch_request;

use super::{AUTHORIZER, allow, create, deny, id_of, log_in, replace, settings, start, topics, write};
use crate::requests::{FIRST, TOPIC};

const REFUSED: ErrorCode = ErrorCode::TOPIC_AUTHORIZATION_FAILED;

/// Of each partition, the error and whether it has records.
fn outcome(response: FetchResponse) -> Vec<(ErrorCode, bool)> {
    assert_eq!(response.error_code, ErrorCode::NONE);
    let partitions = response.responses.into_iter().flat_map(|topic| topic.partitions);
    partitions.map(|it| (it.error_code, !it.records.unwrap_or_default().into_bytes().is_empty())).collect()
}

#[tokio::test]
async fn a_refusal_is_one_line_with_the_principal_and_the_resource() -> Result<()> {
    let args = format!("--ephemeral --port=0 --topic=t --user=bob:secret --set authorizer.class.name={AUTHORIZER}");
    let process = Process::start(klamm!().args(args.split(' ')));
    let mut bob = log_in(&process.bootstrap, "bob").await?;
    let response = bob.call(12, &crate::rules::write(&[0, 1, 2])).await?;
    assert!(response.responses[0].partition_responses.iter().all(|it| it.error_code == REFUSED));
    // What a listing leaves out is no refusal.
    assert!(topics(&mut bob).await?.is_empty());
    bob.call(3, &FindCoordinatorRequest { key: "g\nforged".into(), ..Default::default() }).await?;

    let expected = [r#"Write on Topic "t""#, r#"Describe on Group "g\nforged""#];
    eventually(async || {
        let log = process.log();
        let lines: Vec<_> = log.lines().filter_map(|it| it.split_once("User:bob from 127.0.0.1 is denied ")).collect();
        ensure!(lines.iter().map(|line| line.1).eq(expected), "{log}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_fetch_session_loses_and_regains_a_topic_that_it_does_not_name() -> Result<()> {
    let (_cluster, mut admin, mut bob) = start().await?;
    let reading = [allow(Read, Resource::topic(TOPIC))];
    create(&mut admin, reading.clone()).await?;
    let opened = bob.call(12, &FetchRequest { session_epoch: 0, ..fetch_request(TOPIC, FIRST, Offset(0)) }).await?;
    let next = |session_epoch| FetchRequest { session_id: opened.session_id, session_epoch, ..Default::default() };
    assert_eq!(outcome(bob.call(12, &next(1)).await?), []);

    replace(&mut admin, []).await?;
    assert_eq!(outcome(bob.call(12, &next(2)).await?), [(REFUSED, false)]);
    write(&mut admin).await?.into_result()?;
    assert_eq!(outcome(bob.call(12, &next(3)).await?), [(REFUSED, false)]);
    create(&mut admin, reading).await?;
    assert_eq!(outcome(bob.call(12, &next(4)).await?), [(ErrorCode::NONE, true)]);
    Ok(())
}

#[tokio::test]
async fn a_waiting_fetch_gets_no_record_that_is_written_after_its_right_has_gone() -> Result<()> {
    let (_cluster, mut admin, mut bob) = start().await?;
    create(&mut admin, [allow(Read, Resource::topic(TOPIC)), allow(Write, Resource::topic("u"))]).await?;
    bob.send(12, &FetchRequest { min_bytes: 1, max_wait_ms: 600_000, ..fetch_request(TOPIC, FIRST, Offset(0)) })
        .await?;
    // A connection's requests are handled in order, so once this write shows, the fetch is waiting.
    let mut witness = crate::rules::write(&[0]);
    witness.topic_data[0].name = "u".into();
    bob.send(12, &witness).await?;
    let watch = FetchRequest { min_bytes: 1, max_wait_ms: 60_000, ..fetch_request("u", FIRST, Offset(0)) };
    assert_eq!(outcome(admin.call(12, &watch).await?), [(ErrorCode::NONE, true)]);

    create(&mut admin, [deny(Read, Resource::topic(TOPIC))]).await?;
    write(&mut admin).await?.into_result()?;
    assert_eq!(outcome(bob.receive::<FetchRequest>(12).await?), [(REFUSED, false)]);
    Ok(())
}

/// The only member of `g`, which subscribes to all that it can.
#[derive(Default)]
struct Subscriber {
    epoch: i32,
    owned: Vec<TopicPartitions>,
}

impl Subscriber {
    /// Until it holds these topics. It may hold no others on the way, but for those that it had.
    async fn settle(&mut self, connection: &mut Connection, expected: &[TopicId]) -> Result<()> {
        let held = |owned: &[TopicPartitions]| owned.iter().map(|it| it.topic_id).collect::<BTreeSet<_>>();
        let (before, expected) = (held(&self.owned), BTreeSet::from_iter(expected.iter().copied()));
        eventually(async || {
            connection.call(3, &FindCoordinatorRequest { key: "g".into(), ..Default::default() }).await?;
            let request = ConsumerGroupHeartbeatRequest {
                group_id: "g".into(),
                member_id: "m".into(),
                member_epoch: self.epoch,
                rebalance_timeout_ms: 60_000,
                subscribed_topic_regex: (self.epoch == 0).then(|| ".*".into()),
                topic_partitions: Some(self.owned.clone()),
                ..Default::default()
            };
            let response = connection.call(1, &request).await?;
            response.error_code.into_result()?;
            self.epoch = response.member_epoch;
            if let Some(assignment) = response.assignment {
                let owned = assignment.topic_partitions.into_iter();
                self.owned =
                    owned.map(|it| TopicPartitions { topic_id: it.topic_id, partitions: it.partitions }).collect();
            }
            assert!(held(&self.owned).is_subset(&(&before | &expected)), "{:?}", self.owned);
            ensure!(held(&self.owned) == expected, "{:?}", self.owned);
            Ok(())
        })
        .await
    }
}

#[tokio::test]
async fn a_pattern_selects_only_what_its_member_may_describe_also_after_a_reload() -> Result<()> {
    let (mut cluster, mut admin, mut bob) = start().await?;
    let (t, u) = (id_of(&mut admin, "t").await?, id_of(&mut admin, "u").await?);
    let mut member = Subscriber::default();
    create(&mut admin, [allow(Read, Resource::group("g")), allow(Describe, Resource::topic("t"))]).await?;
    member.settle(&mut bob, &[t]).await?;
    create(&mut admin, [allow(Describe, Resource::topic("u"))]).await?;
    member.settle(&mut bob, &[t, u]).await?;
    create(&mut admin, [deny(Describe, Resource::topic("t"))]).await?;
    member.settle(&mut bob, &[u]).await?;

    cluster.crash(1)?;
    cluster.restart(&[1])?;
    member.settle(&mut log_in(&cluster.bootstrap(), "bob").await?, &[u]).await
}

#[tokio::test]
async fn acls_outlive_a_crash_in_the_snapshot_and_in_the_log() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let mut cluster = Cluster::start(settings().port(0).data_dir(directory.path()))?;
    let mut admin = log_in(&cluster.bootstrap(), "admin").await?;
    let from = |host: &str, acl| AclCreation { host: host.into(), ..acl };
    let (in_snapshot, in_log) = ("127.0.0.0/8", "127.0.0.0/24");
    create(&mut admin, [from(in_snapshot, allow(Write, Resource::topic("*")))]).await?;
    // This is work enough to bring a snapshot about.
    let large =
        CreatableTopic { name: "large".into(), num_partitions: 300_000, replication_factor: 1, ..Default::default() };
    admin.call(7, &CreateTopicsRequest { topics: vec![large], ..Default::default() }).await?;
    let deletion = DeleteTopicsRequest { topic_names: vec!["large".into()], timeout_ms: 60_000, ..Default::default() };
    admin.call(5, &deletion).await?;
    let has = |bytes: &[u8], text: &str| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    let is_in_snapshot = |text| {
        let journal = fs::read(directory.path().join("metadata.journal"))?;
        anyhow::Ok(has(split_framed(&journal[FileKind::HEADER_BYTES..])?.0, text))
    };
    eventually(async || is_in_snapshot(in_snapshot)?.then_some(()).context("there is no snapshot")).await?;
    create(&mut admin, [from(in_log, deny(Describe, Resource::topic("u")))]).await?;

    cluster.crash(1)?;
    cluster.restart(&[1])?;
    let mut bob = log_in(&cluster.bootstrap(), "bob").await?;
    assert_eq!(write(&mut bob).await?, ErrorCode::NONE);
    let shown: Vec<_> = topics(&mut bob).await?.into_iter().map(|(name, _)| name).collect();
    assert!(shown.contains(&"t".into()) && !shown.contains(&"u".into()), "{shown:?}");
    Ok(())
}
