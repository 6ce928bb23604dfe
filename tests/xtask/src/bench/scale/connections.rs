//! Connections that have asked one thing and then stay idle.

use std::net::TcpStream;

use anyhow::Result;
use klamm_protocol::messages::metadata::MetadataRequest;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::bench::lab::{Broker, Lab};
use crate::bench::workload::{Figure, Workload};
use crate::bench::{ask, usage};

pub(in crate::bench) const WORKLOAD: Workload =
    Workload::of_klamm("connections", 3, |lab, _| Ok(Box::new(|| round(lab))));

fn round(lab: &Lab) -> Result<Vec<Figure>> {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    let node = lab.start(Broker::Klamm, &[])?;
    let before = usage::resident_mib(&node.process)?;
    let open = |_| {
        let mut stream = TcpStream::connect(node.address)?;
        ask::ask_on(&mut stream, &MetadataRequest::default()).map(|_| stream)
    };
    let _connections = (0..10_000).map(open).collect::<Result<Vec<_>>>()?;
    usage::await_quiet(&[&node.process])?;
    Ok(vec![Figure::new("10,000 idle connections: added memory", "MiB", usage::resident_mib(&node.process)? - before)])
}
