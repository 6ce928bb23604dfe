//! Up to ten million partitions: empty, written once, written again and again, and idle beside a busy one.

use anyhow::{Context, Result};

use crate::bench::generator::Run;
use crate::bench::lab::{self, Broker, Lab};
use crate::bench::usage;
use crate::bench::workload::{Figure, Trial, Workload};
use crate::klamm;

pub(in crate::bench) const EMPTY: Workload = Workload::of_klamm("empty", 3, |lab, _| Ok(Box::new(|| empty(lab))));
pub(in crate::bench) const MILLION: Workload =
    Workload::of_klamm("million", 3, |lab, _| Ok(Box::new(|| million(lab, "1 topic", "--partitions 1M"))));
pub(in crate::bench) const MANY_TOPICS: Workload = Workload::of_klamm("many-topics", 1, |lab, _| {
    Ok(Box::new(|| million(lab, "100,000 topics", "--topics 100k --partitions 10")))
});
pub(in crate::bench) const CLIFF: Workload = Workload::of_klamm("cliff", 1, |lab, _| Ok(Box::new(|| cliff(lab))));
pub(in crate::bench) const NEIGHBOUR: Workload = Workload::of_klamm("neighbour", 7, neighbour);

pub(super) const ONE_RECORD_EACH: &str = "--records-per-partition 1 --partitioning round-robin";

fn empty(lab: &Lab) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for partitions in [10_000, 100_000, 1_000_000, 10_000_000] {
        let topic = ["--topic", &format!("big:{partitions}")];
        let node = lab.launch(Broker::Klamm, lab::free_address()?, &["klamm.max.partitions=11000000"], &topic)?;
        klamm::wait_until_ready(&node.process)?;
        figures.push(Figure::time(&format!("{partitions} empty: exec to ready"), node.started.elapsed()?));
        figures.push(Figure::new(&format!("{partitions} empty: memory"), "MiB", usage::resident_mib(&node.process)?));
    }
    Ok(figures)
}

fn million(lab: &Lab, layout: &str, options: &str) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (nodes, failover) in [(1, ""), (3, "--failover")] {
        let (title, options) =
            (format!("{layout}, {nodes}×"), format!("{options} --replicas {nodes} {ONE_RECORD_EACH}"));
        let wanted = [
            ("create", "s", "create_s"),
            ("write", "s", "write_s"),
            ("read", "s", "read_s"),
            ("memory", "MiB", "resident_mib"),
            ("idle CPU", "%", "idle_cpu_percent"),
            ("delete", "s", "delete_s"),
        ];
        // Leaders look at each written partition once more, `replica.lag.time.max.ms` later.
        let idle = if nodes > 1 { 30 } else { 5 };
        figures.extend(Run::alone(lab, &format!("{options} --idle {idle}"))?.figures(&title, &wanted)?);
        // Apart, so that the figures above are those of nodes that have written the records themselves.
        let mut wanted =
            vec![("clean restart", "s", "restart_s"), ("restart after `kill -9`", "s", "restart_after_kill_s")];
        wanted.extend((nodes > 1).then_some(("failover", "s", "failover_s")));
        figures.extend(Run::alone(lab, &format!("{options} --restart {failover}"))?.figures(&title, &wanted)?);
    }
    Ok(figures)
}

/// A batch of one record is 68 to 70 bytes larger than its value.
fn cliff(lab: &Lab) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (batch, value_bytes) in [("100 B", 32), ("1 KiB", 954)] {
        let options = format!("--partitions 100k {ONE_RECORD_EACH} --record-size {value_bytes} --rounds 100");
        let run = Run::alone(lab, &options)?;
        for (name, unit, key) in
            [("time", "s", "write_s"), ("memory", "MiB", "resident_mib"), ("slowest request", "ms", "max_ms")]
        {
            let rounds = run.of_each_round(key);
            let highest = rounds.iter().copied().reduce(f64::max).context("no round was measured")?;
            for (which, value) in [("first", rounds[0]), ("last", rounds[rounds.len() - 1]), ("worst", highest)] {
                figures.push(Figure::new(&format!("100 rounds of {batch}: {name} in the {which}"), unit, value));
            }
        }
    }
    Ok(figures)
}

/// Two brokers take turns, one of which also holds a million partitions with a record each.
fn neighbour(lab: &Lab, broker: Broker) -> Result<Trial<'_>> {
    let nodes = [("alone", lab.start(broker, &[])?), ("beside a million", lab.start(broker, &[])?)];
    Run::on(lab, &nodes[1].1, &format!("--keep idle --partitions 1M {ONE_RECORD_EACH}"))?;
    Ok(Box::new(move || {
        let mut figures = Vec::new();
        for (name, node) in &nodes {
            usage::await_quiet(&[&nodes[0].1.process, &nodes[1].1.process])?;
            let run = Run::on(lab, node, "--partitions 1 --duration 2")?;
            let wanted = [("throughput", "MiB/s", "mib_per_s"), ("p99", "ms", "p99_ms")];
            figures.extend(run.figures(&format!("A busy partition {name}"), &wanted)?);
        }
        Ok(figures)
    }))
}
