//! The bounds on client connections: their number, and how long they may be idle.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use klamm::{Cluster, Settings};
use klamm_protocol::frame::write_request;
use klamm_protocol::messages::api_versions::ApiVersionsRequest;
use klamm_protocol::messages::fetch::FetchRequest;
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::wire::Writer;
use klamm_protocol::{ErrorCode, Offset, PartitionIndex, Timestamp};
use klamm_tests::client::{Connection, eventually};
use klamm_tests::process::quiet_ports;
use klamm_tests::workload::{fetch_request, produce_request};
use tempfile::tempdir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpSocket;

pub(crate) async fn greeted(address: &str) -> Result<Connection> {
    let mut connection = Connection::open(address).await?;
    connection.call(0, &ApiVersionsRequest::default()).await?.error_code.into_result()?;
    Ok(connection)
}

#[tokio::test]
async fn an_idle_connection_is_closed_but_not_while_its_reply_waits() -> Result<()> {
    const MAX_IDLE: Duration = Duration::from_millis(500);
    let directory = tempdir()?;
    let settings = Settings::default().port(0).data_dir(&directory).topic("t".parse().unwrap());
    let cluster = Cluster::start(settings.set("connections.max.idle.ms", MAX_IDLE.as_millis().to_string()))?;
    let max_wait_ms = 3 * MAX_IDLE.as_millis() as i32;
    let poll = FetchRequest { max_wait_ms, min_bytes: 1, ..fetch_request("t", PartitionIndex(0), Offset(0)) };
    let (start, mut connection) = eventually(async || {
        let (start, mut connection) = (Instant::now(), Connection::open(&cluster.bootstrap()).await?);
        connection.send(12, &poll).await?;
        ensure!(start.elapsed() < MAX_IDLE, "the test was held up, and so idle indeed");
        Ok((start, connection))
    })
    .await?;
    assert_eq!(connection.receive::<FetchRequest>(12).await?.responses[0].partitions[0].error_code, ErrorCode::NONE);
    assert!(tokio::time::timeout(Duration::from_secs(60), connection.is_closed()).await?);
    assert!(start.elapsed() >= 4 * MAX_IDLE);
    Ok(())
}

#[tokio::test]
async fn a_reply_may_take_longer_than_the_idle_time_while_it_is_being_read() -> Result<()> {
    let directory = tempdir()?;
    let settings = Settings::default().port(0).data_dir(&directory).topic("t".parse().unwrap());
    let settings = settings.set("connections.max.idle.ms", "1500").set("socket.send.buffer.bytes", "16384");
    let cluster = Cluster::start(settings)?;
    let (mut builder, mut request) = (BatchBuilder::new(), Writer::new());
    builder.push(Timestamp::NONE, None, Some(&vec![0; 1_000_000]));
    let produce = produce_request("t", PartitionIndex(0), &builder.build(Compression::None));
    Connection::open(&cluster.bootstrap()).await?.call(12, &produce).await?;

    write_request(12, 1, "test", &fetch_request("t", PartitionIndex(0), Offset(0)), &mut request);
    eventually(async || {
        let mut turns = vec![Instant::now()];
        let outcome = read_slowly(&cluster.bootstrap(), request.as_bytes(), &mut turns).await;
        turns.push(Instant::now());
        let was_steady = turns.windows(2).all(|pair| pair[1] - pair[0] < Duration::from_secs(1));
        ensure!(outcome.is_ok() || was_steady, "the test was held up, and so idle indeed");
        Ok(outcome)
    })
    .await?
}

/// Takes 2.5 s over a megabyte of the reply, and notes when each part came.
async fn read_slowly(address: &str, request: &[u8], turns: &mut Vec<Instant>) -> Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.set_recv_buffer_size(16 << 10)?;
    let mut stream = socket.connect(address.parse()?).await?;
    stream.write_all(request).await?;
    for _ in 0..25 {
        stream.read_exact(&mut [0; 40_000]).await?;
        turns.push(Instant::now());
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Ok(())
}

#[tokio::test]
async fn a_connection_past_the_limit_is_closed_until_another_ends() -> Result<()> {
    let directory = tempdir()?;
    let cluster = Cluster::start(Settings::default().port(0).data_dir(&directory).set("max.connections", "2"))?;
    let address = cluster.bootstrap();
    let (first, _second) = (greeted(&address).await?, greeted(&address).await?);
    assert!(greeted(&address).await.is_err());
    drop(first);
    eventually(async || greeted(&address).await).await.map(drop)
}

#[tokio::test]
async fn the_listener_for_followers_takes_connections_past_the_limit() -> Result<()> {
    let (directory, port) = (tempdir()?, quiet_ports(2));
    let [for_clients, for_followers] = [port, port + 1].map(|port| format!("127.0.0.1:{port}"));
    let settings = Settings::default()
        .data_dir(&directory)
        .set("listeners", format!("OUTSIDE://{for_clients},INSIDE://{for_followers}"))
        .set("listener.security.protocol.map", "OUTSIDE:PLAINTEXT,INSIDE:PLAINTEXT")
        .set("inter.broker.listener.name", "INSIDE");
    let _cluster = Cluster::start(settings.set("max.connections", "1"))?;
    let _first = greeted(&for_clients).await?;
    assert!(greeted(&for_clients).await.is_err());
    greeted(&for_followers).await.map(drop)
}

#[tokio::test]
async fn an_address_has_its_own_limit_and_an_override_replaces_it() -> Result<()> {
    for (overrides, allowed) in [("192.0.2.1:5", 1), ("192.0.2.1:5,127.0.0.1:2", 2)] {
        let directory = tempdir()?;
        let settings = Settings::default().port(0).data_dir(&directory).set("max.connections.per.ip", "1");
        let cluster = Cluster::start(settings.set("max.connections.per.ip.overrides", overrides))?;
        let (address, mut open) = (cluster.bootstrap(), Vec::new());
        for _ in 0..allowed {
            open.push(greeted(&address).await?);
        }
        assert!(greeted(&address).await.is_err());
        open.pop();
        eventually(async || greeted(&address).await).await?;
    }
    Ok(())
}

#[tokio::test]
async fn silent_connections_to_the_controller_listener_give_way_to_new_ones() -> Result<()> {
    let (directory, port) = (tempdir()?, quiet_ports(1));
    let address = format!("127.0.0.1:{port}");
    let settings = Settings::default()
        .data_dir(&directory)
        .set("listeners", format!("PLAINTEXT://127.0.0.1:0,CONTROLLER://{address}"))
        .set("controller.listener.names", "CONTROLLER")
        .set("controller.quorum.voters", format!("1@{address}"));
    let _cluster = Cluster::start(settings.set("klamm.memory.bytes", "100000000"))?;
    let mut silent = Vec::new();
    for _ in 0..=256 {
        silent.push(Connection::open(&address).await?);
    }
    // Well before it would be closed as idle.
    assert!(tokio::time::timeout(Duration::from_secs(40), silent[0].is_closed()).await?);
    Ok(())
}
