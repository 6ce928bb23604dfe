//! `/faults/rules`, and `klamm fault rule` on top of it.

use anyhow::Result;
use klamm::{Cluster, FaultError, Rule, Settings};
use klamm_protocol::ErrorCode;
use klamm_tests::process::get;
use serde_json::{Value, json};

use crate::faults::http::{fault, post, start};
use crate::requests::produce_error;

#[tokio::test]
async fn the_command_adds_lists_and_removes_rules() -> Result<()> {
    let process = start("--topic t");
    let rule = |args: &str| -> Vec<Value> {
        let (status, said) = fault(&process, &format!("rule {args}"));
        assert_eq!(status, 0, "{said}");
        said.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let first = |hits| json!({"id": 1, "api": "Produce", "topic": "t", "action": "error", "error": "CORRUPT_MESSAGE", "hits": hits});
    assert_eq!(rule("add --api produce --topic t --error corrupt_message"), [first(0)]);
    let second = json!({
        "id": 2, "partition": 3, "group": "g", "client_id": "c", "node": 1, "count": 4, "probability": 0.5, "seed": -6,
        "action": "delay", "ms": 7, "hits": 0,
    });
    let narrow = "--partition 3 --group g --client-id c --node 1 --count 4 --probability 0.5 --seed -6";
    assert_eq!(rule(&format!("add {narrow} --delay 7")), std::slice::from_ref(&second));
    assert_eq!(produce_error(&process.bootstrap, 1).await?, ErrorCode::CORRUPT_MESSAGE);
    assert_eq!(serde_json::from_str::<Value>(&get(&process.http, "/faults/rules/1")?.1)?, first(1));
    assert_eq!(rule("list"), [first(1), second.clone()]);
    assert_eq!(serde_json::from_str::<Value>(&fault(&process, "list").1)?["rules"][0], first(1));

    assert_eq!(rule("remove 1"), [first(1)]);
    assert_eq!(fault(&process, "rule remove 1"), (1, "klamm: there is no rule 1\n".into()));
    assert_eq!(produce_error(&process.bootstrap, 1).await?, ErrorCode::NONE);
    assert_eq!((rule("clear"), rule("list")), (vec![second], vec![]));

    for (option, action) in [("--drop", "drop"), ("--lose-reply", "lose-reply"), ("--throttle 1", "throttle")] {
        assert_eq!(rule(&format!("add {option}"))[0]["action"], action);
    }
    for args in ["add", "add --drop --delay 1", "add --drop --seed 1", "add --drop --probability NaN"] {
        assert_eq!(fault(&process, &format!("rule {args}")).0, 2, "{args}");
    }
    assert_eq!((fault(&process, "reset").0, rule("list")), (0, vec![]));
    Ok(())
}

#[test]
fn a_bad_rule_is_refused_with_the_choices_and_changes_nothing() -> Result<()> {
    let process = start("--brokers 2");
    for (body, said) in [
        (r#"{"action": "drop", "api": "Publish"}"#, "no API \"Publish\"; the choices are AddOffsetsToTxn, AddPart"),
        (r#"{"action": "drop", "node": 3}"#, "no node 3; the choices are 1, 2"),
        (r#"{"action": "error", "error": "OOPS"}"#, "NOT_LEADER_OR_FOLLOWER, "),
        (r#"{"action": "drop", "api": "Fetch", "group": "g"}"#, "Fetch requests name no group"),
        (r#"{"action": "explode"}"#, "expected one of `error`, `throttle`, `delay`, `drop`, `lose-reply`"),
        (r#"{"action": "drop", "topics": "t"}"#, "unknown field `topics`, expected one of `api`, `topic`"),
        (r#"{"action": "drop", "count": -1}"#, "count: invalid value"),
        ("", "missing field `action`"),
    ] {
        let (status, reply) = post(&process, "rules", body)?;
        assert!(status == 400 && reply["error"].as_str().unwrap().contains(said), "{body}: {status} {reply}");
    }
    assert_eq!(get(&process.http, "/faults/rules")?, (200, r#"{"rules":[]}"#.into()));
    assert_eq!(get(&process.http, "/faults/rules/one")?.0, 404);
    Ok(())
}

#[test]
fn the_examples_of_the_docs_work() -> Result<()> {
    let lines = include_str!("../../../../docs/rules.md").lines();
    let examples = |prefix| {
        let found = lines.clone().filter_map(|line| line.strip_prefix(prefix)?.split('#').next().map(str::trim));
        Some(found.collect::<Vec<_>>()).filter(|found| !found.is_empty()).expect(prefix)
    };
    let process = start("");
    examples("klamm fault ").iter().for_each(|args| assert_eq!(fault(&process, args).0, 0, "{args}"));
    for body in examples("curl localhost:9404/faults/rules --json ") {
        assert_eq!(post(&process, "rules", body.trim_matches('\''))?.0, 200);
    }
    examples("klamm --trace").iter().for_each(|filter| drop(start(&format!("--trace {}", filter.trim_matches('\'')))));
    Ok(())
}

#[test]
fn there_are_no_rules_while_faults_are_off() -> Result<()> {
    let process = start("--set klamm.faults=false");
    assert_eq!([post(&process, "rules", r#"{"action": "drop"}"#)?.0, get(&process.http, "/faults/rules")?.0], [403; 2]);
    let cluster = Cluster::ephemeral(Settings::default().set("klamm.faults", "false"))?;
    assert_eq!(cluster.add_rule(Rule::drop_connection()), Err(FaultError::Disabled));
    Ok(())
}
