//! Clusters of processes form from Kafka's own settings.

use std::fs;

use anyhow::{Result, ensure};
use klamm_tests::client::eventually;
use klamm_tests::klamm;
use klamm_tests::process::{Process, get, quiet_port};
use tempfile::tempdir;

use crate::nodes::{BOTH, BROKER, CONTROLLER, Nodes};
use crate::requests::*;

/// What Kafka's own `controller.properties` and `broker.properties` say of the cluster.
const STOCK_FILES: [&str; 2] = [
    "process.roles=controller
     node.id=1
     controller.quorum.bootstrap.servers=localhost:9093
     listeners=CONTROLLER://:9093
     advertised.listeners=CONTROLLER://localhost:9093
     controller.listener.names=CONTROLLER
     log.dirs=/tmp/kraft-controller-logs
     offsets.topic.replication.factor=1",
    "process.roles=broker
     node.id=2
     controller.quorum.bootstrap.servers=localhost:9093
     listeners=PLAINTEXT://localhost:9092
     inter.broker.listener.name=PLAINTEXT
     advertised.listeners=PLAINTEXT://localhost:9092
     controller.listener.names=CONTROLLER
     listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL
     log.dirs=/tmp/kraft-broker-logs
     offsets.topic.replication.factor=1",
];

async fn spawn_and_await_health(nodes: &mut Nodes, id: i32) -> Result<()> {
    nodes.spawn(id);
    eventually(async || {
        ensure!(get(&nodes.http(id), "/healthz")?.0 == 200, "node {id} is not healthy");
        Ok(())
    })
    .await
}

/// Starts each node once the one before it runs.
async fn check_forms(roles: &[&'static str], order: &[i32]) -> Result<()> {
    for names_voters in [true, false] {
        let mut nodes = Nodes::new(roles, "--topic t:3:3");
        nodes.names_voters = names_voters;
        for &id in order {
            spawn_and_await_health(&mut nodes, id).await?;
        }
        for &id in order {
            nodes.process(id).await_ready();
            assert_eq!(get(&nodes.http(id), "/readyz")?.0, 200);
        }
        assert_eq!(metadata(&nodes.bootstrap()).await?.brokers.len(), 3);
        fill(&nodes.bootstrap()).await?.verify().await?;
    }
    Ok(())
}

#[tokio::test]
async fn combined_nodes_form_a_cluster_in_any_order() -> Result<()> {
    check_forms(&[BOTH; 3], &[1, 2, 3]).await?;
    check_forms(&[BOTH; 3], &[3, 2, 1]).await
}

#[tokio::test]
async fn brokers_and_controllers_form_a_cluster_in_any_order() -> Result<()> {
    let roles = [CONTROLLER, CONTROLLER, CONTROLLER, BROKER, BROKER, BROKER];
    check_forms(&roles, &[1, 2, 3, 4, 5, 6]).await?;
    check_forms(&roles, &[6, 4, 2, 5, 1, 3]).await
}

#[tokio::test]
async fn kafkas_stock_files_make_a_cluster() -> Result<()> {
    let (directory, ports) = (tempdir()?, [(); 2].map(|()| quiet_port().to_string()));
    let [mut controller, mut broker] = [0, 1].map(|index| {
        let file = directory.path().join(format!("{index}.properties"));
        let text =
            STOCK_FILES[index].replace(":9092", &format!(":{}", ports[0])).replace(":9093", &format!(":{}", ports[1]));
        fs::write(&file, text.replace("/tmp", directory.path().to_str().unwrap())).unwrap();
        Process::spawn(klamm!().arg(file).args(["--http-port", "0", "--topic", TOPIC]))
    });
    controller.await_ready();
    broker.await_ready();
    fill(&broker.bootstrap).await?.verify().await?;
    assert!(!(controller.log() + &broker.log()).contains("WARN"), "{}{}", controller.log(), broker.log());
    Ok(())
}

#[tokio::test]
async fn a_node_that_waits_for_a_quorum_is_not_ready_and_stops_on_a_signal() -> Result<()> {
    let mut nodes = Nodes::new(&[BOTH, BOTH, BOTH, BROKER], "");
    for id in [1, 4] {
        spawn_and_await_health(&mut nodes, id).await?;
        assert_eq!(get(&nodes.http(id), "/readyz")?.0, 503);
        nodes.stop(id);
    }
    nodes.start_all();
    Ok(())
}

#[tokio::test]
async fn two_voters_of_three_bring_a_formed_cluster_back() -> Result<()> {
    let mut nodes = Nodes::started(&[BOTH; 3], "--topic t:1:3");
    let mut producer = fill(&nodes.bootstrap()).await?;
    (1..=3).for_each(|id| nodes.stop(id));
    nodes.start(&[2, 3]);
    producer.send(1, 1).await?;
    producer.verify().await
}

#[tokio::test]
async fn replicas_are_spread_over_racks() -> Result<()> {
    let mut nodes = Nodes::new(&[BOTH, BROKER, BROKER, BROKER], "");
    let rack = |id: i32| if id <= 2 { "east" } else { "west" };
    nodes.args.iter_mut().for_each(|(&id, args)| *args = format!("--set broker.rack={}", rack(id)));
    nodes.args.get_mut(&4).unwrap().push_str(" --topic t:12:2");
    nodes.start(&[1, 2, 3]);
    nodes.start(&[4]);
    let brokers = metadata(&nodes.address(4)).await?.brokers;
    assert_eq!(brokers.iter().map(|it| it.rack.as_deref()).collect::<Vec<_>>(), [1, 2, 3, 4].map(|id| Some(rack(id))));
    let all = partitions(&nodes.address(4), TOPIC).await?;
    assert_eq!(all.iter().filter(|it| rack(it.replica_nodes[0].0) != rack(it.replica_nodes[1].0)).count(), 12);
    Ok(())
}
