//! `--brokers N`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use klamm::{Cluster, Settings};
use klamm_protocol::messages::fetch::{FetchRequest, ReplicaState};
use klamm_protocol::{ErrorCode, NodeId, Offset, TopicId, Uuid};
use klamm_tests::client::{Client, eventually};
use klamm_tests::klamm;
use klamm_tests::process::{Process, get, quiet_ports, sample};
use klamm_tests::workload::fetch_request;
use rustix::process::Signal;
use tempfile::tempdir;

use crate::requests::*;

fn command(directory: impl AsRef<Path>, args: &str) -> Command {
    let mut command = klamm!();
    command.current_dir(directory).args(["--port", "0", "--http-port", "0"]).args(args.split_whitespace());
    command
}

#[tokio::test]
async fn three_nodes_replicate_on_consecutive_ports_and_keep_their_data() -> Result<()> {
    let (directory, port) = (tempdir()?, quiet_ports(3));
    let mut command = command(&directory, &format!("--brokers 3 --port {port} --topic t:6:3"));
    let mut process = Process::start(&mut command);
    assert_eq!(process.bootstrap, [0, 1, 2].map(|index| format!("127.0.0.1:{}", port + index)).join(","));
    assert_eq!(get(&process.http, "/readyz")?.0, 200);
    for address in process.bootstrap.split(',') {
        let all = partitions(address, TOPIC).await?;
        assert_eq!(all.iter().map(|it| it.isr_nodes.len()).collect::<Vec<_>>(), [3; 6]);
    }
    let mut producer = fill(&process.bootstrap).await?;
    for node in 1..=3 {
        assert_eq!(
            sample(&process.http, &format!(r#"klamm_partition_log_end_offset{{node="{node}"{OF_FIRST}}}"#))?,
            10
        );
    }
    for signal in [Signal::TERM, Signal::KILL] {
        assert_eq!(process.end(signal).success(), signal == Signal::TERM);
        process = Process::start(&mut command);
        producer.send(1, 1).await?;
        producer.verify().await?;
    }
    Ok(())
}

#[tokio::test]
async fn advertised_ports_count_up_and_followers_do_not_need_them() -> Result<()> {
    let (directory, mapped) = (tempdir()?, quiet_ports(3));
    let process =
        Process::start(&mut command(&directory, &format!("--brokers 3 --advertise localhost:{mapped} --topic t:1:3")));
    for address in process.bootstrap.split(',') {
        let told: Vec<_> = metadata(address).await?.brokers.into_iter().map(|it| (it.host, it.port as u16)).collect();
        assert_eq!(told, [0, 1, 2].map(|index| ("localhost".into(), mapped + index)));
    }
    let leader = await_isr(&process.bootstrap, 3).await?;
    let address = process.bootstrap.split(',').nth(leader as usize - 1).unwrap();
    assert_eq!(produce_error(address, -1).await?, ErrorCode::NONE);
    Ok(())
}

#[tokio::test]
async fn the_offsets_topic_has_a_replica_on_each_node_up_to_three() -> Result<()> {
    for (count, replicas) in [(2, 2), (3, 3), (6, 3)] {
        let directory = tempdir()?;
        let cluster = Cluster::start(Settings::default().brokers(count).port(0).data_dir(&directory))?;
        eventually(async || Client::new(&cluster.bootstrap()).coordinator("group").await).await?;
        assert_eq!(partitions(&cluster.bootstrap(), "__consumer_offsets").await?[0].replica_nodes.len(), replicas);
        cluster.stop()?;
    }
    Ok(())
}

#[tokio::test]
async fn the_library_crashes_and_restarts_each_node() -> Result<()> {
    let directory = tempdir()?;
    let settings = Settings::default().brokers(3).port(quiet_ports(3)).topic("t:1:3".parse().unwrap());
    let mut cluster = Cluster::start(settings.data_dir(&directory))?;
    let mut producer = fill(&cluster.bootstrap()).await?;
    for node in 1..=3 {
        cluster.crash(node)?;
        producer.send(3, 10).await?;
        cluster.restart(&[node])?;
        await_isr(&cluster.bootstrap(), 3).await?;
    }
    producer.verify().await?;
    Ok(cluster.stop()?)
}

#[tokio::test]
async fn a_follower_that_learns_of_a_topic_before_its_leader_is_not_kept_waiting() -> Result<()> {
    let cluster = Cluster::ephemeral(Settings::default().brokers(2))?;
    let mut request = FetchRequest { max_wait_ms: i32::MAX, min_bytes: 1, ..fetch_request("", FIRST, Offset(0)) };
    request.topics[0].topic_id = TopicId(Uuid([7; 16]));
    let (mut client, mut codes) = (Client::new(&cluster.bootstrap()), Vec::new());
    // The node has one of these epochs, and a fetch with the other is refused as a whole.
    for replica_epoch in 1..=2 {
        request.replica_state = ReplicaState { replica_id: NodeId(2), replica_epoch };
        let response = client.call(cluster.bootstrap().split(',').next().unwrap(), 15, &request).await?;
        codes.extend(response.responses.iter().map(|topic| topic.partitions[0].error_code));
    }
    assert_eq!(codes, [ErrorCode::UNKNOWN_TOPIC_ID]);
    Ok(())
}

#[test]
fn a_directory_is_refused_for_another_count_of_nodes() -> Result<()> {
    for (first, second) in [(1, 3), (3, 1), (3, 2), (3, 4), (7, 6)] {
        let directory = tempdir()?;
        assert!(Process::start(&mut command(&directory, &format!("--brokers {first}"))).end(Signal::TERM).success());
        let before = crate::refusals::contents(directory.path());
        let said = Process::spawn(&mut command(&directory, &format!("--brokers {second}"))).await_refusal();
        assert!(said.contains(&format!("start it with --brokers {first},")), "{said}");
        assert!(crate::refusals::contents(directory.path()) == before, "{first} to {second} changed the directory");
    }
    Ok(())
}

#[test]
fn a_topic_with_more_replicas_than_nodes_stops_the_start() -> Result<()> {
    let directory = tempdir()?;
    let said = Process::spawn(&mut command(&directory, "--brokers 2 --topic t:1:3")).await_refusal();
    assert!(said.contains("only 2 broker(s)"), "{said}");
    Ok(())
}
