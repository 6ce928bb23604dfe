//! Whether a cluster takes a busy machine for a dead node.

use std::fs::File;
use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::FileExt;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::trio::{NODES, Trio};
use crate::bench::ask;
use crate::bench::lab::{Broker, Lab};
use crate::bench::workload::{Figure, Workload};

pub(in crate::bench) const WORKLOAD: Workload = Workload {
    name: "saturation",
    brokers: &[Broker::Klamm, Broker::Kafka],
    rounds: 1,
    prepare: |lab, broker| Ok(Box::new(move || round(lab, broker))),
};

const TOPIC: &str = "flood";
const DURATION: Duration = Duration::from_secs(30);
const SYNCED_BYTES: usize = 256 << 20;

fn round(lab: &Lab, broker: Broker) -> Result<Vec<Figure>> {
    let trio = Trio::start(lab, broker)?;
    let address = trio.address(NODES[0]);
    ask::create_topic(&mut TcpStream::connect(address)?, TOPIC, 6, 3)?;
    trio.await_isrs(NODES[0], TOPIC)?;
    let epochs = || -> Result<(i32, i32)> {
        let leader_epochs = ask::partitions(address, TOPIC)?.iter().map(|partition| partition.leader_epoch.0).sum();
        Ok((leader_epochs, ask::quorum(address)?.leader_epoch.0))
    };
    let before = epochs()?;

    let mut command = lab.tool_for("ProducerPerformance", &trio.bootstrap())?;
    command.args(["--topic", TOPIC, "--num-records", "5000000", "--record-size", "1000", "--throughput", "-1"]);
    let producer = lab.spawn(command.args(["--command-property", "batch.size=100000"]), "producer")?;
    let (scratch, end) = (lab.directory()?, Instant::now() + DURATION);
    let file = File::create(scratch.path().join("ballast"))?;
    let longest_probe = thread::scope(|scope| {
        for _ in 0..thread::available_parallelism()?.get() {
            scope.spawn(|| while Instant::now() < end {});
        }
        let writer = scope.spawn(|| flood_disk(&file, end));
        let longest = longest_small_sync(File::create(scratch.path().join("probe"))?, end);
        writer.join().expect("writing does not panic").and(longest)
    })?;
    producer.line_with("records sent")?;
    drop(producer);

    let after = ask::until(epochs)?;
    Ok(vec![
        Figure::new("Saturated for 30 s: partition elections", "count", (after.0 - before.0).into()),
        Figure::new("Saturated for 30 s: quorum elections", "count", (after.1 - before.1).into()),
        Figure::time("Saturated for 30 s: the disk's longest small sync", longest_probe),
    ])
}

fn flood_disk(file: &File, end: Instant) -> Result<()> {
    let ballast = vec![1; SYNCED_BYTES];
    while Instant::now() < end {
        file.write_all_at(&ballast, 0)?;
        file.sync_data()?;
    }
    Ok(())
}

/// Shows what the quorum's own syncs were up against.
fn longest_small_sync(mut file: File, end: Instant) -> Result<Duration> {
    let mut longest = Duration::ZERO;
    while Instant::now() < end {
        let started = Instant::now();
        file.write_all(&[1; 100])?;
        file.sync_data()?;
        longest = longest.max(started.elapsed());
        thread::sleep(Duration::from_millis(100));
    }
    Ok(longest)
}
