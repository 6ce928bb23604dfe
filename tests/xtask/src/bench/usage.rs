//! What a broker uses: memory and CPU time, from Linux's /proc, and disk space.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use super::ask;
use crate::process::Process;

pub(super) fn resident_mib(process: &Process) -> Result<f64> {
    status_mib(process, "VmRSS:")
}

/// The most that [`resident_mib`] has been since the process started.
pub(super) fn peak_resident_mib(process: &Process) -> Result<f64> {
    status_mib(process, "VmHWM:")
}

/// Has [`peak_resident_mib`] start again from the present.
pub(super) fn forget_peak(process: &Process) -> Result<()> {
    Ok(fs::write(format!("/proc/{}/clear_refs", process.id()), "5")?)
}

fn status_mib(process: &Process, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id()))?;
    let kib = status.lines().find_map(|line| line.strip_prefix(field)).context("the process has ended")?;
    Ok(kib.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

/// User plus system time, of past threads too.
pub(crate) fn cpu(process: &Process) -> Result<Duration> {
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

/// Waits until the processes together use next to no CPU, so that what one run has left them to do counts for no other.
pub(super) fn await_quiet(processes: &[&Process]) -> Result<()> {
    const WINDOW: Duration = Duration::from_millis(200);
    let total = || processes.iter().copied().map(cpu).sum::<Result<Duration>>();
    // The kernel would otherwise write these pages back during the next run.
    rustix::fs::sync();
    ask::until(|| {
        let before = total()?;
        std::thread::sleep(WINDOW);
        ensure!(total()? - before <= WINDOW / 10, "the brokers do not come to rest");
        Ok(())
    })
}

/// The files below a directory.
pub(super) fn files(directory: &Path) -> impl Iterator<Item = DirEntry> {
    // Files come and go while they are listed.
    WalkDir::new(directory).into_iter().flatten().filter(|entry| entry.file_type().is_file())
}

pub(super) fn disk_mib(directory: &Path) -> f64 {
    let blocks: u64 = files(directory).filter_map(|file| file.metadata().ok()).map(|file| file.blocks()).sum();
    blocks as f64 / 2048.0
}

fn cpu_in(stat: &str) -> Result<Duration> {
    // The second field is a name in brackets, which may hold spaces. The 14th and 15th are the times.
    let (_, from_third_field) = stat.rsplit_once(") ").context("a stat file holds no name")?;
    let ticks: u64 = from_third_field.split(' ').skip(11).take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?;
    Ok(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
}
