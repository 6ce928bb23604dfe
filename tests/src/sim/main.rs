//! Runs one seed, in a process of its own so that it always runs alike.

use std::fmt;
use std::process::ExitCode;

use clap::Parser;
use klamm_tests::sim::Scenario;
use tracing::Metadata;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::prelude::*;

#[derive(Parser)]
struct Options {
    seed: u64,
    /// Print what happens, and what every node logs
    #[arg(long)]
    trace: bool,
    /// Cut the power of more nodes than klamm promises to survive, to see the checks fail
    #[arg(long)]
    reckless: bool,
    /// Leave out transactions and the compacted topic
    #[arg(long)]
    plain: bool,
}

fn main() -> ExitCode {
    let Options { seed, trace, reckless, plain } = Options::parse();
    if trace {
        let time: fn(&mut Writer<'_>) -> fmt::Result =
            |writer| write!(writer, "{:8.3}", turmoil::sim_elapsed().unwrap_or_default().as_secs_f64());
        // Turmoil's span names the host.
        let is_wanted = |it: &Metadata<'_>| it.target().starts_with("klamm") || it.is_span() && it.name() == "node";
        let lines = tracing_subscriber::fmt::layer().with_timer(time).with_target(false);
        tracing_subscriber::registry().with(lines).with(filter_fn(is_wanted)).init();
    }
    let scenario = Scenario { is_reckless: reckless, transacts: !plain, ..Scenario::new(seed) };
    let Err(failure) = scenario.run() else { return ExitCode::SUCCESS };
    eprintln!("{scenario:?}: {failure}");
    ExitCode::FAILURE
}
