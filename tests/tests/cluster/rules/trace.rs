//! `--trace`.

use anyhow::Result;
use klamm_protocol::Offset;
use klamm_protocol::messages::fetch::FetchRequest;
use klamm_protocol::messages::incremental_alter_configs::*;
use klamm_protocol::messages::list_groups::ListGroupsRequest;
use klamm_tests::client::Connection;
use klamm_tests::klamm;
use klamm_tests::process::{Process, get};
use klamm_tests::workload::fetch_request;

use super::write;
use crate::requests::*;

async fn start(arguments: &str) -> Result<(Process, Connection)> {
    let process = Process::start(klamm!().args(["--ephemeral", "--port", "0"]).args(arguments.split(' ')));
    let connection = Connection::open(process.bootstrap.split(',').next().unwrap()).await?;
    Ok((process, connection))
}

/// What follows the correlation id in each line of the trace.
fn lines(process: &Process) -> Vec<String> {
    process.log().lines().filter_map(|line| Some(line.split_once("\" #")?.1.split_once(' ')?.1.into())).collect()
}

/// Such as `Produce v12 request`.
fn headings(process: &Process) -> Vec<String> {
    lines(process).iter().map(|line| line.split(' ').take(3).collect::<Vec<_>>().join(" ")).collect()
}

#[tokio::test]
async fn requests_and_replies_are_decoded_without_records_or_secrets() -> Result<()> {
    let (process, mut connection) = start("--topic t --trace").await?;
    connection.call(12, &write(&[0])).await?;
    connection.call(12, &fetch_request(TOPIC, FIRST, Offset(0))).await?;
    let configs = [("ssl.key.password", "hunter2"), ("my.plugin.token", "hunter3"), ("max.connections", "77")]
        .map(|(name, value)| AlterableConfig { name: name.into(), config_operation: 0, value: Some(value.into()) });
    let resources = vec![AlterConfigsResource { resource_type: 4, resource_name: "1".into(), configs: configs.into() }];
    connection.call(1, &IncrementalAlterConfigsRequest { resources, validate_only: true }).await?;

    let lines = lines(&process);
    let request = "Produce v12 request {transactional_id: null, acks: -1, timeout_ms: 5000, topic_data: [{name: \"t\", \
                   topic_id: null, partition_data: [{index: 0, records: 86 bytes}]}]}";
    assert_eq!(lines[0], request);
    assert!(lines[1].starts_with("Produce v12 reply after") && lines[1].contains("error_code: NONE, base_offset: 0"));
    assert!(lines[3].starts_with("Fetch v12 reply") && lines[3].contains("records: 86 bytes"), "{}", lines[3]);
    assert!(lines[4].contains(r#""ssl.key.password", config_operation: 0, value: "[hidden]""#), "{}", lines[4]);
    assert!(lines[4].contains(r#"value: "77""#));
    assert!(!process.log().contains("hunter") && !process.log().contains("the record"), "{}", process.log());
    Ok(())
}

#[tokio::test]
async fn conditions_narrow_it() -> Result<()> {
    let (process, mut connection) = start("--topic t --topic u --trace topic=t --trace api!=produce").await?;
    let opening = FetchRequest { session_epoch: 0, ..fetch_request(TOPIC, FIRST, Offset(0)) };
    let session_id = connection.call(12, &opening).await?.session_id;
    connection.call(11, &fetch_request("u", FIRST, Offset(0))).await?;
    connection.call(0, &ListGroupsRequest::default()).await?;
    connection.call(12, &write(&[0])).await?;
    // Only its reply names the topic.
    connection.call(10, &FetchRequest { session_id, session_epoch: 1, ..Default::default() }).await?;
    assert_eq!(headings(&process), ["Fetch v12 request", "Fetch v12 reply", "Fetch v10 reply"]);
    Ok(())
}

#[tokio::test]
async fn nodes_and_the_console_are_traced_only_by_their_client_ids() -> Result<()> {
    for (filter, is_shown) in
        [("client-id!=test", false), ("client-id=fetcher-0", true), ("client-id=klamm-console", true)]
    {
        let (process, _) = start(&format!("--brokers 2 --topic t:1:2:min.insync.replicas=2 --trace {filter}")).await?;
        fill(&process.bootstrap).await?;
        assert_eq!(get(&process.http, "/api/groups")?.0, 200);
        assert_eq!(!lines(&process).is_empty(), is_shown, "{}", process.log());
    }
    Ok(())
}

#[test]
fn a_bad_condition_stops_the_start() {
    for (filter, expected) in [
        ("api=Prodce", "there is no API \"Prodce\"; the choices are AddOffsetsToTxn, "),
        ("partition=1", "the choices are api, client-id, group, node, topic"),
        ("Produce", "\"Produce\" is neither FIELD=VALUE"),
    ] {
        let refusal = Process::spawn(klamm!().args(["--ephemeral", "--port", "0", "--trace", filter])).await_refusal();
        assert!(refusal.contains(expected), "{refusal}");
    }
}
