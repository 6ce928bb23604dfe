//! The scrape as Prometheus and its linter read it, and the dashboard's queries as Prometheus answers them.

use std::fs::{self, File};
use std::process::Command;

use anyhow::{Result, ensure};
use klamm_protocol::records::Compression;
use klamm_protocol::{Offset, PartitionIndex};
use klamm_tests::client::{Client, eventually};
use klamm_tests::process::{Process, get, quiet_port};
use klamm_tests::workload::fetch_request;
use serde_json::Value;

use crate::scene::*;

const SETTINGS: &str = include_str!("../../../docker/monitoring/prometheus.yaml");
const DASHBOARD: &str = include_str!("../../../docker/monitoring/dashboard.json");
const ODD_NAME: &str = "a \"quoted\" \\ name\nwith é";
const REPORTED: [&str; 9] = [
    "batch.size.avg",
    "records.per.request.avg",
    "record.size.avg",
    "buffer.available.bytes",
    "buffer.total.bytes",
    "record.queue.time.avg",
    "request.rate",
    "requests.in.flight",
    "request.latency.avg",
];

/// Gives every series a sample.
async fn busy(broker: &Process) -> Result<Member> {
    let mut client = Client::new(&broker.bootstrap);
    produce(&broker.bootstrap, &batch("orders", 0, 10, 100, Compression::Lz4)).await?;
    client.call_any(12, &fetch_request("unknown", PartitionIndex(0), Offset(0))).await?;
    commit(&broker.bootstrap, ODD_NAME, "orders", &[3]).await?;
    push(&broker.bootstrap, &Vec::from_iter(REPORTED.into_iter().chain(["other"]).map(|name| (name, 1.5)))).await?;
    Member::join(&broker.bootstrap, "readers", "a", "orders").await
}

fn query(prometheus: &str, expression: &str) -> Result<Vec<Value>> {
    let encoded: String = expression.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let (status, body) = get(prometheus, &format!("/api/v1/query?query={encoded}"))?;
    assert!(status != 400, "{expression}: {body}");
    let results = serde_json::from_str::<Value>(&body)?["data"]["result"].as_array().cloned().unwrap_or_default();
    ensure!(!results.is_empty(), "{expression} finds nothing");
    Ok(results)
}

#[tokio::test]
#[ignore = "needs promtool; `cargo xtask test prometheus` runs it"]
async fn promtool_finds_no_fault_in_a_scrape_that_has_every_series() -> Result<()> {
    let (broker, directory) = start("--brokers 2 --topic orders:1:2");
    let _member = busy(&broker).await?;
    let (Scrape(text), file) = (Scrape::of(&broker.http, "")?, directory.path().join("scrape"));
    let lines: Vec<_> = text.lines().chain(["# HELP"]).collect();
    let unsampled = lines.windows(2).filter(|pair| pair[0].starts_with("# TYPE") && pair[1].starts_with('#'));
    assert_eq!(Vec::from_iter(unsampled.map(|pair| pair[0])), [""; 0]);

    fs::write(&file, &text)?;
    let checked = Command::new("promtool").args(["check", "metrics"]).stdin(File::open(file)?).output()?;
    assert!(checked.status.success(), "{}", String::from_utf8_lossy(&checked.stderr));
    Ok(())
}

#[tokio::test]
#[ignore = "needs Prometheus; `cargo xtask test prometheus` runs it"]
async fn prometheus_scrapes_it_and_answers_every_query_of_the_dashboard() -> Result<()> {
    let (broker, directory) = start("--brokers 3 --topic orders:1:3");
    let settings = SETTINGS.replace("klamm-1:9404, klamm-2:9404, klamm-3:9404", &broker.http);
    assert!(settings.contains(&broker.http));
    fs::write(directory.path().join("prometheus.yml"), settings.replace("scrape_interval: 5s", "scrape_interval: 1s"))?;
    let address = format!("127.0.0.1:{}", quiet_port());
    let _prometheus = Process::spawn(Command::new("prometheus").current_dir(&directory).args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=tsdb",
        &format!("--web.listen-address={address}"),
    ]));
    let _member = busy(&broker).await?;

    let lag = eventually(async || query(&address, "klamm_group_lag")).await?;
    assert_eq!([&lag[0]["metric"]["group"], &lag[0]["value"][1]], [ODD_NAME, "7"]);
    let dashboard: Value = serde_json::from_str(DASHBOARD)?;
    let targets = dashboard["panels"].as_array().unwrap().iter().filter_map(|panel| panel["targets"].as_array());
    let expressions: Vec<_> = targets.flatten().map(|target| target["expr"].as_str().unwrap()).collect();
    assert!(expressions.len() > 10);
    for expression in expressions {
        eventually(async || {
            // A producer's averages last for only ten seconds.
            produce(&broker.bootstrap, &batch("orders", 0, 10, 100, Compression::Lz4)).await?;
            query(&address, &expression.replace("$__rate_interval", "5m"))
        })
        .await?;
    }
    Ok(())
}
