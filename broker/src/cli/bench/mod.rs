//! `klamm bench`: runs a load at each point of a sweep, on each broker in turn, and reports what it measured.

mod args;
mod load;
mod point;
mod report;
mod subject;
mod trial;

use std::io::{self, Write};
use std::thread::available_parallelism;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};

pub(super) use self::args::BenchArgs;
use self::point::Point;
use self::report::{Report, Run, figures};
use super::process::{self, StopSignals};

pub(super) fn run(args: &BenchArgs) -> Result<()> {
    process::raise_descriptor_limit();
    let points = args.points()?;
    let mut report = Report::new(&points);
    // Before the work, so that a path that cannot be written costs none of it.
    report.save(&args.output)?;
    // The other half of the cores is left to the brokers.
    let threads = available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    let outcome = runtime.context("cannot start a runtime")?.block_on(sweep(args, &points, &mut report));
    // A late failure does not cost the runs before it.
    write!(io::stdout(), "{report}").context("cannot write the table")?;
    outcome
}

async fn sweep(args: &BenchArgs, points: &[Point], report: &mut Report) -> Result<()> {
    let mut signals = StopSignals::catch().context("cannot catch signals")?;
    let subjects = args.subjects()?;
    let trials = points.iter().flat_map(|point| subjects.iter().map(move |subject| (point, subject)));
    for (number, (point, subject)) in (1..).zip(trials) {
        let title = report.title(subject.name(), point);
        let progress = progress(format!("[{number}/{}] {title}", points.len() * subjects.len()))?;
        let measured = trial::run(subject, point, &args.plan, &progress, &mut signals).await;
        progress.finish_and_clear();
        let measured = measured.context(title.clone())?;
        let lost = measured.figures.get(figures::LOST).unwrap_or(0.0);
        report.add(Run { broker: subject.name().into(), point: point.clone(), measured });
        report.save(&args.output)?;
        let may_lose = args.plan.kills() && !point.acks.is_all();
        ensure!(lost == 0.0 || may_lose, "{title}: {lost} acknowledged records were not read back");
    }
    Ok(())
}

fn progress(title: String) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {prefix}: {msg}, {human_pos} records, {elapsed}")?;
    let progress = ProgressBar::no_length().with_style(style).with_prefix(title.clone());
    if progress.is_hidden() {
        _ = writeln!(io::stderr(), "{title}");
    }
    progress.enable_steady_tick(Duration::from_millis(200));
    Ok(progress)
}
