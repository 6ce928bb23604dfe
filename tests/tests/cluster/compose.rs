//! The nodes of the compose files, as plain processes with the files' own variables.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use klamm_tests::klamm;
use klamm_tests::process::{Process, get, quiet_port};
use serde::Deserialize;
use tempfile::{TempDir, tempdir};

use crate::requests::*;

const HTTP_PORT: &str = "9404";

#[derive(Deserialize)]
struct Compose {
    services: BTreeMap<String, Service>,
}

#[derive(Deserialize)]
struct Service {
    /// Of what is not built here, and so is no node.
    image: Option<String>,
    /// Each is `ADDRESS:PUBLISHED:PORT`.
    ports: Vec<String>,
    #[serde(default)]
    environment: BTreeMap<String, String>,
}

/// Stands in for Docker's network, with a port on loopback for each port of each service.
struct Network<'a> {
    services: &'a BTreeMap<String, Service>,
    ports: BTreeMap<(String, String), u16>,
}

impl Network<'_> {
    fn port(&mut self, service: &str, port: &str) -> u16 {
        *self.ports.entry((service.into(), port.into())).or_insert_with(quiet_port)
    }

    fn published(&mut self, port: &str) -> Result<u16> {
        let target = self.services.iter().find_map(|(name, service)| {
            Some((name, service.ports.iter().find_map(|it| it.strip_prefix(&format!("127.0.0.1:{port}:")))?))
        });
        let (service, port) = target.with_context(|| format!("no service publishes port {port}"))?;
        Ok(self.port(service, port))
    }

    /// Moves an item such as `NAME://HOST:PORT` or `ID@HOST:PORT` to loopback, and leaves any other alone.
    fn translate(&mut self, service: &str, item: &str) -> Result<String> {
        let Some(end) = item.rfind(['/', '@']) else { return Ok(item.into()) };
        let (prefix, address) = item.split_at(end + 1);
        let port = match address.split_once(':').context("no port")? {
            ("", port) => self.port(service, port),
            ("localhost", port) => self.published(port)?,
            (host, port) => self.port(self.services.get_key_value(host).context("no such service")?.0, port),
        };
        Ok(format!("{prefix}127.0.0.1:{port}"))
    }
}

/// Starts a file's services, and gives the addresses that stand for these published ports.
fn up(file: &str, client_ports: &[&str]) -> Result<(Vec<Process>, String, TempDir)> {
    let mut yaml: serde_norway::Value = serde_norway::from_str(file)?;
    yaml.apply_merge()?;
    let Compose { services } = serde_norway::from_value(yaml)?;
    let (mut network, volumes) = (Network { services: &services, ports: BTreeMap::new() }, tempdir()?);
    let mut processes = Vec::new();
    for (name, service) in services.iter().filter(|(_, service)| service.image.is_none()) {
        let mut command = klamm!();
        command.env("KAFKA_LOG_DIR", volumes.path().join(name));
        command.env("KAFKA_KLAMM_HTTP_PORT", network.port(name, HTTP_PORT).to_string());
        for (variable, value) in &service.environment {
            let items = value.split(',').map(|item| network.translate(name, item));
            command.env(variable, items.collect::<Result<Vec<_>>>()?.join(","));
        }
        processes.push(Process::spawn(command.args(["--topic", TOPIC])));
    }
    processes.iter_mut().for_each(Process::await_ready);
    assert_eq!(get(&format!("127.0.0.1:{}", network.published(HTTP_PORT)?), "/readyz")?.0, 200);
    let addresses = client_ports.iter().map(|port| Ok(format!("127.0.0.1:{}", network.published(port)?)));
    Ok((processes, addresses.collect::<Result<Vec<_>>>()?.join(","), volumes))
}

async fn advertised(bootstrap: &str) -> Result<String> {
    let brokers = metadata(bootstrap).await?.brokers;
    Ok(brokers.iter().map(|it| format!("{}:{}", it.host, it.port)).collect::<Vec<_>>().join(","))
}

#[tokio::test]
async fn the_single_node_serves_on_its_published_port() -> Result<()> {
    let (processes, bootstrap, _volumes) = up(include_str!("../../../docker/compose.yaml"), &["9092"])?;
    assert_eq!(advertised(&bootstrap).await?, bootstrap);
    assert!(!processes[0].log().contains("WARN"), "{}", processes[0].log());
    fill(&bootstrap).await?.verify().await
}

#[tokio::test]
async fn the_three_nodes_serve_on_their_published_ports_and_outlive_a_leader() -> Result<()> {
    let file = include_str!("../../../docker/compose.cluster.yaml");
    let (mut processes, bootstrap, _volumes) = up(file, &["9092", "9093", "9094"])?;
    let mut producer = fill(&bootstrap).await?;
    let leader = await_isr(&bootstrap, 3).await?;
    assert_eq!(advertised(&bootstrap).await?, bootstrap);
    processes.remove(leader as usize - 1);
    producer.send(1, 1).await?;
    producer.verify().await
}
