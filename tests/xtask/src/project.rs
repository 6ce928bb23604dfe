//! Where the project's files are, and how its binary and its tools are made.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

/// The root of the checkout.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("xtask is two directories below the root")
}

/// A path below the root of the checkout.
pub(crate) fn path(relative: &str) -> PathBuf {
    root().join(relative)
}

/// A shell in a directory of the checkout.
pub(crate) fn shell(directory: &str) -> Result<Shell> {
    let sh = Shell::new()?;
    sh.change_dir(path(directory));
    Ok(sh)
}

/// Cargo, without the variables that `cargo run` gave to this program. `ring` watches those, so it and all that is above it
/// would be built again whenever `cargo test` and `cargo xtask` take turns.
pub(crate) fn cargo<'a>(sh: &'a Shell, command: &str) -> Cmd<'a> {
    let is_given = |name: &String| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(is_given).fold(cmd!(sh, "cargo {command} --locked"), Cmd::env_remove)
}

/// Runs `cargo build` with these arguments, and returns the `klamm` binary that it made.
pub(crate) fn build_klamm(arguments: &[&str]) -> Result<PathBuf> {
    build("klamm", arguments)
}

/// Runs `cargo build` with these arguments, and returns one of the binaries that it made.
pub(crate) fn build(binary: &str, arguments: &[&str]) -> Result<PathBuf> {
    build_with("build", binary, arguments)
}

/// The same with any command of cargo's that builds.
pub(crate) fn build_with(command: &str, binary: &str, arguments: &[&str]) -> Result<PathBuf> {
    let sh = shell("")?;
    cargo(&sh, command)
        .arg("--message-format=json-render-diagnostics")
        .args(arguments)
        .read()?
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|artifact| artifact["target"]["name"] == binary && artifact["profile"]["test"] == false)
        .find_map(|artifact| artifact["executable"].as_str().map(PathBuf::from))
        .with_context(|| format!("cargo built no {binary} binary"))
}

/// A shell in the Python suite's directory, and an interpreter that has the suite's packages.
pub(crate) fn python() -> Result<(Shell, PathBuf)> {
    let sh = shell("tests/clients/python")?;
    let venv = path("target/venv");
    let python = venv.join("bin/python");
    if !venv.join("bin/pip").exists() {
        cmd!(sh, "python3 -m venv {venv}").run()?;
    }
    cmd!(sh, "{python} -m pip install --quiet --disable-pip-version-check -r requirements.txt").run()?;
    Ok((sh, python))
}

/// A shell in a Node suite's directory, with the suite's packages installed.
pub(crate) fn node(directory: &str) -> Result<Shell> {
    let sh = shell(directory)?;
    cmd!(sh, "npm ci --prefer-offline --no-audit --no-fund").run()?;
    Ok(sh)
}

/// Runs Maven on the conformance suite's project.
pub(crate) fn maven(arguments: &[&str]) -> Result<()> {
    maven_in("tests/conformance", arguments)
}

pub(crate) fn maven_in(directory: &str, arguments: &[&str]) -> Result<()> {
    let sh = shell(directory)?;
    Ok(cmd!(sh, "mvn --batch-mode --no-transfer-progress {arguments...}").run()?)
}
