//! What a clean cluster of three nodes costs a JUnit test: a fresh one, beside `@EmbeddedKafka`'s, and each reset.

use std::fs;
use std::time::Duration;

use anyhow::Result;

use super::lab::{self, BUILD_CLASSPATH, Broker, Lab};
use super::workload::{Figure, Trial, Workload};
use crate::project;

pub(super) const WORKLOAD: Workload =
    Workload { name: "junit", brokers: &[Broker::Klamm, Broker::Kafka], rounds: 1, prepare };

fn prepare(lab: &Lab, broker: Broker) -> Result<Trial<'_>> {
    let arguments = "--quiet -Pbench -pl bench -am compile -Dmdep.outputFile=target/classpath".split(' ');
    project::maven_in("tests/junit", &arguments.chain([BUILD_CLASSPATH]).collect::<Vec<_>>())?;
    let target = project::path("tests/junit/bench/target");
    let classpath = format!("{}:{}", target.join("classes").display(), fs::read_to_string(target.join("classpath"))?);
    let arguments = if broker == Broker::Klamm { ["klamm", "21"] } else { ["kafka", "3"] };
    Ok(Box::new(move || {
        // Both brokers keep their data in the temporary directory.
        let temporary = lab.directory()?;
        let mut java = lab.java()?;
        java.env("CLASSPATH", &classpath).env("KLAMM_BINARY", lab.klamm().get_program());
        java.env("TMPDIR", temporary.path()).arg(format!("-Djava.io.tmpdir={}", temporary.path().display()));
        Ok(lab::output_of(java.arg("klamm.bench.TestCost").args(arguments))?.lines().filter_map(figure).collect())
    }))
}

fn figure(line: &str) -> Option<Figure> {
    let (name, nanoseconds) = line.split_once(' ')?;
    let label = match name {
        "first" => "A fresh three-node cluster, start and stop: a JVM's first",
        "later" => "A fresh three-node cluster, start and stop: each later one",
        "keep" => "A reset that keeps topics",
        "empty" => "A reset to empty",
        _ => return None,
    };
    Some(Figure::time(label, Duration::from_nanos(nanoseconds.parse().ok()?)))
}
