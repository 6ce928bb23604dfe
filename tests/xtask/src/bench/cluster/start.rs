//! From nothing to three nodes that are ready.

use std::time::Instant;

use anyhow::Result;

use super::trio::Trio;
use crate::bench::lab::{self, Broker, Lab};
use crate::bench::workload::{Figure, Workload};
use crate::klamm;

pub(in crate::bench) const WORKLOAD: Workload = Workload {
    name: "cluster-start",
    brokers: &[Broker::Klamm, Broker::Kafka],
    rounds: 5,
    prepare: |lab, broker| Ok(Box::new(move || round(lab, broker))),
};

fn round(lab: &Lab, broker: Broker) -> Result<Vec<Figure>> {
    let started = Instant::now();
    let trio = Trio::start(lab, broker)?;
    let mut figures = vec![Figure::time("Exec to ready, three processes", started.elapsed())];
    drop(trio);
    if broker == Broker::Klamm {
        let node = lab.launch(broker, lab::free_address()?, &[], &["--brokers", "3", "--port", "0"])?;
        klamm::wait_until_ready(&node.process)?;
        figures.push(Figure::time("Exec to ready, `--brokers 3`", node.started.elapsed()?));
    }
    Ok(figures)
}
