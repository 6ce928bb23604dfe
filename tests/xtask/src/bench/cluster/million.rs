//! Three nodes that hold a million partitions with three replicas, which only klamm is asked to do.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::ask;
use super::trio::{NODES, Trio};
use crate::bench::lab::{Broker, Lab};
use crate::bench::usage;
use crate::bench::workload::{Figure, Workload};

pub(in crate::bench) const WORKLOAD: Workload = Workload {
    name: "cluster-partitions",
    brokers: &[Broker::Klamm],
    rounds: 3,
    prepare: |lab, broker| Ok(Box::new(move || round(lab, broker))),
};

const TOPIC: &str = "big";
const QUIET_WINDOW: Duration = Duration::from_secs(1);
const QUIET_CPU: Duration = Duration::from_millis(50);

fn round(lab: &Lab, broker: Broker) -> Result<Vec<Figure>> {
    let mut trio = Trio::start(lab, broker)?;
    let created = Instant::now();
    ask::create_topic(trio.address(NODES[0]), TOPIC, 1_000_000)?;
    let busy = await_quiet(&trio)? - created;
    let mut resident_mib = 0f64;
    for node in NODES {
        resident_mib = resident_mib.max(usage::resident_mib(trio.process(node)?)?);
    }

    // The active controller, whose loss also takes an election.
    let (victim, killed) = (trio.controller()?, Instant::now());
    drop(trio.take(victim)?);
    trio.await_failover(victim, TOPIC)?;
    let failover = killed.elapsed();
    await_quiet(&trio)?;

    let restarted = Instant::now();
    trio.launch(victim)?;
    trio.await_isrs(victim, TOPIC)?;
    Ok(vec![
        Figure::time("1,000,000 × 3 replicas: create, until the nodes are idle", busy),
        Figure::new("1,000,000 × 3 replicas: resident memory of the largest node", "MiB", resident_mib),
        Figure::time("1,000,000 × 3 replicas: `kill -9`, until all have a leader", failover),
        Figure::time("1,000,000 × 3 replicas: restart, until back in every ISR", restarted.elapsed()),
    ])
}

/// Waits until the running nodes together use next to no CPU, and gives the time since when.
fn await_quiet(trio: &Trio) -> Result<Instant> {
    let cpu = || NODES.iter().filter_map(|&node| trio.process(node).ok()).map(usage::cpu).sum::<Result<Duration>>();
    ask::until(|| {
        let (since, before) = (Instant::now(), cpu()?);
        sleep(QUIET_WINDOW);
        ensure!(cpu()? - before < QUIET_CPU, "the nodes are still busy");
        Ok(since)
    })
}
