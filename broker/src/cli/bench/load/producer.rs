//! One producer: a connection to each of its leaders, and requests in flight on them.
//!
//! After any setback it lets all requests end, finds the leaders again, and resends in the original order.

use std::collections::VecDeque;
use std::future::pending;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use futures_util::future::{Fuse, FusedFuture, select_all};
use klamm_protocol::messages::init_producer_id::InitProducerIdRequest;
use klamm_protocol::messages::produce::{PartitionProduceData, ProduceRequest, ProduceResponse, TopicProduceData};
use klamm_protocol::records::BatchHeader;
use klamm_protocol::wire::Records;
use klamm_protocol::{ErrorCode, ProducerEpoch, ProducerId, Timestamp};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::accumulator::{Accumulator, Draft};
use super::schedule::{Round, Schedule};
use super::{Load, Share, Tally};
use crate::cli::bench::point::Acks;
use crate::cli::bench::subject::{PATIENCE, Routes, connect, judge};
use crate::client::Setback;
use crate::net::Client;

const REQUEST_TIMEOUT_MS: i32 = 30_000;
const RETRY_PAUSE: Duration = Duration::from_millis(5);
/// At a high rate, the records that become due within this time are taken together.
const MIN_SLEEP: Duration = Duration::from_micros(100);

pub(in crate::cli::bench) struct Producer {
    load: Arc<Load>,
    number: u32,
    share: Share,
    identity: Option<(ProducerId, ProducerEpoch)>,
    /// The next of each slot.
    sequences: Vec<i32>,
    accumulator: Accumulator,
    routes: Arc<Routes>,
    lanes: Vec<Lane>,
    /// Batches to send again, and the setback that befell the last of them.
    failed: Vec<Draft>,
    setback: Option<anyhow::Error>,
}

struct Lane {
    broker: usize,
    client: Client,
    in_flight: VecDeque<Flight>,
}

struct Flight {
    sent: Instant,
    /// In order of place.
    batches: Vec<(Draft, BatchHeader)>,
}

impl Producer {
    pub(in crate::cli::bench) async fn connect(load: Arc<Load>, number: u32) -> Result<Self> {
        let share = Share::new(number, load.point.producers.0, load.point.places() as u32);
        let identity = if load.point.idempotence { Some(load.router.persist(new_identity).await?) } else { None };
        let (accumulator, routes) = (Accumulator::new(&load, share), load.router.current().await);
        let (sequences, lanes, failed) = (vec![0; share.slots as usize], Vec::new(), Vec::new());
        let mut producer =
            Self { load, number, share, identity, sequences, accumulator, routes, lanes, failed, setback: None };
        producer.reconnect().await?;
        Ok(producer)
    }

    pub(in crate::cli::bench) async fn write(&mut self, round: &Round) -> Result<Tally> {
        let (load, mut tally) = (self.load.clone(), Tally::default());
        let (schedule, mut reads) =
            (Schedule::new(round, &load.point, self.number), load.ledger.records_read.subscribe());
        let (mut due, mut alarm, mut last_success) = (0..0, pin!(Fuse::terminated()), Instant::now());
        loop {
            let (now, is_waiting) = (Instant::now(), self.lanes.iter().any(|lane| !lane.in_flight.is_empty()));
            if !is_waiting && let Some(setback) = self.setback.take() {
                ensure!(now - last_success < PATIENCE, "after {} s, {setback}", PATIENCE.as_secs());
                sleep(RETRY_PAUSE).await;
                load.router.replace(&self.routes).await?;
                self.reconnect().await?;
                continue;
            }
            due.end = schedule.due_by(now);
            if round.is_in_step {
                let is_read = *reads.borrow_and_update() >= load.ledger.records_acknowledged.load(Relaxed);
                let is_its_turn = is_read && !is_waiting && self.accumulator.is_empty();
                due.end = due.end.min(due.start + if is_its_turn { load.batches.max_records.into() } else { 0 });
            }
            self.accumulator.add(&mut due, &self.routes);
            if schedule.is_abandoned() && !self.accumulator.is_empty() {
                let sent = self.accumulator.take_all().into_iter().filter(|draft| draft.stamp.is_some());
                self.accumulator.reroute(sent.collect(), &self.routes);
            }
            let is_exhausted = due.start >= schedule.total();
            if self.setback.is_none() {
                self.send_ready(&schedule, now, is_exhausted);
            }
            if is_exhausted && self.setback.is_none() && self.lanes.iter().all(|lane| lane.in_flight.is_empty()) {
                return Ok(tally);
            }
            if alarm.is_terminated()
                && !is_exhausted
                && let Some(time) = self.next_look(&schedule, due.start)
            {
                // Tokio's timers are a millisecond coarse, which would show in every latency.
                let pause = time.saturating_duration_since(now).max(MIN_SLEEP);
                alarm.set(spawn_blocking(move || std::thread::sleep(pause)).fuse());
            }
            tokio::select! {
                biased;
                (lane, reply) = next_reply(&mut self.lanes, load.point.acks) => {
                    self.take_reply(lane, reply, &schedule, &mut tally)?;
                    last_success = if self.setback.is_none() { now } else { last_success };
                }
                _ = &mut alarm, if !alarm.is_terminated() => {}
                _ = timeout(RETRY_PAUSE, reads.changed()), if round.is_in_step => {}
            }
        }
    }

    async fn reconnect(&mut self) -> Result<()> {
        let share = self.share;
        (self.lanes, self.routes) = self.load.router.persist(|routes| open_lanes(share, routes)).await?;
        self.accumulator.reroute(std::mem::take(&mut self.failed), &self.routes);
        Ok(())
    }

    fn linger(&self) -> Duration {
        Duration::from_millis(self.load.point.linger_ms.0.into())
    }

    /// At a fixed rate, when the next record is due or a batch has lingered enough.
    fn next_look(&self, schedule: &Schedule, next_record: u64) -> Option<Instant> {
        let with_room = self.lanes.iter().filter(|lane| lane.in_flight.len() < self.load.point.in_flight.0 as usize);
        let oldest = with_room.filter_map(|lane| self.accumulator.oldest(lane.broker));
        let lingered = oldest.filter_map(|draft| Some(schedule.due_at(draft.first)? + self.linger()));
        lingered.chain(schedule.due_at(next_record)).min()
    }

    fn send_ready(&mut self, schedule: &Schedule, now: Instant, is_exhausted: bool) {
        let (linger, is_urgent) = (self.linger(), is_exhausted || self.accumulator.is_full());
        let has_lingered =
            |draft: &Draft| is_urgent || schedule.due_at(draft.first).is_none_or(|due| due + linger <= now);
        let (max_in_flight, max_bytes) =
            (self.load.point.in_flight.0 as usize, self.load.point.request_size.0 as usize);
        for lane in 0..self.lanes.len() {
            while self.lanes[lane].in_flight.len() < max_in_flight
                && let drafts = self.accumulator.take(self.lanes[lane].broker, max_bytes, has_lingered)
                && !drafts.is_empty()
            {
                self.send(lane, drafts);
            }
        }
    }

    fn send(&mut self, lane: usize, drafts: Vec<Draft>) {
        let (sent, mut batches) = (Instant::now(), Vec::with_capacity(drafts.len()));
        let now = Timestamp(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64);
        let topics = self.routes.by_topic(drafts.iter().map(|draft| draft.place), |place, index| {
            let (mut draft, next_sequence) = (drafts[batches.len()], &mut self.sequences[self.share.slot(place)]);
            let (sequence, time) = *draft.stamp.get_or_insert_with(|| {
                (std::mem::replace(next_sequence, next_sequence.wrapping_add_unsigned(draft.records) & i32::MAX), now)
            });
            let mut batch = self.load.batches.of(draft.records);
            (batch.header.base_timestamp, batch.header.max_timestamp) = (time, time);
            if let Some(identity) = self.identity {
                (batch.header.producer_id, batch.header.producer_epoch) = identity;
                batch.header.base_sequence = sequence;
            }
            batch.header.seal(&batch.body);
            batches.push((draft, batch.header));
            PartitionProduceData { index, records: Some(Records::Bytes(batch.to_bytes())) }
        });
        let topic_data =
            topics.map(|(name, topic_id, partition_data)| TopicProduceData { name, topic_id, partition_data });
        let (topic_data, acks) = (topic_data.collect(), self.load.point.acks as i16);
        let request = ProduceRequest { transactional_id: None, acks, timeout_ms: REQUEST_TIMEOUT_MS, topic_data };
        self.load.ledger.records_sent.fetch_add(drafts.iter().map(|draft| u64::from(draft.records)).sum(), Relaxed);
        self.lanes[lane].client.send(&request);
        self.lanes[lane].in_flight.push_back(Flight { sent, batches });
    }

    fn take_reply(&mut self, lane: usize, reply: Reply, schedule: &Schedule, tally: &mut Tally) -> Result<()> {
        let (now, in_flight) = (Instant::now(), &mut self.lanes[lane].in_flight);
        let response = match reply {
            Ok(response) => response,
            Err(cause) => {
                self.failed.extend(in_flight.drain(..).flat_map(|flight| flight.batches).map(|(draft, _)| draft));
                self.setback = Some(cause.into());
                return Ok(());
            }
        };
        let Flight { sent, mut batches } = in_flight.pop_front().expect("only a lane with requests is asked");
        if let Some(response) = response {
            batches = self.sort_out(batches, response)?;
        }
        tally.requests += 1;
        let mut receipts = Vec::with_capacity(batches.len());
        for (draft, header) in batches {
            tally.count_batch(draft.records, header.size_bytes());
            let due = schedule.due_at(draft.first).zip(schedule.due_at(draft.last));
            match due {
                // The records between its first and its last came evenly, or near enough.
                Some((first, last)) => (0..draft.records).for_each(|record| {
                    tally.latencies.record(now - (first + (last - first) * record / (draft.records - 1).max(1)), 1);
                }),
                None => tally.latencies.record(now - sent, draft.records),
            }
            receipts.push(self.load.ledger.receipt(draft.place, &header, due.map_or(sent, |(first, _)| first)));
        }
        self.load.progress.inc(self.load.ledger.note_acknowledged(receipts)?);
        Ok(())
    }

    /// Gives the batches that were acknowledged, with their offsets, and keeps the others for a retry.
    fn sort_out(
        &mut self,
        batches: Vec<(Draft, BatchHeader)>,
        response: ProduceResponse,
    ) -> Result<Vec<(Draft, BatchHeader)>> {
        let (mut acknowledged, mut answers) = (Vec::with_capacity(batches.len()), 0);
        for topic in response.responses {
            for answer in topic.partition_responses {
                let place = self.routes.place(&topic.name, topic.topic_id, answer.index)?;
                let found = batches.binary_search_by_key(&place, |(draft, _)| draft.place).ok();
                let (draft, mut header) = batches[found.context("a reply is about a batch that was not sent")?];
                (header.base_offset, answers) = (answer.base_offset, answers + 1);
                let follows_failure =
                    answer.error_code == ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER && self.setback.is_some();
                match judge(answer.error_code, answer.error_message) {
                    Ok(()) => acknowledged.push((draft, header)),
                    Err(failure) if follows_failure || Setback::explains(&failure) => {
                        self.failed.push(draft);
                        self.setback = Some(failure);
                    }
                    Err(failure) => return Err(failure.context("a batch was refused")),
                }
            }
        }
        ensure!(answers == batches.len(), "a reply has {answers} answers for {} batches", batches.len());
        Ok(acknowledged)
    }
}

/// With acks=0 there is no response, and a request counts once the socket has taken it.
type Reply = io::Result<Option<ProduceResponse>>;

async fn next_reply(lanes: &mut [Lane], acks: Acks) -> (usize, Reply) {
    let waiting = lanes.iter_mut().enumerate().filter(|(_, lane)| !lane.in_flight.is_empty());
    let replies = waiting.map(|(index, Lane { client, .. })| {
        Box::pin(async move {
            match acks {
                Acks::None => (index, client.flush().await.map(|()| None)),
                _ => (index, client.receive::<ProduceRequest>().await.map(Some)),
            }
        })
    });
    let replies: Vec<_> = replies.collect();
    if replies.is_empty() { pending().await } else { select_all(replies).await.0 }
}

async fn open_lanes(share: Share, routes: Arc<Routes>) -> Result<(Vec<Lane>, Arc<Routes>)> {
    let mut lanes = Vec::new();
    for (broker, address) in routes.brokers.iter().enumerate() {
        if share.places().any(|place| routes.leader(place) == broker) {
            lanes.push(Lane { broker, client: connect(&routes.dialer, address).await?, in_flight: VecDeque::new() });
        }
    }
    Ok((lanes, routes))
}

async fn new_identity(routes: Arc<Routes>) -> Result<(ProducerId, ProducerEpoch)> {
    let request = InitProducerIdRequest { transactional_id: None, ..Default::default() };
    let response = connect(&routes.dialer, &routes.brokers[0]).await?.call(&request).await?;
    judge(response.error_code, None).map(|()| (response.producer_id, response.producer_epoch))
}
