//! The faults, and how many of them a cluster must survive. They overlap, and each ends by itself.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::Range;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::future::join_all;
use klamm_protocol::NodeId;
use rand::rngs::StdRng;
use rand::seq::{IteratorRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use tokio::time::sleep;
use tracing::info;

use super::cluster::{CLIENTS, Cluster, Layout, MAX_LATENCY};
use super::machine::{Crash, Machine};
use super::network::Cut;

const FAULTS_PER_RUN: Range<usize> = 10..25;
const PERIOD_MS: u64 = 15_000;
/// Well below the day after which a broker forgets a producer.
const MAX_SKEW_MS: i64 = 6 * 60 * 60 * 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    Crash(Crash),
    /// All nodes at once.
    Blackout,
    Restart,
    Isolation,
    Deafness,
    Muteness,
    TwoWayCut,
    OneWayCut,
    Firewall,
    SlowLink,
    SlowDisk,
    FullDisk,
    ClockJump,
}

const ON_ONE_HOST: [Fault; 7] = [
    Fault::Crash(Crash::Kill),
    Fault::Crash(Crash::PowerLoss),
    Fault::Restart,
    Fault::SlowLink,
    Fault::SlowDisk,
    Fault::FullDisk,
    Fault::ClockJump,
];
const AMONG_HOSTS: [Fault; 8] = [
    Fault::Crash(Crash::Wipe),
    Fault::Blackout,
    Fault::Isolation,
    Fault::Deafness,
    Fault::Muteness,
    Fault::TwoWayCut,
    Fault::OneWayCut,
    Fault::Firewall,
];

pub(super) struct Faults<'a> {
    cluster: &'a Cluster,
    /// Whether power may fail anywhere at any time.
    is_power_loss_harmless: bool,
    random: RefCell<StdRng>,
    /// The nodes that a fault has stopped, or is about to.
    down: RefCell<BTreeSet<NodeId>>,
    /// The last broker that lost records, and its last run with them.
    damaged: Cell<Option<(&'a Machine, u32)>>,
    may_wipe_voter: Cell<bool>,
}

impl<'a> Faults<'a> {
    pub(super) fn new(cluster: &'a Cluster, is_power_loss_harmless: bool, seed: u64) -> Self {
        let (random, down, damaged) = (RefCell::new(StdRng::seed_from_u64(seed)), RefCell::default(), Cell::default());
        Self { cluster, is_power_loss_harmless, random, down, damaged, may_wipe_voter: Cell::new(true) }
    }

    /// Each run draws on only some kinds, so that those meet more often. Ends when all faults have.
    pub(super) async fn strike(&self) {
        let mut kinds = ON_ONE_HOST.to_vec();
        kinds.extend(AMONG_HOSTS.into_iter().filter(|_| self.cluster.layout != Layout::Single));
        let (count, kept) = self.draw(|random| (random.gen_range(FAULTS_PER_RUN), random.gen_range(2..=kinds.len())));
        let kinds = self.draw(|random| kinds.partial_shuffle(random, kept).0);
        let strikes = (0..count).map(async |_| {
            self.pause(0..PERIOD_MS).await;
            let fault = self.draw(|random| *kinds.choose(random).expect("there are kinds"));
            self.inflict(fault, self.draw(|random| self.cluster.machines.choose(random)).expect("there are nodes"))
                .await
        });
        join_all(strikes).await;
    }

    async fn inflict(&self, fault: Fault, machine: &'a Machine) {
        info!("{fault:?} is drawn for node {}", machine.id);
        let own = machine.interface.ip;
        let others = || self.cluster.machines.iter().map(|other| other.interface.ip).filter(|&other| other != own);
        let clients = turmoil::lookup(CLIENTS);
        let other = self.draw(|random| others().choose(random)).unwrap_or(clients);
        match fault {
            Fault::Crash(crash) => self.take_down(machine, Some(crash)).await,
            Fault::Restart => self.take_down(machine, None).await,
            Fault::Blackout => {
                join_all(self.cluster.machines.iter().map(|each| self.take_down(each, Some(Crash::PowerLoss)))).await;
            }
            Fault::Isolation => self.endure(self.cluster.isolate(machine)).await,
            Fault::Deafness => self.cut(others().map(|other| Cut::Bytes(other, own))).await,
            Fault::Muteness => self.cut(others().chain([clients]).map(|other| Cut::Bytes(own, other))).await,
            Fault::TwoWayCut => self.cut([Cut::Bytes(own, other), Cut::Bytes(other, own)]).await,
            Fault::OneWayCut => self.cut([Cut::Bytes(own, other)]).await,
            Fault::Firewall => self.cut([Cut::Calls(own, other)]).await,
            Fault::SlowLink => self.slow_down(own, self.draw(|random| [other, clients][random.gen_range(0..2)])).await,
            Fault::SlowDisk => {
                machine.stall_disk(self.draw(|random| random.gen_range(10..500)));
                self.last().await;
                machine.stall_disk(0);
            }
            Fault::FullDisk => {
                machine.fill_disk(Some(self.draw(|random| random.gen_range(0..5000))));
                self.last().await;
                machine.fill_disk(None);
            }
            Fault::ClockJump => {
                let skew_ms = self.draw(|random| random.gen_range(-MAX_SKEW_MS..MAX_SKEW_MS));
                machine.board.skew_ms.store(skew_ms, Ordering::Relaxed);
            }
        }
        info!("{fault:?} is over for node {}", machine.id);
    }

    /// Crashes a node, or without a crash stops it cleanly, and starts it again later.
    async fn take_down(&self, machine: &'a Machine, crash: Option<Crash>) {
        if crash.is_none() && machine.probe().is_none() || !self.down.borrow_mut().insert(machine.id) {
            return;
        }
        let mut silence = None;
        match crash {
            None => machine.stop().await,
            Some(wanted) => {
                self.interrupt_disk(machine).await;
                let crash = if self.allow(wanted, machine) { wanted } else { Crash::Kill };
                info!("node {} crashes: {crash:?}", machine.id);
                silence = (wanted == Crash::PowerLoss).then(|| self.cluster.isolate(machine));
                machine.crash(crash).await;
            }
        }
        self.endure(silence).await;
        machine.start();
        self.down.borrow_mut().remove(&machine.id);
    }

    /// Half the crashes come in the middle of some change to the disk.
    async fn interrupt_disk(&self, machine: &Machine) {
        let Some(changes) = self.draw(|random| random.r#gen::<bool>().then(|| random.gen_range(0..8))) else { return };
        let disk = machine.disk();
        disk.halt_after(changes);
        for _ in (0..200).take_while(|_| !disk.is_halted()) {
            sleep(Duration::from_millis(1)).await;
        }
    }

    /// Nothing acknowledged may be lost while fewer than `min.insync.replicas` brokers lack what they had. That is one
    /// at a time, or none where there is only one.
    fn allow(&self, crash: Crash, machine: &'a Machine) -> bool {
        let loses_records =
            machine.is_broker && (crash == Crash::Wipe || crash == Crash::PowerLoss && !self.is_power_loss_harmless);
        let loses_vote = machine.is_controller && crash == Crash::Wipe;
        let has_spare_copy = self.cluster.layout != Layout::Single
            && self.damaged.get().is_none_or(|(damaged, run)| damaged.id == machine.id || has_refilled(damaged, run));
        // A voter can be replaced only by two that hold the log.
        let has_spare_vote = self.may_wipe_voter.get()
            && self.cluster.machines.iter().all(|other| other.id == machine.id || other.has_been_ready());
        if loses_records && !has_spare_copy || loses_vote && !has_spare_vote {
            return false;
        }
        if loses_records {
            self.damaged.set(Some((machine, machine.run())));
        }
        self.may_wipe_voter.set(self.may_wipe_voter.get() && !loses_vote);
        true
    }

    async fn slow_down(&self, one: IpAddr, other: IpAddr) {
        let latency = Duration::from_millis(self.draw(|random| random.gen_range(50..2000)));
        self.cluster.new_latencies.borrow_mut().push((one, other, latency));
        self.last().await;
        self.cluster.new_latencies.borrow_mut().push((one, other, MAX_LATENCY));
    }

    async fn cut(&self, cuts: impl IntoIterator<Item = Cut>) {
        self.endure(self.cluster.wires.cut(cuts.into_iter().collect())).await;
    }

    async fn endure<T>(&self, outage: T) {
        self.last().await;
        drop(outage);
    }

    /// Some faults are over before anyone notices, and some outlast every time-out.
    async fn last(&self) {
        self.pause(0..self.draw(|random| [50, 1000, 4000][random.gen_range(0..3)])).await;
    }

    async fn pause(&self, range_ms: Range<u64>) {
        sleep(Duration::from_millis(self.draw(|random| random.gen_range(range_ms)))).await;
    }

    fn draw<T>(&self, choose: impl FnOnce(&mut StdRng) -> T) -> T {
        choose(&mut self.random.borrow_mut())
    }
}

/// Whether a later run of a broker is in the ISR of all its partitions. A ready node's image holds its registration.
fn has_refilled(machine: &Machine, damaged_run: u32) -> bool {
    let Some(probe) = machine.probe().filter(|_| machine.run() > damaged_run) else { return false };
    let image = probe.quorum.image();
    let mut placements = image.topics().flat_map(|topic| topic.partitions.iter()).map(|(_, it)| &it.replicas);
    placements.all(|replicas| !replicas.nodes().contains(&machine.id) || replicas.isr().contains(&machine.id))
}
