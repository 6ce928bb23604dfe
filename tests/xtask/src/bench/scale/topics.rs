//! Topics that come one at a time, and topics that come and go.

use std::net::TcpStream;
use std::time::Instant;

use anyhow::Result;

use crate::bench::generator::Run;
use crate::bench::lab::{Broker, Lab};
use crate::bench::workload::{Figure, Workload};
use crate::bench::{ask, usage};

pub(in crate::bench) const TOPICS: Workload =
    Workload::of_klamm("topics", 3, |lab, _| Ok(Box::new(|| one_by_one(lab))));
pub(in crate::bench) const CHURN: Workload = Workload::of_klamm("churn", 1, |lab, _| Ok(Box::new(|| churn(lab))));

fn one_by_one(lab: &Lab) -> Result<Vec<Figure>> {
    let node = lab.start(Broker::Klamm, &[])?;
    let (mut stream, started) = (TcpStream::connect(node.address)?, Instant::now());
    (0..10_000).try_for_each(|number| ask::create_topic(&mut stream, &format!("topic-{number}"), 10, 1))?;
    Ok(vec![Figure::time("10,000 topics, a request each", started.elapsed())])
}

/// The record that starting leaves in the topic `probe` is the old one, which keeps the first shared file in use.
fn churn(lab: &Lab) -> Result<Vec<Figure>> {
    let (node, mut disk_mib) = (lab.start(Broker::Klamm, &[])?, Vec::new());
    for _ in 0..20 {
        Run::on(
            lab,
            &node,
            "--partitions 100k --records-per-partition 1 --partitioning round-robin --record-size 2000",
        )?;
        usage::await_quiet(&[&node.process])?;
        disk_mib.push(usage::disk_mib(node.directory.path()));
    }
    let highest = disk_mib.iter().copied().fold(0.0, f64::max);
    let figure = |(which, mib)| Figure::new(&format!("20 topics of 200 MB: disk use after the {which}"), "MiB", mib);
    Ok([("first", disk_mib[0]), ("last", disk_mib[19]), ("worst", highest)].map(figure).into())
}
