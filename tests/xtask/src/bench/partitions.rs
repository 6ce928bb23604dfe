//! Starting with a topic of a million partitions, which only klamm is asked to do.

use anyhow::Result;

use super::lab::{self, Broker, Lab};
use super::usage;
use super::workload::{Figure, Workload};
use crate::klamm;

pub(super) const WORKLOAD: Workload = Workload {
    name: "partitions",
    brokers: &[Broker::Klamm],
    rounds: 5,
    prepare: |lab, broker| Ok(Box::new(move || round(lab, broker))),
};

fn round(lab: &Lab, broker: Broker) -> Result<Vec<Figure>> {
    let node = lab.launch(broker, lab::free_address()?, &[], &["--topic", "big:1000000"])?;
    klamm::wait_until_ready(&node.process)?;
    Ok(vec![
        Figure::time("Exec to ready with 1,000,000 partitions", node.started.elapsed()?),
        Figure::new("Resident memory with them", "MiB", usage::resident_mib(&node.process)?),
    ])
}
