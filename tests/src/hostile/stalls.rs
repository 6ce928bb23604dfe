//! Connections that stop in the middle of something, and stay.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest};
use klamm_protocol::records::Compression;
use klamm_protocol::{Offset, PartitionIndex};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::{create, frame, zeros};
use crate::client::Connection;
use crate::workload::{fetch_request, produce_request};

/// Its records are sent from a file, and those of the other topic are copied.
const LARGE_TOPIC: &str = "unread-large";
const SMALL_TOPIC: &str = "unread-small";
const SMALL_PARTITIONS: i32 = 64;
/// Small buffers keep the machine's own limit on TCP memory out of the result.
const BUFFER_BYTES: u32 = 16 << 10;
const TRICKLE_PAUSE: Duration = Duration::from_millis(500);

struct Kind {
    opening: Vec<u8>,
    /// It goes on with a byte now and then.
    trickles: bool,
}

/// Opens `count` connections, of each kind in turn. They stay until the result is dropped.
pub async fn open(address: &str, count: usize) -> Result<JoinSet<()>> {
    let kinds: Vec<_> = kinds(address).await?.into_iter().map(Arc::new).collect();
    let mut connections = JoinSet::new();
    for kind in kinds.iter().cycle().take(count) {
        let socket = TcpSocket::new_v4()?;
        socket.set_recv_buffer_size(BUFFER_BYTES)?;
        socket.set_send_buffer_size(8 * BUFFER_BYTES)?;
        connections.spawn(stall(socket.connect(address.parse()?).await?, kind.clone()));
    }
    Ok(connections)
}

async fn stall(mut stream: TcpStream, kind: Arc<Kind>) {
    _ = stream.write_all(&kind.opening).await;
    while kind.trickles && stream.write_all(&[0]).await.is_ok() {
        sleep(TRICKLE_PAUSE).await;
    }
    std::future::pending().await
}

async fn kinds(address: &str) -> Result<Vec<Kind>> {
    fill(address, LARGE_TOPIC, 1, 1_000_000).await?;
    fill(address, SMALL_TOPIC, SMALL_PARTITIONS, 12_000).await?;
    let part = |sent: usize, claimed: u32| [&claimed.to_be_bytes()[..], &vec![0; sent]].concat();
    let endless = FetchRequest { max_wait_ms: i32::MAX, min_bytes: i32::MAX, ..fetch(SMALL_TOPIC, SMALL_PARTITIONS) };
    let stopping = [
        Vec::new(),
        vec![0, 0],
        part(60_000, 64_000),
        part(500_000, 1_000_000),
        part(3_000_000, 6_000_000),
        frame(12, &fetch(LARGE_TOPIC, 1)).repeat(16),
        frame(12, &fetch(SMALL_TOPIC, SMALL_PARTITIONS)).repeat(16),
        [frame(12, &endless), frame(12, &fetch(SMALL_TOPIC, SMALL_PARTITIONS / 8)).repeat(16)].concat(),
    ];
    let trickling = [part(0, 10_000), part(300_000, 1_000_000)];
    let kind = |trickles| move |opening| Kind { opening, trickles };
    Ok(stopping.into_iter().map(kind(false)).chain(trickling.map(kind(true))).collect())
}

async fn fill(address: &str, topic: &str, partitions: i32, bytes_each: usize) -> Result<()> {
    create(address, topic, partitions, &[]).await?;
    let (mut connection, batch) = (Connection::open(address).await?, zeros(bytes_each, Compression::None));
    for index in 0..partitions {
        let response = connection.call(12, &produce_request(topic, PartitionIndex(index), &batch)).await?;
        response.responses[0].partition_responses[0].error_code.into_result()?;
    }
    Ok(())
}

fn fetch(topic: &str, partitions: i32) -> FetchRequest {
    let mut request = fetch_request(topic, PartitionIndex(0), Offset(0));
    let asked = &mut request.topics[0].partitions;
    *asked =
        (0..partitions).map(|index| FetchPartition { partition: PartitionIndex(index), ..asked[0].clone() }).collect();
    request
}
