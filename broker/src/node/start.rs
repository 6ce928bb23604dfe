//! Starting a node: ports, directory, controller, logs, and then requests.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use futures_util::FutureExt;
use klamm_raft::controller::{RegisterBroker, Registration};
use klamm_raft::metadata::Endpoint;
use klamm_raft::quorum::{self, Quorum};
use klamm_storage::DataDir;
use tokio::sync::watch;
use tracing::info;

use super::supervisor::Supervisor;
use super::{Node, NodeError, images};
use crate::api::{Broker, Door};
use crate::config::NodeConfig;
use crate::coordinator::Groups;
use crate::env::Env;
use crate::net::{ControllerLink, bind};
use crate::replica::{Recovered, Replicas};

impl Node {
    /// Returns once requests will succeed.
    pub(crate) async fn start(env: Env, config: NodeConfig) -> Result<Self, NodeError> {
        let supervisor = Supervisor::new(env.threads.clone());
        let env = Env { threads: supervisor.clone(), ..env };
        tokio::select! {
            biased;
            cause = supervisor.failed() => Err(cause),
            started = Self::wire(env, config, supervisor.clone()) => started,
        }
    }

    async fn wire(env: Env, mut config: NodeConfig, supervisor: Arc<Supervisor>) -> Result<Self, NodeError> {
        // First, so that a port in use leaves no directory behind.
        let door = Door::new(env.clone(), config.broker.clone());
        listen(&env, &mut config, &door).await?;

        // The controller checks whose directory this is before any log is touched.
        let dir = DataDir::open(env.disk.clone(), &config.data_dir).map_err(NodeError::new)?;
        let quorum = start_quorum(&env, &config, &dir).await?;
        supervisor.depend_on(quorum.failed().map(NodeError::new));
        let recovery = Recovered::open(&env, dir, &config.broker);
        let (registration, created) = tokio::join!(register(&quorum, &config), create_topics(&env, &quorum, &config));
        let registration = registration?;
        created?;
        let recovered = recovery.await.map_err(NodeError::storage)?;

        let mut images = quorum.images();
        let image = images.borrow_and_update().clone();
        let (applied, applied_reader) = watch::channel(image.position());
        let replicas = Arc::new(Replicas::new(env.clone(), config.node_id, &config.broker, recovered, image));
        supervisor.depend_on(replicas.clone().maintain_store().map(NodeError::storage));
        env.spawn(replicas.clone().enforce_retention());

        let bootstrap = reachable(config.listeners[0].addresses[0].ip, config.listeners[0].port);
        let controller = ControllerLink::new(quorum.clone(), applied_reader, registration.producer_ids);
        let groups = Groups::start(&env, &config, replicas.clone());
        let broker = Arc::new(Broker { env: env.clone(), node: config, controller, replicas, groups });
        env.spawn(images::follow(broker.clone(), images, applied));
        door.open(broker.clone());
        announce(&broker.node);
        Ok(Self { broker, quorum, supervisor, bootstrap })
    }
}

/// Opens the client ports, and puts those that were left to chance into `config`.
async fn listen(env: &Env, config: &mut NodeConfig, door: &Arc<Door>) -> Result<(), NodeError> {
    for listener in &mut config.listeners {
        let bound = bind(&*env.network, &listener.addresses, listener.port).await;
        let bound =
            bound.map_err(|cause| NodeError::new(format!("{cause}; --port or listeners chooses another port")))?;
        listener.port = bound.address.port();
        let listener = Arc::new(listener.clone());
        for socket in bound.listeners {
            env.spawn(door.clone().accept(listener.clone(), socket));
        }
    }
    Ok(())
}

async fn start_quorum(env: &Env, config: &NodeConfig, dir: &DataDir) -> Result<Quorum, NodeError> {
    let options = quorum::Options {
        node_id: config.node_id,
        cluster_id: config.cluster_id.clone(),
        dir: dir.clone(),
        threads: env.threads.clone(),
        random: env.random.clone(),
    };
    Quorum::start(options).await.map_err(NodeError::new)
}

async fn register(quorum: &Quorum, config: &NodeConfig) -> Result<Registration, NodeError> {
    let endpoints = config.listeners.iter().map(|listener| {
        let (host, port) = listener.advertised_to(reachable(listener.addresses[0].ip, listener.port));
        Endpoint { listener: listener.name.clone(), host, port }
    });
    let command = RegisterBroker { id: config.node_id, rack: config.rack.clone(), endpoints: endpoints.collect() };
    quorum.submit(command).await.map_err(|cause| NodeError::new(format!("cannot register the broker: {cause}")))
}

/// Creates those start-up topics that do not exist.
async fn create_topics(env: &Env, quorum: &Quorum, config: &NodeConfig) -> Result<(), NodeError> {
    let image = quorum.image();
    let broker = config.broker.with_dynamic(image.cluster_configs(), image.broker_configs(config.node_id));
    let missing: Vec<_> = config.topics.iter().filter(|topic| image.topic(&topic.name).is_none()).collect();
    let commands = missing.iter().map(|&topic| topic.clone().into_command(env.random.topic_id(), &broker));
    let outcomes = quorum.submit_all(commands.collect()).await;
    missing.iter().zip(outcomes).try_for_each(|(topic, outcome)| {
        outcome.map_err(|cause| NodeError::new(format!("cannot create the topic {:?}: {cause}", topic.name)))
    })
}

/// An address at which this machine reaches a socket that is bound to `ip`.
fn reachable(ip: IpAddr, port: u16) -> SocketAddr {
    SocketAddr::new(if ip.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { ip }, port)
}

/// The commonest failure of a first start is an advertised address that clients cannot reach, so it is said out loud.
fn announce(config: &NodeConfig) {
    for listener in &config.listeners {
        let bound = SocketAddr::new(listener.addresses[0].ip, listener.port);
        let host = listener.advertised.host.as_deref().unwrap_or("the address that they connected to");
        let port = listener.advertised.port.unwrap_or(listener.port);
        info!(
            "node {} serves {} on {bound}, and tells clients to use {host}, port {port}",
            config.node_id, listener.name
        );
    }
    info!("node {} keeps its data in {:?}", config.node_id, config.data_dir);
}
