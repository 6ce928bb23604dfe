//! How long a member that joins a KIP-848 group waits for its partitions.

use std::time::Duration;

use anyhow::Result;

use super::lab::{Broker, Lab, Node};
use super::workload::{Figure, Trial, Workload};

pub(super) const WORKLOAD: Workload =
    Workload { name: "join", brokers: &[Broker::Klamm, Broker::Kafka], rounds: 5, prepare };

fn prepare(lab: &Lab, broker: Broker) -> Result<Trial<'_>> {
    let node = lab.start(broker, &["num.partitions=4"])?;
    // The first group also pays for creating the offsets topic.
    round(lab, &node)?;
    Ok(Box::new(move || round(lab, &node)))
}

fn round(lab: &Lab, node: &Node) -> Result<Vec<Figure>> {
    let probe = lab.probe("join", node.address)?;
    let wait = |member| probe.number_after(member).map(Duration::from_nanos);
    Ok(vec![
        Figure::time("KIP-848, joining to all of its partitions: a new group", wait("first")?),
        Figure::time("KIP-848, joining to all of its partitions: another member gives them up", wait("second")?),
    ])
}
