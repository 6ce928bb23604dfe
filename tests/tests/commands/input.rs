//! What `klamm produce` makes of files as people save them, and of faults in them.

use serde_json::json;

use crate::shell::{Shell, column};

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn the_way_that_a_file_was_saved_makes_no_difference() {
    let shell = Shell::new("");
    for (flag, a, b) in [("", " ä", "b "), ("--json", r#"{"value": " ä"}"#, r#" {"value": "b "} "#)] {
        let files = [
            format!("{a}\n{b}\n").into_bytes(),
            format!("{a}\r\n{b}\r\n").into(),
            format!("{a}\r{b}\r").into(),
            format!("\u{feff}{a}\n{b}").into(),
            format!("\n{a}\n \t\r\n\n{b}\n\n").into(),
            utf16(&format!("\u{feff}{a}\r\n{b}\r\n")),
        ];
        for (number, file) in files.iter().enumerate() {
            shell.feed(&format!("produce t{number}{flag} {flag}"), file).text();
            assert_eq!(column(&shell.records(&format!("t{number}{flag}")), "value"), json!([" ä", "b "]), "{file:?}");
        }
    }
    shell.feed("produce latin", b"\xe4\n").text();
    assert_eq!(shell.run("consume latin --until end").bytes(), b"\xe4\n");
}

#[test]
fn a_fault_names_its_line_and_exactly_what_came_before_is_written() {
    let shell = Shell::new("t:2:1:max.message.bytes=1000:cleanup.policy=compact");
    let faults = [
        (r#"{"key": "k", "value": "v""#, "one whole object"),
        (r#"{"key": "k", "value": 'v'}"#, "at column 23"),
        (r#"["k", "v"]"#, "one whole object"),
        (r#"{"key": "k", "valeu": "v"}"#, "unknown field `valeu`"),
        (r#"{"key": "k"}"#, r#"needs a "value""#),
        (r#"{"key": "k", "value_base64": "?"}"#, "is not base64"),
        (r#"{"key": "k", "value": "", "value_base64": ""}"#, "both"),
        (r#"{"key": "k", "value": "\ud800"}"#, "surrogate"),
        (r#"{"key": "k", "value": "v", "timestamp": -2}"#, "milliseconds since 1970, not -2"),
        (r#"{"key": "k", "value": "v", "timestamp": 1740839400.5}"#, "whole milliseconds"),
        (r#"{"key": "k", "value": "v", "partition": "0"}"#, r#""partition" must be a whole number"#),
        (r#"{"key": "k", "value": "v", "partition": 2}"#, "--repartition"),
        (&json!({"key": "k", "value": "v".repeat(1001)}).to_string(), "max.message.bytes is 1000"),
        // These are the broker's own refusals.
        (&json!({"key": "k", "value": "v".repeat(990)}).to_string(), "MESSAGE_TOO_LARGE"),
        (r#"{"value": "no key"}"#, "INVALID_RECORD"),
        (r#"{"key": "k", "value": "v", "timestamp": 99999999999999}"#, "INVALID_TIMESTAMP"),
    ];
    for (round, (fault, cause)) in (1..).zip(faults) {
        let good = |partition: u8| json!({"partition": f64::from(partition), "key": round, "value": "good"});
        let input = format!("{}\r\n\r\n{}\r\n{fault}\r\n{}\r\n", good(0), good(1), good(0));
        shell.feed("produce t --json", input).check_fails(6, &["wrote 2 records, and then stopped: line 4: ", cause]);
        assert_eq!(shell.records("t").len(), 2 * round, "{fault}");
    }
    shell.feed("produce t -K :", "k:v\nv\n").check_fails(6, &["wrote 1 record,", r#"line 2: it has no ":""#]);
}
