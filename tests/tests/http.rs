//! The HTTP port of the real binary: health, metrics and its bounds.

use std::net::TcpStream;

use anyhow::{Result, ensure};
use klamm_protocol::messages::delete_records::{DeleteRecordsPartition, DeleteRecordsRequest, DeleteRecordsTopic};
use klamm_protocol::{Offset, PartitionIndex};
use klamm_tests::client::{Client, eventually};
use klamm_tests::klamm;
use klamm_tests::process::{Process, ask, get, status_and_body};
use klamm_tests::workload::{Producer, fetch_request};
use tempfile::{TempDir, tempdir};

fn start(args: &str) -> (Process, TempDir) {
    let directory = tempdir().unwrap();
    (Process::start(klamm!().current_dir(&directory).args(["--port", "0"]).args(args.split_whitespace())), directory)
}

fn samples(body: &str) -> Vec<&str> {
    body.lines().filter(|line| !line.starts_with('#')).collect()
}

#[test]
fn health_and_readiness_answer_once_the_ready_line_is_out() -> Result<()> {
    let (broker, _directory) = start("");
    assert_eq!(get(&broker.http, "/healthz")?.0, 200);
    assert_eq!(get(&broker.http, "/readyz")?.0, 200);
    assert_eq!(get(&broker.http, "/nothing")?.0, 404);
    assert_eq!(get(&broker.http, "/metrics?topic=a&topic=b")?.0, 400);
    Ok(())
}

#[tokio::test]
async fn a_partitions_series_follow_its_traffic() -> Result<()> {
    let (broker, _directory) = start("--topic orders:2 --topic other --set node.id=4");
    let (partition, mut client) = (PartitionIndex(1), Client::new(&broker.bootstrap));
    let mut producer = Producer::new(&broker.bootstrap, "orders", partition).await?;
    producer.send(3, 10).await?;
    producer.send(2, 10).await?;
    let mut fetch = async |offset| {
        let mut response = client.call_any(12, &fetch_request("orders", partition, Offset(offset))).await?;
        anyhow::Ok(response.responses.remove(0).partitions.remove(0).records.unwrap_or_default().into_bytes().len())
    };
    let (both_bytes, second_bytes) = (fetch(0).await?, fetch(3).await?);
    let partitions = vec![DeleteRecordsPartition { partition_index: partition, offset: Offset(1) }];
    let topics = vec![DeleteRecordsTopic { name: "orders".into(), partitions }];
    client.call_any(2, &DeleteRecordsRequest { topics, timeout_ms: 10_000 }).await?;

    let series = [
        ("log_start_offset", 1),
        ("log_end_offset", 5),
        ("high_watermark", 5),
        ("size_bytes", both_bytes),
        ("records_in_total", 5),
        ("batches_in_total", 2),
        ("bytes_in_total", both_bytes),
        ("bytes_out_total", both_bytes + second_bytes),
    ];
    let line = |name, partition, value| {
        format!(r#"klamm_partition_{name}{{node="4",topic="orders",partition="{partition}"}} {value}"#)
    };
    let of_logs = series.into_iter().map(|(name, value)| (name, 0, value));
    let expected: Vec<_> = of_logs
        .chain([("leader", 4, 4), ("isr_size", 1, 1)])
        .flat_map(|(name, idle, busy)| [line(name, 0, idle), line(name, 1, busy)])
        .collect();
    assert_eq!(samples(&get(&broker.http, "/metrics?topic=orders")?.1), expected);

    let (_, everything) = get(&broker.http, "/metrics")?;
    assert!(everything.contains(r#"topic="other""#) && expected.iter().all(|line| everything.contains(line)));
    assert_eq!(samples(&get(&broker.http, "/metrics?topic=%22unknown%0A")?.1), [""; 0]);
    Ok(())
}

#[test]
fn a_large_scrape_is_whole_and_holds_up_no_one_while_it_is_not_read() -> Result<()> {
    let (broker, _directory) = start("--topic wide:20000");
    let stalled = ask(&broker.http, "/metrics?topic=wide")?;
    stalled.peek(&mut [0])?;
    assert_eq!(get(&broker.http, "/readyz")?.0, 200);
    let (_, body) = status_and_body(stalled)?;
    let lines = samples(&body);
    assert_eq!(lines.len(), 10 * 20_000);
    assert!(lines.iter().enumerate().all(|(index, line)| line.contains(&format!(r#"="{}"}} "#, index % 20_000))));
    Ok(())
}

#[tokio::test]
async fn connections_past_the_limit_are_refused_until_others_close() -> Result<()> {
    let (broker, _directory) = start("");
    let idle = (0..64).map(|_| TcpStream::connect(&broker.http)).collect::<Result<Vec<_>, _>>()?;
    assert_eq!(status_and_body(TcpStream::connect(&broker.http)?)?, (503, "too many connections\n".into()));
    drop(idle);
    eventually(async || {
        ensure!(get(&broker.http, "/healthz")?.0 == 200, "still refused");
        Ok(())
    })
    .await
}
