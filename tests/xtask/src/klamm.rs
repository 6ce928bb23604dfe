//! Starts the `klamm` binary.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Process;

/// A command for the binary that the developer's own `KAFKA_*` variables do not configure.
pub(crate) fn command(binary: &Path) -> Command {
    let mut command = Command::new(binary);
    command.env_clear().envs(env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("KAFKA_")));
    command
}

/// Waits for the ready line, and returns the bootstrap address in it.
pub(crate) fn wait_until_ready(klamm: &Process) -> Result<String> {
    let line = klamm.line_with("klamm ready")?;
    let bootstrap = line.split(' ').find_map(|field| field.strip_prefix("bootstrap="));
    Ok(bootstrap.with_context(|| format!("no bootstrap address in {line:?}"))?.to_owned())
}
