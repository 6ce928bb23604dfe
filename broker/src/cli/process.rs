//! What belongs to the process and not to a node: its runtime, its log, its descriptor limit and its signals.

use std::{io, thread};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, getpid, getrlimit, kill_process, setrlimit};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tracing::{Level, info, warn};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::repeats::Repeats;

/// Runs `work` on this thread.
pub(super) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.context("cannot start a runtime")?.block_on(work)
}

pub(super) fn log_to_stderr() {
    // Libraries narrate at length, and what matters of it reaches our own log as an error.
    let ours = Targets::new().with_target("klamm", Level::INFO);
    // Reporting a failed write to standard error, on standard error, would panic.
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(ours).with(Repeats::default()).init();
}

/// Shells often start with a soft limit of 1,024, far below what the hard limit allows.
pub(super) fn raise_descriptor_limit() {
    const WITHOUT_HARD_LIMIT: u64 = 10_240;
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else { return };
    let wanted = maximum.unwrap_or(WITHOUT_HARD_LIMIT).max(current);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }) {
        warn!("the limit on open files stays at {current}: {error}");
    }
}

/// SIGTERM and SIGINT. From the moment this exists, they wait to be asked for instead of killing the process.
pub(super) struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    pub(super) fn catch() -> io::Result<Self> {
        // A caught signal stays caught, so a write past `ulimit -f` fails like any other instead of killing the process.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    /// A pipe closes however its writer ends, so this follows even a parent that got SIGKILL.
    pub(super) fn terminate_when_stdin_closes(&self) -> io::Result<()> {
        let watch = || {
            _ = io::copy(&mut io::stdin(), &mut io::sink());
            info!("standard input has closed");
            kill_process(getpid(), rustix::process::Signal::TERM)
        };
        thread::Builder::new().name("stdin".into()).spawn(watch).map(drop)
    }

    /// The name of the next one.
    pub(super) async fn next(&mut self) -> &'static str {
        tokio::select! {
            _ = self.terminate.recv() => "SIGTERM",
            _ = self.interrupt.recv() => "SIGINT",
        }
    }
}
