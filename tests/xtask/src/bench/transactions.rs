//! One franz-go producer that commits small transactions, one after another.

use std::time::Instant;

use anyhow::Result;

use super::lab::{Broker, Lab, Node};
use super::usage;
use super::warm_up::{Compiling, warm_up};
use super::workload::{Figure, Trial, Workload};

pub(super) const WORKLOAD: Workload =
    Workload { name: "transactions", brokers: &[Broker::Klamm, Broker::Kafka], rounds: 5, prepare };

fn prepare(lab: &Lab, broker: Broker) -> Result<Trial<'_>> {
    let node = lab.start(broker, &[])?;
    warm_up(broker, || round(lab, &node).map(|(_, compiler_share)| compiler_share))?;
    Ok(Box::new(move || round(lab, &node).map(|(figures, _)| figures)))
}

/// Also gives the compiler threads' share of the CPU time.
fn round(lab: &Lab, node: &Node) -> Result<(Vec<Figure>, f64)> {
    usage::await_quiet(&[&node.process])?;
    let probe = lab.probe("transact", node.address)?;
    probe.line_with("began")?;
    let (began, cpu, compiling) = (Instant::now(), usage::cpu(&node.process)?, Compiling::so_far(&[&node.process])?);
    let count = probe.number_after("committed")? as f64;
    let (time, cpu) = (began.elapsed(), usage::cpu(&node.process)? - cpu);
    let share = Compiling::so_far(&[&node.process])?.share_since(compiling);
    let figures = vec![
        Figure::new("Transactions of two records: rate", "commits/s", count / time.as_secs_f64()),
        Figure::new("Transactions of two records: CPU", "µs a commit", cpu.as_secs_f64() * 1e6 / count),
        Figure::new("Transactions of two records: the JIT compiler's share of that CPU", "%", share * 100.0),
    ];
    Ok((figures, share))
}
