//! Just enough of a Kafka client, for real sockets and simulated ones.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use klamm_protocol::PartitionIndex;
use klamm_protocol::frame::{read_response, write_request};
use klamm_protocol::messages::Request;
use klamm_protocol::messages::find_coordinator::FindCoordinatorRequest;
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataRequestTopic, MetadataResponsePartition};
use klamm_protocol::wire::{Reader, Writer};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, sleep, timeout};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// Shorter than most simulated faults, so that requests are given up and land late.
const SIMULATED_REQUEST_TIMEOUT: Duration = Duration::from_millis(800);
const RETRY_PAUSE: Duration = Duration::from_millis(20);
const PATIENCE: Duration = Duration::from_secs(120);

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Connection {
    stream: Box<dyn Stream>,
    sent: i32,
    received: i32,
}

impl Connection {
    pub async fn open(address: &str) -> Result<Self> {
        let stream: Box<dyn Stream> = if turmoil::in_simulation() {
            Box::new(turmoil::net::TcpStream::connect(address).await?)
        } else {
            let stream = tokio::net::TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Box::new(stream)
        };
        Ok(Self { stream, sent: 0, received: 0 })
    }

    pub fn over(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Self {
        Self { stream: Box::new(stream), sent: 0, received: 0 }
    }

    pub async fn call<R: Request>(&mut self, version: i16, request: &R) -> Result<R::Response> {
        self.send(version, request).await?;
        self.receive::<R>(version).await
    }

    pub async fn send<R: Request>(&mut self, version: i16, request: &R) -> Result<()> {
        let mut writer = Writer::new();
        self.sent += 1;
        write_request(version, self.sent, "test", request, &mut writer);
        self.send_bytes(writer.as_bytes()).await
    }

    pub async fn send_bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.stream.write_all(bytes).await?;
        Ok(self.stream.flush().await?)
    }

    /// Takes the reply to the oldest request that has had none.
    pub async fn receive<R: Request>(&mut self, version: i16) -> Result<R::Response> {
        let frame = self.receive_frame().await?;
        let mut reader = Reader::sharing(&frame);
        let (correlation_id, response) = read_response::<R>(version, &mut reader).expect("a reply decodes");
        self.received += 1;
        assert_eq!((correlation_id, reader.rest()), (self.received, &[][..]));
        Ok(response)
    }

    pub async fn receive_frame(&mut self) -> Result<Bytes> {
        let mut frame = vec![0; self.stream.read_u32().await? as usize];
        self.stream.read_exact(&mut frame).await?;
        Ok(frame.into())
    }

    /// Whether the broker closes the connection without another byte.
    pub async fn is_closed(&mut self) -> bool {
        self.stream.read_u8().await.is_err()
    }
}

/// Finds leaders and coordinators, and connects again after a failure.
pub struct Client {
    bootstrap: Vec<String>,
    turn: usize,
    connections: BTreeMap<String, Connection>,
}

impl Client {
    pub fn new(bootstrap: &str) -> Self {
        Self { bootstrap: bootstrap.split(',').map(Into::into).collect(), turn: 0, connections: BTreeMap::new() }
    }

    pub async fn call<R: Request>(&mut self, address: &str, version: i16, request: &R) -> Result<R::Response> {
        Ok(self.call_all(address, version, std::slice::from_ref(request)).await?.remove(0))
    }

    /// Sends all the requests before it reads the first reply.
    pub async fn call_all<R: Request>(
        &mut self,
        address: &str,
        version: i16,
        requests: &[R],
    ) -> Result<Vec<R::Response>> {
        let open = self.connections.remove(address);
        let exchange = async {
            let mut connection = match open {
                Some(connection) => connection,
                None => Connection::open(address).await?,
            };
            for request in requests {
                connection.send(version, request).await?;
            }
            let mut responses = Vec::new();
            for _ in requests {
                responses.push(connection.receive::<R>(version).await?);
            }
            anyhow::Ok((responses, connection))
        };
        let patience = if turmoil::in_simulation() { SIMULATED_REQUEST_TIMEOUT } else { REQUEST_TIMEOUT };
        let (responses, connection) = timeout(patience, exchange).await??;
        self.connections.insert(address.into(), connection);
        Ok(responses)
    }

    /// Asks the bootstrap brokers in turn.
    pub async fn call_any<R: Request>(&mut self, version: i16, request: &R) -> Result<R::Response> {
        self.turn = (self.turn + 1) % self.bootstrap.len();
        self.call(&self.bootstrap[self.turn].clone(), version, request).await
    }

    /// The address of a partition's leader, and the partition's metadata.
    pub async fn leader(
        &mut self,
        topic: &str,
        partition: PartitionIndex,
    ) -> Result<(String, MetadataResponsePartition)> {
        let topics = Some(vec![MetadataRequestTopic { name: Some(topic.into()), ..Default::default() }]);
        let request = MetadataRequest { topics, allow_auto_topic_creation: false, ..Default::default() };
        let response = self.call_any(12, &request).await?;
        let topic = response.topics.to_vec().pop().context("no topic in the reply")?;
        topic.error_code.into_result()?;
        let found = topic.partitions.to_vec().into_iter().find(|found| found.partition_index == partition);
        let found = found.context("no such partition")?;
        let leader = response.brokers.iter().find(|broker| broker.node_id == found.leader_id).context("no leader")?;
        Ok((format!("{}:{}", leader.host, leader.port), found))
    }

    pub async fn coordinator(&mut self, group: &str) -> Result<String> {
        self.find_coordinator(0, group).await
    }

    pub async fn transaction_coordinator(&mut self, transactional_id: &str) -> Result<String> {
        self.find_coordinator(1, transactional_id).await
    }

    async fn find_coordinator(&mut self, key_type: i8, key: &str) -> Result<String> {
        let response =
            self.call_any(3, &FindCoordinatorRequest { key_type, key: key.into(), ..Default::default() }).await?;
        response.error_code.into_result()?;
        Ok(format!("{}:{}", response.host, response.port))
    }
}

/// Tries until it works. If that takes too long, it gives the last failure.
pub async fn eventually<T>(mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(cause) => ensure!(Instant::now() < deadline, "after {PATIENCE:?}: {cause:#}"),
        }
        sleep(RETRY_PAUSE).await;
    }
}
