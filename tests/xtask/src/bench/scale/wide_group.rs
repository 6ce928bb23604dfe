//! Java clients on a topic of 100,000 partitions, whose group commits on all of them again and again.

use std::net::TcpStream;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use klamm_protocol::messages::offset_fetch::{OffsetFetchRequest, OffsetFetchRequestGroup};

use crate::bench::lab::{self, Broker, Lab, Node};
use crate::bench::workload::{Figure, Workload};
use crate::bench::{ask, usage};
use crate::project;

pub(in crate::bench) const WORKLOAD: Workload =
    Workload::of_klamm("wide-group", 1, |lab, _| Ok(Box::new(|| round(lab))));

/// Of the topic and of the group.
const NAME: &str = "wide";
const PARTITIONS: usize = 100_000;

fn round(lab: &Lab) -> Result<Vec<Figure>> {
    let (mut node, mut figures, mut total) = (lab.start(Broker::Klamm, &[])?, Vec::new(), 0);
    ask::create_topic(&mut TcpStream::connect(node.address)?, NAME, PARTITIONS as i32, 1)?;
    for commits in [20, 180] {
        total += commits;
        let mut java = lab.java()?;
        java.arg(project::path("tests/bench/WideGroup.java")).args([&node.bootstrap(), NAME, &commits.to_string()]);
        let output = lab::output_of(&mut java)?;
        let name = |what| format!("100,000 partitions, {total} commits on each: {what}");
        for what in ["write", "join and read", "one commit on all"] {
            let ms = output.lines().find_map(|line| line.strip_prefix(what)?.trim().parse().ok());
            figures.push(Figure::new(&name(what), "ms", ms.with_context(|| format!("no {what:?} in {output}"))?));
        }
        usage::await_quiet(&[&node.process])?;
        figures.push(Figure::new(&name("memory"), "MiB", usage::resident_mib(&node.process)?));
        node.process.terminate()?;
        figures.push(Figure::new(&name("disk use"), "MiB", usage::disk_mib(node.directory.path())));
        let restarted = Instant::now();
        lab.restart(&mut node)?;
        ask::until(|| check_offsets(&node))?;
        figures.push(Figure::time(&name("restart, until the offsets are served"), restarted.elapsed()));
    }
    Ok(figures)
}

fn check_offsets(node: &Node) -> Result<()> {
    let groups = vec![OffsetFetchRequestGroup { group_id: NAME.into(), topics: None, ..Default::default() }];
    let group = ask::ask(node.address, &OffsetFetchRequest { groups, ..Default::default() })?.groups.remove(0);
    group.error_code.into_result()?;
    let offsets =
        group.topics.iter().flat_map(|topic| &topic.partitions).filter(|it| it.committed_offset.0 > 0).count();
    ensure!(offsets == PARTITIONS, "the group has {offsets} offsets");
    Ok(())
}
