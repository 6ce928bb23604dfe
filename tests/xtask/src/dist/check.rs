//! Uses each package as its users would: in a directory of its own, with no Rust and no other klamm.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use super::Packages;
use crate::process::Process;
use crate::summary::Summary;
use crate::{klamm, project};

pub(super) fn run(binary: &Path, packages: &Packages) -> Result<()> {
    let mut summary = Summary::default();
    summary.check("binary", &[], || elsewhere(|sh| round_trip(sh, binary)));
    summary.check("archive", &["tar"], || elsewhere(|sh| archive(sh, &packages.archive)));
    summary.check("wheel", &["python3"], || elsewhere(|sh| wheel(sh, &packages.wheel)));
    summary.check("maven", &["java", "mvn"], || elsewhere(|sh| maven(sh, &packages.maven_repository)));
    summary.finish()
}

fn elsewhere(check: impl FnOnce(&Shell) -> Result<()>) -> Result<()> {
    let (sh, scratch) = (Shell::new()?, tempfile::tempdir()?);
    let path = env::var_os("PATH").context("PATH is not set")?;
    let is_clean = |directory: &Path| !["cargo", "rustc", "klamm"].iter().any(|tool| directory.join(tool).exists());
    sh.set_var("PATH", env::join_paths(env::split_paths(&path).filter(|directory| is_clean(directory)))?);
    sh.set_var("KLAMM_BINARY", "");
    sh.set_var("XDG_CACHE_HOME", scratch.path());
    sh.change_dir(scratch.path());
    check(&sh)
}

fn round_trip(sh: &Shell, binary: &Path) -> Result<()> {
    let mut serve = klamm::command(binary);
    serve.current_dir(sh.current_dir()).env("PATH", sh.var("PATH")?).args(["--port", "0", "--topic", "orders"]);
    let broker = Process::spawn(&mut serve, &project::path("target/dist-check.log"))?;
    let bootstrap = klamm::wait_until_ready(&broker)?;
    cmd!(sh, "{binary} produce orders -b {bootstrap}").stdin("paid\n").run()?;
    let read = cmd!(sh, "{binary} consume orders -b {bootstrap} --from start --until end").read()?;
    ensure!(read == "paid", "read {read:?} in place of the record");
    broker.stop()
}

fn archive(sh: &Shell, archive: &Path) -> Result<()> {
    cmd!(sh, "tar -xzf {archive} --strip-components 1").run()?;
    round_trip(sh, &sh.current_dir().join("klamm"))
}

fn wheel(sh: &Shell, wheel: &Path) -> Result<()> {
    let pins = project::path("tests/clients/python/requirements.txt");
    let tests = ["clients.py", "test_orders.py"].map(|name| project::path("tests/pytest/tests").join(name));
    let programs = sh.current_dir().join("venv/bin");
    cmd!(sh, "python3 -m venv venv").run()?;
    let install = "install --quiet --disable-pip-version-check pytest confluent-kafka --constraint".split(' ');
    cmd!(sh, "{programs}/pip {install...} {pins} {wheel}").run()?;
    cmd!(sh, "cp {tests...} .").run()?;
    cmd!(sh, "{programs}/pytest -q test_orders.py").run()?;
    round_trip(sh, &programs.join("klamm"))
}

/// With a local repository of its own, which can hold no earlier jar of the same version.
fn maven(sh: &Shell, repository: &Path) -> Result<()> {
    let sources = ["pom.xml", "src"].map(|name| project::path("tests/junit/application").join(name));
    cmd!(sh, "cp -R {sources...} .").run()?;
    let options = ["--batch-mode", "--no-transfer-progress", "-Dmaven.repo.local=m2", "-Dtest=OrdersTest,ListenerTest"];
    Ok(cmd!(sh, "mvn {options...} -Dklamm.repository=file://{repository} test").run()?)
}
