//! A simulated cluster: its hosts, their settings, and the loop that moves time on.

use std::cell::RefCell;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use klamm::Settings;
use klamm_protocol::NodeId;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::machine::{Machine, host_name};
use super::network::{Cut, Interface, Outage, Wires};

/// The host of all clients.
pub(super) const CLIENTS: &str = "clients";
pub(super) const MAX_LATENCY: Duration = Duration::from_millis(10);
/// Each step costs time on every host, whether or not anything happens.
const STEP: Duration = Duration::from_millis(4);
/// The simulated wall clock starts in 2026.
const EPOCH: Duration = Duration::from_secs(1_780_000_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Single,
    /// Three nodes, each both broker and controller.
    Combined,
    /// Three controllers and four brokers.
    Separate,
}

impl Layout {
    fn controllers(self) -> RangeInclusive<i32> {
        if self == Self::Single { 1..=1 } else { 1..=3 }
    }

    fn brokers(self) -> RangeInclusive<i32> {
        if self == Self::Separate { 4..=7 } else { self.controllers() }
    }

    pub(super) fn replication_factor(self) -> i16 {
        if self == Self::Single { 1 } else { 3 }
    }

    fn settings(self, id: i32, common: Settings) -> Settings {
        let settings = common.data_dir("/data").set("node.id", id.to_string());
        if self == Self::Single {
            return settings.host("0.0.0.0");
        }
        let roles =
            [("broker", "PLAINTEXT", 9092, self.brokers()), ("controller", "CONTROLLER", 9093, self.controllers())];
        let roles: Vec<_> = roles.into_iter().filter(|(.., nodes)| nodes.contains(&id)).collect();
        let listeners = |host: &str| list(roles.iter().map(|(_, name, port, _)| format!("{name}://{host}:{port}")));
        let voters = self.controllers().map(|id| format!("{id}@{}:9093", host_name(NodeId(id))));
        settings
            .set("process.roles", list(roles.iter().map(|(role, ..)| role.to_string())))
            .set("listeners", listeners("0.0.0.0"))
            .set("advertised.listeners", listeners(&host_name(NodeId(id))))
            .set("controller.listener.names", "CONTROLLER")
            .set("controller.quorum.voters", list(voters))
            .set("offsets.topic.replication.factor", "3")
            .set("transaction.state.log.replication.factor", "3")
            .set("min.insync.replicas", "2")
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(",")
}

pub struct Cluster {
    pub layout: Layout,
    pub machines: Vec<Rc<Machine>>,
    pub(super) wires: Wires,
    /// Links whose longest latency changes with the next step.
    pub(super) new_latencies: RefCell<Vec<(IpAddr, IpAddr, Duration)>>,
}

impl Cluster {
    /// Starts the nodes, and runs `script` on the clients' host. Fails if that does, or if a node does without cause.
    pub fn simulate(
        seed: u64,
        layout: Layout,
        settings: &Settings,
        script: impl AsyncFnOnce(&Self) -> anyhow::Result<()> + 'static,
    ) -> turmoil::Result {
        let mut sim = turmoil::Builder::new()
            .rng_seed(seed)
            .epoch(SystemTime::UNIX_EPOCH + EPOCH)
            .tick_duration(STEP)
            .simulation_duration(Duration::from_secs(600))
            .max_message_latency(MAX_LATENCY)
            .enable_random_order()
            .tcp_capacity(4096)
            .build();
        let (wires, mut random, mut machines) = (Wires::default(), StdRng::seed_from_u64(seed), Vec::new());
        for id in 1..=*layout.brokers().end() {
            let interface = Interface { ip: sim.lookup(host_name(NodeId(id))), wires: wires.clone() };
            let roles = [layout.brokers(), layout.controllers()].map(|nodes| nodes.contains(&id));
            let settings = layout.settings(id, settings.clone());
            let machine = Rc::new(Machine::new(NodeId(id), roles, interface, settings, random.r#gen()));
            machines.push(machine.clone());
            sim.host(machine.name.clone(), move || machine.clone().boot());
        }
        let cluster = Rc::new(Self { layout, machines, wires, new_latencies: RefCell::default() });
        let subject = cluster.clone();
        sim.client(CLIENTS, async move { script(&subject).await.map_err(|failure| format!("{failure:#}").into()) });
        while !sim.step()? {
            cluster.machines.iter().for_each(|machine| machine.tend(&mut sim));
            for (one, other, latency) in cluster.new_latencies.take() {
                sim.set_link_max_message_latency(one, other, latency);
            }
        }
        Ok(())
    }

    pub fn bootstrap(&self) -> String {
        list(self.brokers().map(|machine| format!("{}:9092", machine.name)))
    }

    pub(super) fn brokers(&self) -> impl Iterator<Item = &Rc<Machine>> {
        self.machines.iter().filter(|machine| machine.is_broker)
    }

    /// Cuts a node off from all others, but not from the clients.
    pub fn isolate(&self, machine: &Machine) -> Outage {
        let own = machine.interface.ip;
        let others = self.machines.iter().map(|other| other.interface.ip).filter(|&other| other != own);
        self.wires.cut(others.flat_map(|other| [Cut::Bytes(own, other), Cut::Bytes(other, own)]).collect())
    }
}
