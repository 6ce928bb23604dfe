//! Neither partitions nor clients can make a scrape grow without bound.

use anyhow::Result;
use klamm_protocol::frame::write_request;
use klamm_protocol::records::Compression;
use klamm_protocol::wire::Writer;
use klamm_tests::client::{Connection, eventually};

use crate::scene::*;

fn omitted(scrape: &Scrape) -> Vec<f64> {
    scrape.all("scrape_omitted", "").into_iter().map(|(_, count)| count).collect()
}

#[tokio::test]
async fn past_the_limit_a_scrape_gives_sums_and_the_busiest_and_says_so() -> Result<()> {
    let (broker, _directory) = start("--topic wide:12000");
    produce(&broker.bootstrap, &batch("wide", 11_111, 5, 10, Compression::None)).await?;
    let scrape = Scrape::of(&broker.http, "")?;
    assert_eq!(omitted(&scrape), [11_900.0, 0.0, 0.0, 0.0]);
    assert_eq!(scrape.all("partition_log_end_offset", "").len(), 100);
    assert_eq!(scrape.sum("partition_log_end_offset", r#"partition="11111""#), Some(5.0));
    assert_eq!(["topic_replicas", "topic_offsets"].map(|name| scrape.sum(name, "wide")), [12_000.0, 5.0].map(Some));

    let full = Scrape::of(&broker.http, "?partitions=all")?;
    assert_eq!((omitted(&full), full.all("partition_log_end_offset", "").len()), (vec![0.0; 4], 12_000));
    Ok(())
}

#[tokio::test]
async fn of_too_many_topics_groups_and_offsets_the_busiest_and_those_furthest_behind_are_given() -> Result<()> {
    let limits = "--set klamm.metrics.max.partitions=2 --set offsets.topic.num.partitions=1";
    let (broker, _directory) = start(&format!("--topic a --topic b --topic c {limits}"));
    produce(&broker.bootstrap, &batch("c", 0, 9, 1_000, Compression::None)).await?;
    for (group, offset) in [("g1", 8), ("g2", 1), ("g3", 9), ("g4", 5)] {
        commit(&broker.bootstrap, group, "c", &[offset]).await?;
    }
    let scrape = Scrape::of(&broker.http, "")?;
    assert_eq!(omitted(&scrape), [2.0; 4]);
    assert_eq!(scrape.sum("topic_offsets", r#"topic="c""#), Some(9.0));
    assert_eq!(scrape.all("group_total_lag", ""), [(r#"node="1",group="g2""#, 8.0), (r#"node="1",group="g4""#, 4.0)]);
    assert_eq!(scrape.sum("group_lag", ""), Some(12.0));
    assert_eq!(Scrape::of(&broker.http, "?topic=c")?.sum("group_lag", ""), Some(13.0));
    Ok(())
}

#[tokio::test]
async fn clients_past_the_limit_are_counted_together_and_their_names_stay_text() -> Result<()> {
    let (broker, _directory) = start("--topic orders --set klamm.metrics.max.clients=3");
    let long = "x".repeat(30_000);
    let (mut writer, request) = (Writer::new(), batch("orders", 0, 1, 1, Compression::None));
    for id in ["a\"} 1\nklamm_forged 1", "\x1b[2J", &long, "fourth", "fifth"] {
        write_request(12, 0, id, &request, &mut writer);
    }
    let mut connection = Connection::open(&broker.bootstrap).await?;
    connection.send_bytes(writer.as_bytes()).await?;
    // A scrape is no snapshot: it may have listed the clients before it reads this total.
    eventually(async || {
        let total = Scrape::of(&broker.http, "")?.sum("node_records_in_total", "");
        anyhow::ensure!(total == Some(5.0), "some are still to come");
        Ok(())
    })
    .await?;
    let scrape = Scrape::of(&broker.http, "")?;
    assert_eq!(scrape.all("producer_requests_total", "").len(), 3);
    assert_eq!(scrape.sum("node_unlisted_requests_total", ""), Some(2.0));
    let is_sound =
        |line: &&str| line.len() < 400 && !line.contains(char::is_control) && !line.starts_with("klamm_forged");
    assert!(samples(&scrape.0).iter().all(is_sound), "{}", scrape.0);
    Ok(())
}
