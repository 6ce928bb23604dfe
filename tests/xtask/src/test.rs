//! `cargo xtask test` and `cargo xtask conformance`: every test suite, with all of its set-up.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use xshell::{Cmd, cmd};

use crate::process::Process;
use crate::summary::Summary;
use crate::{dist, klamm, project};

struct Suite {
    name: &'static str,
    tools: &'static [&'static str],
    /// Takes the `klamm` binary.
    run: fn(&Path) -> Result<()>,
}

const JAVA_TOOLS: &[&str] = &["java", "mvn"];

const SUITES: [Suite; 11] = [
    Suite { name: "rust", tools: &["cargo", "script"], run: rust },
    Suite { name: "prometheus", tools: &["cargo", "prometheus", "promtool"], run: prometheus },
    Suite { name: "java", tools: JAVA_TOOLS, run: |binary| java(binary, 1) },
    Suite { name: "java-cluster", tools: JAVA_TOOLS, run: |binary| java(binary, 3) },
    Suite { name: "junit", tools: JAVA_TOOLS, run: junit },
    Suite { name: "pytest", tools: &["python3"], run: pytest },
    Suite { name: "python", tools: &["python3"], run: python },
    Suite { name: "kcat", tools: &["python3", "kcat"], run: kcat },
    Suite { name: "go", tools: &["go"], run: go },
    Suite { name: "node", tools: &["node", "npm"], run: node },
    Suite { name: "console", tools: &["node", "npm", "chromium"], run: console },
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The suites to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(SUITES.map(|suite| suite.name)))]
    suites: Vec<String>,
    #[command(flatten)]
    subject: Subject,
}

#[derive(clap::Args)]
pub(crate) struct Subject {
    /// Test this klamm binary instead of a fresh debug build; the Rust suite always builds its own
    #[arg(long)]
    binary: Option<PathBuf>,
}

impl Subject {
    pub(crate) fn binary(&self) -> Result<PathBuf> {
        match &self.binary {
            Some(binary) => Ok(std::path::absolute(binary)?),
            // With the features that `cargo test --workspace` picks, so that nothing is compiled twice.
            None => project::build_klamm(&["--workspace", "--all-targets"]),
        }
    }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let binary = options.subject.binary()?;
    let mut summary = Summary::default();
    for suite in SUITES {
        if options.suites.is_empty() || options.suites.iter().any(|name| name == suite.name) {
            summary.check(suite.name, suite.tools, || (suite.run)(&binary));
        }
    }
    summary.finish()
}

pub(crate) fn conformance(subject: &Subject) -> Result<()> {
    let binary = subject.binary()?;
    let mut summary = Summary::default();
    summary.check("klamm", JAVA_TOOLS, || java(&binary, 1));
    summary.check("klamm-cluster", JAVA_TOOLS, || java(&binary, 3));
    summary.check("kafka", JAVA_TOOLS, || project::maven(&["test", "-Dbroker=kafka"]));
    summary.check("kafka-cluster", JAVA_TOOLS, || project::maven(&["test", "-Dbroker=kafka", "-Dbroker.nodes=3"]));
    summary.finish()
}

pub(crate) fn write_fixture() -> Result<()> {
    let sh = project::shell("")?;
    Ok(project::cargo(&sh, "test")
        .args(["--workspace", "--test=cluster", "--", "--ignored", "formats::write::"])
        .run()?)
}

fn rust(_: &Path) -> Result<()> {
    let sh = project::shell("")?;
    Ok(project::cargo(&sh, "test").args(["--workspace", "--no-fail-fast"]).run()?)
}

fn prometheus(_: &Path) -> Result<()> {
    let sh = project::shell("")?;
    Ok(project::cargo(&sh, "test").args(["--workspace", "--test=http", "--", "--ignored"]).run()?)
}

fn java(binary: &Path, nodes: usize) -> Result<()> {
    let (binary, nodes) = (format!("-Dklamm.binary={}", binary.display()), format!("-Dbroker.nodes={nodes}"));
    // `cargo xtask lint` runs Checkstyle.
    project::maven(&["test", "-Dcheckstyle.skip", "-Dbroker=klamm", &binary, &nodes])
}

fn junit(binary: &Path) -> Result<()> {
    project::maven_in("tests/junit", &["test", &format!("-Dklamm.binary={}", binary.display())])
}

/// The plugin is tested as it is installed from its wheel.
fn pytest(binary: &Path) -> Result<()> {
    let ((sh, python), scratch) = (project::python()?, tempfile::tempdir()?);
    let wheel = dist::wheel(binary, scratch.path())?;
    sh.change_dir(project::path("tests/pytest"));
    cmd!(sh, "{python} -m pip install --quiet --disable-pip-version-check --force-reinstall {wheel}").run()?;
    Ok(cmd!(sh, "{python} -m pytest").env_remove("KLAMM_BINARY").run()?)
}

fn python(binary: &Path) -> Result<()> {
    let (sh, python) = project::python()?;
    against_klamm(binary, "python", cmd!(sh, "{python} -m pytest --ignore test_kcat.py"))
}

fn kcat(binary: &Path) -> Result<()> {
    let (sh, python) = project::python()?;
    against_klamm(binary, "kcat", cmd!(sh, "{python} -m pytest test_kcat.py"))
}

fn go(binary: &Path) -> Result<()> {
    let sh = project::shell("tests/clients/go")?;
    against_klamm(binary, "go", cmd!(sh, "go test -count 1 -parallel 8 ./..."))
}

fn node(binary: &Path) -> Result<()> {
    let sh = project::node("tests/clients/node")?;
    against_klamm(binary, "node", cmd!(sh, "npm test"))
}

fn console(binary: &Path) -> Result<()> {
    let sh = project::node("tests/console")?;
    Ok(cmd!(sh, "npm test").env("KLAMM_BINARY", binary).run()?)
}

/// Runs a client suite against brokers of its own, one open and one with SASL_SSL, which must survive it and then stop
/// cleanly.
fn against_klamm(binary: &Path, name: &str, suite: Cmd<'_>) -> Result<()> {
    let (logs, data) = (project::path("target/test-logs"), tempfile::tempdir()?);
    fs::create_dir_all(&logs)?;
    let log = logs.join(format!("{name}.log"));
    let broker = Process::spawn(klamm::command(binary).args(["--port", "0", "--ephemeral"]), &log)?;
    let secured = Process::spawn(
        klamm::command(binary).args(["--port=0", "--tls", "--user=alice:wonder:land", "--data-dir"]).arg(data.path()),
        &logs.join(format!("{name}-secured.log")),
    )?;
    let bootstrap = klamm::wait_until_ready(&broker)?;
    println!("klamm listens on {bootstrap}, and logs to {}", log.display());
    let suite =
        suite.env("SECURED_SERVERS", klamm::wait_until_ready(&secured)?).env("CA_FILE", data.path().join("tls/ca.pem"));
    let outcome = suite.env("BOOTSTRAP_SERVERS", bootstrap).run();
    // A broker that died explains a failed suite, so its error goes first.
    broker.stop()?;
    secured.stop()?;
    Ok(outcome?)
}
