//! What a Java producer with default settings notices when nodes die, freeze and restart.

use std::net::TcpStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use klamm_protocol::NodeId;
use rustix::process::Signal;

use super::trio::{NODES, Trio, others};
use crate::bench::ask;
use crate::bench::lab::{Broker, Lab};
use crate::bench::workload::{Figure, Workload};
use crate::process::Process;

pub(in crate::bench) const WORKLOAD: Workload = Workload {
    name: "failover",
    brokers: &[Broker::Klamm, Broker::Kafka],
    rounds: 3,
    prepare: |lab, broker| Ok(Box::new(move || round(lab, broker))),
};

const TOPIC: &str = "steady";
/// Longer than the producer's longest back-off, so that every record that a fault held up has been reported.
const AFTERMATH: Duration = Duration::from_secs(2);

fn round(lab: &Lab, broker: Broker) -> Result<Vec<Figure>> {
    let mut trio = Trio::start(lab, broker)?;
    ask::create_topic(&mut TcpStream::connect(trio.address(NODES[0]))?, TOPIC, 6, 3)?;
    let producer = steady_producer(lab, &trio)?;
    let bystander = |trio: &Trio| others(trio.controller()?).next().context("there are three nodes");
    let mut figures = Vec::new();

    for (name, is_controller) in [("a leader", false), ("a leader that is the active controller", true)] {
        settle(&trio, &producer)?;
        let victim = if is_controller { trio.controller()? } else { bystander(&trio)? };
        drop(trio.take(victim)?);
        trio.await_failover(victim, TOPIC)?;
        figures.push(Figure::new(
            &format!("Longest stall after `kill -9` of {name}"),
            "ms",
            longest_stall_ms(&producer)?,
        ));
        trio.launch(victim)?;
    }

    settle(&trio, &producer)?;
    let (victim, frozen) = (bystander(&trio)?, Instant::now());
    trio.process(victim)?.signal(Signal::STOP)?;
    trio.await_failover(victim, TOPIC)?;
    figures.push(Figure::time("SIGSTOP of a leader, until Metadata names another", frozen.elapsed()));
    trio.process(victim)?.signal(Signal::CONT)?;

    settle(&trio, &producer)?;
    NODES.into_iter().try_for_each(|node| restart(&mut trio, node))?;
    figures.push(Figure::new("Longest stall in a rolling restart", "ms", longest_stall_ms(&producer)?));
    Ok(figures)
}

/// Writes 600 records a second, to each partition in turn, and reports four times a second.
fn steady_producer(lab: &Lab, trio: &Trio) -> Result<Process> {
    let mut command = lab.tool_for("ProducerPerformance", &trio.bootstrap())?;
    command.args(["--topic", TOPIC, "--num-records", "1000000", "--record-size", "100", "--throughput", "600"]);
    command.args(["--reporting-interval", "250", "--command-property"]);
    let producer = lab
        .spawn(command.arg("partitioner.class=org.apache.kafka.clients.producer.RoundRobinPartitioner"), "producer")?;
    producer.line_with("max latency")?;
    Ok(producer)
}

/// Waits until every node leads again and the producer has calmed down, and forgets what it has reported.
fn settle(trio: &Trio, producer: &Process) -> Result<()> {
    NODES.into_iter().try_for_each(|node| trio.await_isrs(node, TOPIC))?;
    ask::until(|| {
        ask::elect_preferred_leaders(trio.address(NODES[0]))?;
        let partitions = ask::partitions(trio.address(NODES[0]), TOPIC)?;
        ensure!(partitions.iter().all(|it| it.leader_id == it.replica_nodes[0]), "not every preferred replica leads");
        Ok(())
    })?;
    longest_stall_ms(producer).map(drop)
}

fn restart(trio: &mut Trio, node: NodeId) -> Result<()> {
    trio.take(node)?.terminate()?;
    trio.launch(node)?;
    NODES.into_iter().try_for_each(|node| trio.await_isrs(node, TOPIC))
}

/// The longest time from a send to its acknowledgement, since the last call.
fn longest_stall_ms(producer: &Process) -> Result<f64> {
    sleep(AFTERMATH);
    let reports = producer.lines_so_far().chain([producer.line_with("max latency")?]).collect::<Vec<_>>();
    let longest =
        reports.iter().filter_map(|line| line.split_once(" ms max latency")?.0.rsplit(' ').next()?.parse().ok());
    longest.reduce(f64::max).context("the producer reported no latency")
}
