//! `cargo xtask franz-go`: franz-go's own integration tests, which klamm must pass wherever Kafka does.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use serde::Deserialize;
use xshell::{Shell, cmd};

use crate::bench::{Broker, Lab};
use crate::project;
use crate::test::Subject;

const PACKAGE: &str = "github.com/twmb/franz-go/pkg/kgo";

/// For both brokers. Kafka would otherwise spend most of the run waiting for rebalances.
const SETTINGS: [&str; 3] = [
    "group.initial.rebalance.delay.ms=0",
    "group.consumer.heartbeat.interval.ms=250",
    "group.consumer.min.heartbeat.interval.ms=250",
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The tests to run, such as TestTxnEtl [default: all that use a broker]
    tests: Vec<String>,
    /// The records that each chain of consumers copies. franz-go's own default is 500000
    #[arg(long, default_value_t = 20_000)]
    records: u32,
    #[command(flatten)]
    subject: Subject,
}

/// "pass", "fail" or "skip" for each test and subtest, or "run" for one that never ended.
type Outcomes = BTreeMap<String, String>;

pub(crate) fn run(options: &Options) -> Result<()> {
    let (lab, sh) = (Lab::prepare(options.subject.binary()?)?, project::shell("tests/bench")?);
    let mut tests = integration_tests(&sh)?;
    tests.retain(|test| options.tests.is_empty() || options.tests.contains(test));
    ensure!(!tests.is_empty(), "franz-go has no such integration test");
    let on = |broker| outcomes(&lab, &sh, broker, &tests, options.records);
    let (klamm, kafka) = (on(Broker::Klamm)?, on(Broker::Kafka)?);

    // A panic ends the whole run, and would leave little to compare.
    let unfinished = tests.iter().find(|&test| kafka.get(test).is_none_or(|outcome| outcome == "run"));
    ensure!(unfinished.is_none(), "{unfinished:?} did not end on Kafka; see {}", lab.logs().display());
    let worse = worse_on_klamm(&klamm, &kafka);
    ensure!(worse.is_empty(), "these pass on Kafka only; see {}:\n{}", lab.logs().display(), worse.join("\n"));
    Ok(())
}

/// The tests that use the broker, but for those of share groups. The others test the client alone.
fn integration_tests(sh: &Shell) -> Result<Vec<String>> {
    let (template, mut tests) = ("{{.Dir}}", Vec::new());
    for file in sh.read_dir(cmd!(sh, "go list -f {template} {PACKAGE}").read()?)? {
        if file.to_string_lossy().ends_with("_test.go") {
            tests.extend(integration_tests_in(&fs::read_to_string(file)?));
        }
    }
    Ok(tests)
}

fn integration_tests_in(source: &str) -> impl Iterator<Item = String> {
    source
        .split("\nfunc ")
        .filter_map(|function| function.split_once('('))
        .filter(|(name, body)| name.starts_with("Test") && body.contains("newTestClient(") && !name.contains("Share"))
        .map(|(name, _)| name.to_owned())
}

fn outcomes(lab: &Lab, sh: &Shell, broker: Broker, tests: &[String], records: u32) -> Result<Outcomes> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Event {
        action: String,
        test: Option<String>,
        output: Option<String>,
    }

    let (node, pattern) = (lab.start(broker, &SETTINGS)?, format!("^({})$", tests.join("|")));
    let events = cmd!(sh, "go test -json -count 1 -timeout 60m -run {pattern} {PACKAGE}")
        .env("KGO_SEEDS", node.bootstrap())
        .env("KGO_TEST_RF", "1")
        .env("KGO_TEST_RECORDS", records.to_string())
        .ignore_status()
        .read()?;
    let (mut outcomes, mut log) = (Outcomes::new(), String::new());
    for line in events.lines() {
        let Event { action, test, output } = serde_json::from_str(line)?;
        log.extend(output);
        if let (Some(test), "run" | "pass" | "fail" | "skip") = (test, action.as_str()) {
            outcomes.insert(test, action);
        }
    }
    fs::write(lab.logs().join(format!("franz-go-{broker}.log")), log)?;
    for (test, outcome) in outcomes.iter().filter(|(_, outcome)| *outcome != "pass") {
        println!("{broker}: {outcome} {test}");
    }
    let passed = outcomes.values().filter(|outcome| *outcome == "pass").count();
    println!("{broker}: {passed} of {} tests and subtests passed", outcomes.len());
    Ok(outcomes)
}

/// A skip counts too, since the tests skip what a broker does not advertise.
fn worse_on_klamm<'a>(klamm: &Outcomes, kafka: &'a Outcomes) -> Vec<&'a str> {
    let passes = |outcomes: &Outcomes, test: &str| outcomes.get(test).is_some_and(|outcome| outcome == "pass");
    kafka.keys().map(String::as_str).filter(|test| passes(kafka, test) && !passes(klamm, test)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn klamm_must_pass_only_what_kafka_passes() {
        let outcomes = |pairs: &[(&str, &str)]| pairs.iter().map(|&(test, end)| (test.into(), end.into())).collect();
        let kafka = outcomes(&[("a", "pass"), ("b", "pass"), ("c", "pass"), ("d", "pass"), ("e", "fail")]);
        let klamm = outcomes(&[("a", "pass"), ("b", "fail"), ("c", "skip"), ("e", "fail")]);
        assert_eq!(worse_on_klamm(&klamm, &kafka), ["b", "c", "d"]);
    }
}
