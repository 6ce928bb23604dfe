//! One run: make the topics, write, upset the brokers if asked, read everything back, and clean up.

use std::convert::Infallible;
use std::future::pending;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use futures_util::FutureExt;
use indicatif::ProgressBar;
use parking_lot::Mutex;
use rustix::process::Signal;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::args::{Plan, Read};
use super::load::{Load, Producer, Round, Tally, consume};
use super::point::Point;
use super::report::Measured;
use super::report::figures::{self, Figures};
use super::subject::{Bootstrap, Nodes, PATIENCE, Router, Subject, Topics, Usage, needed_settings};
use crate::cli::process::StopSignals;

const MIB: f64 = (1 << 20) as f64;
/// How long the load runs before a node is killed.
const RUN_UP: Duration = Duration::from_millis(300);
/// Without acks=all, high watermarks that stand still for this long are taken for final.
const SETTLING: Duration = Duration::from_secs(1);

pub(super) async fn run(
    subject: &Subject,
    point: &Point,
    plan: &Plan,
    progress: &ProgressBar,
    signals: &mut StopSignals,
) -> Result<Measured> {
    progress.set_message("starting");
    let (nodes, bootstrap, pids) = match subject {
        Subject::Own { kind, settings, home } => {
            let nodes = Nodes::start(kind, settings, home, point).await?;
            let bootstrap = nodes.bootstrap();
            (Some(nodes), bootstrap, &[][..])
        }
        Subject::Running(remote, dialer, pids) => {
            let bootstrap = Bootstrap { addresses: remote.bootstrap.clone(), dialer: dialer.clone() };
            (None, bootstrap, &pids[..])
        }
    };
    let name = plan.keep.clone().unwrap_or_else(|| format!("klamm-bench-{:08x}", rand::random::<u32>()));
    let needed = needed_settings(point).into_iter().filter(|_| nodes.is_none());
    let configs = needed.map(|(key, _, value)| (key.into(), value.into())).chain(plan.topic_configs.iter().cloned());
    let (topics, mut created) = (Arc::new(Topics::new(&name, point, configs.collect())), Vec::new());
    let measuring = async {
        if let Some(nodes) = &nodes {
            nodes.await_agreement().await?;
        } else {
            bootstrap.check_access().await?;
        }
        progress.set_message("creating topics");
        let started = Instant::now();
        topics.create(&bootstrap, &mut created).await?;
        let router = Router::new(&bootstrap, &topics).await?;
        router.count_records().await?;
        let creating = started.elapsed();
        let load = Arc::new(Load::new(point.clone(), router, progress.clone()));
        let mut measured = Trial::new(plan, nodes.as_ref(), pids, load).await?.measure().await?;
        measured.figures.set(figures::CREATE, creating.as_secs_f64());
        anyhow::Ok(measured)
    };
    let mut outcome = tokio::select! {
        outcome = measuring => outcome,
        failure = async { if let Some(nodes) = &nodes { nodes.failed().await } else { pending().await } } => Err(failure),
        signal = signals.next() => Err(anyhow!("stopped by {signal}")),
    };
    // A failure leaves no topics on a cluster that goes on running.
    if plan.keep.is_none() && (outcome.is_ok() || nodes.is_none()) {
        progress.set_message("deleting topics");
        let started = Instant::now();
        let deleted = tokio::select! {
            deleted = Topics::delete(&bootstrap, &created) => deleted,
            signal = signals.next() => Err(anyhow!("stopped by {signal}")),
        };
        outcome.iter_mut().for_each(|measured| measured.figures.set(figures::DELETE, started.elapsed().as_secs_f64()));
        outcome = outcome.and_then(|measured| deleted.map(|()| measured));
    }
    outcome
}

struct Trial<'a> {
    plan: &'a Plan,
    nodes: Option<&'a Nodes>,
    /// Those of a running cluster.
    pids: &'a [u32],
    load: Arc<Load>,
    producers: Vec<Producer>,
    consumers: JoinSet<Result<Infallible>>,
    reads: Arc<Mutex<Tally>>,
    figures: Figures,
}

impl<'a> Trial<'a> {
    async fn new(plan: &'a Plan, nodes: Option<&'a Nodes>, pids: &'a [u32], load: Arc<Load>) -> Result<Self> {
        let mut producers = Vec::new();
        for number in 0..load.point.producers.0 {
            producers.push(Producer::connect(load.clone(), number).await?);
        }
        let (consumers, reads, figures) = Default::default();
        Ok(Self { plan, nodes, pids, load, producers, consumers, reads, figures })
    }

    async fn measure(mut self) -> Result<Measured> {
        let plan = self.plan;
        if plan.read != Read::After {
            self.start_consumers();
        }
        for _ in 0..plan.warm_up_rounds.0 {
            self.write_round("warming up").await?;
        }
        let (started, mut rounds) = (Instant::now(), Vec::new());
        for _ in 0..plan.rounds.0 {
            rounds.push(self.write_round("writing").await?);
        }
        let measured = started..Instant::now();
        self.figures.set_medians(&rounds);
        if let Some(nodes) = self.nodes {
            if plan.failover {
                self.fail_over(nodes).await?;
            }
            if plan.restart {
                self.restart(nodes).await?;
            }
        }
        self.producers.clear();
        self.read_all().await?;
        self.consumers.shutdown().await;
        self.load.sessions.close(&self.load.router.current().await.dialer).await?;
        self.measure_at_rest().await?;

        let audit = self.load.ledger.audit(measured);
        let verified = self.load.ledger.records_acknowledged.load(Relaxed) - audit.lost;
        self.figures.set(figures::VERIFIED, verified as f64);
        self.figures.set(figures::LOST, audit.lost as f64);
        self.figures.set(figures::REPEATED, audit.repeated as f64);
        if plan.read != Read::After {
            self.figures.set(figures::DELIVERY_P50, audit.deliveries.quantile_ms(0.5));
            self.figures.set(figures::DELIVERY_P99, audit.deliveries.quantile_ms(0.99));
        }
        Ok(Measured { figures: self.figures, rounds })
    }

    async fn write_round(&mut self, activity: &'static str) -> Result<Figures> {
        self.load.progress.set_message(activity);
        let Plan { records, records_per_partition, duration, .. } = *self.plan;
        let by_partition = records_per_partition.map(|records| u64::from(records.0) * self.load.point.places());
        let fixed = records.map(|records| records.0.into()).or(by_partition);
        let (before, own_before, started) = (self.usage()?, own_usage()?, Instant::now());
        let end = sleep(if fixed.is_some() { Duration::MAX } else { duration }).map(Ok);
        let tally = self.write(fixed.unwrap_or(self.records_in_volume()), end).await?;
        let (seconds, mut round) = (started.elapsed().as_secs_f64(), Figures::default());

        round.set(figures::WRITE_TIME, seconds);
        round.set(figures::RECORD_RATE, tally.records as f64 / seconds);
        round.set(figures::BYTE_RATE, tally.bytes as f64 / MIB / seconds);
        round.set(figures::REQUEST_RATE, tally.requests as f64 / seconds);
        round.set(figures::BATCH_SIZE, tally.bytes as f64 / tally.batches as f64);
        for (figure, quantile) in
            [(figures::P50, 0.5), (figures::P99, 0.99), (figures::P999, 0.999), (figures::SLOWEST, 1.0)]
        {
            round.set(figure, tally.latencies.quantile_ms(quantile));
        }
        round.set(figures::OWN_LOAD, 100.0 * cpu_seconds(own_before, own_usage()?) / seconds);
        let after = self.usage()?;
        round.set(figures::WRITE_CPU, 1e6 * cpu_seconds(before, after) / tally.requests as f64);
        round.set(figures::BROKER_LOAD, 100.0 * cpu_seconds(before, after) / seconds);
        round.set(figures::MEMORY, resident_mib(after));
        Ok(round)
    }

    fn records_in_volume(&self) -> u64 {
        (u64::from(self.plan.volume.0) << 20).div_ceil(self.load.batches.record_bytes as u64)
    }

    /// Writes so many records, or until `end` returns.
    async fn write(&mut self, records: u64, end: impl Future<Output = Result<()>>) -> Result<Tally> {
        let is_in_step = self.plan.read == Read::InStep;
        let round = Arc::new(Round { start: Instant::now(), records, is_in_step, end: OnceLock::new() });
        let mut writing = JoinSet::new();
        for mut producer in self.producers.drain(..) {
            let round = round.clone();
            writing.spawn(async move { producer.write(&round).await.map(|tally| (producer, tally)) });
        }
        let (mut end, mut total) = (std::pin::pin!(end), Tally::default());
        loop {
            tokio::select! {
                ended = &mut end, if round.end.get().is_none() => {
                    ended?;
                    round.end.get_or_init(Instant::now);
                }
                written = writing.join_next() => {
                    let Some((producer, tally)) = written.transpose()?.transpose()? else { return Ok(total) };
                    total.add(&tally);
                    self.producers.push(producer);
                }
                Some(failure) = self.consumers.join_next() => match failure?? {},
            }
        }
    }

    async fn fail_over(&mut self, nodes: &Nodes) -> Result<()> {
        self.load.progress.set_message("failing over");
        let (load, victim, mut failover) = (self.load.clone(), nodes.victim().await?, Duration::ZERO);
        let killing = async {
            sleep(RUN_UP).await;
            let (routes, killed) = (load.router.current().await, Instant::now());
            nodes.stop(victim, Signal::KILL).await?;
            load.router.replace(&routes).await?;
            failover = killed.elapsed();
            Ok(())
        };
        self.write(u64::MAX, killing).await?;
        self.figures.set(figures::FAILOVER, failover.as_secs_f64());
        let rejoin = self.bring_back(nodes, victim).await?;
        self.figures.set(figures::REJOIN, rejoin.as_secs_f64());
        Ok(())
    }

    async fn restart(&mut self, nodes: &Nodes) -> Result<()> {
        self.load.progress.set_message("restarting");
        for (signal, figure) in [(Signal::KILL, figures::RECOVERY), (Signal::TERM, figures::RESTART)] {
            let victim = nodes.victim().await?;
            nodes.stop(victim, signal).await?;
            let time = self.bring_back(nodes, victim).await?;
            self.figures.set(figure, time.as_secs_f64());
        }
        Ok(())
    }

    /// Gives the time from a node's start until every partition has a leader and a whole ISR.
    async fn bring_back(&self, nodes: &Nodes, node: klamm_protocol::NodeId) -> Result<Duration> {
        // Until the others know that it has gone, the ISRs only seem whole.
        nodes.await_agreement().await?;
        let started = Instant::now();
        nodes.launch(node)?;
        nodes.await_agreement().await?;
        self.load.router.await_whole_isrs().await?;
        Ok(started.elapsed())
    }

    fn start_consumers(&mut self) {
        for number in 0..self.load.point.consumers.0.min(self.load.point.places() as u32) {
            self.consumers.spawn(consume(self.load.clone(), number, self.reads.clone()));
        }
    }

    async fn read_all(&mut self) -> Result<()> {
        let load = self.load.clone();
        load.progress.set_message("reading back");
        let (mut stored, mut before) = (load.router.count_records().await?, None);
        while stored < load.ledger.records_sent.load(Relaxed) && before.replace(stored) != Some(stored) {
            sleep(SETTLING).await;
            stored = load.router.count_records().await?;
        }
        let (before, started, mut read) = (self.usage()?, Instant::now(), load.ledger.records_read.subscribe());
        if self.plan.read == Read::After {
            self.start_consumers();
        }
        while *read.borrow_and_update() < stored {
            load.progress.set_position(*read.borrow());
            tokio::select! {
                changed = timeout(PATIENCE, read.changed()) => changed.context("no more records come")??,
                Some(failure) = self.consumers.join_next() => match failure?? {},
            }
        }
        if self.plan.read == Read::After {
            let (seconds, cpu_seconds) = (started.elapsed().as_secs_f64(), cpu_seconds(before, self.usage()?));
            let reads = self.reads.lock();
            self.figures.set(figures::READ_TIME, seconds);
            self.figures.set(figures::READ_RECORD_RATE, reads.records as f64 / seconds);
            self.figures.set(figures::READ_BYTE_RATE, reads.bytes as f64 / MIB / seconds);
            self.figures.set(figures::FETCH_RATE, reads.requests as f64 / seconds);
            self.figures.set(figures::FETCH_P99, reads.latencies.quantile_ms(0.99));
            self.figures.set(figures::READ_CPU, 1e6 * cpu_seconds / reads.requests as f64);
        }
        Ok(())
    }

    async fn measure_at_rest(&mut self) -> Result<()> {
        self.figures.set(figures::MEMORY, resident_mib(self.usage()?));
        if self.load.point.replicas.0 > 1 {
            let bytes = self.load.router.current().await.count_replicated_bytes().await?;
            self.figures.set(figures::REPLICATED, bytes as f64 / MIB);
        }
        if let Some(idle) = self.plan.idle {
            self.load.progress.set_message("idling");
            // First the brokers get as long to finish what the load has left them.
            sleep(idle).await;
            let before = self.usage()?;
            sleep(idle).await;
            let node_seconds = idle.as_secs_f64() * self.pids().len() as f64;
            self.figures.set(figures::IDLE_LOAD, 100.0 * cpu_seconds(before, self.usage()?) / node_seconds);
        }
        Ok(())
    }

    fn pids(&self) -> Vec<u32> {
        self.nodes.map_or_else(|| self.pids.to_vec(), Nodes::pids)
    }

    fn usage(&self) -> Result<Option<Usage>> {
        Usage::of(&self.pids())
    }
}

fn own_usage() -> Result<Option<Usage>> {
    Usage::of(&[std::process::id()])
}

/// Not a number where the processes are unknown, and so no figure.
fn cpu_seconds(before: Option<Usage>, after: Option<Usage>) -> f64 {
    before.zip(after).map_or(f64::NAN, |(before, after)| after.cpu.saturating_sub(before.cpu).as_secs_f64())
}

fn resident_mib(usage: Option<Usage>) -> f64 {
    usage.map_or(f64::NAN, |usage| usage.resident_bytes as f64 / MIB)
}
