//! One run of the simulator: clients work while faults strike, then all is healed and everything must be there.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use klamm::Settings;
use klamm::simulation::run_node;
use klamm_protocol::PartitionIndex;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tokio::sync::Notify;
use turmoil::Sim;

use super::env::Machine;
use crate::workload::{Committer, Producer};

const NODE: &str = "node";
const BOOTSTRAP: &str = "node:9092";
const TOPIC: &str = "ledger";
const PARTITIONS: i32 = 3;
const FAULTS: usize = 12;
/// The simulated wall clock starts in 2026.
const EPOCH: Duration = Duration::from_secs(1_780_000_000);

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub seed: u64,
    /// Whether every batch is synced before it is acknowledged.
    pub flushes: bool,
    pub loses_power: bool,
}

/// What happened, and when. One seed gives one trace.
pub type Trace = Vec<(Duration, String)>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Kill,
    Restart,
    FullDisk,
    PowerLoss,
}

/// What the simulation's director shares with its clients.
#[derive(Default)]
struct Stage {
    healed: Cell<bool>,
    trace: RefCell<Trace>,
    stop: Notify,
}

impl Scenario {
    pub fn run(self) -> turmoil::Result<Trace> {
        let mut sim = turmoil::Builder::new()
            .rng_seed(self.seed)
            .epoch(SystemTime::UNIX_EPOCH + EPOCH)
            .simulation_duration(Duration::from_secs(600))
            .max_message_latency(Duration::from_millis(5))
            .tcp_capacity(4096)
            .build();
        let (machine, stage) = (Machine::new(self.seed), Rc::new(Stage::default()));
        machine.disk.set_cold_chance(0.3);
        let (host_machine, host_stage) = (machine.clone(), stage.clone());
        sim.host(NODE, move || {
            let (env, stage) = (host_machine.env(), host_stage.clone());
            async move { Ok(run_node(env, self.settings(), stage.stop.notified()).await?) }
        });
        for partition in 0..PARTITIONS {
            sim.client(format!("producer{partition}"), produce(self.seed, PartitionIndex(partition), stage.clone()));
        }
        sim.client("committer", commit(stage.clone()));

        let mut random = StdRng::seed_from_u64(self.seed);
        let faults = [Fault::Kill, Fault::Restart, Fault::FullDisk, Fault::PowerLoss];
        let faults: Vec<_> =
            faults.into_iter().filter(|&fault| self.loses_power || fault != Fault::PowerLoss).collect();
        for _ in 0..FAULTS {
            pass(&mut sim, random.gen_range(1..400))?;
            let fault = *faults.choose(&mut random).expect("there are faults");
            stage.trace.borrow_mut().push((sim.elapsed(), format!("{fault:?}")));
            strike(fault, &mut sim, &machine, &stage)?;
        }
        stage.healed.set(true);
        sim.run()?;
        Ok(stage.trace.take())
    }

    fn settings(self) -> Settings {
        let topic = format!("{TOPIC}:{PARTITIONS}:1:segment.bytes=1048576").parse().expect("a valid topic");
        let settings = Settings::default().host("0.0.0.0").data_dir("/data").topic(topic);
        if self.flushes { settings.set("log.flush.interval.messages", "1") } else { settings }
    }
}

fn strike(fault: Fault, sim: &mut Sim<'_>, machine: &Arc<Machine>, stage: &Stage) -> turmoil::Result {
    match fault {
        Fault::Kill => {
            sim.crash(NODE);
            machine.disk.kill();
        }
        Fault::PowerLoss => {
            sim.crash(NODE);
            machine.disk.lose_power();
        }
        Fault::Restart => {
            stage.stop.notify_one();
            while sim.is_host_running(NODE) {
                sim.step()?;
            }
            machine.disk.kill();
        }
        Fault::FullDisk => {
            // A node that is still starting has the right to refuse a full disk.
            pass(sim, 200)?;
            machine.disk.set_capacity(Some(machine.disk.used_bytes() + 1000));
            pass(sim, 300)?;
            machine.disk.set_capacity(None);
            return Ok(());
        }
    }
    sim.bounce(NODE);
    Ok(())
}

fn pass(sim: &mut Sim<'_>, milliseconds: u64) -> turmoil::Result {
    (0..milliseconds).try_for_each(|_| sim.step().map(drop))
}

/// The partitions get batches of different sizes, so that one stays in the shared log and another rolls segments.
async fn produce(seed: u64, partition: PartitionIndex, stage: Rc<Stage>) -> turmoil::Result {
    let mut random = StdRng::seed_from_u64(seed + partition.0 as u64);
    let mut producer = Producer::new(BOOTSTRAP, TOPIC, partition).await?;
    let mut last_round = false;
    while !last_round {
        last_round = stage.healed.get();
        producer.send(random.gen_range(1..4), 10 * 40usize.pow(partition.0 as u32)).await?;
        stage.note(format!("partition {partition} has {} records", producer.acknowledged()));
        if last_round || random.gen_ratio(1, 50) {
            producer.verify().await?;
        }
    }
    Ok(())
}

async fn commit(stage: Rc<Stage>) -> turmoil::Result {
    let mut committer = Committer::new(BOOTSTRAP, TOPIC);
    while !stage.healed.get() {
        committer.advance().await?;
    }
    Ok(committer.advance().await?)
}

impl Stage {
    fn note(&self, event: String) {
        self.trace.borrow_mut().push((turmoil::sim_elapsed().unwrap_or_default(), event));
    }
}
