//! One simulated node: the quorum's seams, and as much of a broker as the quorum meets.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::future::BoxFuture;
use klamm_protocol::{ClusterId, NodeId, Uuid};
use klamm_raft::controller::{RegisterBroker, SetDefaults};
use klamm_raft::env::{Lane, Random, Stream, Threads, Transport};
use klamm_raft::metadata::Endpoint;
use klamm_raft::quorum::{Address, Controller, Options, Quorum, QuorumError};
use klamm_storage::DataDir;
use klamm_storage::disk::FakeDisk;
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, RngCore};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use turmoil::net::{TcpListener, TcpStream};

const BROKER_PORT: u16 = 9092;
pub(crate) const CONTROLLER_PORT: u16 = 9093;

/// Pairs of hosts, of which the first cannot reach the second.
pub(crate) type Cuts = Arc<Mutex<BTreeSet<(String, String)>>>;
pub(crate) type Job = Box<dyn FnOnce(Quorum) -> BoxFuture<'static, ()> + Send>;

pub(crate) struct Host {
    pub(crate) name: String,
    pub(crate) random: Mutex<StdRng>,
    pub(crate) cuts: Cuts,
    pub(crate) state: Mutex<State>,
}

pub(crate) struct State {
    pub(crate) settings: Settings,
    pub(crate) disk: FakeDisk,
    /// Offloaded work takes from half of this to all of it.
    pub(crate) slowness: Duration,
    pub(crate) is_on: bool,
    /// Set once the node has started, and if it is a broker, registered.
    pub(crate) running: Option<(Quorum, mpsc::UnboundedSender<Job>)>,
    pub(crate) failure: Option<QuorumError>,
    /// How often the quorum's task has been woken.
    pub(crate) wakes: Arc<AtomicU64>,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) node_id: i32,
    pub(crate) cluster_id: Option<&'static str>,
    pub(crate) is_controller: bool,
    pub(crate) is_broker: bool,
    pub(crate) controllers: Vec<Controller>,
    pub(crate) min_insync_replicas: u32,
    pub(crate) balance_interval: Option<Duration>,
    pub(crate) leader_timeout: Duration,
}

pub(crate) fn name(host: i32) -> String {
    format!("host-{host}")
}

pub(crate) fn listed(host: i32, id: Option<i32>) -> Controller {
    Controller { id: id.map(NodeId), address: Address { host: name(host), port: CONTROLLER_PORT } }
}

impl Host {
    /// A host that is off still refuses connections, as one does whose process is gone.
    pub(crate) async fn run(self: Arc<Self>) -> turmoil::Result {
        if self.state.lock().is_on
            && let Err(failure) = self.live().await
        {
            let mut state = self.state.lock();
            (state.running, state.failure) = (None, Some(failure));
        }
        std::future::pending().await
    }

    async fn live(self: &Arc<Self>) -> Result<(), QuorumError> {
        let settings = self.state.lock().settings.clone();
        let incarnation = <dyn Random>::uuid(&**self);
        let (accept, accepted) = mpsc::channel(16);
        let controller = TcpListener::bind(("0.0.0.0", CONTROLLER_PORT)).await.unwrap();
        let broker = TcpListener::bind(("0.0.0.0", BROKER_PORT)).await.unwrap();
        let listen = async {
            loop {
                tokio::select! {
                    biased;
                    Ok((stream, _)) = controller.accept() => drop(accept.send(Box::new(stream) as Box<dyn Stream>).await),
                    Ok((mut stream, _)) = broker.accept() => drop(stream.write_all(&incarnation.0).await),
                }
            }
        };
        tokio::select! {
            biased;
            end = self.serve(settings, incarnation, accepted) => end,
            end = listen => end,
        }
    }

    async fn serve(
        self: &Arc<Self>,
        settings: Settings,
        incarnation: Uuid,
        accepted: mpsc::Receiver<Box<dyn Stream>>,
    ) -> Result<(), QuorumError> {
        let (id, min_insync_replicas) = (NodeId(settings.node_id), settings.min_insync_replicas);
        let dir = DataDir::open(Arc::new(self.state.lock().disk.clone()), "/data").unwrap();
        let quorum = Quorum::start(Options {
            node_id: id,
            cluster_id: settings.cluster_id.map(|id| ClusterId(id.into())),
            is_controller: settings.is_controller,
            controllers: settings.controllers,
            advertised: settings.is_controller.then(|| Address { host: self.name.clone(), port: CONTROLLER_PORT }),
            session_timeout: Duration::from_secs(3),
            leader_timeout: settings.leader_timeout,
            defaults: SetDefaults { min_insync_replicas, unclean_leader_election: false },
            balance_interval: settings.balance_interval,
            max_connections: 1024,
            max_incoming_bytes: 1 << 30,
            accepted,
            dir,
            threads: self.clone(),
            random: self.clone(),
            transport: self.clone(),
        })
        .await?;
        if settings.is_broker {
            let endpoints = vec![Endpoint { listener: "INTERNAL".into(), host: self.name.clone(), port: BROKER_PORT }];
            let directory = quorum.directory();
            let broker = RegisterBroker { id, incarnation, directory, previous_epoch: None, rack: None, endpoints };
            quorum.register(broker).await?;
        }
        let (mut images, (give, mut jobs)) = (quorum.images(), mpsc::unbounded_channel::<Job>());
        self.state.lock().running = Some((quorum.clone(), give));
        let mut failed = std::pin::pin!(quorum.failed());
        loop {
            quorum.applied(images.borrow_and_update().position());
            tokio::select! {
                biased;
                cause = &mut failed => return Err(cause),
                Ok(()) = images.changed() => {}
                Some(job) = jobs.recv() => drop(tokio::spawn(job(quorum.clone()))),
            }
        }
    }

    /// turmoil refuses a connection across a cut, where a real network stays silent.
    async fn dial(&self, host: &str, port: u16) -> io::Result<TcpStream> {
        let is_cut = || self.cuts.lock().contains(&(self.name.clone(), host.to_owned()));
        let was_cut = is_cut();
        match TcpStream::connect((host, port)).await {
            Err(_) if was_cut || is_cut() => std::future::pending().await,
            connected => connected,
        }
    }
}

impl Random for Host {
    fn fill(&self, bytes: &mut [u8]) {
        self.random.lock().fill_bytes(bytes);
    }
}

impl Threads for Host {
    fn spawn(&self, _: Lane, mut task: BoxFuture<'static, ()>) {
        let wakes = self.state.lock().wakes.clone();
        tokio::spawn(std::future::poll_fn(move |context| {
            wakes.fetch_add(1, Ordering::Relaxed);
            task.as_mut().poll(context)
        }));
    }

    fn offload(&self, work: Box<dyn FnOnce() + Send>) {
        let slowness = self.state.lock().slowness;
        let delay = self.random.lock().gen_range(slowness / 2..=slowness);
        tokio::spawn(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            work();
        });
    }
}

impl Transport for Host {
    fn connect<'a>(&'a self, host: &'a str, port: u16) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
        Box::pin(async move { Ok(Box::new(self.dial(host, port).await?) as Box<dyn Stream>) })
    }

    fn identify<'a>(&'a self, endpoint: &'a Endpoint) -> BoxFuture<'a, io::Result<Uuid>> {
        Box::pin(async move {
            let mut incarnation = [0; 16];
            self.dial(&endpoint.host, endpoint.port).await?.read_exact(&mut incarnation).await?;
            Ok(Uuid(incarnation))
        })
    }
}
