//! `klamm topic`.

use klamm::Settings;
use serde_json::json;

use crate::shell::{Shell, column};

#[test]
fn a_topic_is_created_listed_described_and_deleted() {
    let shell = Shell::new("b");
    let created = shell.run("topic create a --partitions 2 --config retention.ms=60000").text();
    assert_eq!(created, "Created topic a, with 2 partitions of 1 replica.\n");
    shell.feed("produce a --partition 1", "x\ny\n").text();
    let table = "TOPIC  PARTITIONS  REPLICAS  UNDER-REPLICATED  OFFLINE\n\
                 a      2           1         0                 0\n\
                 b      1           1         0                 0\n";
    assert_eq!(shell.run("topic list").text(), table);

    let described = shell.run("topic describe a --json").json().remove(0);
    let partition =
        |index, end| json!({"partition": index, "leader": 1, "replicas": [1], "isr": [1], "start": 0, "end": end});
    assert_eq!(described["partitions"], json!([partition(0, 0), partition(1, 2)]));
    assert_eq!(described["configs"], json!({"retention.ms": "60000"}));
    let text = format!(
        "Topic a: 2 partitions, id {}\n  retention.ms=60000\n\n\
         PARTITION  LEADER  REPLICAS  ISR  START  END\n\
         0          1       1         1    0      0\n\
         1          1       1         1    0      2\n",
        described["id"].as_str().unwrap()
    );
    assert_eq!(shell.run("topic describe a").text(), text);
    assert_eq!(shell.run("topic describe a --all-configs --json").json()[0]["configs"]["cleanup.policy"], "delete");

    assert_eq!(shell.run("topic delete a").text(), "Deleted topic a.\n");
    assert_eq!(column(&shell.run("topic list --json").json(), "name"), json!(["b"]));
}

#[test]
fn refusals_name_their_cause_and_create_nothing() {
    let shell = Shell::new("t:2");
    for (args, status, expected) in [
        ("topic create t", 1, "TOPIC_ALREADY_EXISTS"),
        ("topic create a/b", 1, "INVALID_TOPIC_EXCEPTION"),
        ("topic create u --replicas 2", 1, "INVALID_REPLICATION_FACTOR"),
        ("topic create u --config retention=1", 1, "retention"),
        ("topic describe u", 4, "there is no topic u"),
        ("topic delete u", 4, "there is no topic u"),
        ("consume u", 4, "there is no topic u"),
        ("consume t --partition 2", 4, "topic t has no partition 2"),
        ("produce t --partition 2", 4, "topic t has no partition 2"),
        ("produce a/b", 1, "cannot be a topic's name"),
        (&format!("topic describe {}", "x".repeat(40_000)), 1, "40000 bytes"),
    ] {
        shell.run(args).check_fails(status, &[expected]);
    }
    assert_eq!(column(&shell.run("topic list --json").json(), "name"), json!(["t"]));

    let kept = shell.run("topic create t --partitions 5 --if-not-exists --json").json();
    assert_eq!(kept, [json!({"name": "t", "created": false, "partitions": 2, "replicas": 1})]);
    assert_eq!(shell.run("topic delete u --if-exists --json").json(), [json!({"name": "u", "deleted": false})]);
}

#[test]
fn the_versions_of_an_old_kafka_are_enough() {
    let shell = Shell::with(3, "", Settings::default().set("klamm.kafka.version", "2.8"));
    shell.run("topic create t --partitions 3").text();
    shell.feed("produce t --partition 2", "a\nb\n").text();
    assert_eq!(shell.run("consume t --partition 2 --from 1h --until end").text(), "a\nb\n");
    shell.run("group reset g --topic t --to 1").text();
    assert_eq!(shell.run("group describe g --json").json()[0]["lag"], 1);
    assert_eq!(column(&shell.run("group list --json").json(), "protocol"), json!(["classic"]));
    assert_eq!(column(shell.run("cluster --json").json()[0]["brokers"].as_array().unwrap(), "id"), json!([1, 2, 3]));
    assert_eq!(shell.run("topic delete t").text(), "Deleted topic t.\n");
}
