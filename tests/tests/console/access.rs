//! Credentials and ACLs on the HTTP port, and HTTPS.

use std::process::Output;

use base64::prelude::{BASE64_STANDARD, Engine};
use klamm_protocol::messages::create_acls::{AclCreation, CreateAclsRequest};
use klamm_tests::client::Client;
use klamm_tests::klamm;
use serde_json::{Value, json};

use crate::port::{Port, Reply, quorum_leader};

const AUTHORIZER: &str = "--set authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer";
const RECORD: &str = r#"{"value":"v"}"#;
const TOPIC: i8 = 2;
const GROUP: i8 = 3;
const READ: i8 = 3;
const WRITE: i8 = 4;

fn send_as(port: &Port, user: &str, line: &str) -> Reply {
    let authorization = format!("Authorization: Basic {}", BASE64_STANDARD.encode(user));
    let body = if line.starts_with("POST /api") { RECORD } else { "" };
    port.send(line, &[&authorization, "Content-Type: application/json"], body)
}

fn run(args: &str) -> Output {
    klamm!().args(args.split_whitespace()).output().unwrap()
}

#[track_caller]
fn check_fails(args: &str, words: &str) {
    let Output { status, stderr, .. } = run(args);
    assert!(!status.success() && String::from_utf8_lossy(&stderr).contains(words), "{:?}", String::from_utf8(stderr));
}

#[test]
fn a_user_gets_in_and_each_refusal_is_one_line_without_the_password() {
    let port = Port::open("--ephemeral --topic t --user ann:sécret:1");
    let refused = port.send("GET /api/records?topic=t", &[], "");
    refused.check_refused(401, "HTTP Basic");
    assert!(refused.head.contains("www-authenticate: Basic"));
    send_as(&port, "ann:hunter2", "POST /api/records?topic=t").check_refused(401, "wrong name or password");
    send_as(&port, "eve\nforged:hunter2", "GET /").check_refused(401, "wrong name or password");
    port.send("GET /", &["Authorization: Basic hunter2"], "").check_refused(401, "not HTTP Basic");
    let log = port.broker.log();
    assert_eq!(log.matches("refusing HTTP").count(), 4, "{log}");
    assert!(log.contains("User:ann") && !log.contains("hunter2") && !log.contains("\nforged"), "{log}");

    let as_ann = |line| send_as(&port, "ann:sécret:1", line).accepted();
    assert_eq!(as_ann("POST /api/records?topic=t")["offset"], 0);
    assert_eq!(as_ann("GET /api/records?topic=t")["records"].as_array().unwrap().len(), 1);
    assert_eq!(quorum_leader(|| as_ann("GET /api/cluster")), Some(1));

    let http = format!("--http {}", port.broker.http);
    check_fails(&format!("doctor {http}"), "give --user");
    assert!(run(&format!("fault crash 1 {http} --user ann:sécret:1")).status.success());
    check_fails(&format!("fault restart 1 {http} --user ann:other"), "wrong name or password");
    assert!(run(&format!("fault restart 1 {http} --user ann:sécret:1")).status.success());
}

#[tokio::test]
async fn a_users_acls_count() {
    let port = Port::open(&format!(
        "--ephemeral --topic in --topic out --topic hidden --user ann:a --user root:r {AUTHORIZER} \
         --set super.users=User:root;User:ANONYMOUS --set offsets.topic.num.partitions=1 \
         --set listeners=PLAINTEXT://127.0.0.1:0,SASL_PLAINTEXT://127.0.0.1:0"
    ));
    let bootstrap = &port.broker.bootstrap;
    for (group, topic) in [("mine", "in"), ("mine", "hidden"), ("other", "in")] {
        assert!(run(&format!("group reset {group} --topic {topic} --to start -b {bootstrap}")).status.success());
    }
    let as_ann = |line: &str| send_as(&port, "ann:a", line);
    as_ann("GET /api/records?topic=in").check_refused(403, r#"User:ann is denied Read on Topic "in""#);
    let allow = |(resource_type, name, operation): (i8, &str, i8)| AclCreation {
        resource_type,
        resource_name: name.into(),
        principal: "User:ann".into(),
        host: "127.0.0.1".into(),
        operation,
        permission_type: 3,
        ..Default::default()
    };
    let creations = [(TOPIC, "in", READ), (TOPIC, "out", WRITE), (GROUP, "mine", READ)].map(allow).into();
    Client::new(bootstrap).call_any(3, &CreateAclsRequest { creations }).await.unwrap();

    for line in ["GET /api/records?topic=in", "POST /api/records?topic=out", "GET /api/partitions?topic=out"] {
        as_ann(line).accepted();
    }
    let refused = "GET /api/records?topic=out,POST /api/records?topic=in,GET /api/settings?topic=in,\
        GET /api/partitions?topic=hidden,GET /api/partitions?topic=absent,GET /api/heat?topic=hidden,\
        GET /api/group?name=other,GET /api/advice,POST /faults/heal";
    for line in refused.split(',') {
        as_ann(line).check_refused(403, "is denied");
    }
    as_ann("GET /api/records?topic=in&topic=hidden").check_refused(400, "duplicate");
    assert!(port.broker.log().contains(r#"is denied Write on Topic "in" over HTTP"#));

    let column = |rows: &Value, field| {
        Value::from_iter(rows.as_array().unwrap().iter().map(|row: &Value| row[field as &str].clone()))
    };
    assert_eq!(column(&as_ann("GET /api/topics?internal=true").accepted()["rows"], "name"), json!(["in", "out"]));
    assert_eq!(as_ann("GET /api/heat?internal=true").accepted()["total"], 2);
    assert_eq!(column(&as_ann("GET /api/groups").accepted()["rows"], "topics"), json!([["in"]]));
    assert_eq!(column(&as_ann("GET /api/group?name=mine").accepted()["partitions"]["rows"], "topic"), json!(["in"]));
    assert_eq!(send_as(&port, "root:r", "GET /api/groups").accepted()["total"], 2);
    send_as(&port, "root:r", "POST /faults/heal").accepted();
    // The open listener's super user is no reason to let the HTTP port's strangers in.
    assert_eq!(port.send("GET /api/topics", &[], "").status, 401);
}

#[test]
fn with_an_authorizer_alone_the_caller_is_anonymous() {
    let port = Port::open(&format!("--ephemeral --topic t {AUTHORIZER}"));
    port.post("/faults/reset", "").check_refused(403, "User:ANONYMOUS is denied Alter on Cluster");
    assert_eq!(port.get("/api/topics")["total"], 0);
}

#[test]
fn https_takes_client_certificates_or_passwords() {
    for (security, user) in [("--set ssl.client.auth=required", ""), ("--user ann:a", "--user ann:a")] {
        let home = tempfile::tempdir().unwrap();
        let data = home.path().display();
        let port = Port::open(&format!("--tls --data-dir {data} --set klamm.https.port=0 {security}"));
        let log = port.broker.log();
        let address = log.split_once("HTTPS is on ").unwrap().1.lines().next().unwrap();
        let list = format!("fault list --http https://{address}");
        assert!(run(&format!("{list} --command-config {data}/tls/client.properties {user}")).status.success());
        check_fails(&format!("{list} --ca-file {data}/tls/ca.pem"), if user.is_empty() { "" } else { "give --user" });
        check_fails(&list, "the truststore holds neither");
        if user.is_empty() {
            port.send("GET /faults", &[], "").check_refused(403, "show a client certificate on klamm.https.port");
        }
    }
    check_fails("--ephemeral --port 0 --set klamm.https.port=0", "a listener with TLS");
}
