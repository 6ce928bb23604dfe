//! Pages of records.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::port::Port;

/// The values of all pages from `first` on, in the order of the topic. `step` is `before` or `after`.
fn walk(port: &Port, query: &str, first: &str, step: &str) -> Vec<String> {
    let (bound, has_more) = if step == "after" { ("from", "has_newer") } else { ("until", "has_older") };
    let (mut pages, mut place) = (Vec::new(), first.to_string());
    for _ in 0..100 {
        let page = port.get(&format!("/api/records?{query}&{bound}={place}"));
        pages.insert(if step == "after" { pages.len() } else { 0 }, values(&page));
        if page[has_more] == false {
            return pages.concat();
        }
        place = page[step].as_str().unwrap().into();
    }
    panic!("the pages do not end: {pages:?}");
}

fn values(page: &Value) -> Vec<String> {
    page["records"].as_array().unwrap().iter().map(|record| record["value"].as_str().unwrap().into()).collect()
}

#[test]
fn pages_give_each_record_once_and_in_its_partitions_order_whatever_the_timestamps() {
    let port = Port::open("--topic t:4 --set log.retention.ms=-1");
    let mut written = [const { Vec::new() }; 3];
    for number in 0..40_usize {
        let partition = [0, 1, 0, 2, 0][number % 5];
        let value = format!("{partition}-{number}{}", if number % 7 < 2 { "needle" } else { "" });
        port.produce("t", json!({ "partition": partition, "value": value, "timestamp": number * 37 % 11 }));
        written[partition].push(value);
    }
    for (search, limit) in [("", 1), ("", 7), ("", 40), ("needle", 1), ("needle", 3), ("absent", 2)] {
        let wanted: Vec<_> = written.concat().into_iter().filter(|value| value.contains(search)).collect();
        for (first, step) in [("start", "after"), ("end", "before")] {
            let mut read = walk(&port, &format!("topic=t&limit={limit}&search={search}"), first, step);
            read.sort_by_key(|value| value.as_bytes()[0]);
            assert_eq!(read, wanted, "{search:?}, {limit} a page, from the {first}");
        }
    }
}

#[test]
fn a_search_looks_in_keys_values_and_headers() {
    let port = Port::open("--topic t");
    port.produce("t", json!({ "key": "a ü b", "value": "key" }));
    port.produce("t", json!({ "value": "Ü is another letter" }));
    port.produce("t", json!({ "value": "header", "headers": [{ "key": "h", "value": "ü" }] }));
    port.produce("t", json!({ "value": "ü" }));
    assert_eq!(values(&port.get("/api/records?topic=t&search=%C3%BC")), ["key", "header", "ü"]);
}

#[test]
fn a_large_record_is_cut_between_characters_and_is_whole_by_itself() {
    let port = Port::open("--topic t");
    let text = "€".repeat(100_000);
    port.produce("t", json!({ "key": "k", "value": text }));
    port.produce("t", json!({ "value": null, "headers": vec![json!({ "key": "", "value": null }); 5_000] }));
    let page = port.get("/api/records?topic=t");
    let (long, headed) = (&page["records"][0], &page["records"][1]);
    assert_eq!((&long["value"], &long["value_bytes"]), (&json!("€".repeat(13_980)), &json!(300_000)));
    assert_eq!(headed["headers"].as_array().unwrap().len(), 1_310);
    assert!(long["cut"] == true && headed["cut"] == true);
    let alone = &port.get("/api/records?topic=t&from=0&limit=1")["records"][0];
    assert!(alone["value"] == text && alone["cut"] == false);
}

#[test]
fn records_are_reached_behind_a_port_mapping() {
    // Stands for a port of the host, which a container cannot reach.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = Port::open(&format!("--topic t --advertise {}", silent.local_addr().unwrap()));
    assert_eq!(port.produce("t", json!({ "value": "v" })), json!({ "partition": 0, "offset": 0 }));
    assert_eq!(values(&port.get("/api/records?topic=t")), ["v"]);
    assert_eq!(port.get("/api/groups")["total"], 0);
}

#[test]
fn the_console_meets_no_fault_rule() {
    let port = Port::open("--topic t");
    let rule = json!({ "topic": "t", "action": "drop", "count": 1 });
    assert_eq!(port.post("/faults/rules", &rule.to_string()).status / 100, 2);
    port.produce("t", json!({ "value": "v" }));
    assert_eq!(values(&port.get("/api/records?topic=t")), ["v"]);
    assert_eq!(port.get("/faults/rules")["rules"][0]["hits"], 0);
}

#[test]
fn a_bad_request_is_told_why_and_writes_nothing() {
    let port = Port::open("--topic t:1:1:max.message.bytes=1000 --topic wide:1001");
    for (query, status, words) in [
        ("", 400, "topic"),
        ("topic=none", 404, "there is no topic none"),
        ("topic=wide", 400, "choose one of the 1001 partitions"),
        ("topic=t&partition=-1", 404, "no partition -1"),
        ("topic=t&partition=one", 400, "partition"),
        ("topic=t&limit=0", 400, "from 1 to 500"),
        ("topic=t&from=yesterday", 400, "expected start, end"),
        ("topic=t&until=offsets_1_", 400, "list of offsets"),
    ] {
        port.send(&format!("GET /api/records?{query}"), &[], "").check_refused(status, words);
    }
    for (topic, body, status, words) in [
        ("none", r#"{"value":"v"}"#.into(), 404, "there is no topic none"),
        ("t", String::new(), 400, r#"needs a "value""#),
        ("t", r#"{"value":"v""#.into(), 400, "line 1"),
        ("t", r#"{"vaule":"v"}"#.into(), 400, "vaule"),
        ("t", json!({ "value": "v".repeat(1_000) }).to_string(), 422, "max.message.bytes"),
        ("t", " ".repeat((4 << 20) + 1), 413, "4 MiB"),
    ] {
        port.post(&format!("/api/records?topic={topic}"), &body).check_refused(status, words);
    }
    port.send("DELETE /api/records?topic=t", &[], "").check_refused(405, "does not take DELETE");
    assert_eq!(port.post("/api/records?topic=t", "\u{feff}{\"value\":1.10}\r\n").status, 200);
    for bounds in ["from=offsets_-5_7", "until=offsets_9223372036854775807", "from=start&until=99"] {
        assert_eq!(values(&port.get(&format!("/api/records?topic=t&{bounds}"))), ["1.10"], "{bounds}");
    }
    assert!(values(&port.get("/api/records?topic=t&from=end&until=start")).is_empty());
}
