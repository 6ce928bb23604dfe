//! One consumer: a fetch session with each of its leaders. It checks every batch's CRC and offset.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::select_all;
use klamm_protocol::Offset;
use klamm_protocol::messages::fetch::{FetchPartition, FetchRequest, FetchResponse, FetchTopic};
use klamm_protocol::records::Batches;
use parking_lot::Mutex;

use super::{Load, Share, Tally};
use crate::cli::bench::subject::{Place, Routes, connect, judge};
use crate::client::{Address, Setback};
use crate::net::Dialer;

/// The defaults of Java's consumer.
const MAX_WAIT_MS: i32 = 500;
const MAX_BYTES: i32 = 50 << 20;
const PARTITION_MAX_BYTES: i32 = 1 << 20;
/// Keeps requests small, and lets a session of millions of partitions grow while it is read.
const PARTITIONS_PER_REQUEST: usize = 20_000;
const RETRY_PAUSE: Duration = Duration::from_millis(5);

/// The fetch sessions that consumers have opened, each with its broker.
#[derive(Default)]
pub(in crate::cli::bench) struct Sessions(Mutex<Vec<(Address, i32)>>);

impl Sessions {
    /// Ends them as a Java consumer does when it is closed.
    pub(in crate::cli::bench) async fn close(&self, dialer: &Dialer) -> Result<()> {
        let sessions = std::mem::take(&mut *self.0.lock());
        for (address, session_id) in sessions {
            connect(dialer, &address).await?.call(&FetchRequest { session_id, ..Default::default() }).await?;
        }
        Ok(())
    }
}

struct Consumer<'a> {
    load: &'a Load,
    share: Share,
    /// The next of each slot.
    offsets: Vec<AtomicI64>,
    tally: &'a Mutex<Tally>,
}

/// Reads from the start, until it is dropped. The latencies in `tally` are those of the fetches that brought records.
pub(in crate::cli::bench) async fn consume(
    load: Arc<Load>,
    number: u32,
    tally: Arc<Mutex<Tally>>,
) -> Result<Infallible> {
    let share = Share::new(number, load.point.consumers.0, load.point.places() as u32);
    let consumer = Consumer { load: &load, share, offsets: share.places().map(|_| 0.into()).collect(), tally: &tally };
    let mut routes = load.router.current().await;
    loop {
        let mut by_leader = vec![VecDeque::new(); routes.brokers.len()];
        share.places().for_each(|place| by_leader[routes.leader(place)].push_back(place));
        let sessions = by_leader.into_iter().enumerate().filter(|(_, places)| !places.is_empty());
        let sessions = sessions.map(|(broker, places)| Box::pin(consumer.follow(&routes, broker, places)));
        let Err(failure) = select_all(sessions).await.0;
        ensure!(Setback::explains(&failure), failure.context("cannot read the records back"));
        tokio::time::sleep(RETRY_PAUSE).await;
        routes = load.router.replace(&routes).await?;
    }
}

impl Consumer<'_> {
    /// `moved` are the partitions whose offsets the broker has yet to hear.
    async fn follow(&self, routes: &Routes, broker: usize, mut moved: VecDeque<Place>) -> Result<Infallible> {
        let mut client = connect(&routes.dialer, &routes.brokers[broker]).await?;
        let (mut session_id, mut session_epoch) = (0, 0);
        loop {
            let asked: Vec<_> = moved.drain(..moved.len().min(PARTITIONS_PER_REQUEST)).collect();
            let request = FetchRequest {
                max_wait_ms: if moved.is_empty() { MAX_WAIT_MS } else { 0 },
                session_id,
                session_epoch,
                ..self.request(routes, &asked)
            };
            let (sent, response) = (Instant::now(), client.call(&request).await?);
            judge(response.error_code, None)?;
            let had_session = std::mem::replace(&mut session_id, response.session_id) != 0;
            if !had_session && session_id != 0 {
                self.load.sessions.0.lock().push((routes.brokers[broker].clone(), session_id));
            }
            let mut fed = self.take(routes, response, sent)?;
            if session_id == 0 {
                ensure!(!had_session, Setback("the broker has ended a fetch session".into()));
                // With no session each request stands alone, and those that got records wait for the others.
                fed.sort_unstable();
                moved.extend(asked.iter().filter(|place| fed.binary_search(place).is_err()));
                moved.extend(fed);
            } else {
                // First, or the broker would send their records again.
                fed.into_iter().rev().for_each(|place| moved.push_front(place));
                session_epoch = session_epoch.checked_add(1).unwrap_or(1);
            }
        }
    }

    fn request(&self, routes: &Routes, places: &[Place]) -> FetchRequest {
        let topics = routes.by_topic(places.iter().copied(), |place, partition| FetchPartition {
            partition,
            fetch_offset: Offset(self.offsets[self.share.slot(place)].load(Relaxed)),
            partition_max_bytes: PARTITION_MAX_BYTES,
            ..Default::default()
        });
        let topics = topics.map(|(topic, topic_id, partitions)| FetchTopic { topic, topic_id, partitions }).collect();
        FetchRequest { min_bytes: 1, max_bytes: MAX_BYTES, topics, ..Default::default() }
    }

    /// Gives the partitions that had records.
    fn take(&self, routes: &Routes, response: FetchResponse, sent: Instant) -> Result<Vec<Place>> {
        let (now, mut tally) = (Instant::now(), self.tally.lock());
        let (mut fed, mut receipts, mut outcome) = (Vec::new(), Vec::new(), Ok(()));
        for topic in response.responses {
            for data in topic.partitions {
                let place = routes.place(&topic.topic, topic.topic_id, data.partition_index)?;
                let next = self.offsets.get(self.share.slot(place)).context("a partition was not asked for")?;
                outcome = outcome.and(judge(data.error_code, None));
                for batch in Batches(data.records.unwrap_or_default().into_bytes()) {
                    let header = batch.and_then(|batch| batch.verify_crc().map(|()| batch.header))?;
                    let (offset, expected) = (header.base_offset, next.swap(header.end_offset().0, Relaxed));
                    ensure!(offset.0 == expected, "offset {offset} came where {expected} was due");
                    tally.count_batch(header.record_count as u32, header.size_bytes());
                    receipts.push(self.load.ledger.receipt(place, &header, now));
                    fed.extend((fed.last() != Some(&place)).then_some(place));
                }
            }
        }
        if !fed.is_empty() {
            tally.requests += 1;
            tally.latencies.record(now - sent, 1);
            self.load.ledger.note_read(receipts)?;
        }
        outcome.map(|()| fed)
    }
}
