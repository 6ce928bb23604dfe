//! SASL on whole nodes: `--user`, clusters of processes, and what the log says and keeps to itself.

use std::fs;
use std::io::Write;
use std::net::TcpStream;

use anyhow::{Context, Result, ensure};
use klamm::{Cluster, Fault, Settings};
use klamm_protocol::messages::alter_user_scram_credentials::*;
use klamm_protocol::messages::describe_configs::*;
use klamm_protocol::messages::describe_user_scram_credentials::*;
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataResponse};
use klamm_protocol::messages::sasl_authenticate::*;
use klamm_protocol::messages::sasl_handshake::*;
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{ErrorCode, Timestamp};
use klamm_tests::client::{Connection, eventually};
use klamm_tests::klamm;
use klamm_tests::process::{Process, get, status_and_body};
use klamm_tests::workload::produce_request;
use tempfile::NamedTempFile;

use crate::nodes::{BOTH, BROKER, CONTROLLER, Nodes};
use crate::requests::{FIRST, TOPIC};

const PLAIN: &str = "org.apache.kafka.common.security.plain.PlainLoginModule required";
const SCRAM: &str = "org.apache.kafka.common.security.scram.ScramLoginModule required";
const PASSWORD: &str = "hunter2";
/// `alice:hunter2`, for HTTP.
const BASIC: &str = "YWxpY2U6aHVudGVyMg==";

async fn attempt(address: &str, user: &str, password: &str) -> Result<(Connection, ErrorCode)> {
    let mut connection = Connection::open(address).await?;
    connection.call(1, &SaslHandshakeRequest { mechanism: "PLAIN".into() }).await?.error_code.into_result()?;
    let request = SaslAuthenticateRequest { auth_bytes: format!("\0{user}\0{password}").into() };
    let code = connection.call(2, &request).await?.error_code;
    Ok((connection, code))
}

async fn as_alice(address: &str) -> Result<Connection> {
    let (connection, code) = attempt(address, "alice", PASSWORD).await?;
    Ok(code.into_result().map(|()| connection)?)
}

async fn metadata(address: &str) -> Result<MetadataResponse> {
    as_alice(address).await?.call(12, &MetadataRequest { topics: None, ..Default::default() }).await
}

/// With acks=all, once so many replicas are in sync. Gives the leader.
async fn write(address: &str, in_sync: usize) -> Result<i32> {
    let mut builder = BatchBuilder::new();
    builder.push(Timestamp::NONE, None, Some(b"marmalade"));
    let request = produce_request(TOPIC, FIRST, &builder.build(Compression::None));
    eventually(async || {
        let found = metadata(address).await?;
        let partition = found.topics.to_vec().pop().context("no topic")?.partitions.to_vec().remove(0);
        ensure!(partition.isr_nodes.len() == in_sync, "{partition:?}");
        let leader = found.brokers.iter().find(|broker| broker.node_id == partition.leader_id).context("no leader")?;
        let mut connection = as_alice(&format!("{}:{}", leader.host, leader.port)).await?;
        connection.call(12, &request).await?.responses[0].partition_responses[0].error_code.into_result()?;
        Ok(leader.node_id.0)
    })
    .await
}

async fn await_line(process: &Process, words: &str) -> Result<String> {
    eventually(async || process.log().lines().find(|line| line.contains(words)).map(Into::into).context(process.log()))
        .await
}

fn page(process: &Process, path: &str) -> Result<String> {
    let mut stream = TcpStream::connect(&process.http)?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nAuthorization: Basic {BASIC}\r\n\r\n").as_bytes())?;
    let (status, body) = status_and_body(stream)?;
    ensure!(status == 200, "{path}: {status} {body}");
    Ok(body)
}

async fn store_credential(connection: &mut Connection, salted_password: &'static str) -> Result<()> {
    let (name, salt, salted_password) = ("carol".into(), "salt".into(), salted_password.into());
    let upsertions = vec![ScramCredentialUpsertion { name, mechanism: 1, iterations: 4096, salt, salted_password }];
    let response = connection.call(0, &AlterUserScramCredentialsRequest { upsertions, deletions: Vec::new() }).await?;
    Ok(response.results[0].error_code.into_result()?)
}

async fn stored_users(address: &str) -> Result<Vec<String>> {
    let response = as_alice(address).await?.call(0, &DescribeUserScramCredentialsRequest::default()).await?;
    Ok(response.results.into_iter().map(|result| result.user).collect())
}

/// Brokers use SCRAM-SHA-512 among themselves, in sessions that soon run out, and SCRAM-SHA-256 for the quorum.
fn properties(quorum_password: &str) -> Result<NamedTempFile> {
    let file = NamedTempFile::new()?;
    let text = format!(
        "listener.security.protocol.map=PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT
         sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512
         listener.name.controller.sasl.enabled.mechanisms=SCRAM-SHA-256
         sasl.mechanism.inter.broker.protocol=SCRAM-SHA-512
         sasl.mechanism.controller.protocol=SCRAM-SHA-256
         listener.name.plaintext.scram-sha-512.connections.max.reauth.ms=1300
         listener.name.plaintext.plain.sasl.jaas.config={PLAIN} user_alice=\"{PASSWORD}\";
         listener.name.plaintext.scram-sha-512.sasl.jaas.config={SCRAM} \\
             username=\"broker\" password=\"{PASSWORD}-b\";
         listener.name.controller.scram-sha-256.sasl.jaas.config={SCRAM} username=\"voter\" password=\"{quorum_password}\";"
    );
    fs::write(&file, text)?;
    Ok(file)
}

#[tokio::test]
async fn processes_log_in_to_each_other_and_one_with_a_wrong_password_stays_out() -> Result<()> {
    let (right, wrong) = (properties("hunter2-q")?, properties("hunter2-guess")?);
    let mut nodes = Nodes::new(&[BOTH, BOTH, BOTH, BROKER], &format!("{} --topic t:1:3", right.path().display()));
    nodes.args.insert(4, wrong.path().display().to_string());
    nodes.start(&[1, 2, 3]);
    nodes.spawn(4);
    let leader = write(&nodes.address(1), 3).await?;
    await_line(nodes.process(4), "\"voter\" cannot log in with SCRAM-SHA-256").await?;
    await_line(nodes.process(1), "User:voter fails authentication with SCRAM-SHA-256: the password is wrong").await?;
    assert_eq!((metadata(&nodes.address(1)).await?.brokers.len(), get(&nodes.http(4), "/readyz")?.0), (3, 503));

    nodes.kill(leader);
    write(&nodes.address(nodes.other_than(leader)), 2).await?;
    nodes.start(&[leader]);
    write(&nodes.address(leader), 3).await?;
    assert!((1..=4).all(|id| !nodes.process(id).log().contains(PASSWORD)));
    Ok(())
}

#[tokio::test]
async fn processes_with_the_same_users_need_no_other_setting_and_no_acl() -> Result<()> {
    let args = "--user alice:hunter2 --user bob:x --topic t:1:2 --set super.users=User:alice \
                --set authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    let nodes = Nodes::started(&[CONTROLLER, BROKER, BROKER], args);
    write(&nodes.address(2), 2).await?;
    assert_eq!(attempt(&nodes.quorum_address(1), "alice", PASSWORD).await?.1, ErrorCode::SASL_AUTHENTICATION_FAILED);
    Ok(())
}

#[tokio::test]
async fn stored_credentials_outlive_a_crash_and_a_reset_leaves_only_the_users_of_the_start() -> Result<()> {
    let mut cluster =
        Cluster::ephemeral(Settings::default().brokers(3).user("alice", PASSWORD).topic("t:1:3".parse().unwrap()))?;
    let addresses: Vec<_> = cluster.bootstrap().split(',').map(String::from).collect();
    write(&addresses[0], 3).await?;
    eventually(async || store_credential(&mut as_alice(&addresses[0]).await?, "key").await).await?;
    cluster.crash(2)?;
    cluster.restart(&[2])?;
    assert_eq!(stored_users(&addresses[1]).await?, ["carol"]);
    cluster.inject(Fault::Reset { keep_topics: false })?;
    assert!(stored_users(&addresses[0]).await?.is_empty());
    write(&addresses[0], 3).await.map(drop)
}

#[tokio::test]
async fn refusals_are_named_and_no_secret_is_shown() -> Result<()> {
    let line = format!("listener.name.plaintext.plain.sasl.jaas.config={PLAIN} user_bob=\"{PASSWORD}-b\";");
    let args = ["--ephemeral", "--port=0", "--trace", "--topic=t", "--user=alice:hunter2", "--set", &line];
    let process = Process::start(klamm!().args(args));
    let address = &process.bootstrap;
    assert!(process.log().contains("sasl.mechanism=SCRAM-SHA-256\nsasl.username=alice\n"), "{}", process.log());

    let (mut refused, code) = attempt(address, "alice\nforged", "hunter2-guess").await?;
    assert!(code == ErrorCode::SASL_AUTHENTICATION_FAILED && refused.is_closed().await);
    let logged = await_line(&process, r"User:alice\nforged fails authentication with PLAIN").await?;
    assert!(logged.contains("127.0.0.1:"), "{logged}");
    assert!(Connection::open(address).await?.call(12, &MetadataRequest::default()).await.is_err());
    await_line(&process, "it does not use SASL; this listener needs security.protocol=SASL_PLAINTEXT").await?;
    for (bytes, words) in
        [([0x16, 3, 1, 2], "it speaks TLS"), ([0, 0, 0x40, 1], "sasl.server.max.receive.size allows 16384")]
    {
        Connection::open(address).await?.send_bytes(&bytes).await?;
        await_line(&process, words).await?;
    }

    write(address, 1).await?;
    let (mut connection, _) = attempt(address, "bob", "hunter2-b").await?;
    connection.call(2, &SaslAuthenticateRequest { auth_bytes: "\0bob\0hunter2-b".into() }).await?;
    store_credential(&mut connection, "hunter2-salted").await?;
    let own = DescribeConfigsResource { resource_type: 4, resource_name: "1".into(), configuration_keys: None };
    let request = DescribeConfigsRequest { resources: vec![own], include_synonyms: true, ..Default::default() };
    let described = format!("{:?}", connection.call(4, &request).await?.results.to_vec());
    for (shown, witness) in [
        (described, "listener.name.plaintext.plain.sasl.jaas.config"),
        (page(&process, "/metrics")?, "AlterUserScramCredentials"),
        (page(&process, "/api/records?topic=t")?, "marmalade"),
        (process.log(), "salted_password"),
    ] {
        assert!(shown.contains(witness) && !shown.contains(PASSWORD), "{shown}");
    }
    Ok(())
}
