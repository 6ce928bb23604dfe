//! The binary as people run it: its flags, the order of its settings, its signals, and the starts that it refuses.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use klamm_protocol::PartitionIndex;
use klamm_protocol::messages::describe_configs::{DescribeConfigsRequest, DescribeConfigsResource};
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataResponse};
use klamm_tests::client::Client;
use klamm_tests::klamm;
use klamm_tests::process::{Process, quiet_port};
use rustix::process::Signal;
use tempfile::{TempDir, tempdir};

const TOPIC: i8 = 2;
const BROKER: i8 = 4;

/// The settings of the `server.properties` that comes with Kafka.
const STOCK_FILE: &str = "\
process.roles=broker,controller
node.id=1
controller.quorum.bootstrap.servers=localhost:9093
listeners=PLAINTEXT://:9092,CONTROLLER://:9093
inter.broker.listener.name=PLAINTEXT
advertised.listeners=PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL
num.network.threads=3
num.io.threads=8
socket.send.buffer.bytes=102400
socket.receive.buffer.bytes=102400
socket.request.max.bytes=104857600
log.dirs=/tmp/kraft-combined-logs
num.partitions=1
num.recovery.threads.per.data.dir=2
offsets.topic.replication.factor=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
log.retention.hours=168
log.segment.bytes=1073741824
log.retention.check.interval.ms=300000
";

/// A working directory of a test's own, which also takes the broker's temporary files.
struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempdir().unwrap())
    }

    /// The binary with these arguments, on free ports unless they name some.
    fn klamm(&self, args: &str) -> Command {
        let mut command = klamm!();
        command.current_dir(&self.0).env("TMPDIR", self.0.path()).args(args.split_whitespace());
        if !args.contains("--port") {
            command.args(["--port", "0"]);
        }
        command
    }

    fn start(&self, args: &str) -> Process {
        Process::start(&mut self.klamm(args))
    }

    fn write(&self, name: &str, contents: &str) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn files(&self) -> Vec<String> {
        fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name().display().to_string()).collect()
    }
}

async fn metadata(broker: &Process) -> MetadataResponse {
    let request = MetadataRequest { topics: None, ..Default::default() };
    Client::new(&broker.bootstrap).call_any(12, &request).await.unwrap()
}

async fn advertised(broker: &Process) -> String {
    let only = metadata(broker).await.brokers.remove(0);
    format!("{}:{}", only.host, only.port)
}

async fn setting(broker: &Process, resource_type: i8, name: &str, key: &str) -> String {
    let configuration_keys = Some(vec![key.into()]);
    let resources = vec![DescribeConfigsResource { resource_type, resource_name: name.into(), configuration_keys }];
    let request = DescribeConfigsRequest { resources, ..Default::default() };
    let response = Client::new(&broker.bootstrap).call_any(4, &request).await.unwrap();
    response.results.to_vec()[0].configs[0].value.clone().unwrap()
}

#[track_caller]
fn check_refused(command: &mut Command, status: i32, expected: &[&str]) {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    if let Some(line) = BufReader::new(child.stdout.take().unwrap()).lines().next() {
        child.kill().unwrap();
        child.wait().unwrap();
        panic!("{command:?} printed {line:?}");
    }
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), said.lines().count()), (Some(status), 1), "{said}");
    assert!(said.starts_with("klamm: ") && expected.iter().all(|part| said.contains(part)), "{said}");
}

#[tokio::test]
async fn it_starts_with_no_set_up_and_advertises_the_address_that_was_reached() {
    let scratch = Scratch::new();
    let broker = scratch.start("");
    assert!(broker.bootstrap.starts_with("127.0.0.1:") && broker.http.starts_with("127.0.0.1:"));
    assert_eq!(advertised(&broker).await, broker.bootstrap);
    assert_eq!(scratch.files(), ["klamm-data"]);
    assert!(!broker.log().contains("WARN"), "{}", broker.log());
}

#[tokio::test]
async fn flags_choose_the_ports_the_directory_and_what_is_advertised() {
    let (scratch, port, http_port) = (Scratch::new(), quiet_port(), quiet_port());
    let broker = scratch.start(&format!(
        "serve --host 127.0.0.1 --port {port} --http-port {http_port} --data-dir deep/er --advertise mapped.test:29092"
    ));
    assert_eq!((&broker.bootstrap, &broker.http), (&format!("127.0.0.1:{port}"), &format!("127.0.0.1:{http_port}")));
    assert_eq!(advertised(&broker).await, "mapped.test:29092");
    assert!(broker.log().contains("mapped.test, port 29092"), "{}", broker.log());
    assert_eq!(scratch.files(), ["deep"]);
}

#[test]
fn both_loopbacks_are_served_where_the_machine_has_both() {
    let scratch = Scratch::new();
    let broker = scratch.start("");
    let has_ipv6 = TcpListener::bind("[::1]:0").is_ok();
    for address in [&broker.bootstrap, &broker.http] {
        assert_eq!(TcpStream::connect(address.replace("127.0.0.1", "[::1]")).is_ok(), has_ipv6);
    }
}

#[tokio::test]
async fn flags_beat_variables_which_beat_the_file() {
    let scratch = Scratch::new();
    scratch.write("a.properties", "\u{feff}num.partitions: 2\r\ngroup.max.size 2\r\nmax.connections=\\\r\n  200\r\n");
    let mut command = scratch.klamm("a.properties --set num.partitions=4 --strict");
    let broker = Process::start(command.env("KAFKA_NUM_PARTITIONS", "3").env("KAFKA_CFG_GROUP_MAX_SIZE", "3"));
    for (key, expected) in [
        ("num.partitions", "4"),
        ("group.max.size", "3"),
        ("max.connections", "200"),
        ("group.initial.rebalance.delay.ms", "3000"),
    ] {
        assert_eq!(setting(&broker, BROKER, "1", key).await, expected, "{key}");
    }
}

#[tokio::test]
async fn kafkas_stock_file_works_with_notices_and_no_warning() {
    let scratch = Scratch::new();
    scratch.write("server.properties", STOCK_FILE);
    let broker = scratch.start("server.properties --host 127.0.0.1 --ephemeral");
    assert_eq!(advertised(&broker).await, broker.bootstrap.replace("127.0.0.1", "localhost"));
    let log = broker.log();
    assert!(log.contains(r#""num.io.threads" (from "server.properties", line 10) has no effect"#), "{log}");
    assert!(!log.contains("WARN"), "{log}");
}

#[tokio::test]
async fn a_containers_variables_work_and_unknown_ones_get_a_warning_without_their_value() {
    let scratch = Scratch::new();
    let broker = Process::start(scratch.klamm("--host 127.0.0.1").envs([
        ("CLUSTER_ID", "4L6g3nShT-eMCtK--X86sw"),
        ("KAFKA_BROKER_ID", "7"),
        ("KAFKA_CONTROLLER_QUORUM_VOTERS", "7@localhost:9094"),
        ("KAFKA_CONTROLLER_LISTENER_NAMES", "CONTROLLER"),
        ("KAFKA_LISTENERS", "CONTROLLER://0.0.0.0:9094,PLAINTEXT://0.0.0.0:9092,BROKER://0.0.0.0:9093"),
        ("KAFKA_ADVERTISED_LISTENERS", "PLAINTEXT://localhost:32768,BROKER://kafka:9093"),
        ("KAFKA_LISTENER_SECURITY_PROTOCOL_MAP", "BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT"),
        ("KAFKA_LOG_FLUSH_INTERVAL_MESSAGES", "9223372036854775807"),
        ("KAFKA_PORT", "tcp://10.0.0.1:9092"),
        ("KAFKA_REST_TOKEN", "hunter2"),
    ]));
    let cluster = metadata(&broker).await;
    assert_eq!((cluster.cluster_id.as_deref(), cluster.brokers[0].node_id.0), (Some("4L6g3nShT-eMCtK--X86sw"), 7));
    assert_eq!(advertised(&broker).await, "localhost:32768");
    let log = broker.log();
    let warnings: Vec<_> = log.lines().filter(|line| line.contains("WARN")).collect();
    assert!(matches!(warnings[..], [only] if only.contains("KAFKA_REST_TOKEN")) && !log.contains("hunter2"), "{log}");
}

#[tokio::test]
async fn start_up_topics_exist_at_the_ready_line_and_are_kept_as_they_are() {
    let scratch = Scratch::new();
    for args in ["--topic a:3:1:retention.ms=5000 --topic b --set num.partitions=2", "--topic a:9"] {
        let mut broker = scratch.start(args);
        let topics = metadata(&broker).await.topics.to_vec().into_iter().filter(|topic| !topic.is_internal);
        let counts: Vec<_> = topics.map(|topic| (topic.name.unwrap(), topic.partitions.to_vec().len())).collect();
        assert_eq!(counts, [("a".into(), 3), ("b".into(), 2)]);
        assert_eq!(setting(&broker, TOPIC, "a", "retention.ms").await, "5000");
        assert!(broker.end(Signal::TERM).success());
    }
}

#[test]
fn it_can_be_told_to_end_with_the_pipes_of_its_parent() {
    let scratch = Scratch::new();
    let mut command = scratch.klamm("--ephemeral --brokers 3 --watch-stdin");
    let mut broker = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let ready = BufReader::new(broker.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(ready.starts_with("klamm ready"), "{ready}");
    assert_eq!(fs::read_dir(&scratch.0).unwrap().count(), 1);
    drop((broker.stderr.take(), broker.stdin.take()));
    assert!(broker.wait().unwrap().success());
    assert_eq!(fs::read_dir(&scratch.0).unwrap().count(), 0);
}

#[test]
fn a_signal_stops_it_cleanly_and_an_ephemeral_directory_goes() {
    for signal in [Signal::TERM, Signal::INT] {
        let scratch = Scratch::new();
        let mut broker = scratch.start("--ephemeral --topic a");
        let _idle_clients = [&broker.bootstrap, &broker.http].map(|address| TcpStream::connect(address).unwrap());
        assert_eq!(scratch.files().len(), 1);
        assert_eq!(broker.end(signal).code(), Some(0), "{}", broker.log());
        assert_eq!(scratch.files(), [""; 0]);
    }
}

#[test]
fn a_taken_port_stops_the_start_unless_it_is_the_default_one_for_http() {
    let scratch = Scratch::new();
    let holder = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = holder.local_addr().unwrap();
    for flag in ["--port", "--http-port"] {
        let mut command = scratch.klamm(&format!("--ephemeral {flag} {}", taken.port()));
        check_refused(&mut command, 1, &[&taken.to_string(), "in use"]);
    }
    assert_eq!(scratch.files(), [""; 0]);

    // If this fails, something else holds the port, which does as well.
    let _holder = TcpListener::bind("127.0.0.1:9404");
    let broker = scratch.start(&format!("--port {}", quiet_port()));
    assert_ne!(broker.http, "127.0.0.1:9404");
    assert!(broker.log().contains(&format!("9404 is taken, so HTTP is on {}", broker.http)), "{}", broker.log());
}

#[test]
fn a_directory_that_cannot_be_used_stops_the_start() {
    let scratch = Scratch::new();
    scratch.write("file", "");
    check_refused(&mut scratch.klamm("--data-dir file/data"), 1, &["file/data"]);
    check_refused(scratch.klamm("--ephemeral").env("TMPDIR", "file"), 1, &["temporary directory"]);
    let mut first = scratch.start("");
    check_refused(&mut scratch.klamm(""), 1, &["klamm-data", "locked"]);
    assert!(first.end(Signal::TERM).success());
    check_refused(&mut scratch.klamm("--set klamm.cluster.id=another"), 1, &["another"]);
}

#[test]
fn a_bad_setting_is_named_with_its_origin_and_nothing_is_written() {
    let scratch = Scratch::new();
    scratch.write("bad", "# note\nlog.retention.ms=soon\n");
    for (args, expected) in [
        ("bad", r#"log.retention.ms="soon" (from "bad", line 2)"#),
        ("missing", r#"cannot read "missing""#),
        ("--set num.partitions=0", r#"num.partitions="0" (from --set)"#),
        ("--set listeners=SSL://localhost:0", "ssl.keystore.location"),
        ("--set authorizer.class.name=Mine", "only authorizer"),
        ("--set zookeeper.connect=zk:2181", "ZooKeeper"),
        ("--set process.roles=controller", "serves no clients"),
        ("--topic a/b", "name is invalid"),
        ("--topic a:1:1:retention.ms=soon", "retention.ms"),
    ] {
        check_refused(&mut scratch.klamm(args), 1, &[expected]);
    }
    check_refused(scratch.klamm("").env("KAFKA_NODE_ID", "one"), 1, &["node.id", "KAFKA_NODE_ID"]);
    assert_eq!(scratch.files(), ["bad"]);
}

#[test]
fn a_start_up_topic_that_the_cluster_refuses_stops_the_start() {
    let scratch = Scratch::new();
    check_refused(&mut scratch.klamm("--topic wide:1:3"), 1, &["wide", "eplication factor"]);
    check_refused(&mut scratch.klamm("--topic huge:2147483647"), 1, &["huge", "klamm.max.partitions"]);
}

#[tokio::test]
async fn a_cap_on_replicas_lets_one_node_take_what_was_made_for_three() {
    let scratch = Scratch::new();
    let broker =
        scratch.start("--topic wide:1:3 --set offsets.topic.replication.factor=3 --set klamm.max.replication.factor=1");
    let mut client = Client::new(&broker.bootstrap);
    assert_eq!(client.leader("wide", PartitionIndex(0)).await.unwrap().1.replica_nodes.len(), 1);
    assert_eq!(client.coordinator("group").await.unwrap(), broker.bootstrap);
}

#[test]
fn a_malformed_command_line_is_one_line_too() {
    let scratch = Scratch::new();
    for (args, expected) in [
        ("--prot 1", "--port"),
        ("--port 70000", "70000"),
        ("--set num.partitions", "KEY=VALUE"),
        ("--topic a:none", "PARTITIONS must be"),
        ("--advertise 0.0.0.0", "cannot connect"),
        ("--host=", "--host"),
        ("--ephemeral --data-dir here", "cannot be used with"),
    ] {
        check_refused(&mut scratch.klamm(args), 2, &[expected]);
    }
}

#[test]
fn a_mistyped_setting_is_named_without_its_value() {
    for setting in ["ssl.key.password:hunter2", "ssl.key.password hunter2", "ssl.key.password:hunter2=="] {
        for command in ["serve", "bench"] {
            let output = klamm!().args([command, "--set", setting]).output().unwrap();
            let said = String::from_utf8(output.stderr).unwrap();
            assert_eq!(output.status.code(), Some(2), "{said}");
            assert!(
                said.contains("KEY=VALUE") && said.contains("ssl.key.password") && !said.contains("hunter"),
                "{said}"
            );
        }
    }
}

#[test]
fn a_secret_that_has_slipped_out_of_its_option_is_named_by_its_place() {
    for (args, place) in [
        ("--user alice hunter2", 3),
        ("--user=alice:x bob:hunter2", 2),
        ("--set ssl.key.password= hunter2", 3),
        ("--tls ssl.key.password=hunter2", 2),
        ("ssl.key.password=hunter2 --json", 1),
        ("--set sasl.jaas.config=Module required user_a=hunter2;", 4),
        ("topic list --user admin hunter2", 5),
        ("doctor --http http://admin:hunter2@localhost:1", 3),
        ("doctor --http=admin:hunter2@localhost", 2),
    ] {
        let output = klamm!().args(args.split(' ')).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && !said.contains("hunter"), "{args}: {said}");
        assert!(said.contains(&format!("[word {place}, ")), "{args}: {said}");
    }
}

#[test]
fn a_secret_that_looks_like_an_option_is_not_shown() {
    for args in
        ["--user a --secret", "--user=a: -secret", "topic list --user a --sec=ret", "--set ssl.key.password= --secret"]
    {
        let said = String::from_utf8(klamm!().args(args.split(' ')).output().unwrap().stderr).unwrap();
        assert!(said.contains("must be in one word") && !said.contains("sec"), "{args}: {said}");
    }
}

#[test]
fn the_docs_name_every_flag_of_the_help() {
    let output = klamm!().arg("--help").output().unwrap();
    let help = String::from_utf8(output.stdout).unwrap();
    let flags: Vec<_> = help.lines().filter_map(|line| line.strip_prefix("      --")?.split("  ").next()).collect();
    let page = include_str!("../../docs/configuration.md");
    let listed: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("| `--")?.split('`').next()).collect();
    assert!(output.status.success() && !flags.is_empty());
    assert_eq!(flags.iter().map(|flag| flag.replace(['<', '>'], "")).collect::<Vec<_>>(), listed);
}
