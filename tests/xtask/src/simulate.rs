//! `cargo xtask simulate`: many seeds of the simulator, each in a process of its own.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::project;

const SIMULATOR: &str = "klamm-simulator";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// How many seeds to run
    #[arg(long, default_value_t = 200)]
    seeds: u64,
    /// The first of them
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Print what happens, and what every node logs
    #[arg(long)]
    trace: bool,
}

pub(crate) fn run(&Options { seeds, first, trace }: &Options) -> Result<()> {
    let arguments = ["--profile", "profiling", "--package", "klamm-tests", "--bin", SIMULATOR];
    let simulator = project::build(SIMULATOR, &arguments)?;
    let mut failed = Vec::new();
    for seed in first..first.saturating_add(seeds) {
        let mut command = Command::new(&simulator);
        // Clients meet errors by the thousand, and a backtrace for each would take most of the time.
        command.env("RUST_LIB_BACKTRACE", "0");
        if !command.arg(seed.to_string()).args(trace.then_some("--trace")).status()?.success() {
            failed.push(seed);
        }
    }
    ensure!(failed.is_empty(), "these seeds failed: {failed:?}; `--first SEED --seeds 1 --trace` shows how");
    println!("all {seeds} seeds passed");
    Ok(())
}
