//! TLS on whole nodes: `--tls`, a cluster of processes, and clients at the wrong kind of port.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result, ensure};
use klamm::{Cluster, Settings};
use klamm_protocol::messages::alter_configs::*;
use klamm_protocol::messages::describe_configs::*;
use klamm_protocol::messages::describe_quorum::{AskedTopicData, DescribeQuorumRequest};
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataResponse};
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::wire::Records;
use klamm_protocol::{Offset, Timestamp};
use klamm_tests::client::{Connection, eventually};
use klamm_tests::klamm;
use klamm_tests::process::{Process, get, quiet_port};
use klamm_tests::tls::{CERTIFICATES, Tls};
use klamm_tests::workload::{fetch_request, produce_request};
use rustix::process::Signal;
use tempfile::{NamedTempFile, tempdir};

use crate::faults::http::{fault, start};
use crate::nodes::{BOTH, Nodes};
use crate::requests::{FIRST, TOPIC};

async fn metadata(connection: Result<Connection>) -> Result<MetadataResponse> {
    connection?.call(12, &MetadataRequest { topics: None, ..Default::default() }).await
}

/// The leader of the first partition once this many are in sync, and a connection to it.
async fn leader(tls: &Tls, address: &str, in_sync: usize) -> Result<(i32, Connection)> {
    let found = metadata(tls.open(address).await).await?;
    let partition = found.topics.to_vec().pop().context("no topic")?.partitions.to_vec().remove(0);
    ensure!(partition.isr_nodes.len() == in_sync, "{partition:?}");
    let broker = found.brokers.iter().find(|broker| broker.node_id == partition.leader_id).context("no leader")?;
    Ok((broker.node_id.0, tls.open(&format!("{}:{}", broker.host, broker.port)).await?))
}

/// Many times what TLS puts in one record.
fn value() -> Vec<u8> {
    (0..700_000).map(|index| (index % 251) as u8).collect()
}

/// With acks=all. Gives the leader.
async fn write(tls: &Tls, address: &str, in_sync: usize) -> Result<i32> {
    let mut builder = BatchBuilder::new();
    builder.push(Timestamp::NONE, None, Some(&value()));
    let request = produce_request(TOPIC, FIRST, &builder.build(Compression::None));
    eventually(async || {
        let (id, mut connection) = leader(tls, address, in_sync).await?;
        connection.call(12, &request).await?.responses[0].partition_responses[0].error_code.into_result()?;
        Ok(id)
    })
    .await
}

async fn check_read(tls: &Tls, address: &str, in_sync: usize) -> Result<()> {
    eventually(async || {
        let (_, mut connection) = leader(tls, address, in_sync).await?;
        let response = connection.call(12, &fetch_request(TOPIC, FIRST, Offset(0))).await?;
        let records = &response.responses[0].partitions[0].records;
        // The record's count of headers comes after its value.
        ensure!(matches!(records, Some(Records::Bytes(bytes)) if bytes.ends_with(&[value(), vec![0]].concat())));
        Ok(())
    })
    .await
}

async fn await_line(process: &Process, words: &str) -> Result<String> {
    eventually(async || {
        let log = process.log();
        Ok(log.lines().find(|line| line.contains(words)).with_context(|| format!("no {words:?} in {log}"))?.into())
    })
    .await
}

#[tokio::test]
async fn the_local_ca_outlives_restarts_and_new_names() -> Result<()> {
    let directory = tempdir()?;
    let serve = |args: &[&str]| {
        Process::start(
            klamm!().args(["--tls", "--port", "0", "--topic", TOPIC, "--data-dir"]).arg(directory.path()).args(args),
        )
    };
    let (mut first, files) = (serve(&[]), directory.path().join("tls"));
    for name in ["client.properties", "librdkafka.properties"] {
        let text = fs::read_to_string(files.join(name))?;
        assert!(first.log().contains(&text), "{}", first.log());
        assert!(text.contains("security.protocol=SSL\n") && text.contains(&format!("={}/ca.pem\n", files.display())));
    }
    for name in ["ca.key", "server.pem", "client.pem"] {
        assert_eq!(files.join(name).metadata()?.permissions().mode() & 0o777, 0o600);
    }
    let (tls, issued) = (Tls::new(&files, None)?, fs::read(files.join("server.pem"))?);
    write(&tls, &first.bootstrap, 1).await?;
    for (host, is_named) in [("localhost", true), ("::1", true), ("kafka.test", false)] {
        assert_eq!(tls.open_as(host, &first.bootstrap).await.is_ok(), is_named, "{host}");
    }
    first.end(Signal::KILL);

    let mut second = serve(&[]);
    check_read(&tls, &second.bootstrap, 1).await?;
    assert_eq!(fs::read(files.join("server.pem"))?, issued);
    second.end(Signal::TERM);

    let third = serve(&["--advertise", "kafka.test"]);
    assert_eq!(metadata(tls.open_as("kafka.test", &third.bootstrap).await).await?.brokers[0].host, "kafka.test");
    Ok(())
}

#[test]
fn a_ca_or_a_key_that_klamm_did_not_make_is_refused_and_kept() -> Result<()> {
    let others = concat!(env!("CARGO_MANIFEST_DIR"), "/certificates/");
    for (name, other, words) in [("ca.pem", "ca.pem", "did not make"), ("ca.key", "node.key", "is not ca.pem's")] {
        let directory = tempfile::tempdir()?;
        let start = || Cluster::start(Settings::default().tls(true).port(0).data_dir(&directory));
        start()?.stop()?;
        let files = directory.path().join("tls");
        fs::copy(format!("{others}{other}"), files.join(name))?;
        let (before, error) = (crate::refusals::contents(&files), start().err().expect(name).to_string());
        assert!(error.contains(words), "{error}");
        assert_eq!(crate::refusals::contents(&files), before);
    }
    Ok(())
}

#[tokio::test]
async fn the_library_has_tls_too_and_its_client_certificate_gets_in() -> Result<()> {
    let controller = format!("127.0.0.1:{}", quiet_port());
    let settings = Settings::default().tls(true).set("ssl.client.auth", "required").port(quiet_port());
    let settings = settings.set("listeners", format!("PLAINTEXT://localhost:1,C://{controller}"));
    let cluster = Cluster::ephemeral(settings.set("controller.listener.names", "C"))?;
    let (files, address) = (cluster.certificates().unwrap(), cluster.bootstrap());
    assert!(metadata(Tls::new(files, None)?.open(&address).await).await.is_err());
    let client = Tls::new(files, Some(["client.pem"; 2]))?;
    metadata(client.open(&address).await).await?;
    let refusal = client.open(&controller).await?.receive_frame().await.unwrap_err().to_string();
    assert!(refusal.contains("UnknownCA"), "{refusal}");
    assert!(fs::read_to_string(files.join("client.properties"))?.contains("ssl.keystore.location="));
    Ok(())
}

#[tokio::test]
async fn three_nodes_in_a_process_keep_their_console_and_faults_and_leave_no_port_open() -> Result<()> {
    let directory = tempdir()?;
    let args = "--tls --brokers 3 --port 0 --topic t:1:3 --set klamm.faults.delay.ms=1 --data-dir";
    let process = Process::start(klamm!().args(args.split(' ')).arg(directory.path()));
    let (tls, addresses) =
        (Tls::new(directory.path().join("tls"), None)?, Vec::from_iter(process.bootstrap.split(',')));
    let old = write(&tls, addresses[0], 3).await?;
    assert!(get(&process.http, "/api/records?topic=t")?.1.contains(r#""offset":0"#));
    assert_eq!(fault(&process, &format!("crash {old}")).0, 0);
    check_read(&tls, addresses[old as usize % 3], 2).await?;
    assert_eq!(fault(&process, "reset").0, 0);
    assert!(get(&process.http, "/api/records?topic=t")?.1.contains(r#""records":[]"#));
    assert!(!process.log().contains("TLS has failed"), "{}", process.log());

    let (_, mut connection) = leader(&tls, addresses[0], 3).await?;
    let asked = AskedTopicData { topic_name: "__cluster_metadata".into(), partitions: vec![Default::default()] };
    let quorum = connection.call(2, &DescribeQuorumRequest { topics: vec![asked] }).await?;
    for listener in quorum.nodes.iter().flat_map(|node| &node.listeners) {
        let address = format!("{}:{}", listener.host, listener.port);
        assert!(metadata(Connection::open(&address).await).await.is_err());
    }
    await_line(&process, "listener CONTROLLER: it is a plaintext client on a TLS port").await.map(drop)
}

#[tokio::test]
async fn processes_replicate_and_elect_over_mutual_tls() -> Result<()> {
    let directory = tempdir()?;
    let keystore = |name: &str| -> Result<String> {
        let [key, chain] = ["key", "pem"].map(|kind| fs::read(format!("{CERTIFICATES}/{name}.{kind}")));
        fs::write(directory.path().join(name), [key?, chain?].concat())?;
        Ok(format!(" --set ssl.keystore.location={}", directory.path().join(name).display()))
    };
    let common = format!(
        "--topic t:1:3 --set listener.security.protocol.map=PLAINTEXT:SSL,CONTROLLER:SSL --set ssl.client.auth=required \
         --set ssl.truststore.location={CERTIFICATES}/ca.pem"
    );
    let mut nodes = Nodes::new(&[BOTH; 3], &common);
    for (id, name) in [(1, "server"), (2, "node"), (3, "node")] {
        nodes.args.insert(id, common.clone() + &keystore(name)?);
    }
    nodes.start_all();
    // Handshakes that never end must hold up no peer.
    let mut stalled = Vec::new();
    for address in (1..=3).flat_map(|id| [nodes.address(id), nodes.quorum_address(id)]) {
        stalled.push(Connection::open(&address).await?);
        stalled.last_mut().unwrap().send_bytes(&[0x16, 3, 1]).await?;
    }
    let tls = Tls::new(CERTIFICATES, Some(["alice.pem", "alice.key"]))?;
    let old = write(&tls, &nodes.address(1), 3).await?;
    nodes.kill(old);
    let other = nodes.other_than(old);
    check_read(&tls, &nodes.address(other), 2).await?;

    let trusted = nodes.args.insert(old, common + &keystore("stranger")?).unwrap();
    nodes.spawn(old);
    // Of the two that are left, only the active controller is sure to dial it.
    let active = nodes.active_controller().await?;
    let line = await_line(nodes.process(active), "listener CONTROLLER: TLS has failed").await?;
    assert!(line.contains("truststore holds neither the client's certificate"), "{line}");
    await_line(nodes.process(active), "cannot reach the node at 127.0.0.1").await?;
    nodes.kill(old);
    nodes.args.insert(old, trusted);
    nodes.start(&[old]);
    write(&tls, &nodes.address(old), 3).await.map(drop)
}

#[tokio::test]
async fn each_kind_of_client_at_the_wrong_port_is_named_in_one_line() -> Result<()> {
    let (secure, controller) = (quiet_port(), quiet_port());
    let process = Process::start(
        klamm!().args(["--ephemeral", "--http-port", "0"]).args(
            [
                format!("listeners=PLAINTEXT://127.0.0.1:0,SSL://127.0.0.1:{secure},C://127.0.0.1:{controller}"),
                "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,C:PLAINTEXT".into(),
                "controller.listener.names=C".into(),
                format!("listener.name.ssl.ssl.keystore.location={CERTIFICATES}/server.p12"),
                "listener.name.ssl.ssl.keystore.password=changeit".into(),
            ]
            .map(|setting| format!("--set={setting}")),
        ),
    );
    let ([secure, controller], tls) =
        ([secure, controller].map(|it| format!("127.0.0.1:{it}")), Tls::new(CERTIFICATES, None)?);
    // A health check is nobody's fault.
    drop(Connection::open(&secure).await?);
    metadata(tls.open(&secure).await).await?;
    assert!(metadata(Connection::open(&secure).await).await.is_err());
    await_line(&process, "a plaintext client on a TLS port; give it security.protocol=SSL").await?;
    assert!(tls.open(&process.bootstrap).await.is_err());
    await_line(&process, "a TLS client on a plaintext port").await?;
    assert!(tls.open(&controller).await.is_err());
    await_line(&process, "speaks TLS, and this controller listener is plaintext").await?;
    let log = process.log();
    assert!(log.matches("WARN").count() == 3 && !log.contains("changeit"), "{log}");
    Ok(())
}

#[tokio::test]
async fn a_client_listener_serves_neither_raft_nor_kafkas_controller_calls() -> Result<()> {
    let process = start("--set listeners=PLAINTEXT://localhost:0,C://localhost:0 --set controller.listener.names=C");
    let intruder = format!(
        "--ephemeral --port 0 --set node.id=2 --set process.roles=broker --set controller.quorum.voters=1@{}",
        process.bootstrap
    );
    let _intruder = Process::spawn(klamm!().args(intruder.split(' ')));
    await_line(&process, "takes this client listener for a controller's").await?;
    // Vote, the quorum's epochs, AlterPartition, Envelope, FetchSnapshot, registrations, heartbeats and producer ids.
    for key in [52, 53, 54, 56, 58, 59, 62, 63, 67, 70] {
        let mut connection = Connection::open(&process.bootstrap).await?;
        connection.send_bytes(&[0, 0, 0, 11, 0, key, 0, 0, 0, 0, 0, 1, 0, 0, 0]).await?;
        assert!(connection.is_closed().await, "API {key}");
    }
    assert_eq!(metadata(Connection::open(&process.bootstrap).await).await?.brokers.len(), 1);
    Ok(())
}

#[tokio::test]
async fn no_key_and_no_password_is_shown() -> Result<()> {
    let [key, chain] = ["server-aes.key", "server.pem"].map(|it| fs::read_to_string(format!("{CERTIFICATES}/{it}")));
    let (key, chain, file) = (key?, chain?, NamedTempFile::new()?);
    let is_discreet = |shown: &str| !key.lines().chain(["changeit"]).any(|secret| shown.contains(secret));
    let spawn = |line_end: &str| -> Result<Process> {
        let [key, chain] = [&key, &chain].map(|pem| pem.trim().replace('\n', line_end));
        let text = format!(
            "listeners=SSL://localhost:0\nssl.keystore.key={key}\nssl.keystore.certificate.chain={chain}
             listener.name.ssl.ssl.key.password=changeit\nplugin.keystore.password=changeit"
        );
        fs::write(&file, text)?;
        Ok(Process::spawn(klamm!().args(["--trace", "--ephemeral", "--port=0"]).arg(file.path())))
    };
    let mut cut_up = spawn("\n")?;
    assert!(cut_up.await_refusal().contains("the PEM at line 2 is cut up") && is_discreet(&cut_up.log()));

    let mut process = spawn(" \\\n")?;
    process.await_ready();
    let mut connection = Tls::new(CERTIFICATES, None)?.open(&process.bootstrap).await?;
    let own = DescribeConfigsResource { resource_type: 4, resource_name: "1".into(), configuration_keys: None };
    let request = DescribeConfigsRequest { resources: vec![own], include_synonyms: true, ..Default::default() };
    let described = format!("{:?}", connection.call(4, &request).await?.results.to_vec());
    let configs = vec![AlterableConfig { name: "listener.name.ssl.ssl.keystore.key".into(), value: Some(key.clone()) }];
    let resources = vec![AlterConfigsResource { resource_type: 4, resource_name: "1".into(), configs }];
    let altered = format!("{:?}", connection.call(2, &AlterConfigsRequest { resources, validate_only: false }).await?);
    await_line(&process, "listener.name.ssl.ssl.keystore.key").await?;
    for (shown, witness) in [
        (described, "plugin.keystore.password"),
        (altered, "ssl.keystore.key"),
        (get(&process.http, "/metrics")?.1, "AlterConfigs"),
        (get(&process.http, "/api/cluster")?.1, "nodes"),
        (process.log(), "plugin.keystore.password"),
    ] {
        assert!(shown.contains(witness) && is_discreet(&shown), "{shown}");
    }
    Ok(())
}

#[test]
fn what_cannot_be_honoured_stops_the_start_and_leaves_no_directory() {
    for (args, words) in [
        ("--set principal.builder.class=my.Builder", "principal.builder.class"),
        ("--set listener.name.a.ssl.keystore.type=PKCS11", "PKCS12 or PEM"),
        ("--set security.providers=my.Provider", "no Java classes"),
        ("--set config.providers=file --set ssl.key.password=${file:/hunter2:key}", "give the value itself"),
        ("--set listeners=SSL://localhost:0 --set listener.name.SSL.ssl.client.auth=required", "listener.name.ssl.ssl"),
        ("--tls --set ssl.keystore.location=a.p12", "--tls makes a key of its own"),
        ("--tls --set ssl.cipher.suites=NONE", "TLS_AES_128_GCM_SHA256"),
        ("--tls --set process.roles=broker --set controller.quorum.voters=2@localhost:1", "a CA of its own"),
        ("--set listeners=SSL://localhost:0 --set ssl.keystore.key=hunter2", "ssl.keystore.certificate.chain"),
    ] {
        let directory = tempdir().unwrap();
        let mut process = Process::spawn(klamm!().current_dir(&directory).args(["--port", "0"]).args(args.split(' ')));
        let refusal = process.await_refusal();
        assert!(refusal.contains(words) && !process.log().contains("hunter2"), "{refusal}");
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 0, "{args}");
    }
}
