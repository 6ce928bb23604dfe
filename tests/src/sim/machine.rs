//! One simulated host: its disk, and the runs of its node.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use klamm::Settings;
use klamm::simulation::{Env, Probe, run_node};
use klamm_protocol::NodeId;
use klamm_storage::disk::FakeDisk;
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::info;
use turmoil::Sim;

use super::env::Board;
use super::network::Interface;

/// A sixteenth of it is the node's reserve, which is costly to fill with zeros.
const DISK_BYTES: u64 = 16 << 20;
/// Fewer than a node has, so that files are closed and opened again.
const MAX_OPEN_FILES: usize = 8;
const COLD_READ_CHANCE: f64 = 0.2;
/// Before a node that has failed for good reason is started again.
const RESTART_PAUSE: Duration = Duration::from_millis(100);

/// What the end of a run does to the disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    Kill,
    PowerLoss,
    Wipe,
}

pub struct Machine {
    pub id: NodeId,
    pub(super) name: String,
    pub(super) is_broker: bool,
    pub(super) is_controller: bool,
    pub(super) interface: Interface,
    pub(super) board: Arc<Board>,
    disk: RefCell<FakeDisk>,
    settings: Settings,
    seed: u64,
    /// Whether the node should run.
    is_on: watch::Sender<bool>,
    /// From the moment that the node is ready until its run ends.
    probe: RefCell<Option<Probe>>,
    /// Counts the runs that have ended.
    run: watch::Sender<u32>,
    /// The run ends with this step of the simulation.
    ending: Cell<Option<Crash>>,
    has_been_ready: Cell<bool>,
    is_full: Cell<bool>,
    was_full_in_this_run: Cell<bool>,
}

impl Machine {
    pub(super) fn new(id: NodeId, roles: [bool; 2], interface: Interface, settings: Settings, seed: u64) -> Self {
        let [is_broker, is_controller] = roles;
        Self {
            id,
            name: host_name(id),
            is_broker,
            is_controller,
            interface,
            board: Arc::new(Board::new(seed)),
            disk: RefCell::new(new_disk(seed)),
            settings,
            seed,
            is_on: watch::Sender::new(true),
            probe: RefCell::default(),
            run: watch::Sender::new(0),
            ending: Cell::default(),
            has_been_ready: Cell::default(),
            is_full: Cell::default(),
            was_full_in_this_run: Cell::default(),
        }
    }

    pub fn disk(&self) -> FakeDisk {
        self.disk.borrow().clone()
    }

    pub(super) fn probe(&self) -> Option<Probe> {
        self.probe.borrow().clone()
    }

    pub fn has_been_ready(&self) -> bool {
        self.has_been_ready.get()
    }

    pub(super) fn run(&self) -> u32 {
        *self.run.borrow()
    }

    pub fn start(&self) {
        self.is_on.send_replace(true);
    }

    /// Stops the node as SIGTERM does, once it is ready.
    pub(super) async fn stop(&self) {
        let run = self.run();
        self.is_on.send_replace(false);
        _ = self.run.subscribe().wait_for(|&now| now > run).await;
    }

    pub async fn crash(&self, crash: Crash) {
        self.ending.set(Some(crash));
        self.probe.take();
        self.stop().await;
    }

    /// Lets work that waits for the disk take up to so much longer.
    pub fn stall_disk(&self, max_ms: u64) {
        self.board.stall_ms.store(max_ms, Ordering::Relaxed);
    }

    /// Leaves so many bytes free, or with `None` gives the room back.
    pub(super) fn fill_disk(&self, free_bytes: Option<u64>) {
        let disk = self.disk.borrow();
        disk.set_capacity(Some(free_bytes.map_or(DISK_BYTES, |free_bytes| disk.used_bytes() + free_bytes)));
        self.is_full.set(free_bytes.is_some());
        self.was_full_in_this_run.set(true);
    }

    /// The host's software. It never ends, since turmoil would then leave calls to the host unanswered, not refused.
    pub(super) async fn boot(self: Rc<Self>) -> turmoil::Result {
        let mut is_on = self.is_on.subscribe();
        is_on.wait_for(|&is_on| is_on).await?;
        self.was_full_in_this_run.set(self.is_full.get());
        let (board, disk) = (self.board.clone(), self.disk());
        let network = Arc::new(self.interface.clone());
        let env = Env {
            disk: Arc::new(disk.clone()),
            network,
            clock: board.clone(),
            random: board.clone(),
            threads: board,
            max_open_files: MAX_OPEN_FILES,
            max_sockets: 10_000,
            memory_bytes: 16 << 30,
        };
        let mut is_serving = false;
        let running = async |probe| {
            is_serving = true;
            self.has_been_ready.set(true);
            self.probe.replace(Some(probe));
            _ = is_on.wait_for(|&is_on| !is_on).await;
            if self.ending.get().is_some() {
                pending::<()>().await;
            }
            is_serving = false;
        };
        if let Err(cause) = run_node(env, self.settings.clone(), running).await {
            // A node may refuse to start on a full disk, and cannot stop cleanly on one.
            if !(disk.is_halted() || self.was_full_in_this_run.get() && !is_serving) {
                return Err(format!("node {} failed: {cause}", self.id).into());
            }
            info!("the node ends, as it may: {cause}");
            self.probe.take();
            sleep(RESTART_PAUSE).await;
        }
        self.ending.set(self.ending.get().or(Some(Crash::Kill)));
        pending().await
    }

    /// Between two steps of the simulation: ends the run if that is due.
    pub(super) fn tend(&self, sim: &mut Sim<'_>) {
        let Some(crash) = self.ending.take() else { return };
        self.probe.take();
        sim.bounce(self.interface.ip);
        match crash {
            Crash::Kill => self.disk.borrow().kill(),
            Crash::PowerLoss => self.disk.borrow().lose_power(),
            Crash::Wipe => drop(self.disk.replace(new_disk(self.seed))),
        }
        self.run.send_modify(|run| *run += 1);
    }
}

pub(super) fn host_name(id: NodeId) -> String {
    format!("node{id}")
}

fn new_disk(seed: u64) -> FakeDisk {
    let disk = FakeDisk::new(seed);
    disk.set_capacity(Some(DISK_BYTES));
    disk.set_cold_chance(COLD_READ_CHANCE);
    disk
}
