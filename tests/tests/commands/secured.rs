//! The commands against listeners with TLS and SASL, and under a quota.

use std::fs;

use klamm::Settings;
use klamm_protocol::messages::alter_client_quotas::*;
use klamm_tests::client::Client;
use tempfile::tempdir;

use crate::shell::{Outcome, Shell};

/// It has what JAAS must escape, and a colon.
const PASSWORD: &str = r#"s3"cr\t:;é"#;

#[test]
fn options_or_a_file_get_every_command_past_tls_and_sasl() {
    let shell = Shell::with(2, "t:2", Settings::default().tls(true).user("ann", PASSWORD).user("bob", "plain"));
    let (ca, home) = (shell.cluster.certificates().unwrap().join("ca.pem").display().to_string(), tempdir().unwrap());
    let access = format!("--ca-file {ca} --user ann:{PASSWORD}");
    shell.feed(&format!("produce t --key k {access}"), "one\ntwo\n").text();
    for mechanism in ["PLAIN", "SCRAM-SHA-512"] {
        let read = shell.run(&format!("consume t --until end {access} --sasl-mechanism {mechanism}"));
        assert_eq!(read.text(), "one\ntwo\n");
    }
    shell.run(&format!("group reset g --topic t --to start {access}")).text();

    let file = home.path().join("client.properties");
    let jaas = r#"org.apache.kafka.common.security.plain.PlainLoginModule required \
        username="bob" password="plain";"#;
    let lines = format!(
        "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config={jaas}\nssl.truststore.location={ca}\nacks=1\n"
    );
    for text in [lines.clone(), format!("\u{feff}{}", lines.replace('\n', "\r\n"))] {
        fs::write(&file, text).unwrap();
        for (command, rows) in [("topic list", 1), ("group list", 1), ("cluster", 1)] {
            assert_eq!(shell.run(&format!("{command} --json --command-config {}", file.display())).json().len(), rows);
        }
    }
    let mut bench = shell.command(&format!("bench --records 10 {access}"));
    assert!(bench.current_dir(&home).output().unwrap().status.success());

    let list = |options: &str| shell.run(&format!("topic list {options}"));
    list("").check_fails(5, &["if it needs TLS, give --ca-file"]);
    list(&format!("--ca-file {ca}")).check_fails(1, &["needs a login with SASL", "SCRAM-SHA-256", "--user"]);
    list("--user ann:x --ca-file nothing.pem").check_fails(1, &["--ca-file", "nothing.pem"]);
    list(&format!("--command-config {} --user bob:wrong", file.display()))
        .check_fails(1, &["cannot log in with PLAIN"]);
    fs::write(&file, "security.protocol=SSL").unwrap();
    list(&format!("--command-config {}", file.display())).check_fails(1, &["the truststore holds neither"]);
    let refused = list("--user hunter2");
    assert!(!String::from_utf8_lossy(&refused.0.stderr).contains("hunter2"));
    refused.check_fails(1, &["NAME:PASSWORD"]);
    let said = Outcome::of(shell.command(&format!("bench --ca-file {ca}")).current_dir(&home)).0.stderr;
    assert!(String::from_utf8_lossy(&said).contains("needs a login with SASL"));
}

#[test]
fn a_client_certificate_is_asked_for_by_name() {
    let shell = Shell::with(1, "t", Settings::default().tls(true).set("ssl.client.auth", "required"));
    let directory = shell.cluster.certificates().unwrap().display();
    assert_eq!(shell.run(&format!("topic list --json --command-config {directory}/client.properties")).json().len(), 1);
    let without = shell.run(&format!("topic list --ca-file {directory}/ca.pem"));
    assert!(!without.0.status.success() && String::from_utf8_lossy(&without.0.stderr).contains("certificate"));

    let open = Shell::new("");
    open.run("cluster --user ann:secret").check_fails(1, &["does not use SASL"]);
    open.run(&format!("cluster --ca-file {directory}/ca.pem")).check_fails(5, &["plaintext listener"]);
}

#[test]
fn a_missing_right_is_explained() {
    let authorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
    let shell = Shell::with(1, "t", Settings::default().user("ann", "pw").set("authorizer.class.name", authorizer));
    for command in ["consume t --until end", "topic describe t", "topic create u", "group describe g"] {
        shell.run(&format!("{command} --user ann:pw")).check_fails(1, &["_AUTHORIZATION_FAILED", "the ACLs"]);
    }
}

#[tokio::test]
async fn consume_reads_everything_through_throttles() {
    let shell = Shell::with(1, "t", Settings::default().set("quota.window.num", "2"));
    let line = "x".repeat(599) + "\n";
    (0..2).for_each(|_| drop(shell.feed("produce t", &line).text()));
    let entity = vec![AskedEntityData { entity_type: "user".into(), entity_name: None }];
    let ops = vec![OpData { key: "consumer_byte_rate".into(), value: 1000.0, remove: false }];
    let request = AlterClientQuotasRequest { entries: vec![AskedEntryData { entity, ops }], validate_only: false };
    let reply = Client::new(&shell.bootstrap).call_any(1, &request).await.unwrap();
    assert_eq!(reply.entries[0].error_code.into_result(), Ok(()));
    assert_eq!(shell.run("consume t --until end").text(), line.repeat(2));
}
