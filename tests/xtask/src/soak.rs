//! `cargo xtask soak`: three nodes under load and kills, for long. The soak itself is an ignored test of `cluster`.

use std::path::PathBuf;

use anyhow::Result;

use crate::project;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// For how long to run; retention and compaction need one at least
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    minutes: u32,
    /// Soak this klamm binary instead of a fresh release build
    #[arg(long)]
    binary: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let binary = match &options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => project::build_klamm(&["--release"])?,
    };
    let sh = project::shell("")?;
    let soak =
        project::cargo(&sh, "test").args(["--workspace", "--test=cluster", "--", "--ignored", "--nocapture", "soak::"]);
    // Clients meet errors by the thousand, and a backtrace for each would take most of the time.
    let soak = soak.env("RUST_LIB_BACKTRACE", "0").env("KLAMM_BINARY", binary);
    Ok(soak.env("KLAMM_SOAK_MINUTES", options.minutes.to_string()).run()?)
}
