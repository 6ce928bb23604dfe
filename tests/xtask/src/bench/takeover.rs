//! How long a Java consumer waits for the partition of one that `kill -9` ended.

use anyhow::{Context, Result};
use serde_json::Value;

use super::lab::{Broker, Lab, Node};
use super::workload::{Figure, Workload};
use crate::process::Process;

pub(super) const WORKLOAD: Workload = Workload {
    name: "takeover",
    brokers: &[Broker::Klamm, Broker::Kafka],
    // A round on Kafka lasts a whole session time-out.
    rounds: 3,
    prepare: |lab, broker| Ok(Box::new(move || round(lab, broker))),
};

fn round(lab: &Lab, broker: Broker) -> Result<Vec<Figure>> {
    let node = lab.start(broker, &[])?;
    let victim = consumer(lab, &node)?;
    victim.line_with("offsets_committed")?;
    drop(victim);
    lab.probe("produce", node.address)?.line_with("acknowledged")?;

    let successor = consumer(lab, &node)?;
    let subscribed_ms = time_ms(&successor, "startup_complete")?;
    let read_ms = time_ms(&successor, "records_consumed")?;
    Ok(vec![Figure::new("A killed Java consumer's successor, joining to first record", "ms", read_ms - subscribed_ms)])
}

fn consumer(lab: &Lab, node: &Node) -> Result<Process> {
    let mut command = lab.tool("VerifiableConsumer", node)?;
    lab.spawn(command.args(["--topic", "probe", "--group-id", "takeover"]), "consumer")
}

/// When the consumer says that the next event of this name happened.
fn time_ms(consumer: &Process, event: &str) -> Result<f64> {
    let event: Value = serde_json::from_str(&consumer.line_with(event)?)?;
    event["timestamp"].as_f64().with_context(|| format!("no timestamp in {event}"))
}
