//! What a process holds, from Linux's /proc, and whether that stays flat.

use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use rustix::process::Pid;

/// A figure may rise by a tenth, plus these.
const SLACK_KIB: u64 = 2048;
const SLACK_DESCRIPTORS: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Footprint {
    /// Without the program's own pages, which come in as code first runs.
    memory_kib: u64,
    descriptors: u64,
}

impl Footprint {
    pub(super) fn of(pid: Pid) -> Result<Self> {
        let directory = format!("/proc/{}", pid.as_raw_nonzero());
        let status = fs::read_to_string(format!("{directory}/status"))?;
        let kib = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).context("the node has ended")?;
        let descriptors = fs::read_dir(format!("{directory}/fd"))?.count() as u64;
        Ok(Self { memory_kib: kib.trim_end_matches("kB").trim().parse()?, descriptors })
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} KiB and {} descriptors", self.memory_kib, self.descriptors)
    }
}

/// The first quarter is warm-up. The median of the second is the measure for that of the last.
pub(super) fn judge(samples: &[Footprint]) -> [Result<String>; 2] {
    let flat = |unit: &str, slack: u64, figure: fn(&Footprint) -> u64| {
        let median = |quarter: usize| {
            let part = &samples[samples.len() * quarter / 4..samples.len() * (quarter + 1) / 4];
            let mut figures: Vec<_> = part.iter().map(figure).collect();
            figures.sort_unstable();
            figures.get(figures.len() / 2).copied().context("there are too few samples")
        };
        let (warm, last, peak) = (median(1)?, median(3)?, samples.iter().map(figure).max().unwrap_or(0));
        let limit = warm + warm / 10 + slack;
        let figures = format!("{unit}: {warm} after warm-up, {last} at the end (limit {limit}), {peak} at the peak");
        ensure!(last <= limit, figures);
        Ok(figures)
    };
    [flat("KiB of memory", SLACK_KIB, |it| it.memory_kib), flat("descriptors", SLACK_DESCRIPTORS, |it| it.descriptors)]
}

/// Of this process, and of its children that have ended.
pub(super) fn cpu_with_children() -> Result<Duration> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let (_, from_third_field) = stat.rsplit_once(") ").context("a stat file holds no name")?;
    let ticks: u64 = from_third_field.split(' ').skip(11).take(4).map(str::parse::<u64>).sum::<Result<_, _>>()?;
    Ok(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
}

#[test]
fn a_steady_rise_fails_and_warm_up_and_spikes_do_not() {
    let verdicts = |at: fn(u64) -> (u64, u64)| {
        let samples = (0..1200).map(at).map(|(memory_kib, descriptors)| Footprint { memory_kib, descriptors });
        judge(&Vec::from_iter(samples)).map(|verdict| verdict.is_ok())
    };
    assert_eq!(verdicts(|second| (100 * second.min(300), if second % 10 == 0 { 500 } else { 50 })), [true, true]);
    assert_eq!(verdicts(|second| (20_000 + 10 * second, 50)), [false, true]);
    assert_eq!(verdicts(|second| (20_000, 50 + second / 30)), [true, false]);
}
