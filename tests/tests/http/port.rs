//! The port itself: health, and its bounds.

use std::io::Read;
use std::net::TcpStream;

use anyhow::{Result, ensure};
use klamm_tests::client::eventually;
use klamm_tests::process::{ask, get, status_and_body};

use crate::scene::{samples, start};

#[test]
fn health_and_readiness_answer_once_the_ready_line_is_out() -> Result<()> {
    let (broker, _directory) = start("");
    assert_eq!(get(&broker.http, "/healthz")?.0, 200);
    assert_eq!(get(&broker.http, "/readyz")?.0, 200);
    assert_eq!(get(&broker.http, "/nothing")?.0, 404);
    assert_eq!(get(&broker.http, "/metrics?topic=a&topic=b")?.0, 400);
    assert_eq!(get(&broker.http, "/metrics?partitions=some")?.0, 400);
    Ok(())
}

#[test]
fn a_large_scrape_is_whole_and_holds_up_no_one_while_it_is_not_read() -> Result<()> {
    let (broker, _directory) = start("--topic wide:20000");
    let stalled = ask(&broker.http, "/metrics?topic=wide")?;
    stalled.peek(&mut [0])?;
    assert_eq!(get(&broker.http, "/readyz")?.0, 200);
    let (_, body) = status_and_body(stalled)?;
    let mut lines = samples(&body);
    lines.retain(|line| line.starts_with("klamm_partition_"));
    assert_eq!(lines.len(), 10 * 20_000);
    assert!(lines.iter().enumerate().all(|(index, line)| line.contains(&format!(r#"="{}"}} "#, index % 20_000))));
    Ok(())
}

#[tokio::test]
async fn past_the_limit_a_connection_is_refused_until_the_oldest_has_had_its_turn() -> Result<()> {
    let (broker, _directory) = start("");
    let mut idle = Vec::new();
    eventually(async || {
        idle = (0..64).map(|_| TcpStream::connect(&broker.http)).collect::<Result<_, _>>()?;
        let last = TcpStream::connect(&broker.http)?;
        ensure!(status_and_body(last)? == (503, "too many connections\n".into()), "this machine is slow");
        Ok(())
    })
    .await?;
    eventually(async || {
        ensure!(get(&broker.http, "/healthz")?.0 == 200, "still refused");
        Ok(())
    })
    .await?;
    // It was no time-out that made room, or the others would be closed too.
    idle[1].set_nonblocking(true)?;
    assert_eq!([idle[0].read(&mut [0]).ok(), idle[1].read(&mut [0]).ok()], [Some(0), None]);
    Ok(())
}
