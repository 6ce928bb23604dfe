//! A process's memory and CPU time, from Linux's /proc.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::process::Process;

pub(super) fn resident_mib(process: &Process) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id()))?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("the process has ended")?;
    Ok(kib.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

/// User plus system time, of past threads too.
pub(super) fn cpu(process: &Process) -> Result<Duration> {
    cpu_in(&fs::read_to_string(format!("/proc/{}/stat", process.id()))?)
}

/// The part of [`cpu`] that a JVM's compiler threads took.
pub(super) fn compiler_cpu(process: &Process) -> Result<Duration> {
    fs::read_dir(format!("/proc/{}/task", process.id()))?
        // Other threads come and go while they are listed.
        .filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("stat")).ok())
        .filter(|stat| stat.contains(" CompilerThre"))
        .map(|stat| cpu_in(&stat))
        .sum()
}

fn cpu_in(stat: &str) -> Result<Duration> {
    // The second field is a name in brackets, which may hold spaces. The 14th and 15th are the times.
    let (_, from_third_field) = stat.rsplit_once(") ").context("a stat file holds no name")?;
    let ticks: u64 = from_third_field.split(' ').skip(11).take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?;
    Ok(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
}
