//! `cargo xtask bench`: runs each workload on each broker in turn, and prints the medians.
//!
//! A new workload is a file with a [`Workload`] in it, and an entry in [`WORKLOADS`].

mod ask;
mod cluster;
mod generator;
mod join;
mod junit;
mod lab;
mod load;
mod scale;
mod speed;
mod start;
mod table;
mod takeover;
mod tls;
mod transactions;
pub(crate) mod usage;
mod warm_up;
mod workload;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

pub(crate) use self::lab::{Broker, Lab};
use self::table::Table;
use self::workload::Workload;
use crate::project;

const WORKLOADS: [Workload; 24] = [
    start::WORKLOAD,
    takeover::WORKLOAD,
    load::WORKLOAD,
    tls::WORKLOAD,
    speed::ONE_NODE,
    speed::THREE_NODES,
    transactions::WORKLOAD,
    join::WORKLOAD,
    junit::WORKLOAD,
    cluster::START,
    cluster::FAILOVER,
    cluster::SATURATION,
    scale::EMPTY,
    scale::MILLION,
    scale::MANY_TOPICS,
    scale::CLIFF,
    scale::CHURN,
    scale::TOPICS,
    scale::NEIGHBOUR,
    scale::WIDE_GROUP,
    scale::RETENTION,
    scale::COMPACTION,
    scale::CONNECTIONS,
    scale::SCRAPE,
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The workloads to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.map(|workload| workload.name)))]
    workloads: Vec<String>,
    /// The brokers to measure
    #[arg(long, value_delimiter = ',', default_value = "klamm,kafka,kfake")]
    brokers: Vec<Broker>,
    /// How often to measure each [default: set by the workload]
    #[arg(long)]
    rounds: Option<NonZeroUsize>,
    /// Measure this klamm binary instead of a fresh release build
    #[arg(long)]
    binary: Option<PathBuf>,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let lab = Lab::prepare(match &options.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => project::build_klamm(&["--release", "--package", "klamm"])?,
    })?;
    let mut table = Table::default();
    let outcome = WORKLOADS
        .iter()
        .filter(|workload| options.workloads.is_empty() || options.workloads.iter().any(|name| name == workload.name))
        .try_for_each(|workload| {
            measure(&lab, workload, options, &mut table)
                .with_context(|| format!("{} failed; the logs are in {}", workload.name, lab.logs().display()))
        });
    // A late failure does not cost the figures before it.
    print!("{table}");
    outcome
}

/// The brokers take turns within each round, so that a slow spell of the machine falls on all of them.
fn measure(lab: &Lab, workload: &Workload, options: &Options, table: &mut Table) -> Result<()> {
    let mut trials = Vec::new();
    for &broker in workload.brokers.iter().filter(|broker| options.brokers.contains(broker)) {
        trials.push((broker, (workload.prepare)(lab, broker)?));
    }
    for round in 1..=options.rounds.map_or(workload.rounds, NonZeroUsize::get) {
        for (broker, trial) in &mut trials {
            for figure in trial()? {
                eprintln!("{broker}, round {round}: {}: {:.2}", figure.label, figure.value);
                table.add(*broker, figure);
            }
        }
    }
    Ok(())
}
