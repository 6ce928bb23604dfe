//! The gate, `/faults` and `klamm fault`.

use std::io::Write;
use std::net::TcpStream;

use anyhow::Result;
use klamm::{Cluster, Fault, FaultError, Settings};
use klamm_tests::client::{Client, eventually};
use klamm_tests::klamm;
use klamm_tests::process::{Process, get, status_and_body};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::DAY_MS;
use crate::nodes::{BOTH, Nodes};
use crate::requests::*;

pub(crate) fn start(args: &str) -> Process {
    Process::start(klamm!().args(["--ephemeral", "--port", "0"]).args(args.split_whitespace()))
}

pub(crate) fn post(process: &Process, verb: &str, body: &str) -> Result<(u16, Value)> {
    let mut stream = TcpStream::connect(&process.http)?;
    let head =
        format!("POST /faults/{verb} HTTP/1.0\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
    let (status, body) = status_and_body(stream)?;
    Ok((status, serde_json::from_str(&body)?))
}

/// The status of `klamm fault`, and all that it says.
pub(crate) fn fault(process: &Process, args: &str) -> (i32, String) {
    let output = klamm!().arg("fault").args(args.split_whitespace()).args(["--http", &process.http]).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn faults_are_on_by_default_only_if_every_listener_is_on_loopback() -> Result<()> {
    let quorum = "--set controller.listener.names=C --set listeners=PLAINTEXT://localhost:0,C://0.0.0.0:0";
    for (args, status) in [
        ("", 200),
        ("--set klamm.faults=false", 403),
        ("--set klamm.http.host=0.0.0.0", 403),
        ("--set listeners=PLAINTEXT://:0", 403),
        (quorum, 403),
        ("--host 0.0.0.0 --set klamm.faults=true", 200),
    ] {
        let process = start(args);
        assert_eq!([get(&process.http, "/faults")?.0, post(&process, "reset", "")?.0], [status; 2], "{args}");
    }
    let off = Settings::default().set("klamm.faults", "false");
    assert_eq!(Cluster::ephemeral(off.clone())?.inject(Fault::Heal {}), Err(FaultError::Disabled));
    let refusal = Cluster::ephemeral(off.set("klamm.faults.delay.ms", "1")).err().map(|error| error.to_string());
    assert!(refusal.is_some_and(|refusal| refusal.ends_with("faults are off; set klamm.faults=true")));
    Ok(())
}

#[tokio::test]
async fn a_bad_fault_is_refused_with_the_choices_and_changes_nothing() -> Result<()> {
    let process = start("--brokers 3 --topic t:2:1");
    let before = (get(&process.http, "/faults")?, partitions(&process.bootstrap, TOPIC).await?);
    for (verb, body, said) in [
        ("explode", "{}", "unknown variant `explode`, expected one of `stop`, `crash`"),
        ("crash", "", "missing field `node`"),
        ("crash", r#"{"node": "two"}"#, "crash.node: invalid type"),
        ("crash", r#"{"node": 1, "hard": true}"#, "unknown field `hard`, expected `node` or `drop_unsynced`"),
        ("crash", r#"{"node": 4}"#, "no node 4; choose from 1, 2, 3"),
        ("restart", r#"{"nodes": [1, 0]}"#, "no node 0; choose from 1, 2, 3"),
        ("hold-follower", r#"{"node": -1}"#, "no node -1; choose from 1, 2, 3"),
        ("cut", r#"{"between": [1, 9]}"#, "no node 9; choose from 1, 2, 3"),
        ("stall", r#"{"between": [1, 1]}"#, "name two different nodes"),
        ("delay", r#"{"ms": 60001}"#, "at most 60000 ms"),
        ("move-leader", r#"{"topic": "u", "partition": 0}"#, r#"no topic "u"; choose from "t""#),
        ("move-leader", r#"{"topic": "t", "partition": -1}"#, "no partition -1; choose from 0 to 1"),
        ("move-leader", r#"{"topic": "t", "partition": 1}"#, "has no other running replica"),
        ("move-coordinator", "{}", "name either a group or a transactional_id"),
        ("move-coordinator", r#"{"transactional_id": "x"}"#, r#"no transactional id "x", and there is none"#),
        ("rebalance", r#"{"group": "g"}"#, r#"no group "g", and there is none"#),
        ("advance-clock", r#"{"ms": -1}"#, "advance-clock.ms: invalid value"),
        ("advance-clock", r#"{"ms": 18446744073709551615}"#, "at most 1000 years"),
    ] {
        let (status, reply) = post(&process, verb, body)?;
        assert!(status == 400 && reply["error"].as_str().unwrap().contains(said), "{verb} {body}: {status} {reply}");
    }
    assert_eq!((get(&process.http, "/faults")?, partitions(&process.bootstrap, TOPIC).await?), before);
    Ok(())
}

#[test]
fn the_command_injects_faults_and_lists_those_in_force() -> Result<()> {
    let process = start("--brokers 3 --topic t:1:3");
    let fault = |args: &str| fault(&process, args);
    assert_eq!(fault("move-leader t 0 --to 3"), (0, "moved to node 3\n".into()));
    assert_eq!(fault("crash 7"), (1, "klamm: this process has no node 7; choose from 1, 2, 3\n".into()));
    for unknown in ["explode", ""] {
        let (status, said) = fault(unknown);
        assert!(status == 2 && said.contains("stop, crash, restart"), "{said}");
    }
    for args in [
        "advance-clock 60d",
        "crash 2 --drop-unsynced",
        "hold-follower 1",
        "fill-disk 3",
        "pause 3",
        "cut 1 2 --one-way",
    ] {
        assert_eq!(fault(args), (0, String::new()), "{args}");
    }
    let listed = json!({
        "nodes": [
            { "node": 1, "state": "running", "held": true, "disk_full": false },
            { "node": 2, "state": "stopped", "held": false, "disk_full": false },
            { "node": 3, "state": "paused", "held": false, "disk_full": true },
        ],
        "links": [{ "from": 1, "to": 2, "cut": true, "stalled": false, "delay_ms": 0 }],
        "clock_ahead_ms": 60 * DAY_MS,
        "rules": [],
    });
    assert_eq!(serde_json::from_str::<Value>(&fault("list").1)?, listed);
    assert_eq!(get(&process.http, "/readyz")?.0, 503);
    assert_eq!(fault("reset").0, 0);
    assert_eq!(get(&process.http, "/readyz")?.0, 200);
    Ok(())
}

#[tokio::test]
async fn a_node_of_a_cluster_of_processes_takes_the_faults_that_it_can() -> Result<()> {
    let mut nodes = Nodes::started(&[BOTH; 3], "--topic t:1:3");
    let leader = await_isr(&nodes.address(1), 3).await?;
    let node = leader % 3 + 1;
    let process = &*nodes.process(node);
    let (own, address) = (format!(r#"{{"node": {node}}}"#), &process.bootstrap);
    for (verb, body, in_sync) in [("hold-follower", &*own, 2), ("release-follower", &own, 3)] {
        assert_eq!(post(process, verb, body)?.0, 200);
        assert_eq!(partitions(address, TOPIC).await?[0].isr_nodes.len(), in_sync);
    }
    let (moved, between) =
        (format!(r#"{{"topic": "t", "partition": 0, "to": {node}}}"#), format!(r#"{{"between": [{node}]}}"#));
    assert_eq!(post(process, "move-leader", &moved)?, (200, json!({ "leader": node })));
    for (verb, body) in [("cut", &*between), ("reset", r#"{"keep_topics": true}"#)] {
        let (status, reply) = post(process, verb, body)?;
        assert!(status == 400 && reply["error"].as_str().unwrap().ends_with("use --brokers"), "{reply}");
    }
    fill(address).await?;
    assert_eq!(post(process, "reset", "")?.0, 200);
    assert_eq!(eventually(async || read(&mut Client::new(address)).await).await?, "");
    Ok(())
}

#[test]
fn a_process_whose_nodes_are_paused_or_crashed_stops_cleanly() -> Result<()> {
    let mut process = start("--brokers 3");
    assert_eq!(post(&process, "crash", r#"{"node": 1}"#)?, (200, json!({})));
    assert_eq!(post(&process, "pause", r#"{"node": 2}"#)?, (200, json!({})));
    assert!(process.end(Signal::TERM).success(), "{}", process.log());
    Ok(())
}
