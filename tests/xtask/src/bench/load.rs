//! The broker's CPU time under Kafka's ProducerPerformance and ConsumerPerformance.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::lab::{self, Broker, Lab, Node};
use super::usage;
use super::warm_up::{Compiling, warm_up};
use super::workload::{Figure, Trial, Workload};

pub(super) const WORKLOAD: Workload =
    Workload { name: "load", brokers: &[Broker::Klamm, Broker::Kafka], rounds: 5, prepare };

pub(super) struct Shape {
    pub name: &'static str,
    pub record_bytes: u32,
    pub batch_bytes: u32,
    pub records: u32,
}

const SHAPES: [Shape; 2] = [
    Shape { name: "100 B records, 16 KB batches", record_bytes: 100, batch_bytes: 16_384, records: 2_000_000 },
    Shape { name: "1 KB records, 100 KB batches", record_bytes: 1_000, batch_bytes: 100_000, records: 300_000 },
];

/// Both brokers acknowledge from the page cache by default, so durability needs no setting.
pub(super) const SETTINGS: [&str; 2] = ["num.partitions=4", "group.initial.rebalance.delay.ms=0"];

pub(super) struct Load<'lab> {
    lab: &'lab Lab,
    pub node: Node,
    /// A file of settings for both tools.
    client: Option<PathBuf>,
    topics_used: u32,
}

fn prepare(lab: &Lab, broker: Broker) -> Result<Trial<'_>> {
    let mut load = Load::new(lab, lab.start(broker, &SETTINGS)?, None);
    warm_up(broker, || load.round().map(|(_, compiler_share)| compiler_share))?;
    Ok(Box::new(move || {
        let (mut figures, compiler_share) = load.round()?;
        figures.push(Figure::new("Kafka's tools: the JIT compiler's share, left out", "%", compiler_share * 100.0));
        Ok(figures)
    }))
}

impl<'lab> Load<'lab> {
    pub(super) fn new(lab: &'lab Lab, node: Node, client: Option<PathBuf>) -> Self {
        Self { lab, node, client, topics_used: 0 }
    }

    pub(super) fn new_topic(&mut self) -> String {
        self.topics_used += 1;
        format!("load-{}", self.topics_used)
    }

    /// Writes and reads a new topic of each shape. Also returns the compiler threads' share of the CPU time.
    fn round(&mut self) -> Result<(Vec<Figure>, f64)> {
        let before = Compiling::so_far(&[&self.node.process])?;
        let mut figures = Vec::new();
        for shape in &SHAPES {
            let topic = self.new_topic();
            figures.extend(self.produce(shape, &topic)?);
            figures.extend(self.consume(shape, &topic)?);
        }
        Ok((figures, Compiling::so_far(&[&self.node.process])?.share_since(before)))
    }

    pub(super) fn produce(&self, shape: &Shape, topic: &str) -> Result<[Figure; 3]> {
        let mut tool = self.lab.tool("ProducerPerformance", &self.node)?;
        tool.args(["--throughput", "-1", "--record-size", &shape.record_bytes.to_string()]);
        tool.args(["--command-property", "acks=all", &format!("batch.size={}", shape.batch_bytes)]);
        let (totals, cpu) = self.run(tool, shape, topic)?;
        ensure!(number_before(&totals, " records sent")? == f64::from(shape.records), "records were lost: {totals}");
        let name = format!("Produce {}", shape.name);
        Ok([
            Figure::time(&format!("{name}: broker CPU"), cpu),
            Figure::new(&format!("{name}: throughput"), "MiB/s", number_before(&totals, " MB/sec")?),
            Figure::new(&format!("{name}: p99"), "ms", number_before(&totals, " ms 99th")?),
        ])
    }

    pub(super) fn consume(&self, shape: &Shape, topic: &str) -> Result<[Figure; 2]> {
        let mut tool = self.lab.tool("ConsumerPerformance", &self.node)?;
        tool.args(["--group", topic]);
        let (totals, cpu) = self.run(tool, shape, topic)?;
        let columns: Vec<_> = totals.split(", ").collect();
        let [_, _, _, _, records, _, _, _, mib_per_s_once_joined, _] = columns[..] else {
            bail!("ConsumerPerformance ended with {totals:?}");
        };
        ensure!(records.parse() == Ok(shape.records), "not every record was read once: {totals}");
        let name = format!("Consume {}", shape.name);
        Ok([
            Figure::time(&format!("{name}: broker CPU"), cpu),
            Figure::new(&format!("{name}: throughput"), "MiB/s", mib_per_s_once_joined.parse()?),
        ])
    }

    /// Returns the tool's last line, which holds its totals, and the broker's CPU time while it ran.
    fn run(&self, mut tool: Command, shape: &Shape, topic: &str) -> Result<(String, Duration)> {
        if let Some(client) = &self.client {
            tool.arg("--command-config").arg(client);
        }
        let before = self.serving_cpu()?;
        let output = lab::output_of(tool.args(["--topic", topic, "--num-records", &shape.records.to_string()]))?;
        let cpu = self.serving_cpu()?.saturating_sub(before);
        // Otherwise the kernel would write these pages back during another broker's turn.
        rustix::fs::sync();
        Ok((output.lines().last().unwrap_or_default().to_owned(), cpu))
    }

    /// Leaves the compiler threads out: they work in bursts long after the warm-up, and that is no cost of serving.
    fn serving_cpu(&self) -> Result<Duration> {
        let compiling = usage::compiler_cpu(&self.node.process)?;
        Ok(usage::cpu(&self.node.process)?.saturating_sub(compiling))
    }
}

fn number_before(line: &str, unit: &str) -> Result<f64> {
    let number = line.split_once(unit).and_then(|(before, _)| before.rsplit([' ', '(']).next()?.parse().ok());
    number.with_context(|| format!("no number before {unit:?} in {line:?}"))
}
