//! `cargo xtask fuzz`: each cargo-fuzz target in turn, for so much CPU time.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use xshell::cmd;

use crate::bench::usage;
use crate::process::Process;
use crate::project;

const TARGETS: [&str; 5] = ["requests", "batches", "storage", "quorum", "properties"];
const CRATE: &str = "tests/fuzz/libfuzzer";
const CARGO_FUZZ: &str = "cargo-fuzz@0.13.2";
/// A hang is measured by the wall clock, so its limit leaves room for a busy machine.
const LIMITS: [&str; 3] = ["-max_len=8192", "-timeout=60", "-rss_limit_mb=2048"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The targets to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(TARGETS))]
    targets: Vec<String>,
    /// The CPU time for each
    #[arg(long, default_value_t = 10)]
    minutes: u32,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let sh = project::shell("")?;
    if which::which("cargo-fuzz").is_err() {
        cmd!(sh, "cargo install --locked {CARGO_FUZZ}").run()?;
    }
    // So that the libraries under test are the versions that klamm ships with.
    sh.copy_file("Cargo.lock", CRATE)?;
    let host = cmd!(sh, "rustc --print host-tuple").read()?;
    let is_chosen = |target: &&str| options.targets.is_empty() || options.targets.iter().any(|it| it == target);
    for target in TARGETS.into_iter().filter(is_chosen) {
        // Without a sanitizer it builds on stable Rust. Overflow checks and debug assertions are on.
        let build = cmd!(sh, "cargo fuzz build --fuzz-dir {CRATE} --sanitizer none --codegen-units 16");
        let features = (target == "properties").then_some("--features=properties");
        build.args(["--target-dir", "target/fuzz", "--target", &host, target]).args(features).run()?;
        let fuzzer = Command::new(project::path(&format!("target/fuzz/{host}/release/{target}")));
        fuzz(target, fuzzer, Duration::from_secs(60 * u64::from(options.minutes)))?;
    }
    Ok(())
}

fn fuzz(target: &str, mut fuzzer: Command, cpu: Duration) -> Result<()> {
    let (corpus, log) =
        (project::path(&format!("target/fuzz/corpus/{target}")), project::path(&format!("target/fuzz/{target}.log")));
    fs::create_dir_all(&corpus)?;
    let findings = format!("-artifact_prefix={}-", project::path("tests/fuzz/findings").join(target).display());
    fuzzer.env("KLAMM_FUZZ_SEEDS", &corpus).args(LIMITS).args([
        &findings,
        "-report_slow_units=60",
        "-print_final_stats=1",
    ]);
    let mut fuzzer = Process::spawn(fuzzer.arg(corpus), &log)?;
    while usage::cpu(&fuzzer)? < cpu {
        sleep(Duration::from_millis(200));
        if fuzzer.has_ended()? {
            bail!("{target} has a finding, which is now in tests/fuzz/findings; see {}", log.display());
        }
    }
    let seconds = usage::cpu(&fuzzer)?.as_secs();
    fuzzer.terminate()?;
    let log = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    let executions = log.lines().find_map(|line| line.strip_prefix("stat::number_of_executed_units:"));
    println!("{target}: {} executions in {seconds} s of CPU, and no finding", executions.context("no figures")?.trim());
    Ok(())
}
