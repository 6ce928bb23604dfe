//! What nodes may do that clients may not, and how the two are told apart.

use anyhow::{Context, Result, ensure};
use klamm::{Cluster, Settings};
use klamm_protocol::messages::fetch::{FetchRequest, ReplicaState};
use klamm_protocol::{ErrorCode, NodeId, Offset};
use klamm_raft::metadata::acl::Operation::{All, Alter, ClusterAction, Read, Write};
use klamm_raft::metadata::acl::{Resource, ResourceType};
use klamm_tests::client::{Client, Connection, eventually};
use klamm_tests::process::get;
use klamm_tests::workload::{Ending, Transactor, fetch_request};

use super::{AUTHORIZER, allow, create, deny, every, id_of, log_in, start};
use crate::nodes::{BOTH, BROKER, Nodes};
use crate::requests::{FIRST, TOPIC, await_isr, fill, metadata};

/// With it, an anonymous client can create the first ACLs, which then bind it.
const OPEN_AT_FIRST: &str = "allow.everyone.if.no.acl.found";

async fn await_brokers(address: &str, count: usize) -> Result<()> {
    eventually(async || {
        let brokers = metadata(address).await?.brokers;
        ensure!(brokers.len() == count, "{brokers:?}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn nodes_of_one_process_replicate_and_end_transactions_where_no_user_may_act_as_one() -> Result<()> {
    let settings = Settings::default().brokers(3).set("authorizer.class.name", AUTHORIZER).set(OPEN_AT_FIRST, "true");
    // Its ACLs forbid a second try at making them, so no election may fail the first.
    let settings = settings.set("controller.quorum.fetch.timeout.ms", "5000");
    let topics = ["t:1:3", "transfers:2:3", "balances:1:3:cleanup.policy=compact"].map(|spec| spec.parse().unwrap());
    let mut cluster = Cluster::ephemeral(topics.into_iter().fold(settings, Settings::topic))?;
    let bootstrap = cluster.bootstrap();
    let mut connection = Connection::open(bootstrap.split(',').next().context("no node")?).await?;
    let topic = every(ResourceType::Topic);
    create(&mut connection, [allow(Read, topic), allow(Write, topic), deny(All, Resource::CLUSTER)]).await?;

    // As a follower's, the same fetch would give records that are not committed, and move the high watermark.
    let replica_state = ReplicaState { replica_id: NodeId(2), ..Default::default() };
    let mut posing = FetchRequest { replica_state, ..fetch_request(TOPIC, FIRST, Offset(0)) };
    posing.topics[0].topic_id = id_of(&mut connection, TOPIC).await?;
    for address in bootstrap.split(',') {
        eventually(async || {
            let code = Client::new(address).call_any(15, &posing).await?.responses[0].partitions[0].error_code;
            ensure!(code == ErrorCode::TOPIC_AUTHORIZATION_FAILED, "{code}");
            Ok(())
        })
        .await?;
    }

    // It must now get back into the quorum, and into the ISR.
    cluster.crash(3)?;
    cluster.restart(&[3])?;
    await_isr(&bootstrap, 3).await?;
    fill(&bootstrap).await?.verify().await?;
    for (name, is_classic) in [("classic", true), ("newer", false)] {
        let mut transactor = Transactor::new(&bootstrap, name, is_classic);
        for ending in [Ending::Commit, Ending::Abort, Ending::Commit] {
            eventually(async || transactor.transact(ending).await).await?;
        }
        eventually(async || transactor.check_outcome().await).await?;
    }
    Ok(())
}

#[tokio::test]
async fn the_controller_listener_takes_another_process_only_while_it_has_cluster_action() -> Result<()> {
    let args = format!("--set authorizer.class.name={AUTHORIZER} --set {OPEN_AT_FIRST}=true");
    let mut nodes = Nodes::new(
        &[BOTH, BROKER],
        &format!("{args} --set broker.session.timeout.ms=1500 --set broker.heartbeat.interval.ms=200"),
    );
    nodes.start(&[1]);
    let mut connection = Connection::open(&nodes.address(1)).await?;
    create(&mut connection, [allow(Alter, Resource::CLUSTER)]).await?;

    nodes.spawn(2);
    let line = r#"User:ANONYMOUS from 127.0.0.1 is denied ClusterAction on Cluster "kafka-cluster" at the controller"#;
    eventually(async || nodes.process(1).log().contains(line).then_some(()).context("no refusal")).await?;
    assert_eq!((metadata(&nodes.address(1)).await?.brokers.len(), get(&nodes.http(2), "/readyz")?.0), (1, 503));

    create(&mut connection, [allow(ClusterAction, Resource::CLUSTER)]).await?;
    await_brokers(&nodes.address(1), 2).await?;
    create(&mut connection, [deny(ClusterAction, Resource::CLUSTER)]).await?;
    await_brokers(&nodes.address(1), 1).await
}

#[tokio::test]
async fn a_client_listener_serves_no_call_of_the_quorum_or_the_controller_even_to_a_super_user() -> Result<()> {
    let (cluster, ..) = start().await?;
    // Kafka's keys for votes, epochs, ISRs, envelopes, snapshots, registrations, heartbeats, producer ids and voters.
    let keys = [52i16, 53, 54, 56, 58, 59, 62, 63, 67, 70, 73, 80, 81, 82];
    let kafkas = keys.map(|key| [&[0, 0, 0, 11][..], &key.to_be_bytes(), &[0; 9]].concat());
    for frame in kafkas.into_iter().chain([b"klq1\0\0\0\x01\0".to_vec()]) {
        let mut admin = log_in(&cluster.bootstrap(), "admin").await?;
        admin.send_bytes(&frame).await?;
        assert!(admin.is_closed().await, "{frame:?}");
    }
    Ok(())
}
