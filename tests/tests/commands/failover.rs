//! Three nodes, of which one fails.

use std::collections::BTreeMap;

use klamm::{Rule, Settings};
use serde_json::json;

use crate::shell::{Shell, column};

const ROUND: u32 = 2000;

#[test]
fn records_pass_a_crash_and_a_restart_once_each_and_in_order() {
    let mut shell = Shell::with(3, "", Settings::default());
    shell.run("topic create t --partitions 6 --replicas 3").text();
    let cluster = shell.run("cluster --json").json().remove(0);
    let addresses: Vec<_> = shell.bootstrap.split(',').collect();
    assert_eq!(column(cluster["brokers"].as_array().unwrap(), "address"), json!(addresses));
    let members = cluster["quorum"]["members"].as_array().unwrap();
    let leaders: Vec<_> = members.iter().filter(|it| it["role"] == "leader").map(|it| &it["id"]).collect();
    assert_eq!((column(members, "id"), leaders), (json!([1, 2, 3]), vec![&cluster["quorum"]["leader"]]));

    // Both know only the node that will crash.
    let first = addresses[0].to_owned();
    let all = std::mem::replace(&mut shell.bootstrap, first);
    let (mut producer, mut consumer) = (shell.spawn("produce t -K :"), shell.spawn("consume t -K :"));
    shell.bootstrap = all;
    let (mut lines, mut read) = (consumer.lines(), BTreeMap::<u32, Vec<u32>>::new());
    for round in 0..3 {
        producer
            .write(&(round * ROUND..(round + 1) * ROUND).map(|it| format!("{}:{it}\n", it % 50)).collect::<String>());
        match round {
            1 => shell.cluster.crash(1).unwrap(),
            2 => shell.cluster.restart(&[1]).unwrap(),
            _ => {}
        }
        for line in lines.by_ref().take(ROUND as usize) {
            let (key, value) = line.split_once(':').unwrap();
            read.entry(key.parse().unwrap()).or_default().push(value.parse().unwrap());
        }
        if round == 1 {
            assert_eq!(shell.run("topic list --json").json()[0]["offline"], 0);
        }
    }
    assert_eq!(producer.finish().text(), "Wrote 6000 records to t.\n");
    assert_eq!(read, (0..50).map(|key| (key, (key..3 * ROUND).step_by(50).collect())).collect());
    assert_eq!(shell.records("t").len(), 3 * ROUND as usize);
}

#[test]
fn a_producer_whose_broker_is_gone_says_what_is_certain() {
    let mut shell = Shell::new("t");
    let mut producer = shell.spawn("produce t --timeout 12");
    producer.write("one\n");
    shell.run("consume t -n 1").text();
    producer.write("two\n");
    shell.run("consume t -n 2").text();
    shell.cluster.crash(1).unwrap();
    producer.write("three\n");
    producer.finish().check_fails(5, &["is unsure from line", "gave up after 12s", &shell.bootstrap]);
}

#[test]
fn lost_replies_and_passing_errors_neither_repeat_nor_lose_a_record() {
    // Small batches, so that it takes many requests.
    let shell = Shell::new("t:1:1:max.message.bytes=500");
    for (rule, api) in [
        (Rule::lose_reply(), "Produce"),
        (Rule::error("NOT_LEADER_OR_FOLLOWER"), "Produce"),
        (Rule::lose_reply(), "Fetch"),
        (Rule::error("NOT_LEADER_OR_FOLLOWER"), "Fetch"),
        (Rule::error("OFFSET_NOT_AVAILABLE"), "ListOffsets"),
    ] {
        shell.cluster.add_rule(rule.api(api).count(3)).unwrap();
    }
    let lines: String = (0..200).map(|number| format!("{number}\n")).collect();
    assert_eq!(shell.feed("produce t", &lines).text(), "Wrote 200 records to t.\n");
    assert_eq!(shell.run("consume t --until end").text(), lines);
    assert!(shell.cluster.rules().iter().all(|rule| rule.hits == 3));

    // No line is to blame for this.
    shell.cluster.add_rule(Rule::error("TOPIC_AUTHORIZATION_FAILED").api("Produce")).unwrap();
    shell.feed("produce t", "x").check_fails(1, &["TOPIC_AUTHORIZATION_FAILED"]);
}
