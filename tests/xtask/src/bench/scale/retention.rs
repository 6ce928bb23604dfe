//! Much stored and none of it in the page cache: starting, looking up by time, and reading it all beside a producer.

use std::fs::File;
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchTopic};
use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::list_offsets::{ListOffsetsPartition, ListOffsetsRequest, ListOffsetsTopic};
use klamm_protocol::records::Batches;
use klamm_protocol::{NodeId, Offset, Timestamp};
use rustix::fs::{Advice, fadvise};

use crate::bench::generator::Run;
use crate::bench::lab::{Broker, Lab, Node};
use crate::bench::workload::{Figure, Workload};
use crate::bench::{ask, usage};

pub(in crate::bench) const WORKLOAD: Workload =
    Workload::of_klamm("retention", 1, |lab, _| Ok(Box::new(|| round(lab))));

const TOPIC: &str = "archive";
const RECORDS_PER_GIB: i64 = 1_060_000;
const LOOKUPS: i64 = 20;
const STEADY_PRODUCER: &str = "--partitions 1 --rate 1000 --duration 5";

fn round(lab: &Lab) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for gib in [1, 10] {
        let (mut node, records, first) = (lab.start(Broker::Klamm, &[])?, gib * RECORDS_PER_GIB, now()?);
        let run =
            Run::on(lab, &node, &format!("--keep {TOPIC} --partitions 1 --record-size 1000 --records {records}"))?;
        let last = first + (run.get("write_s")? * 1e3) as i64;
        node.process.terminate()?;
        for file in usage::files(node.directory.path()) {
            fadvise(File::open(file.path())?, 0, None, Advice::DontNeed)?;
        }
        lab.restart(&mut node)?;
        let name = |what| format!("{gib} GiB, cold: {what}");
        figures.push(Figure::time(&name("exec to ready"), node.started.elapsed()?));
        figures.push(Figure::new(&name("memory"), "MiB", usage::resident_mib(&node.process)?));
        let lookups = (0..LOOKUPS).map(|step| look_up(&node, first + (last - first) * step / LOOKUPS));
        let slowest = lookups.collect::<Result<Vec<_>>>()?.into_iter().max().unwrap_or_default();
        figures.push(Figure::time(&name("slowest lookup by time"), slowest));
        if gib == 10 {
            figures.extend(beside_cold_reads(lab, &node, Offset(records))?);
        }
    }
    Ok(figures)
}

fn now() -> Result<Timestamp> {
    Ok(Timestamp(SystemTime::UNIX_EPOCH.elapsed()?.as_millis() as i64))
}

fn look_up(node: &Node, timestamp: Timestamp) -> Result<Duration> {
    let partitions = vec![ListOffsetsPartition { timestamp, ..Default::default() }];
    let topics = vec![ListOffsetsTopic { name: TOPIC.into(), partitions }];
    let started = Instant::now();
    let response =
        ask::ask(node.address, &ListOffsetsRequest { replica_id: NodeId::NONE, topics, ..Default::default() })?;
    let found = &response.topics[0].partitions[0];
    ensure!(found.timestamp >= timestamp, "looking for {timestamp} gave {found:?}");
    Ok(started.elapsed())
}

fn beside_cold_reads(lab: &Lab, node: &Node, end: Offset) -> Result<Vec<Figure>> {
    let wanted = [("p99", "ms", "p99_ms"), ("slowest record", "ms", "max_ms")];
    let mut figures = Run::on(lab, node, STEADY_PRODUCER)?.figures("A steady producer alone", &wanted)?;
    thread::scope(|scope| {
        let address = node.address;
        let reader = scope.spawn(move || read_all(address, end));
        let heart = scope.spawn(move || slowest_heartbeat(address));
        figures.extend(Run::on(lab, node, STEADY_PRODUCER)?.figures("The same beside cold reads", &wanted)?);
        let time = reader.join().expect("reading does not panic")?;
        figures.push(Figure::time("Reading 10 GiB cold", time));
        figures.push(Figure::time("The slowest heartbeat meanwhile", heart.join().expect("asking does not panic")?));
        Ok(figures)
    })
}

fn read_all(address: SocketAddr, end: Offset) -> Result<Duration> {
    let (topic_id, mut stream) = (ask::topic(address, TOPIC)?.topic_id, TcpStream::connect(address)?);
    let (started, mut fetch_offset) = (Instant::now(), Offset(0));
    while fetch_offset < end {
        let partitions = vec![FetchPartition { fetch_offset, partition_max_bytes: 1 << 20, ..Default::default() }];
        let topics = vec![FetchTopic { topic_id, partitions, ..Default::default() }];
        let data = ask::ask_on(&mut stream, &FetchRequest { topics, ..Default::default() })?
            .responses
            .remove(0)
            .partitions
            .remove(0);
        data.error_code.into_result()?;
        for batch in Batches(data.records.unwrap_or_default().into_bytes()) {
            fetch_offset = batch?.header.end_offset();
        }
    }
    Ok(started.elapsed())
}

/// Its member is unknown, but the answer comes from the coordinator like any other.
fn slowest_heartbeat(address: SocketAddr) -> Result<Duration> {
    let (mut stream, request) =
        (TcpStream::connect(address)?, HeartbeatRequest { group_id: "group".into(), ..Default::default() });
    (0..500).try_fold(Duration::ZERO, |slowest, _| {
        thread::sleep(Duration::from_millis(10));
        let started = Instant::now();
        ask::ask_on(&mut stream, &request).map(|_| slowest.max(started.elapsed()))
    })
}
