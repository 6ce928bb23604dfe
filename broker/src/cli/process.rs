//! What belongs to the process and not to a node: its runtime, its log, its limits and its signals.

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

/// glibc learns to keep freed buffers of up to 32 MiB, apart for each thread. That saves page faults, but can take a
/// multiple of what is in use, which a process with little memory cannot afford.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no safe wrapper offers mallopt")]
pub(super) fn fit_allocator() {
    const LITTLE_BYTES: usize = 2 << 30;
    if crate::env::shares::memory_bytes(1) <= LITTLE_BYTES {
        for (option, bytes) in [(libc::M_MMAP_THRESHOLD, 128 << 10), (libc::M_TRIM_THRESHOLD, 2 << 20)] {
            // SAFETY: it takes only numbers, and no other thread runs yet.
            unsafe { libc::mallopt(option, bytes) };
        }
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(super) fn fit_allocator() {}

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
