//! What it costs to look at many partitions, each of which holds a record.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::partitions::ONE_RECORD_EACH;
use crate::bench::generator::Run;
use crate::bench::lab::{self, Broker, Lab, Node, output_of};
use crate::bench::usage;
use crate::bench::workload::{Figure, Trial, Workload};

pub(in crate::bench) const WORKLOAD: Workload = Workload::of_klamm("scrape", 5, prepare);

const TOPIC: &str = "wide";

struct Filled {
    node: Node,
    http: SocketAddr,
}

fn prepare(lab: &Lab, broker: Broker) -> Result<Trial<'_>> {
    let filled = |partitions| {
        let node = lab.launch(broker, lab::free_address()?, &[], &[])?;
        let ready = node.process.line_with("klamm ready")?;
        let http = ready.trim_end().rsplit_once("http=").context("no HTTP address")?.1.parse()?;
        Run::on(lab, &node, &format!("--keep {TOPIC} --partitions {partitions} {ONE_RECORD_EACH}"))?;
        anyhow::Ok(Filled { node, http })
    };
    let (million, tenth) = (filled("1M")?, filled("100k")?);
    let read = filled("1M")?;
    let reset =
        ["group", "reset", "readers", "--to", "start", "--topic", TOPIC, "--bootstrap-server", &read.node.bootstrap()];
    output_of(lab.klamm().args(reset))?;
    Ok(Box::new(move || {
        usage::await_quiet(&[&million, &read, &tenth].map(|it| &it.node.process))?;
        let mut figures = Vec::new();
        for (node, title, path) in [
            (&million, "1,000,000 partitions: default scrape", "/metrics"),
            (&million, "1,000,000 partitions: advice", "/api/advice"),
            (&million, "1,000,000 partitions: heat map", "/api/heat"),
            (&read, "1,000,000 partitions, each with a committed offset: default scrape", "/metrics"),
            (&tenth, "100,000 partitions: full scrape", "/metrics?partitions=all"),
        ] {
            figures.extend(get(node, title, path)?);
        }
        Ok(figures)
    }))
}

fn get(Filled { node, http }: &Filled, title: &str, path: &str) -> Result<[Figure; 3]> {
    let mut stream = TcpStream::connect(http)?;
    usage::forget_peak(&node.process)?;
    let (before, began) = (usage::resident_mib(&node.process)?, Instant::now());
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())?;
    let mut status = [0; 12];
    io::Read::read_exact(&mut stream, &mut status)?;
    ensure!(status.ends_with(b" 200"), "{path} was refused");
    let bytes = io::copy(&mut stream, &mut io::sink())?;
    Ok([
        Figure::time(title, began.elapsed()),
        Figure::new(&format!("{title}, extra memory"), "MiB", usage::peak_resident_mib(&node.process)? - before),
        Figure::new(&format!("{title}, size"), "KiB", bytes as f64 / 1024.0),
    ])
}
