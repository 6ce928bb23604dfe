//! Wrong arguments and addresses, the help, and completions.

use std::net::TcpListener;

use klamm_tests::process::quiet_port;

use crate::shell::{Outcome, Shell, command};

const COMMANDS: [&str; 10] = [
    "topic create t",
    "topic list",
    "topic describe t",
    "topic delete t",
    "produce t",
    "consume t",
    "group list",
    "group describe g",
    "group reset g --to end",
    "cluster",
];

fn run(args: &str) -> Outcome {
    Outcome::of(&mut command(args))
}

#[test]
fn an_unreachable_broker_is_one_line_that_says_what_was_tried() {
    let [one, other] = [(); 2].map(|()| format!("127.0.0.1:{}", quiet_port()));
    for args in COMMANDS {
        run(&format!("{args} -b {one},{other}")).check_fails(5, &["no Kafka broker answers", &one, &other, "refused"]);
    }
    run(&format!("doctor --http {one}")).check_fails(5, &["no klamm answers", &one]);

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    run(&format!("cluster --timeout 1 -b {}", silent.local_addr().unwrap())).check_fails(5, &["no reply in 2s"]);

    let shell = Shell::new("");
    assert!(run(&format!("cluster -b {one},PLAINTEXT://{}", shell.bootstrap)).text().contains(&shell.bootstrap));
    run(&format!("doctor --http {}", shell.bootstrap)).check_fails(1, &["is that klamm's HTTP port?"]);
}

#[test]
fn a_wrong_argument_is_one_line_that_says_what_is_right() {
    for (args, expected) in [
        ("topic", "create, list, describe, delete"),
        ("--bootstrap-server=localhost:9092 topic list", "--bootstrap-server goes after the command"),
        ("topics lsit", "'list'"),
        ("topic create t --partitions 0", "--partitions"),
        ("consume", "<TOPIC>"),
        ("consume t --from yesterday", "expected start, end, an offset, or a time"),
        ("consume t --from 14:30:00", "expected start"),
        ("consume t --from 2025-03-01T14:30[No/Where]", "expected start"),
        ("consume t --from -10", "expected start"),
        ("consume t --until +15m", "expected start"),
        ("group reset g --to +5", "expected start"),
        ("group reset g --to @1740839400", "look like seconds"),
        ("consum t", r#""consum" is neither a command nor a file; choose from serve, topic,"#),
        ("clustr --json", r#""clustr" is neither a command"#),
        ("consume t -b localhost", "has no port"),
        ("produce t --json --key k", "cannot be used with"),
        ("produce t --repartition", "--json"),
        ("group reset g", "--to"),
        ("group reset g --to end --partition 1", "--topic"),
        ("completions dos", "bash"),
    ] {
        run(args).check_fails(2, &[expected]);
    }
}

#[test]
fn the_docs_and_the_completions_name_every_option() {
    let page = include_str!("../../../docs/commands.md");
    let scripts = ["bash", "zsh"].map(|shell| run(&format!("completions {shell}")).text());
    for args in COMMANDS.into_iter().chain(["doctor"]) {
        let help = run(&format!("{args} --help")).text();
        let options: Vec<_> =
            help.split_whitespace().filter(|word| word.starts_with("--") && *word != "--help").collect();
        assert!(options.contains(&"--json"), "{help}");
        for option in options {
            assert!(page.contains(option) && scripts.iter().all(|script| script.contains(option)), "{args} {option}");
        }
    }
}
