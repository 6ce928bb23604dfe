//! A node that cannot be part of a cluster says what to change, and touches no data.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use klamm_tests::process::{Process, quiet_port};

use crate::nodes::{BOTH, BROKER, CONTROLLER, Nodes};
use crate::requests::*;

/// Every file below a directory.
pub(crate) fn contents(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    if path.is_file() {
        return [(path.into(), fs::read(path).unwrap())].into();
    }
    fs::read_dir(path).unwrap().flat_map(|entry| contents(&entry.unwrap().path())).collect()
}

#[track_caller]
fn check_refused(mut command: Command, directory: &Path, expected: &str) {
    let before = contents(directory);
    let said = Process::spawn(command.arg("--data-dir").arg(directory)).await_refusal();
    assert!(said.starts_with("klamm: ") && said.contains(expected), "{said}");
    let after = contents(directory);
    let changed: Vec<_> = before.keys().chain(after.keys()).filter(|&it| before.get(it) != after.get(it)).collect();
    assert!(changed.is_empty(), "{changed:?} changed before {said}");
}

fn with(mut command: Command, settings: &[String]) -> Command {
    command.args(settings.iter().flat_map(|setting| ["--set", setting]));
    command
}

#[tokio::test]
async fn another_clusters_directory_is_refused() -> Result<()> {
    for (args, expected) in [("", "give it an empty data directory"), ("--set klamm.cluster.id=same", "anew")] {
        let [mut ours, mut theirs] =
            [(); 2].map(|()| Nodes::started(&[BOTH, BOTH, BOTH, BROKER], &format!("--topic t:1:4 {args}")));
        fill(&theirs.bootstrap()).await?;
        for id in [4, 3] {
            ours.stop(id);
            theirs.stop(id);
            check_refused(ours.command(id), &theirs.data_dir(id), expected);
        }
        fill(&ours.bootstrap()).await?.verify().await?;
    }
    Ok(())
}

#[test]
fn another_nodes_directory_is_refused() {
    let mut nodes = Nodes::started(&[CONTROLLER, BROKER, BROKER], "");
    [2, 3].into_iter().for_each(|id| nodes.stop(id));
    check_refused(nodes.command(2), &nodes.data_dir(3), "belongs to node 3, but node.id is 2");
}

#[tokio::test]
async fn a_second_node_with_an_id_is_refused_and_the_first_goes_on() -> Result<()> {
    let nodes = Nodes::started(&[BOTH, BOTH, BOTH, BROKER], "--topic t:1:4");
    let mut producer = fill(&nodes.bootstrap()).await?;
    for (id, names) in [(4, &["PLAINTEXT"][..]), (2, &["PLAINTEXT", "CONTROLLER"])] {
        let listeners: Vec<_> = names.iter().map(|name| format!("{name}://127.0.0.1:{}", quiet_port())).collect();
        let mut command = with(nodes.command(id), &[format!("listeners={}", listeners.join(","))]);
        let said = Process::spawn(command.args(["--ephemeral", "--http-port", "0"])).await_refusal();
        assert!(said.contains(&format!("node {id} is already running")) && said.contains("node.id"), "{said}");
        producer.send(1, 1).await?;
        assert_eq!(partitions(&nodes.address(1), TOPIC).await?[0].isr_nodes.len(), 4);
    }
    producer.verify().await
}

#[tokio::test]
async fn an_impossible_list_of_voters_is_refused() -> Result<()> {
    let mut nodes = Nodes::started(&[BOTH; 3], "--topic t:1:3");
    let mut producer = fill(&nodes.bootstrap()).await?;
    nodes.stop(1);
    let [one, two, three] = [1, 2, 3].map(|id| nodes.quorum_address(id));
    for (voters, expected) in [
        (format!("2@{two},3@{three}"), "does not list node 1"),
        (format!("1@{one},2@{two},2@{three}"), "lists node 2 twice"),
        (format!("1@{one},2@{two},3@{two}"), "its own address"),
        (format!("1@{one}"), "which are: 1, 2, 3"),
        (format!("1@{one},2@{two},4@{three}"), "which are: 1, 2, 3"),
    ] {
        let command = with(nodes.command(1), &[format!("controller.quorum.voters={voters}")]);
        check_refused(command, &nodes.data_dir(1), expected);
    }
    nodes.start(&[1]);
    producer.verify().await
}
