//! `klamm bench`: what it writes, reads back and reports. How fast it does so is no concern of a test.

use std::fs;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use klamm_protocol::messages::metadata::MetadataRequest;
use klamm_tests::client::{Client, eventually};
use klamm_tests::klamm;
use klamm_tests::process::{Process, get, quiet_port};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

struct Bench(TempDir);

impl Bench {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn command(&self, options: &str) -> Command {
        let mut command = klamm!();
        command.current_dir(&self.0).arg("bench").args(options.split_whitespace());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, options: &str) -> Vec<Value> {
        self.runs(self.command(options).output().unwrap())
    }

    fn runs(&self, output: Output) -> Vec<Value> {
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_str::<Value>(&self.file("klamm-bench.json")).unwrap()["runs"].as_array().unwrap().clone()
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

fn broker(flags: &[&str]) -> Process {
    Process::start(klamm!().args(["--port", "0", "--ephemeral"]).args(flags))
}

fn figure(run: &Value, key: &str) -> f64 {
    run["figures"][key].as_f64().unwrap_or_else(|| panic!("no {key} in {run}"))
}

fn counts(run: &Value) -> [f64; 3] {
    ["verified_records", "lost_records", "repeated_records"].map(|key| figure(run, key))
}

fn last_words(output: Output) -> String {
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap().lines().last().unwrap().into()
}

async fn bench_topics(broker: &Process) -> Result<usize> {
    let all = MetadataRequest { topics: None, ..Default::default() };
    let topics = Client::new(&broker.bootstrap).call_any(12, &all).await?.topics.to_vec();
    Ok(topics.iter().filter(|topic| !topic.is_internal).count())
}

async fn await_first_record(broker: &Process) -> Result<()> {
    eventually(async || {
        let (_, metrics) = get(&broker.http, "/metrics")?;
        let mut written = metrics.lines().filter(|line| line.starts_with("klamm_partition_records_in_total{"));
        ensure!(written.any(|line| !line.ends_with(" 0")), "nothing is written yet");
        Ok(())
    })
    .await
}

#[test]
fn a_sweep_gives_a_table_json_and_a_plot_and_leaves_nothing_else() {
    let bench = Bench::new();
    let output = bench.command("--partitions 2,1k --replicas 1,3 --records 5k").output().unwrap();
    let table = String::from_utf8(output.stdout.clone()).unwrap();
    let runs = bench.runs(output);
    let points: Vec<_> =
        runs.iter().map(|run| ["partitions", "replicas"].map(|axis| run["axes"][axis].clone())).collect();
    assert_eq!(points, [[2, 1], [2, 3], [1000, 1], [1000, 3]]);
    assert!(runs.iter().all(|run| counts(run) == [5000.0, 0.0, 0.0] && run["axes"]["brokers"] == 3));
    let written_mib = figure(&runs[1], "mib_per_s") * figure(&runs[1], "write_s");
    assert!((figure(&runs[1], "replicated_mib") / written_mib - 2.0).abs() < 1e-6);

    assert!(table.starts_with("| broker | partitions | replicas | Write (s) |"), "{table}");
    assert_eq!(table.matches("|  klamm |       1000 |        3 |").count(), 3, "{table}");
    assert!(["<svg", "Records/s", "klamm replicas=3"].iter().all(|part| bench.file("klamm-bench.svg").contains(part)));
    assert_eq!(fs::read_dir(&bench.0).unwrap().count(), 2);
}

#[tokio::test]
async fn every_kind_of_load_reads_back_whole_from_a_running_cluster() -> Result<()> {
    let (bench, broker) = (Bench::new(), broker(&["--brokers", "3"]));
    let sweeps = [
        ("--compression none,gzip,snappy,lz4,zstd", 5),
        ("--acks 0,1,all --idempotence true,false --replicas 3", 4),
        ("--partitioning sticky,keyed,round-robin --topics 3 --producers 2,20 --consumers 5", 6),
        ("--batch-size 1,100k --request-size 1,1M --in-flight 1,20", 8),
        ("--rate 100k --linger-ms 0,5 --read during", 2),
        ("--read in-step --producers 2 --replicas 3", 1),
    ];
    for (sweep, points) in sweeps {
        let runs = bench.run(&format!("--bootstrap-server {} --records 1001 {sweep}", broker.bootstrap));
        assert_eq!(runs.iter().map(counts).collect::<Vec<_>>(), vec![[1001.0, 0.0, 0.0]; points], "{sweep}");
    }
    eventually(async || {
        ensure!(bench_topics(&broker).await? == 0, "a topic is left");
        Ok(())
    })
    .await
}

#[test]
fn it_reads_from_a_broker_that_keeps_no_fetch_sessions() {
    let options = "--set max.incremental.fetch.session.cache.slots=0 --partitions 21k --partitioning round-robin";
    assert_eq!(counts(&Bench::new().run(&format!("{options} --records-per-partition 1"))[0]), [21_000.0, 0.0, 0.0]);
}

#[test]
fn a_link_delay_is_part_of_every_acknowledgement_by_all() {
    let run = &Bench::new().run("--link-delay-ms 50 --replicas 2 --rate 100 --records 20")[0];
    assert!(counts(run) == [20.0, 0.0, 0.0] && figure(run, "p50_ms") >= 50.0, "{run}");
}

#[test]
fn sticky_partitioning_fills_batches_and_round_robin_does_not() {
    let runs = Bench::new().run("--partitions 1480 --records 1480 --partitioning sticky,round-robin");
    assert_eq!([&runs[0], &runs[1]].map(|run| figure(run, "batch_bytes")), [16_277.0, 170.0]);
}

#[test]
fn a_failover_under_load_and_two_restarts_lose_and_repeat_nothing() {
    let run = &Bench::new().run("--partitions 30 --rate 2k --records 500 --failover --restart")[0];
    let [verified, lost, repeated] = counts(run);
    assert!(verified > 1000.0 && lost + repeated == 0.0, "{run}");
    assert!(["failover_s", "rejoin_s", "restart_s", "restart_after_kill_s"].iter().all(|key| figure(run, key) > 0.0));
}

#[tokio::test]
async fn records_that_fall_due_during_a_stall_count_its_length() -> Result<()> {
    let (bench, broker) = (Bench::new(), broker(&[]));
    let options = format!("--bootstrap-server {} --rate 1000 --duration 5 --in-flight 1", broker.bootstrap);
    let running = bench.command(&options).spawn()?;
    await_first_record(&broker).await?;
    broker.freeze();
    tokio::time::sleep(Duration::from_secs(1)).await;
    broker.signal(Signal::CONT);
    // One request is held up, but 500 of the 5,000 records wait for over half a second.
    assert!(figure(&bench.runs(running.wait_with_output()?)[0], "p99_ms") > 500.0);
    Ok(())
}

#[tokio::test]
async fn an_interrupted_run_deletes_its_topic() -> Result<()> {
    let (bench, broker) = (Bench::new(), broker(&[]));
    let running =
        bench.command(&format!("--bootstrap-server {} --rate 100 --duration 200", broker.bootstrap)).spawn()?;
    await_first_record(&broker).await?;
    kill_process(Pid::from_child(&running), Signal::INT)?;
    assert!(last_words(running.wait_with_output()?).ends_with("stopped by SIGINT"));
    assert_eq!(bench_topics(&broker).await?, 0);
    Ok(())
}

#[tokio::test]
async fn bad_input_is_one_line_that_names_the_cause() -> Result<()> {
    let (bench, broker, nobody) = (Bench::new(), broker(&["--topic", "theirs"]), quiet_port());
    let on_broker = |options| format!("--bootstrap-server {} {options}", broker.bootstrap);
    let cases = [
        ("--partitions 1,000,000".into(), "expected a whole number from 1"),
        ("--duration soon".into(), "expected seconds"),
        ("--replicas 3 --brokers 2".into(), "--replicas is more than --brokers"),
        ("--replicas 1 --failover".into(), "--failover needs --replicas"),
        ("--output missing/results".into(), "cannot write missing/results.json"),
        ("--set num.partitions=many".into(), "num.partitions"),
        ("--bootstrap-server localhost".into(), "has no port"),
        (format!("--bootstrap-server 127.0.0.1:{nobody}"), "no Kafka broker answers at 127.0.0.1"),
        (on_broker("--failover"), "cannot be used with"),
        ("--link-delay-ms 1 --kafka-classpath libs".into(), "cannot be used with"),
        (on_broker("--partitions 3M"), "klamm.max.partitions"),
        (on_broker("--record-size 2M"), "max.message.bytes"),
        (on_broker("--keep theirs"), "TOPIC_ALREADY_EXISTS"),
    ];
    for (options, cause) in cases {
        let said = last_words(bench.command(&options).output()?);
        assert!(said.starts_with("klamm: ") && said.contains(cause), "{options}: {said}");
    }
    assert_eq!(bench_topics(&broker).await?, 1);
    Ok(())
}
