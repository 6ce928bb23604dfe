//! Each kind of series follows what clients do.

use anyhow::{Result, ensure};
use klamm_protocol::messages::delete_records::{DeleteRecordsPartition, DeleteRecordsRequest, DeleteRecordsTopic};
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{Offset, PartitionIndex, ProducerEpoch, ProducerId, Timestamp};
use klamm_tests::client::{Client, Connection, eventually};
use klamm_tests::process::get;
use klamm_tests::workload::{BALANCES, Ending, Producer, TRANSFERS, Transactor, fetch_request, produce_request};

use crate::scene::*;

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
    let (_, body) = get(&broker.http, "/metrics?topic=orders")?;
    let (sums, own): (Vec<_>, Vec<_>) = samples(&body).into_iter().partition(|line| line.starts_with("klamm_topic_"));
    assert_eq!(own, expected);
    assert!(sums.len() == 8 && sums.contains(&r#"klamm_topic_offsets{node="4",topic="orders"} 4"#), "{sums:?}");

    let (_, everything) = get(&broker.http, "/metrics")?;
    assert!(everything.contains(r#"topic="other""#) && expected.iter().all(|line| everything.contains(line)));
    assert_eq!(samples(&get(&broker.http, "/metrics?topic=%22unknown%0A")?.1), [""; 0]);
    Ok(())
}

#[tokio::test]
async fn topics_and_nodes_sum_their_replicas_and_count_a_copy_as_no_new_record() -> Result<()> {
    let (broker, _directory) = start("--brokers 3 --topic orders:3:2");
    for partition in 0..3 {
        produce(&broker.bootstrap, &batch("orders", partition, 4, 10, Compression::None)).await?;
    }
    let scrape = Scrape::of(&broker.http, "")?;
    let of_topic = ["replicas", "leaders", "offsets", "records_in_total", "batches_in_total"];
    assert_eq!(
        of_topic.map(|name| scrape.sum(&format!("topic_{name}"), "orders")),
        [6.0, 3.0, 12.0, 24.0, 6.0].map(Some)
    );
    assert_eq!(scrape.sum("node_records_in_total", ""), Some(12.0));
    for bytes in ["topic_bytes_in_total", "topic_size_bytes", "node_size_bytes", "partition_size_bytes"] {
        assert_eq!(scrape.sum(bytes, ""), scrape.sum("node_bytes_in_total", "").map(|once| 2.0 * once), "{bytes}");
    }
    assert_eq!(scrape.sum("scrape_omitted", ""), Some(0.0));
    Ok(())
}

#[tokio::test]
async fn requests_are_counted_by_how_they_ended() -> Result<()> {
    let (broker, _directory) = start("--topic orders");
    let (good, bad) = (batch("orders", 0, 1, 1, Compression::None), batch("orders", 7, 1, 1, Compression::None));
    let mut connection = Connection::open(&broker.bootstrap).await?;
    for request in [&good, &bad, &good, &bad, &good] {
        connection.call(12, request).await?;
    }
    connection.send(12, &ProduceRequest { acks: 0, ..bad }).await?;
    assert!(connection.is_closed().await);

    let (scrape, produce) = (Scrape::of(&broker.http, "")?, r#"api="Produce""#);
    let errors = [
        (r#"node="1",api="Produce",error="CONNECTION_CLOSED""#, 1.0),
        (r#"node="1",api="Produce",error="UNKNOWN_TOPIC_OR_PARTITION""#, 2.0),
    ];
    assert_eq!(scrape.all("request_errors_total", produce), errors);
    assert_eq!(scrape.sum("requests_total", produce), Some(6.0));
    assert_eq!(scrape.sum("request_duration_seconds_bucket", r#"api="Produce",le="+Inf""#), Some(6.0));
    assert_eq!(scrape.sum("producer_batches_total", ""), Some(3.0));
    Ok(())
}

#[tokio::test]
async fn the_duration_of_a_fetch_includes_its_wait() -> Result<()> {
    let (broker, _directory) = start("--topic orders");
    let mut request = fetch_request("orders", PartitionIndex(0), Offset(0));
    (request.min_bytes, request.max_wait_ms) = (1, 110);
    Connection::open(&broker.bootstrap).await?.call(12, &request).await?;
    let scrape = Scrape::of(&broker.http, "")?;
    assert_eq!(scrape.sum("request_duration_seconds_bucket", r#"api="Fetch",le="0.1""#), Some(0.0));
    assert!(scrape.sum("request_duration_seconds_sum", r#"api="Fetch""#) >= Some(0.11));
    Ok(())
}

#[tokio::test]
async fn a_producer_is_measured_by_what_it_sent() -> Result<()> {
    let (broker, _directory) = start("--topic orders:1:1:compression.type=uncompressed");
    let request = batch("orders", 0, 10, 1_000, Compression::Gzip);
    let sent_bytes = request.topic_data[0].partition_data[0].records.clone().unwrap().into_bytes().len() as f64;
    let mut connection = Connection::open(&broker.bootstrap).await?;
    for _ in 0..3 {
        connection.call(12, &request).await?;
    }
    let scrape = Scrape::of(&broker.http, "")?;
    let seen = |name| scrape.sum(&format!("producer_{name}"), r#"client_id="test""#).unwrap();
    assert_eq!(["requests_total", "records_total", "bytes_total"].map(seen), [3.0, 30.0, 3.0 * sent_bytes]);
    // A record of this size has nine bytes besides its value.
    let averages = ["batch_size_bytes", "records_per_request", "record_size_bytes", "requests_in_flight"];
    assert_eq!(averages.map(seen), [sent_bytes, 10.0, 1_009.0, 1.0]);
    assert_eq!(seen("compression_ratio"), (sent_bytes - 61.0) / 10_090.0);
    assert!(seen("request_rate") > 0.0 && seen("request_latency_seconds") > 0.0);
    Ok(())
}

#[tokio::test]
async fn a_retry_is_one_more_request_and_no_more_records() -> Result<()> {
    let (broker, _directory) = start("--topic orders");
    let mut builder = BatchBuilder::new().producer(ProducerId(7), ProducerEpoch(0), 0);
    builder.push(Timestamp::NONE, None, Some(b"once"));
    let request = produce_request("orders", PartitionIndex(0), &builder.build(Compression::None));
    for _ in 0..2 {
        produce(&broker.bootstrap, &request).await?;
    }
    let scrape = Scrape::of(&broker.http, "")?;
    let counts =
        ["producer_requests_total", "producer_records_total", "node_records_in_total", "topic_records_in_total"];
    assert_eq!(counts.map(|name| scrape.sum(name, "")), [2.0, 1.0, 1.0, 1.0].map(Some));
    Ok(())
}

#[tokio::test]
async fn lag_is_the_distance_from_a_commit_to_the_high_watermark_on_whichever_node() -> Result<()> {
    let (broker, _directory) = start("--brokers 3 --topic orders:4 --topic other");
    for partition in 0..4 {
        produce(&broker.bootstrap, &batch("orders", partition, 10, 1, Compression::None)).await?;
    }
    commit(&broker.bootstrap, "readers", "orders", &[3, 10, i64::MAX, i64::MIN]).await?;
    commit(&broker.bootstrap, "readers", "other", &[0]).await?;
    let lags = |scrape: &Scrape, part| Vec::from_iter(scrape.all("group_lag", part).into_iter().map(|(_, lag)| lag));
    let whole = Scrape::of(&broker.http, "")?;
    assert_eq!(lags(&whole, "orders"), [7.0, 0.0, 0.0]);
    assert_eq!(whole.sum("group_total_lag", r#"group="readers""#), Some(7.0));
    assert_eq!(lags(&Scrape::of(&broker.http, "?topic=other")?, ""), [0.0]);
    Ok(())
}

#[tokio::test]
async fn a_rebalance_is_counted_once_every_member_has_its_assignment() -> Result<()> {
    let (broker, _directory) = start("--topic orders");
    let state = || {
        let scrape = Scrape::of(&broker.http, "").unwrap();
        ["members", "rebalancing", "rebalances_total"].map(|name| scrape.sum(&format!("group_{name}"), "").unwrap())
    };
    let mut first = Member::join(&broker.bootstrap, "readers", "a", "orders").await?;
    assert_eq!(state(), [1.0, 0.0, 1.0]);
    let _second = Member::join(&broker.bootstrap, "readers", "b", "orders").await?;
    assert_eq!(state(), [2.0, 1.0, 1.0]);
    first.heartbeat().await?;
    assert_eq!(state(), [2.0, 0.0, 2.0]);
    assert!(Scrape::of(&broker.http, "")?.sum("group_last_rebalance_seconds", "") > Some(0.0));
    Ok(())
}

#[tokio::test]
async fn a_transaction_is_counted_while_it_is_open() -> Result<()> {
    let (broker, _directory) = start(&format!("--topic {TRANSFERS}:2 --topic {BALANCES}:2"));
    let mut transactor = Transactor::new(&broker.bootstrap, "payer", false);
    for (ending, open) in [(Ending::Abandon, 1.0), (Ending::Commit, 0.0)] {
        eventually(async || transactor.transact(ending).await).await?;
        assert_eq!(Scrape::of(&broker.http, "")?.sum("node_open_transactions", ""), Some(open));
    }
    Ok(())
}

#[tokio::test]
async fn what_a_client_reports_stands_beside_what_the_broker_saw() -> Result<()> {
    let (broker, _directory) = start("");
    push(&broker.bootstrap, &[("record.queue.time.avg", 250.0), ("batch.size.avg", f64::NAN), ("odd\"one", 7.0)])
        .await?;
    eventually(async || {
        let scrape = Scrape::of(&broker.http, "")?;
        assert_eq!(scrape.sum("client_record_queue_time_avg_seconds", r#"client_id="test""#), Some(0.25));
        assert_eq!(scrape.sum("client_batch_size_avg_bytes", ""), None);
        assert_eq!(scrape.sum("client_metric", r#"name="org.apache.kafka.producer.odd\"one""#), Some(7.0));
        ensure!(scrape.sum("node_connections", "") == Some(0.0), "the connection is still counted");
        Ok(())
    })
    .await
}
