//! The image's scripts, run from the checkout as plain processes. `cargo xtask image` runs them in the image.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use anyhow::{Result, ensure};
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::describe_configs::{DescribeConfigsRequest, DescribeConfigsResource};
use klamm_protocol::messages::metadata::MetadataRequest;
use klamm_tests::client::{Client, eventually};
use klamm_tests::process::{Process, get, quiet_port};
use klamm_tests::tls::{CERTIFICATES, Tls};
use klamm_tests::workload::Producer;
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::{TempDir, tempdir};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};

use crate::requests::*;
use crate::rules::{write, written};

const DOCKER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docker");
const CLUSTER_ID: &str = "4L6g3nShT-eMCtK--X86sw";

/// A directory that stands for a container's files.
struct Container(TempDir);

/// A container's processes. Dropping it kills them all.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        _ = self.0.wait();
    }
}

impl Container {
    fn new() -> Result<Self> {
        Self::with_klamm(env!("CARGO_BIN_EXE_klamm-under-test"))
    }

    fn with_klamm(program: &str) -> Result<Self> {
        let root = tempdir()?;
        symlink(program, root.path().join("klamm"))?;
        Ok(Self(root))
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// With the image's variables, and no others.
    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", format!("{}:{DOCKER}/bin:/usr/bin:/bin", self.path("")));
        command.env("KAFKA_LOG_DIR", self.path("data"));
        command
    }

    /// The image's command, with this directory for `/mnt/shared/config` and `/etc/kafka/secrets`.
    fn run(&self) -> Command {
        let mut command = self.command("bash");
        command.args([
            "-c",
            &include_str!("../../../docker/run")
                .replace("/mnt/shared/config/", &self.path(""))
                .replace("/etc/kafka/secrets/", &self.path("")),
            "run",
        ]);
        command
    }

    fn start(&self, variables: &[(&str, &str)]) -> Process {
        Process::start(self.run().args(["--host", "127.0.0.1", "--port", "0"]).envs(variables.iter().copied()))
    }

    /// The status of a line of shell, and its output, or its errors if it fails.
    fn shell(&self, line: &str) -> (i32, String) {
        let output = self.command("sh").args(["-c", line]).output().unwrap();
        let text = if output.status.success() { output.stdout } else { output.stderr };
        (output.status.code().unwrap(), String::from_utf8(text).unwrap())
    }
}

/// Publishes a port as Docker does, under another number.
async fn publish(port: u16) -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let published = listener.local_addr()?.port();
    tokio::spawn(async move {
        while let Ok((mut outer, _)) = listener.accept().await {
            let Ok(mut inner) = TcpStream::connect(("127.0.0.1", port)).await else { continue };
            tokio::spawn(async move { copy_bidirectional(&mut outer, &mut inner).await });
        }
    });
    Ok(published)
}

async fn topic_setting(bootstrap: &str, topic: &str, name: &str) -> Result<Option<String>> {
    let (resource_name, configuration_keys) = (topic.into(), Some(vec![name.into()]));
    let resources = vec![DescribeConfigsResource { resource_type: 2, resource_name, configuration_keys }];
    let response =
        Client::new(bootstrap).call_any(4, &DescribeConfigsRequest { resources, ..Default::default() }).await?;
    Ok(response.results.to_vec()[0].configs[0].value.clone())
}

/// What `org.testcontainers.kafka.KafkaContainer` 1.21 and 2.0 do, with one `withListener`. Only ports and paths differ.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn testcontainers_starts_it() -> Result<()> {
    let (container, [client, broker, controller, extra, http]) = (Container::new()?, [(); 5].map(|()| quiet_port()));
    let (starter, log) = (container.path("testcontainers_start.sh"), container.path("log"));
    // The order is that of a hash set.
    let listeners = format!(
        "BROKER://0.0.0.0:{broker},CONTROLLER://0.0.0.0:{controller},TC-0://kafka:{extra},PLAINTEXT://0.0.0.0:{client}"
    );
    let mut command = container.command("sh");
    command.args(["-c", &format!("while [ ! -f {starter} ]; do sleep 0.1; done; {starter}")]).envs([
        ("CLUSTER_ID", CLUSTER_ID),
        ("KAFKA_LISTENERS", &listeners),
        (
            "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP",
            "BROKER:PLAINTEXT,TC-0:PLAINTEXT,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        ),
        ("KAFKA_INTER_BROKER_LISTENER_NAME", "BROKER"),
        ("KAFKA_PROCESS_ROLES", "broker,controller"),
        ("KAFKA_CONTROLLER_LISTENER_NAMES", "CONTROLLER"),
        ("KAFKA_NODE_ID", "1"),
        ("KAFKA_CONTROLLER_QUORUM_VOTERS", &format!("1@localhost:{controller}")),
        ("KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR", "1"),
        ("KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS", "1"),
        ("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1"),
        ("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1"),
        ("KAFKA_LOG_FLUSH_INTERVAL_MESSAGES", "9223372036854775807"),
        ("KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS", "0"),
        ("KAFKA_KLAMM_HTTP_PORT", &http.to_string()),
    ]);
    let _running = Running(command.process_group(0).stdout(Stdio::null()).stderr(File::create(&log)?).spawn()?);

    let published = publish(client).await?;
    let advertised = format!("PLAINTEXT://localhost:{published},BROKER://localhost:{broker},TC-0://kafka:{extra}");
    let script = format!("#!/bin/bash\nexport KAFKA_ADVERTISED_LISTENERS={advertised}\n{DOCKER}/run \n");
    // Another process writes it, since a file that this one has had open may be busy when it is run.
    let copy =
        format!("printf '%s' '{script}' > {starter}.new && chmod 777 {starter}.new && mv {starter}.new {starter}");
    assert_eq!(container.shell(&copy).0, 0);
    let logged = eventually(async || {
        let text = fs::read_to_string(&log)?;
        ensure!(text.contains("Transitioning from RECOVERY to RUNNING") && text.contains("Kafka Server started"), text);
        Ok(text)
    });
    let logged = logged.await?;
    assert!(!logged.contains("WARN"), "{logged}");

    // From here on nothing is tried twice. Another address of loopback is reached only on every interface.
    assert_eq!(get(&format!("127.0.0.2:{http}"), "/readyz")?.0, 200);
    let bootstrap = format!("localhost:{published}");
    assert_eq!(Client::new(&bootstrap).coordinator("g").await?, bootstrap);
    let inside = metadata(&format!("127.0.0.2:{extra}")).await?;
    assert_eq!((&*inside.brokers[0].host, inside.cluster_id.as_deref()), ("kafka", Some(CLUSTER_ID)));
    assert_eq!(container.shell(&format!("kafka-topics.sh --bootstrap-server {bootstrap} --create --topic t")).0, 0);
    let mut producer = Producer::new(&bootstrap, TOPIC, FIRST).await?;
    producer.send(10, 100).await?;
    producer.verify().await
}

/// The variables are those of the TLS example that comes with `apache/kafka`.
#[tokio::test]
async fn stores_and_their_passwords_are_found_among_the_secrets() -> Result<()> {
    let container = Container::new()?;
    fs::copy(format!("{CERTIFICATES}/server.p12"), container.path("kafka.keystore.jks"))?;
    fs::copy(format!("{CERTIFICATES}/ca.p12"), container.path("kafka.truststore.jks"))?;
    fs::write(container.path("creds"), "\u{feff}changeit\r\n")?;
    let mut variables = [
        ("KAFKA_LISTENERS", "SSL://:9093"),
        ("KAFKA_SSL_KEYSTORE_FILENAME", "kafka.keystore.jks"),
        ("KAFKA_SSL_TRUSTSTORE_FILENAME", "kafka.truststore.jks"),
        ("KAFKA_SSL_CLIENT_AUTH", "required"),
        ("KAFKA_SSL_KEYSTORE_CREDENTIALS", "creds"),
        ("KAFKA_SSL_TRUSTSTORE_CREDENTIALS", "creds"),
        ("KAFKA_SSL_KEY_CREDENTIALS", "creds"),
    ];
    let process = container.start(&variables);
    let mut connection = Tls::new(CERTIFICATES, Some(["node.pem", "node.key"]))?.open(&process.bootstrap).await?;
    assert_eq!(connection.call(12, &MetadataRequest::default()).await?.brokers.len(), 1);
    let stores =
        format!("ssl.truststore.location={CERTIFICATES}/ca.pem\nssl.keystore.location={CERTIFICATES}/server.p12");
    fs::write(container.path("client"), format!("security.protocol=SSL\n{stores}\nssl.keystore.password=changeit"))?;
    let (address, file) = (&process.bootstrap, container.path("client"));
    let list = format!("kafka-topics.sh --list --bootstrap-server {address} --command-config {file}");
    assert_eq!(container.shell(&list).0, 0);
    assert!(!process.log().contains("WARN"), "{}", process.log());

    variables[6].1 = "absent";
    let refusal = Process::spawn(container.run().envs(variables)).await_refusal();
    assert!(refusal.contains("absent: No such file"), "{refusal}");
    Ok(())
}

#[test]
fn only_a_container_with_no_word_on_listeners_advertises_localhost() -> Result<()> {
    let container = Container::with_klamm("/bin/echo")?;
    let options = |command: &mut Command| String::from_utf8(command.output().unwrap().stdout).unwrap();
    let default = "--container --host 0.0.0.0 --set advertised.listeners=PLAINTEXT://localhost:9092 --strict\n";
    assert_eq!(options(container.run().arg("--strict").env("KAFKA_NUM_PARTITIONS", "3")), default);
    for variable in ["KAFKA_LISTENERS", "KAFKA_CFG_ADVERTISED_LISTENERS"] {
        assert_eq!(options(container.run().env(variable, "A://:1")), "--container --host 0.0.0.0\n");
    }
    Ok(())
}

#[tokio::test]
async fn it_takes_a_mounted_file_a_list_of_topics_and_the_variables_of_quarkus() -> Result<()> {
    let container = Container::new()?;
    fs::write(container.path("server.properties"), "num.partitions=4\r\nlog.retention.ms=1000\r\n")?;
    let process = container.start(&[
        ("KAFKA_LOG_RETENTION_MS", "2000"),
        ("KAFKA_CREATE_TOPICS", " a:2:1, b:3:1:compact,\r\n c,"),
        ("KAFKA_GROUP_COORDINATOR_REBALANCE_PROTOCOLS", "classic,consumer,share"),
        ("KAFKA_UNSTABLE_API_VERSIONS_ENABLE", "true"),
        ("KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR", "1"),
    ]);
    for (topic, count) in [("a", 2), ("b", 3), ("c", 4)] {
        assert_eq!(partitions(&process.bootstrap, topic).await?.len(), count);
    }
    assert_eq!(topic_setting(&process.bootstrap, "b", "cleanup.policy").await?.as_deref(), Some("compact"));
    assert_eq!(topic_setting(&process.bootstrap, "a", "retention.ms").await?.as_deref(), Some("2000"));
    assert!(!process.log().contains("WARN"), "{}", process.log());
    assert!(fs::read_dir(container.path("data"))?.next().is_some());
    drop(process);

    let process =
        container.start(&[("KAFKA_CREATE_TOPICS", "d:1:1:compact,delete;e"), ("KAFKA_CREATE_TOPICS_SEPARATOR", ";")]);
    assert_eq!(topic_setting(&process.bootstrap, "d", "cleanup.policy").await?.as_deref(), Some("compact,delete"));
    let refusal = container.run().env("KAFKA_CREATE_TOPICS", "a:many:1").output()?;
    assert!(!refusal.status.success() && String::from_utf8(refusal.stderr)?.contains("PARTITIONS must be a number"));
    Ok(())
}

#[test]
fn a_node_that_may_be_behind_a_port_mapping_says_how_to_advertise_it() -> Result<()> {
    for (variable, is_told) in [("KAFKA_LISTENERS", true), ("KAFKA_ADVERTISED_LISTENERS", false)] {
        let container = Container::new()?;
        let process = Process::start(container.run().args(["--port", "0"]).env(variable, "PLAINTEXT://kafka:9092"));
        assert_eq!(process.log().contains("with --advertise or KAFKA_ADVERTISED_LISTENERS"), is_told);
    }
    Ok(())
}

#[tokio::test]
async fn more_partitions_are_written_than_a_container_may_open_files() -> Result<()> {
    let container = Container::new()?;
    let line = "ulimit -n 200 && exec klamm --port 0 --topic t:400 --set klamm.log.shared.bytes=0";
    let process = Process::start(container.command("sh").args(["-c", line]));
    let request = write(&(0..400).collect::<Vec<_>>());
    for offset in 0..2 {
        let response = Client::new(&process.bootstrap).call_any(12, &request).await?;
        assert_eq!(written(&response), (0..400).map(|index| (index, ErrorCode::NONE, offset)).collect::<Vec<_>>());
    }
    Ok(())
}

#[tokio::test]
async fn the_tools_answer_as_health_checks_and_init_containers_expect() -> Result<()> {
    let container = Container::new()?;
    let process = container.start(&[("CLUSTER_ID", CLUSTER_ID)]);
    let address = &process.bootstrap.replace("127.0.0.1", "localhost");
    let tool = |line: &str| container.shell(&format!("{line} --bootstrap-server={address}"));
    let topics = |line: &str| tool(&format!("kafka-topics.sh {line}"));

    assert_eq!(topics("--list --exclude-internal"), (0, String::new()));
    let create = "--create --topic a.b --partitions 3 --replication-factor=1 --config retention.ms=5000";
    assert_eq!([topics(create).0, topics(create).0, topics(&format!("{create} --if-not-exists")).0], [0, 1, 0]);
    assert_eq!(partitions(address, "a.b").await?.len(), 3);
    assert_eq!(topic_setting(address, "a.b", "retention.ms").await?.as_deref(), Some("5000"));
    assert_eq!([topics("--create --topic c").0, topics("--create --topic d --replication-factor 2").0], [0, 1]);
    assert_eq!(topics("--list --exclude-internal"), (0, "a.b\nc\n".into()));
    assert_eq!(topics("--list --topic 'a.*'"), (0, "a.b\n".into()));
    assert_eq!(topics("--list --topic 'c, a.b'"), (0, "a.b\nc\n".into()));
    assert_eq!([topics("--list --topic '['").0, topics("--create --topic e --topic f").0], [1, 1]);
    assert_eq!([topics("--create --topic -g").0, topics("--delete --topic -g").0], [0, 0]);
    assert_eq!([topics("--describe --topic c").0, topics("--delete --topic c").0], [0, 0]);
    assert_eq!([topics("--describe --topic c").0, topics("--delete --topic c --if-exists").0], [1, 0]);
    assert_eq!(tool("kafka-cluster.sh cluster-id"), (0, format!("Cluster ID: {CLUSTER_ID}\n")));
    assert_eq!(tool("kafka-broker-api-versions.sh"), (0, format!("{address} (id: 1 rack: null) -> (\n)\n")));
    assert_eq!(container.shell(&format!("kafka-topics.sh --list --bootstrap-server PLAINTEXT://{address}")).0, 0);

    for (line, expected) in [("--alter", "does not take '--alter'"), ("", "exactly one"), ("--create", "needs --topic")]
    {
        assert!(matches!(topics(line), (1, said) if said.contains(expected)), "{line}");
    }
    assert_eq!(
        container.shell("kafka-topics.sh --list"),
        (1, "kafka-topics.sh: --bootstrap-server must be given\n".into())
    );
    Ok(())
}

#[tokio::test]
async fn the_tools_wait_for_a_broker_and_fail_if_none_comes() -> Result<()> {
    let (container, port) = (Container::new()?, quiet_port());
    let (server, file) = (format!("127.0.0.1:{port}"), container.path("client.properties"));
    fs::write(&file, "default.api.timeout.ms = 0\r\n")?;
    for line in ["kafka-topics.sh --list", "kafka-cluster.sh cluster-id", "kafka-broker-api-versions.sh"] {
        let (status, said) = container.shell(&format!("{line} --bootstrap-server {server} --command-config {file}"));
        assert!(status == 1 && said.contains(&server), "{line}: {status} {said}");
    }

    // Its first try meets a port that is no broker's yet.
    let early = TcpListener::bind(&server).await?;
    let mut command = container.command("kafka-topics.sh");
    command.args(["--create", "--topic", TOPIC, "--bootstrap-server", &server]).stdout(Stdio::null());
    let mut waiting = Running(command.process_group(0).spawn()?);
    drop((early.accept().await?, early));
    let process =
        Process::start(container.run().args(["--host", "127.0.0.1", "--http-port", "0", "--port", &port.to_string()]));
    assert!(waiting.0.wait()?.success());
    assert_eq!(partitions(&process.bootstrap, TOPIC).await?.len(), 1);
    Ok(())
}
