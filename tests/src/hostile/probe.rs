//! The client that behaves. It never tries again, so each failure shows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use klamm_protocol::PartitionIndex;
use klamm_protocol::records::{Batch, Compression};
use tokio::time::{Instant, sleep, timeout};

use super::{create, zeros};
use crate::client::Connection;
use crate::workload::{fetch_request, produce_request};

/// No mutation comes near this name, so nothing that happens to the topic is anyone's right.
pub(super) const TOPIC: &str = "of-the-well-behaved-client";
const PARTITION: PartitionIndex = PartitionIndex(0);
const PAUSE: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(60);

/// It has a thread of its own, so that the hostile clients' work does not count as the broker's.
pub struct Probe {
    is_done: Arc<AtomicBool>,
    thread: JoinHandle<Result<Service>>,
}

#[derive(Debug, Default)]
pub struct Service {
    /// Each is a produce and a fetch of that batch, and for a new connection the connect too.
    pub exchanges: usize,
    pub worst: Duration,
}

impl Probe {
    pub async fn prepare(address: &str) -> Result<()> {
        create(address, TOPIC, 1, &[]).await.map(drop)
    }

    pub fn start(address: &str) -> Self {
        let (is_done, address) = (Arc::new(AtomicBool::new(false)), address.to_owned());
        let asked = is_done.clone();
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
        Self { is_done, thread: thread::spawn(move || runtime()?.block_on(behave(&address, &asked))) }
    }

    /// Blocks for a last round.
    pub fn finish(self) -> Result<Service> {
        self.is_done.store(true, Ordering::Relaxed);
        self.thread.join().map_err(|_| anyhow!("it panicked"))?.context("the well-behaved client was not served")
    }
}

async fn behave(address: &str, is_done: &AtomicBool) -> Result<Service> {
    let batches = [100, 1_000_000].map(|len| zeros(len, Compression::None));
    let (mut old, mut service) = (Connection::open(address).await?, Service::default());
    loop {
        let is_last = is_done.load(Ordering::Relaxed);
        for (batch, is_new) in batches.iter().flat_map(|batch| [(batch, false), (batch, true)]) {
            let began = Instant::now();
            let served = timeout(PATIENCE, async {
                if is_new {
                    exchange(&mut Connection::open(address).await?, batch).await
                } else {
                    exchange(&mut old, batch).await
                }
            });
            let age = if is_new { "a new" } else { "its old" };
            served.await?.with_context(|| format!("with {} bytes on {age} connection", batch.size_bytes()))?;
            service = Service { exchanges: service.exchanges + 1, worst: service.worst.max(began.elapsed()) };
            sleep(PAUSE).await;
        }
        if is_last {
            return Ok(service);
        }
    }
}

async fn exchange(connection: &mut Connection, batch: &Batch) -> Result<()> {
    let produced = connection.call(12, &produce_request(TOPIC, PARTITION, batch)).await?;
    let produced = &produced.responses[0].partition_responses[0];
    produced.error_code.into_result()?;
    let mut fetched = connection.call(12, &fetch_request(TOPIC, PARTITION, produced.base_offset)).await?;
    let fetched = fetched.responses.remove(0).partitions.remove(0);
    fetched.error_code.into_result()?;
    let read = Batch::split_from(&mut fetched.records.unwrap_or_default().into_bytes())?;
    ensure!((read.header.base_offset, &read.body) == (produced.base_offset, &batch.body), "another batch came back");
    Ok(())
}
