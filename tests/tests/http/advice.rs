//! The rules of advice get their figures. Each rule has its own tests, and a Java producer's advice has one too.

use anyhow::Result;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::records::Compression;
use klamm_tests::process::{Process, get};
use serde_json::Value;

use crate::scene::*;

fn json(broker: &Process, path: &str) -> Result<Value> {
    Ok(serde_json::from_str(&get(&broker.http, path)?.1)?)
}

fn advice(broker: &Process) -> Result<Vec<String>> {
    let all = json(broker, "/api/advice")?["advice"].as_array().cloned().unwrap();
    Ok(all.iter().map(|it| ["about", "name", "rule"].map(|key| it[key].as_str().unwrap()).join(" ")).collect())
}

#[tokio::test]
async fn clients_groups_and_topics_get_advice_from_all_nodes_together() -> Result<()> {
    let (broker, _directory) = start("--brokers 3 --topic skewed:3:1 --topic copied:1:2");
    for topic in ["skewed", "copied"] {
        produce(&broker.bootstrap, &batch(topic, 0, 10, 10, Compression::None)).await?;
    }
    produce(&broker.bootstrap, &ProduceRequest { acks: 1, ..batch("skewed", 1, 10, 10, Compression::None) }).await?;
    let _first = Member::join(&broker.bootstrap, "crowd", "a", "copied").await?;
    assert_eq!(advice(&broker)?, [""; 0]);

    let _second = Member::join(&broker.bootstrap, "crowd", "b", "copied").await?;
    for _ in 0..50 {
        produce(&broker.bootstrap, &batch("skewed", 2, 100, 100, Compression::None)).await?;
    }
    // Last, since advice goes by the ten seconds up to a client's last request.
    produce(&broker.bootstrap, &ProduceRequest { acks: 1, ..batch("copied", 0, 10, 10, Compression::None) }).await?;
    push(&broker.bootstrap, &[("buffer.available.bytes", 1.0), ("buffer.total.bytes", 1_000.0)]).await?;
    push(&broker.bootstrap, &[("buffer.available.bytes", 1_000.0), ("buffer.total.bytes", 1_000.0)]).await?;
    let expected = [
        "client test buffer-exhausted",
        "client test weak-acks",
        "group crowd idle-consumers",
        "topic skewed hot-partition",
    ];
    assert_eq!(advice(&broker)?, expected);
    Ok(())
}

#[tokio::test]
async fn a_client_is_listed_with_both_views_of_it() -> Result<()> {
    let (broker, _directory) = start("--topic orders");
    assert_eq!(get(&broker.http, "/api/clients/history?client=test")?.0, 404);
    produce(&broker.bootstrap, &batch("orders", 0, 4, 10, Compression::None)).await?;
    push(&broker.bootstrap, &[("request.rate", 2.5)]).await?;
    let client = &json(&broker, "/api/clients")?["clients"][0];
    assert_eq!(client["client_id"], "test");
    assert_eq!([&client["seen"]["records_per_batch_avg"], &client["reported"]["request-rate"]], [4.0, 2.5]);
    assert_eq!(json(&broker, "/api/clients/history?client=test")?["reported"][0]["request-rate"], 2.5);
    Ok(())
}
