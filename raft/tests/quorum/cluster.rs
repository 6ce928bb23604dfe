//! A simulated cluster, which a test steps through time and does things to. Host N runs node N unless told otherwise.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use klamm_protocol::{ApiError, NodeId, TopicId, Uuid};
use klamm_raft::controller::{CreateTopic, Layout};
use klamm_raft::metadata::{Configs, Image};
use klamm_raft::quorum::{Quorum, Role};
use klamm_storage::disk::{Disk, FakeDisk};
use parking_lot::{Mutex, MutexGuard};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::sync::oneshot;
use turmoil::Sim;

use crate::host::{Cuts, Host, Settings, State, listed, name};

const PATIENCE: Duration = Duration::from_secs(40);

pub(crate) struct Cluster {
    pub(crate) random: StdRng,
    /// Each leader that was ever seen, and when.
    pub(crate) reigns: Vec<(u64, i32, Duration)>,
    seed: u64,
    sim: Sim<'static>,
    hosts: BTreeMap<i32, Arc<Host>>,
    cuts: Cuts,
}

pub(crate) fn topic(number: u32, partitions: i32, replication_factor: i16) -> CreateTopic {
    CreateTopic {
        id: TopicId(Uuid((u128::from(number) + 100).to_be_bytes())),
        name: format!("t{number}"),
        layout: Layout::Spread { partitions, replication_factor },
        configs: Configs::new(),
        max_cluster_partitions: 2_000_000,
    }
}

impl Cluster {
    /// Hosts that are yet to be started: first the voters, which are brokers too, and then the mere brokers. Odd seeds
    /// list the controllers without their ids.
    pub(crate) fn new(seed: u64, voters: i32, brokers: i32) -> Self {
        let mut sim = turmoil::Builder::new()
            .rng_seed(seed)
            .simulation_duration(Duration::MAX)
            .max_message_latency(Duration::from_millis(2))
            .tcp_capacity(4096)
            .enable_random_order()
            .build();
        let (mut random, cuts) = (StdRng::seed_from_u64(seed), Cuts::default());
        let mut add = |node_id| {
            let settings = Settings {
                node_id,
                cluster_id: None,
                is_controller: node_id <= voters,
                is_broker: true,
                controllers: (1..=voters).map(|id| listed(id, seed.is_multiple_of(2).then_some(id))).collect(),
                min_insync_replicas: 1,
                balance_interval: None,
                leader_timeout: Duration::from_millis(300),
            };
            let (disk, slowness) = (FakeDisk::new(random.r#gen()), Duration::from_millis(seed % 3));
            let state = Mutex::new(State {
                settings,
                disk,
                slowness,
                is_on: false,
                running: None,
                failure: None,
                wakes: Arc::default(),
            });
            let random = Mutex::new(StdRng::seed_from_u64(random.r#gen()));
            let host = Arc::new(Host { name: name(node_id), random, cuts: cuts.clone(), state });
            let software = host.clone();
            sim.host(name(node_id), move || software.clone().run());
            (node_id, host)
        };
        let hosts = (1..=voters + brokers).map(&mut add).collect();
        Self { random, reigns: Vec::new(), seed, sim, hosts, cuts }
    }

    pub(crate) fn formed(seed: u64, voters: i32, brokers: i32) -> Self {
        let mut cluster = Self::new(seed, voters, brokers);
        cluster.start_all();
        cluster
    }

    pub(crate) fn ids(&self) -> Vec<i32> {
        self.hosts.keys().copied().collect()
    }

    pub(crate) fn host(&self, host: i32) -> MutexGuard<'_, State> {
        self.hosts[&host].state.lock()
    }

    pub(crate) fn start(&mut self, host: i32) {
        self.kill(host);
        self.host(host).is_on = true;
    }

    /// Starts those that are off, and waits until all agree.
    pub(crate) fn start_all(&mut self) {
        for host in self.ids() {
            if !self.host(host).is_on {
                self.start(host);
            }
        }
        self.converge();
    }

    pub(crate) fn kill(&mut self, host: i32) {
        self.sim.bounce(name(host));
        let mut state = self.host(host);
        (state.is_on, state.running, state.failure) = (false, None, None);
        state.disk.kill();
    }

    pub(crate) fn stop(&mut self, host: i32) {
        self.on(host, |quorum| async move { quorum.stop().await });
        self.kill(host);
    }

    pub(crate) fn lose_power(&mut self, host: i32) {
        self.kill(host);
        self.host(host).disk.lose_power();
    }

    pub(crate) fn wipe(&mut self, host: i32) {
        self.kill(host);
        self.host(host).disk = FakeDisk::new(self.seed);
    }

    pub(crate) fn journal(&self, host: i32) -> Bytes {
        self.host(host).disk.open(Path::new("/data/metadata.journal")).unwrap().read_all().unwrap()
    }

    pub(crate) fn cut(&mut self, from: i32, to: i32) {
        if from != to {
            self.sim.partition_oneway(name(from), name(to));
            self.cuts.lock().insert((name(from), name(to)));
        }
    }

    pub(crate) fn isolate(&mut self, host: i32) {
        for other in self.ids() {
            self.cut(host, other);
            self.cut(other, host);
        }
    }

    /// Holds up what a host and the others send each other for so long, and then delivers it.
    pub(crate) fn stall(&mut self, host: i32, others: &[i32], ms: u64) {
        others.iter().for_each(|&other| self.sim.hold(name(host), name(other)));
        self.run_ms(ms);
        others.iter().for_each(|&other| self.sim.release(name(host), name(other)));
    }

    pub(crate) fn heal(&mut self) {
        for (from, to) in std::mem::take(&mut *self.cuts.lock()) {
            self.sim.repair_oneway(from, to);
        }
    }

    pub(crate) fn quorum(&self, host: i32) -> Option<Quorum> {
        self.host(host).running.as_ref().map(|(quorum, _)| quorum.clone())
    }

    pub(crate) fn image(&self, host: i32) -> Arc<Image> {
        self.quorum(host).unwrap().image()
    }

    pub(crate) fn is_fenced(&self, broker: i32, seen_by: i32) -> bool {
        self.image(seen_by).broker(NodeId(broker)).unwrap().is_fenced()
    }

    /// The newest term's, if several claim to lead.
    fn reign(&self) -> Option<(u64, i32)> {
        let statuses = self.hosts.keys().filter_map(|&host| Some((self.quorum(host)?.status(), host)));
        statuses.filter(|(status, _)| status.role == Role::Leader).map(|(status, host)| (status.epoch, host)).max()
    }

    pub(crate) fn leader(&self) -> Option<i32> {
        self.reign().map(|(_, host)| host)
    }

    /// Two voters of three that do not lead.
    pub(crate) fn followers(&self) -> [i32; 2] {
        let leader = self.leader().unwrap();
        [leader % 3 + 1, (leader + 1) % 3 + 1]
    }

    fn step(&mut self) {
        self.sim.step().unwrap();
        if let Some(reign) = self.reign()
            && self.reigns.last().is_none_or(|&(epoch, host, _)| (epoch, host) != reign)
        {
            self.reigns.push((reign.0, reign.1, self.sim.elapsed()));
        }
    }

    pub(crate) fn run_ms(&mut self, ms: u64) {
        (0..ms).for_each(|_| self.step());
    }

    /// Returns how many simulated milliseconds it took.
    #[track_caller]
    pub(crate) fn until(&mut self, mut holds: impl FnMut(&Self) -> bool) -> u128 {
        let start = self.sim.elapsed();
        while !holds(self) {
            assert!(self.sim.elapsed() < start + PATIENCE, "it never happened");
            self.step();
        }
        (self.sim.elapsed() - start).as_millis()
    }

    /// Waits until every host that is on runs, under one leader, with one image, in which it is not fenced.
    #[track_caller]
    pub(crate) fn converge(&mut self) -> u128 {
        self.until(|cluster| {
            let Some(leader) = cluster.leader() else { return false };
            let position = cluster.image(leader).position();
            cluster.live().all(|host| {
                let State { failure, running, settings, .. } = &*cluster.host(host);
                assert_eq!(*failure, None, "host {host}");
                running.as_ref().is_some_and(|(quorum, _)| {
                    let is_fenced = quorum.image().broker(NodeId(host)).is_some_and(|broker| broker.is_fenced());
                    (quorum.status().leader, quorum.status().position) == (Some(NodeId(leader)), position)
                        && !(settings.is_broker && is_fenced)
                })
            }) && cluster.live().all(|host| {
                assert!(cluster.image(host) == cluster.image(leader), "hosts {host} and {leader} differ");
                true
            })
        })
    }

    fn live(&self) -> impl Iterator<Item = i32> {
        self.hosts.keys().copied().filter(|&host| self.host(host).is_on)
    }

    /// Waits for a host to give up, and returns what it says.
    #[track_caller]
    pub(crate) fn failure(&mut self, host: i32) -> String {
        self.until(|cluster| cluster.host(host).failure.is_some());
        let failure = self.host(host).failure.clone();
        self.kill(host);
        failure.unwrap().to_string()
    }

    /// Has a host do something. The receiver is closed if the host does not run, or is killed first.
    pub(crate) fn begin<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        host: i32,
        job: impl FnOnce(Quorum) -> F + Send + 'static,
    ) -> oneshot::Receiver<T> {
        let (done, result) = oneshot::channel();
        if let Some((_, jobs)) = &self.host(host).running {
            _ = jobs.send(Box::new(|quorum| Box::pin(async move { drop(done.send(job(quorum).await)) })));
        }
        result
    }

    #[track_caller]
    pub(crate) fn on<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &mut self,
        host: i32,
        job: impl FnOnce(Quorum) -> F + Send + 'static,
    ) -> T {
        let mut result = self.begin(host, job);
        self.until(|_| !result.is_empty());
        result.try_recv().unwrap()
    }

    #[track_caller]
    pub(crate) fn create(&mut self, host: i32, topic: CreateTopic) -> Result<(), ApiError> {
        self.on(host, |quorum| async move { quorum.submit(topic).await })
    }

    /// Waits until the leader counts a host's present directory among its voters.
    #[track_caller]
    pub(crate) fn await_vote(&mut self, host: i32) {
        self.until(|cluster| cluster.quorum(host).is_some_and(|quorum| quorum.status().role != Role::Observer));
        self.run_ms(200);
        self.converge();
        let (directory, described) =
            self.on(host, |quorum| async move { (quorum.directory(), quorum.describe().await.unwrap()) });
        let own = described.voters.iter().filter(|voter| voter.id == NodeId(host)).map(|voter| voter.directory);
        assert_eq!(own.collect::<Vec<_>>(), [directory]);
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {} failed at {:?}, after the reigns {:?}", self.seed, self.sim.elapsed(), self.reigns);
        }
        for host in self.ids() {
            let running = self.host(host).running.take();
            if std::thread::panicking() {
                let status = running.as_ref().map(|(quorum, _)| quorum.status());
                let State { is_on, failure, .. } = &*self.host(host);
                eprintln!("host {host}: on: {is_on}, {status:?}, {failure:?}");
            }
        }
    }
}
