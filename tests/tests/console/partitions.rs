//! The heat map, and the lists of topics and partitions.

use serde_json::json;

use crate::port::Port;

#[test]
fn a_cell_sums_its_partitions_across_topics_and_names_the_hottest() {
    let port = Port::open("--brokers 3 --topic a:3:3 --topic b:4500:1");
    for (topic, partition) in [("a", 2), ("b", 1), ("b", 1), ("b", 4_499)] {
        port.produce(topic, json!({ "partition": partition, "value": "v" }));
    }
    let heat = port.get("/api/heat?measure=offsets");
    let cells = heat["cells"].as_array().unwrap();
    assert_eq!((&heat["total"], &heat["per_cell"], cells.len()), (&json!(4_503), &json!(5), 901));
    let figures = |cell: usize| json!(["first", "hottest", "max", "sum"].map(|name| &cells[cell][name]));
    assert_eq!(figures(0), json!([["a", 0], ["b", 1], 2, 3]));
    assert_eq!(figures(1), json!([["b", 2], null, 0, 0]));
    assert_eq!(figures(900), json!([["b", 4_497], ["b", 4_499], 1, 1]));
    let hottest = heat["hottest"].as_array().unwrap().iter().map(|row| [&row["topic"], &row["partition"]]);
    assert_eq!(json!(Vec::from_iter(hottest)), json!([["b", 1], ["a", 2], ["b", 4_499]]));

    let zoomed = port.get("/api/heat?from=2&until=5");
    let firsts = zoomed["cells"].as_array().unwrap().iter().map(|cell| &cell["first"]);
    assert_eq!(json!(Vec::from_iter(firsts)), json!([["a", 2], ["b", 0], ["b", 1]]));
    for range in ["from=9&until=3", "from=18446744073709551615", "topic=a&from=3&until=9"] {
        assert_eq!(port.get(&format!("/api/heat?{range}"))["cells"], json!([]), "{range}");
    }
    port.send("GET /api/heat?measure=colour", &[], "").check_refused(400, "expected one of");
}

#[test]
fn a_page_past_the_end_is_the_last_page() {
    let port = Port::open("--topic a:60");
    let partitions = &port.get("/api/partitions?topic=a&skip=18446744073709551615")["partitions"];
    assert_eq!((&partitions["skip"], partitions["rows"].as_array().unwrap().len()), (&json!(50), 10));
    assert_eq!(port.get("/api/topics?search=b&skip=7"), json!({ "total": 0, "skip": 0, "limit": 50, "rows": [] }));
}

#[test]
fn looking_for_what_does_not_exist_creates_nothing() {
    let port = Port::open("");
    for path in ["group?name=x", "records?topic=x", "settings?topic=x", "partitions?topic=x", "heat?topic=x"] {
        port.send(&format!("GET /api/{path}"), &[], "").check_refused(404, "there is no");
    }
    assert_eq!(port.get("/api/topics?internal=true")["total"], 0);
}
