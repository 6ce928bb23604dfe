//! `cargo xtask hostile`: the broker under a memory cap, among clients that try to break it.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::project;

const RUNNER: &str = "klamm-hostile";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The binary to run, in place of a release build of this checkout
    #[arg(long)]
    binary: Option<PathBuf>,
    /// The seed of the mutations
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Cap the memory by a new cgroup under this one, and not by `ulimit -d`
    #[arg(long, value_name = "DIR")]
    cgroup: Option<PathBuf>,
}

pub(crate) fn run(Options { binary, seed, cgroup }: &Options) -> Result<()> {
    let binary = binary.clone().map_or_else(|| project::build_klamm(&["--release"]), Ok)?;
    // It mostly waits for sockets, so it needs no optimized build.
    let mut runner = Command::new(project::build(RUNNER, &["--workspace", "--bin", RUNNER])?);
    runner.arg(binary).arg(format!("--seed={seed}"));
    if let Some(parent) = cgroup {
        runner.arg("--cgroup").arg(parent);
    }
    ensure!(runner.status()?.success(), "the broker has missed a demand");
    Ok(())
}
