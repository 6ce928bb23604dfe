//! From exec on an empty directory to the first record, written and then read by a new group.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;

use super::lab::{self, Broker, Lab};
use super::usage;
use super::workload::{Figure, Workload};
use crate::process::Process;

pub(super) const WORKLOAD: Workload = Workload {
    name: "start",
    brokers: &[Broker::Klamm, Broker::Kafka, Broker::Kfake],
    rounds: 5,
    prepare: |lab, broker| Ok(Box::new(move || round(lab, broker))),
};

fn round(lab: &Lab, broker: Broker) -> Result<Vec<Figure>> {
    let address = lab::free_address()?;
    let producer = lab.probe("produce", address)?;
    producer.line_with("dialling")?;
    let node = lab.launch(broker, address, &[], &[])?;
    let acknowledged = UNIX_EPOCH + reported(&producer, "acknowledged")?;
    let first_read = reported(&lab.probe("consume", address)?, "read")?;
    Ok(vec![
        Figure::time("Exec to the first acknowledged record", acknowledged.duration_since(node.started)?),
        Figure::time("Then a new group's first record", first_read),
        Figure::new("Resident memory after that", "MiB", usage::resident_mib(&node.process)?),
    ])
}

/// The nanoseconds that the probe prints after the name of an event.
fn reported(probe: &Process, event: &str) -> Result<Duration> {
    probe.number_after(event).map(Duration::from_nanos)
}
