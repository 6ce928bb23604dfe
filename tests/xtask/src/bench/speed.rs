//! The brokers' own CPU time for the same requests, under `klamm bench`.

use anyhow::Result;

use super::cluster::Trio;
use super::generator::Run;
use super::lab::{Broker, Lab};
use super::usage;
use super::warm_up::{Compiling, warm_up};
use super::workload::{Figure, Trial, Workload};
use crate::process::Process;

const BROKERS: &[Broker] = &[Broker::Klamm, Broker::Kafka];

pub(super) const ONE_NODE: Workload = Workload {
    name: "speed",
    brokers: BROKERS,
    rounds: 5,
    prepare: |lab, broker| {
        let node = lab.start(broker, &[])?;
        let shapes = [LARGE, SMALL, LZ4, SINGLE, WIDE, READ, DELIVERY];
        prepare(broker, move || round(lab, &node.bootstrap(), &[&node.process], &shapes))
    },
};

pub(super) const THREE_NODES: Workload = Workload {
    name: "cluster-speed",
    brokers: BROKERS,
    rounds: 5,
    prepare: |lab, broker| {
        let trio = Trio::start(lab, broker)?;
        prepare(broker, move || round(lab, &trio.bootstrap(), &trio.processes(), &[SMALL, SINGLE, DELIVERY]))
    },
};

struct Shape {
    name: &'static str,
    options: &'static str,
    /// The keys of its CPU time, throughput and p99.
    keys: [&'static str; 3],
}

const WRITES: [&str; 3] = ["broker_cpu_us_per_request", "requests_per_s", "p99_ms"];

const LARGE: Shape =
    Shape { name: "100 KB batches", options: "--producers 4 --record-size 1000 --batch-size 101100", keys: WRITES };
const SMALL: Shape = Shape { name: "16 KB batches", options: "--producers 4", keys: WRITES };
const LZ4: Shape = Shape { name: "16 KB batches, lz4", options: "--producers 4 --compression lz4", keys: WRITES };
const SINGLE: Shape = Shape {
    name: "Single records",
    options: "--partitions 16 --producers 16 --in-flight 1 --batch-size 1",
    keys: WRITES,
};
const WIDE: Shape =
    Shape { name: "1,000 partitions a request", options: "--partitions 1000 --batch-size 1", keys: WRITES };
const READ: Shape = Shape {
    name: "Read back",
    options: "--partitions 1 --record-size 1000 --batch-size 101100 --records 2M",
    keys: ["broker_cpu_us_per_fetch", "fetches_per_s", "fetch_p99_ms"],
};
const DELIVERY: Shape = Shape {
    name: "Produce to a waiting Fetch",
    options: "--partitions 1 --batch-size 1 --read in-step",
    keys: ["broker_cpu_us_per_request", "requests_per_s", "delivery_p99_ms"],
};

fn prepare<'lab>(broker: Broker, round: impl Fn() -> Result<(Vec<Figure>, f64)> + 'lab) -> Result<Trial<'lab>> {
    warm_up(broker, || round().map(|(_, compiler_share)| compiler_share))?;
    Ok(Box::new(move || round().map(|(figures, _)| figures)))
}

/// Also gives the compiler threads' share of the CPU time.
fn round(lab: &Lab, bootstrap: &str, processes: &[&Process], shapes: &[Shape]) -> Result<(Vec<Figure>, f64)> {
    let (before, nodes, mut figures) = (Compiling::so_far(processes)?, processes.len(), Vec::new());
    for Shape { name, options, keys: [cpu, rate, p99] } in shapes {
        usage::await_quiet(processes)?;
        let length = if options.contains("--records") { "" } else { "--duration 2" };
        // Kafka would otherwise keep a deleted topic's files for a minute.
        let options = format!("{options} {length} --replicas {nodes} --topic-config file.delete.delay.ms=0");
        let wanted = [("CPU", "µs a request", *cpu), ("throughput", "requests/s", rate), ("p99", "ms", p99)];
        let run = Run::against(lab, bootstrap, processes, &options)?;
        figures.extend(run.figures(&format!("{name}, {nodes}×"), &wanted)?);
    }
    let share = Compiling::so_far(processes)?.share_since(before);
    figures.push(Figure::new(&format!("The JIT compiler's share of that CPU, {nodes}×"), "%", share * 100.0));
    figures.push(Figure::new(
        &format!("Resident memory after that, {nodes}×"),
        "MiB",
        usage::resident_mib(processes[0])?,
    ));
    Ok((figures, share))
}
