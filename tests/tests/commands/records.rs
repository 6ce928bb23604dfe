//! `klamm produce` and `klamm consume`.

use anyhow::Result;
use klamm_tests::client::eventually;
use klamm_tests::workload::{Ending, Transactor};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::shell::{Outcome, Shell, column};

/// Both what `produce` reads, and what `consume` must print.
const AWKWARD: &str = r#"{"partition":1,"offset":0,"timestamp":1740839400000,"key":"k","value":"line\nbreak \u001b ü","headers":[]}
{"partition":1,"offset":1,"timestamp":5,"key":"","value":"","headers":[{"key":"h","value":"1"},{"key":"h","value":null},{"key":"","value":""}]}
{"partition":1,"offset":2,"timestamp":-1,"key":null,"value":null,"headers":[{"key_base64":"/w==","value_base64":"gA=="}]}
{"partition":1,"offset":3,"timestamp":0,"key_base64":"AP8=","value_base64":"wyg=","headers":[]}
{"partition":1,"offset":4,"timestamp":7,"key":"null","value":"{\"a\": 1.0}","headers":[]}
"#;

#[test]
fn json_carries_every_kind_of_record_under_every_codec() {
    let shell = Shell::new("none:2 gzip:2 snappy:2 lz4:2 zstd:2");
    for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
        let written = shell.feed(&format!("produce {codec} --json --compression {codec}"), AWKWARD).json();
        assert_eq!(written, [json!({"topic": codec, "written": 5})]);
        assert_eq!(shell.run(&format!("consume {codec} --until end --json")).text(), AWKWARD);
    }
    let raw = shell.run("consume none --from 1 --until 4 --key-separator =").bytes();
    assert_eq!(raw, b"=\nnull=null\n\x00\xff=\xc3\x28\n");
}

#[test]
fn a_batch_that_grows_by_its_compression_still_fits_the_topic() {
    let shell = Shell::new("t:1:1:max.message.bytes=200000");
    // Together, and not compressed, the two lines would just fit.
    let mut random = StdRng::seed_from_u64(1);
    let mut input: Vec<_> = (0..2 * 99_947 + 2).map(|_| random.gen_range(b'!'..=u8::MAX)).collect();
    input.chunks_mut(99_948).for_each(|line| line[99_947] = b'\n');
    shell.feed("produce t --compression lz4", &input).text();
    assert!(shell.run("consume t --until end").bytes() == input);
}

#[test]
fn options_give_lines_their_keys_and_headers_and_a_new_topic_is_made() {
    let shell = Shell::new("");
    let said = shell.feed("produce t --key k --header a=1 --header a=b=2", "one").text();
    assert_eq!(said, "Wrote 1 record to t, partition 0, offset 0.\n");
    assert_eq!(shell.feed(r"produce t -K \t", "a\tb\tc\n\td\n").text(), "Wrote 2 records to t.\n");
    shell.feed("produce t --json", r#"{"key": 7, "value": {"n": 1.50}}"#).text();
    assert_eq!(shell.feed("produce t", "\n").text(), "Wrote 0 records to t.\n");
    let records = shell.records("t");
    assert_eq!(column(&records, "key"), json!(["k", "a", "", "7"]));
    assert_eq!(column(&records, "value"), json!(["one", "b\tc", "d", r#"{"n": 1.50}"#]));
    assert_eq!(records[0]["headers"], json!([{"key": "a", "value": "1"}, {"key": "a", "value": "b=2"}]));
}

#[test]
fn keys_go_where_javas_producer_puts_them() {
    let shell = Shell::new("t:7");
    let lines = ["21", "abc", "foobar"].map(|key| json!({"partition": 99, "key": key, "value": ""}).to_string());
    shell.feed("produce t --json --repartition", lines.join("\n")).text();
    let mut records = shell.records("t");
    records.sort_by_key(|record| record["key"].to_string());
    assert_eq!(column(&records, "partition"), json!([3, 4, 0]));
}

#[test]
fn a_range_is_cut_by_offset_or_time_inside_a_batch() {
    let shell = Shell::new("t:2:1:retention.ms=-1");
    let line = |index: i64| json!({"partition": 1, "timestamp": 1_740_839_400_000 + index * 60_000, "value": index});
    shell.feed("produce t --json", (0..10).map(|index| format!("{}\n", line(index))).collect::<String>()).text();
    for (args, expected) in [
        ("--until end", "0123456789"),
        ("--from 3 --until 6", "345"),
        ("--from 8 --until 100", "89"),
        ("--from 100 --until end", ""),
        ("--from 6 --until 3", ""),
        ("--from end --until end", ""),
        ("--from 2025-03-01T14:32Z --until 2025-03-01T15:34:30+01:00", "234"),
        ("--from @1740839880000 --until 2999-01-01", "89"),
        ("--from 2025-03-01T23:37[+09:00] --until end", "789"),
        ("--from 1h --until end", ""),
        ("--until -1h", "0123456789"),
        ("--from 4 --max-records 2", "45"),
        ("--partition 0 --until end", ""),
        ("--partition 1 --from 9 --until end", "9"),
    ] {
        assert_eq!(shell.run(&format!("consume t {args}")).text().replace('\n', ""), expected, "{args}");
    }
    let in_tokyo = Outcome::of(shell.command("consume t --until 2025-03-01T23:32").env("TZ", "JST-9"));
    assert_eq!(in_tokyo.text(), "0\n1\n");
    assert_eq!(shell.run("group list --json").json(), [] as [Value; 0]);
}

#[test]
fn a_pipe_copies_a_topic_that_takes_many_batches_and_replies() {
    let shell = Shell::new("from:3 to:3");
    let lines: String = (0..600).map(|number| format!("{number}:{number:>20000}\n")).collect();
    shell.feed("produce from -K :", lines).text();
    let mut consumer = shell.spawn("consume from --until end --json");
    let producer = shell.command("produce to --json").stdin(consumer.child().stdout.take().unwrap()).output().unwrap();
    assert_eq!(producer.stdout, b"{\"topic\":\"to\",\"written\":600}\n");
    consumer.finish().text();
    assert!(shell.records("from") == shell.records("to"));
}

#[tokio::test]
async fn only_committed_transactions_are_printed_unless_all_are_asked_for() -> Result<()> {
    let shell = Shell::new("transfers:2 balances");
    let mut transactor = Transactor::new(&shell.bootstrap, "t", false);
    let read = |flag| shell.run(&format!("consume transfers -p 0 --until end {flag}")).text();
    let mut numbers = Vec::new();
    for ending in [Ending::Commit, Ending::Abort, Ending::Commit, Ending::Abort, Ending::Abandon] {
        // A try that fails uses up a number too.
        eventually(async || transactor.transact(ending).await).await?;
        numbers.extend(read("--uncommitted").lines().last().map(String::from));
    }
    let committed = read("");
    let are_shown: Vec<_> = numbers.iter().map(|number| committed.lines().any(|line| line == number)).collect();
    assert_eq!(are_shown, [true, false, true, false, false], "{committed:?} of {numbers:?}");
    assert!(committed.lines().all(|line| line.parse::<u8>().is_ok()), "a marker is printed: {committed:?}");
    Ok(())
}

#[test]
fn lines_arrive_while_both_ends_run_and_a_closed_pipe_ends_a_quiet_consumer() {
    let shell = Shell::new("t:2");
    let (mut producer, mut consumer) = (shell.spawn("produce t"), shell.spawn("consume t"));
    let mut lines = consumer.lines();
    // The first is shorter than a byte order mark.
    for word in ["1", "second"] {
        producer.write(&format!("{word}\n"));
        assert_eq!(lines.next().unwrap(), word);
    }
    drop(lines);
    consumer.finish().text();
    assert_eq!(producer.finish().text(), "Wrote 2 records to t.\n");
}

#[test]
fn a_closed_pipe_ends_a_busy_consumer() {
    let shell = Shell::new("t");
    shell.feed("produce t", format!("{:>1000}\n", "x").repeat(1000)).text();
    let mut consumer = shell.spawn("consume t --until end");
    assert!(consumer.lines().next().is_some());
    consumer.finish().text();
}

#[test]
fn an_interrupted_producer_says_what_it_wrote() -> Result<()> {
    let shell = Shell::new("t");
    let mut producer = shell.spawn("produce t");
    producer.write("one\n\ntwo\n");
    shell.run("consume t -n 2").text();
    // Once it has sent a third record, it has heard of the first two.
    producer.write("three\n");
    shell.run("consume t --from 2 -n 1").text();
    kill_process(Pid::from_child(producer.child()), Signal::INT)?;
    let _still_open = producer.child().stdin.take();
    let said = String::from_utf8(producer.finish().0.stderr)?;
    let counts =
        ["wrote 3 records, and nothing from line 5 on", "wrote at least 2 records, and is unsure from line 4 on"];
    assert!(counts.iter().any(|count| said.contains(count)) && said.ends_with("stopped by SIGINT\n"), "{said}");
    Ok(())
}
