//! The broker's CPU time for a GiB over TLS, under Kafka's ProducerPerformance and ConsumerPerformance.

use std::fs;

use anyhow::Result;

use super::lab::{Broker, Lab, free_address};
use super::load::{self, Load, Shape};
use super::warm_up::{Compiling, warm_up};
use super::workload::{Figure, Trial, Workload};
use crate::project;

pub(super) const WORKLOAD: Workload =
    Workload { name: "tls", brokers: &[Broker::Klamm, Broker::Kafka], rounds: 3, prepare };

const SHAPE: Shape = Shape { name: "over TLS", record_bytes: 1_000, batch_bytes: 100_000, records: 400_000 };

fn prepare(lab: &Lab, broker: Broker) -> Result<Trial<'_>> {
    let (plain, secure, controller) = (free_address()?, free_address()?, free_address()?);
    let file = |name| project::path("tests/certificates").join(name).display().to_string();
    let settings = [
        format!("listeners=PLAINTEXT://{plain},SSL://{secure},CONTROLLER://{controller}"),
        "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SSL:SSL,CONTROLLER:PLAINTEXT".into(),
        "controller.listener.names=CONTROLLER".into(),
        format!("controller.quorum.voters=1@{controller}"),
        format!("ssl.keystore.location={}", file("server.p12")),
        "ssl.keystore.password=changeit".into(),
    ];
    let settings: Vec<_> = settings.iter().map(String::as_str).chain(load::SETTINGS).collect();
    let mut node = lab.launch(broker, plain, &settings, &[])?;
    lab.probe("produce", plain)?.line_with("acknowledged")?;
    node.address = secure;

    let client = node.directory.path().join("client.properties");
    let trust = format!("ssl.truststore.type=PEM\nssl.truststore.location={}", file("ca.pem"));
    fs::write(&client, format!("security.protocol=SSL\nssl.cipher.suites=TLS_AES_256_GCM_SHA384\n{trust}\n"))?;
    let mut load = Load::new(lab, node, Some(client));
    warm_up(broker, || round(&mut load).map(|(_, compiler_share)| compiler_share))?;
    Ok(Box::new(move || round(&mut load).map(|(figures, _)| figures)))
}

/// Also gives the compiler threads' share of the CPU time.
fn round(load: &mut Load) -> Result<(Vec<Figure>, f64)> {
    let (before, topic) = (Compiling::so_far(&[&load.node.process])?, load.new_topic());
    let [produce_ms, produce_rate, _] = load.produce(&SHAPE, &topic)?;
    let [consume_ms, consume_rate] = load.consume(&SHAPE, &topic)?;
    let share = Compiling::so_far(&[&load.node.process])?.share_since(before);
    let gib = f64::from(SHAPE.records) * f64::from(SHAPE.record_bytes) / f64::from(1 << 30);
    let figures = vec![
        Figure::new("Produce over TLS: broker CPU", "ms a GiB", produce_ms.value / gib),
        produce_rate,
        Figure::new("Consume over TLS: broker CPU", "ms a GiB", consume_ms.value / gib),
        consume_rate,
        Figure::new("Over TLS: the JIT compiler's share, left out", "%", share * 100.0),
    ];
    Ok((figures, share))
}
