//! `klamm group`.

use anyhow::Result;
use bytes::Bytes;
use klamm_protocol::messages::consumer_group_heartbeat::ConsumerGroupHeartbeatRequest;
use klamm_protocol::messages::join_group::{JoinGroupRequest, JoinGroupRequestProtocol};
use klamm_protocol::messages::sync_group::{SyncGroupRequest, SyncGroupRequestAssignment};
use klamm_tests::client::{Client, Connection, eventually};
use serde_json::json;

use crate::shell::{Outcome, Shell, column};

/// Version 0: partition 1 of topic `t`, and no user data.
const ASSIGNMENT: &[u8] = b"\0\0\0\0\0\x01\0\x01t\0\0\0\x01\0\0\0\x01\xff\xff\xff\xff";

pub(crate) const AWKWARD_NAME: &str = "g\x1b[2J\n\u{202e}";

/// Adds a reader of `t` to the group with the awkward name, under the consumer protocol.
pub(crate) async fn join(address: &str, member: &str) -> Result<Connection> {
    let heartbeat = ConsumerGroupHeartbeatRequest {
        group_id: AWKWARD_NAME.into(),
        member_id: member.into(),
        rebalance_timeout_ms: 600_000,
        subscribed_topic_names: Some(vec!["t".into()]),
        topic_partitions: Some(Vec::new()),
        ..Default::default()
    };
    eventually(async || {
        let mut connection = Connection::open(&Client::new(address).coordinator(AWKWARD_NAME).await?).await?;
        connection.call(1, &heartbeat).await?.error_code.into_result()?;
        Ok(connection)
    })
    .await
}

/// Five records in partition 0 of `t`, a second apart, and two in partition 1. Group `g` is at their start.
fn behind() -> Shell {
    let shell = Shell::new("t:2:1:retention.ms=-1 other");
    let lines =
        (0..7).map(|index| format!("{}\n", json!({"partition": index / 5, "timestamp": index * 1000, "value": ""})));
    shell.feed("produce t --json", lines.collect::<String>()).text();
    let table = "TOPIC  PARTITION  OLD  NEW\nt      0          -    0\nt      1          -    0\n";
    assert_eq!(shell.run("group reset g --topic t --to start").text(), table);
    shell
}

#[test]
fn offsets_move_and_stay_inside_their_partitions() {
    let shell = behind();
    for (args, committed, lag) in [
        ("--to end --dry-run", [0, 0], 7),
        ("--to end", [5, 2], 0),
        ("--by -3", [2, 0], 5),
        ("--to 4", [4, 2], 1),
        ("--to @2500", [3, 0], 4),
        ("--by 9 --topic t --partition 1", [3, 2], 2),
    ] {
        shell.run(&format!("group reset g {args}")).text();
        let group = shell.run("group describe g --json").json().remove(0);
        let found = column(group["partitions"].as_array().unwrap(), "committed");
        assert_eq!((found, &group["lag"]), (json!(committed), &json!(lag)), "{args}");
    }
    let text = "Group g: Empty, classic protocol, coordinator 1, lag 2\n\n\
                TOPIC  PARTITION  COMMITTED  END  LAG  MEMBER\n\
                t      0          3          5    2    -\n\
                t      1          2          2    0    -\n";
    assert_eq!(shell.run("group describe g").text(), text);
    let moved = shell.run("group reset g --topic t -p 0 --to 1 --json").json();
    assert_eq!(moved, [json!({"topic": "t", "partition": 0, "old": 3, "new": 1})]);

    for (args, expected) in [
        ("describe h", "no consumer group h"),
        ("reset h --to start", "no consumer group h"),
        ("reset g --topic t --topic u --to end", "no topic u"),
        ("reset g --topic other --by 1", "no offsets"),
    ] {
        shell.run(&format!("group {args}")).check_fails(4, &[expected]);
    }
    assert_eq!(shell.run("group describe g --json").json()[0]["lag"], 4);
    assert_eq!(shell.run("group list").text(), "GROUP  PROTOCOL  STATE\ng      classic   Empty\n");
    assert_eq!(column(&shell.run("topic list --json").json(), "name"), json!(["other", "t"]));
    assert_eq!(shell.run("topic list --internal --json").json()[0]["name"], "__consumer_offsets");
}

#[tokio::test]
async fn a_classic_member_is_shown_with_its_partitions_and_bars_a_reset() -> Result<()> {
    let shell = behind();
    let mut connection = Connection::open(&shell.bootstrap).await?;
    let protocols = vec![JoinGroupRequestProtocol { name: "range".into(), metadata: Bytes::new() }];
    let (group_id, protocol_type) = (String::from("g"), "consumer".into());
    let request =
        JoinGroupRequest { group_id, session_timeout_ms: 600_000, protocol_type, protocols, ..Default::default() };
    let joined = connection.call(0, &request).await?;
    let (group_id, generation_id, id) = (request.group_id, joined.generation_id, joined.member_id);
    let assignments = vec![SyncGroupRequestAssignment { member_id: id.clone(), assignment: ASSIGNMENT.into() }];
    let sync = SyncGroupRequest { group_id, generation_id, member_id: id.clone(), assignments, ..Default::default() };
    connection.call(0, &sync).await?.error_code.into_result()?;

    let group = shell.run("group describe g --json").json().remove(0);
    let assignment = json!([{"topic": "t", "partitions": [1]}]);
    let member =
        json!({"id": id, "instance_id": null, "client_id": "test", "host": "127.0.0.1", "assignment": assignment});
    assert_eq!(
        [&group["state"], &group["assignor"], &group["members"]],
        [&json!("Stable"), &json!("range"), &json!([member])]
    );
    assert_eq!(column(group["partitions"].as_array().unwrap(), "member"), json!([null, id]));
    shell.run("group reset g --to end").check_fails(1, &["group g has 1 member; stop its consumers"]);
    assert!(shell.run("group reset g --to end --dry-run").text().ends_with("Nothing was changed.\n"));
    Ok(())
}

#[tokio::test]
async fn names_in_a_group_of_the_consumer_protocol_stay_text() -> Result<()> {
    let shell = Shell::new("t:2");
    let _member = join(&shell.bootstrap, "m\x07").await?;
    let describe = |args| Outcome::of(shell.command(args).arg(AWKWARD_NAME));
    let group = describe("group describe --json").json().remove(0);
    assert_eq!(
        [&group["name"], &group["protocol"], &group["lag"]],
        [&json!(AWKWARD_NAME), &json!("consumer"), &json!(null)]
    );
    assert_eq!(group["members"][0]["assignment"], json!([{"topic": "t", "partitions": [0, 1]}]));
    let text = describe("group describe").text() + &shell.run("group list").text();
    assert_eq!((text.matches(r"g\u001b[2J\n\u202e").count(), text.matches(r"m\u0007").count()), (2, 3), "{text}");
    Ok(())
}
