//! Starting a node whose ports are open: directory, quorum, logs, registration, and then requests.

use std::net::SocketAddr;
use std::sync::Arc;

use futures_util::FutureExt;
use klamm_raft::controller::RegisterBroker;
use klamm_raft::quorum::{self, Address, Quorum};
use klamm_storage::DataDir;
use tokio::sync::watch;
use tracing::info;

use super::supervisor::Supervisor;
use super::{Node, NodeError, Ports, Serving, held, images, last_run, topics};
use crate::api::{Broker, Checker, Door};
use crate::config::{NodeConfig, Protocol};
use crate::coordinator::{Groups, Transactions};
use crate::env::Env;
use crate::net::{ControllerLink, Dialers, QuorumTransport};
use crate::replica::{Identity, Recovered, Replicas};

/// The controller listener's part of the node's sockets. Each other node keeps only a handful to it.
const QUORUM_SOCKETS_DIVISOR: usize = 8;
const MEMORY_PER_QUORUM_CONNECTION: usize = 1 << 20;
/// Its part of the node's memory, for messages that are being read.
const QUORUM_MEMORY_DIVISOR: usize = 4;

impl Node {
    /// Returns once requests will succeed. That takes a quorum, for which it waits as long as it must.
    pub(crate) async fn start(ports: Ports, config: NodeConfig) -> Result<Self, NodeError> {
        let supervisor = ports.supervisor.clone();
        tokio::select! {
            biased;
            cause = supervisor.failed() => Err(cause),
            started = Self::wire(ports, config) => started,
        }
    }

    async fn wire(ports: Ports, config: NodeConfig) -> Result<Self, NodeError> {
        let Ports { env, supervisor, door, dialers, vetting, for_quorum } = ports;
        let dir = DataDir::open(env.disk.clone(), &config.data_dir).map_err(NodeError::new)?;
        // The quorum checks whose directory this is before any log is touched.
        let own = config.quorum.listener.as_ref().map(|listener| config.endpoint(listener));
        let options = quorum::Options {
            node_id: config.node_id,
            cluster_id: config.cluster_id.clone(),
            is_controller: config.quorum.is_controller,
            controllers: config.quorum.controllers.clone(),
            advertised: own.map(|endpoint| Address { host: endpoint.host, port: endpoint.port }),
            session_timeout: config.broker.session_timeout(),
            leader_timeout: config.broker.leader_timeout(),
            defaults: config.broker.controller_defaults(),
            balance_interval: config.broker.balance_interval(),
            max_connections: (env.max_sockets / QUORUM_SOCKETS_DIVISOR)
                .min(env.memory_bytes / MEMORY_PER_QUORUM_CONNECTION)
                .clamp(256, 8192),
            max_incoming_bytes: env.memory_bytes / QUORUM_MEMORY_DIVISOR,
            accepted: for_quorum,
            dir: dir.clone(),
            threads: env.threads.clone(),
            random: env.random.clone(),
            transport: Arc::new(QuorumTransport(dialers.clone())),
        };
        let quorum = Quorum::start(options).await.map_err(NodeError::new)?;
        vetting.follow(quorum.images());
        supervisor.depend_on(quorum.failed().map(NodeError::new));

        let mut serving = None;
        if !config.listeners.is_empty() {
            let started =
                serving.insert(start_broker(&env, &supervisor, &door, &dialers, &quorum, dir, &config).await?);
            topics::create(&started.broker, &quorum).await?;
        }
        announce(&config);
        Ok(Self { quorum, dialers, supervisor, serving })
    }
}

async fn start_broker(
    env: &Env,
    supervisor: &Supervisor,
    door: &Door,
    dialers: &Arc<Dialers>,
    quorum: &Quorum,
    dir: DataDir,
    config: &NodeConfig,
) -> Result<Serving, NodeError> {
    // Registering makes the broker electable, so its logs must be ready first.
    let recovered = Recovered::open(env, dir.clone(), &config.broker).await.map_err(NodeError::storage)?;
    let registration = quorum.register(RegisterBroker {
        id: config.node_id,
        incarnation: door.incarnation,
        directory: quorum.directory(),
        previous_epoch: recovered.was_clean().then(|| last_run::read(&dir)).flatten(),
        rack: config.rack.clone(),
        endpoints: config.endpoints(),
    });
    let registration = registration.await.map_err(NodeError::new)?;

    let mut images = quorum.images();
    let image = images.borrow_and_update().clone();
    let (position, identity) = (image.position(), Identity { node: config.node_id, broker_epoch: registration.epoch });
    let replicas =
        Replicas::new(env.clone(), door.faults.clone(), dialers.clone(), identity, &config.broker, recovered, image);
    let (applied, applied_reader) = watch::channel(position);
    quorum.applied(position);
    let controller = ControllerLink::new(quorum.clone(), applied_reader, registration.producer_ids);
    supervisor.depend_on(replicas.clone().maintain_store().map(NodeError::storage));
    env.spawn(replicas.clone().enforce_retention());
    env.spawn(replicas.clone().run_cleaner());
    env.spawn(replicas.clone().watch_lag());
    env.spawn(replicas.clone().report_to(controller.clone()));
    if door.faults.check_enabled().is_ok() {
        env.spawn(held::stay_out_of_isrs(config.node_id, quorum.clone(), door.faults.clone()));
    }

    let groups = Arc::new(Groups::start(env, config, replicas.clone(), dir.clone()));
    let transactions = Transactions::start(env, config, replicas.clone(), groups.clone(), dir.clone());
    let broker = Arc::new(Broker {
        env: env.clone(),
        node: config.clone(),
        quorum: quorum.clone(),
        controller,
        checker: Checker::new(env.clone(), &config.broker),
        replicas,
        groups,
        transactions,
        stats: door.stats.clone(),
    });
    env.spawn(images::follow(broker.clone(), images, applied));
    door.open(broker.clone());
    Ok(Serving { broker, epoch: registration.epoch, dir })
}

/// The commonest failure of a first start is an advertised address that clients cannot reach, so it is said out loud.
fn announce(config: &NodeConfig) {
    for listener in config.listeners.iter().filter(|listener| !listener.is_private) {
        let (name, protocol) = (&listener.name, listener.protocol);
        let is_evident = protocol == Protocol::Plaintext || name == protocol.name();
        let served = if is_evident { name.clone() } else { format!("{protocol}, as the listener {name},") };
        let bound = SocketAddr::new(listener.addresses[0].ip, listener.port);
        let host = listener.advertised.host.as_deref().unwrap_or("the address that they connected to");
        let port = listener.advertised.port.unwrap_or(listener.port);
        info!("node {} serves {served} on {bound}, and tells clients to use {host}, port {port}", config.node_id);
    }
    if config.listeners.first().is_some_and(|it| it.addresses[0].ip.is_unspecified() && it.advertised.host.is_none()) {
        info!("behind a port mapping, say what to tell clients with --advertise or KAFKA_ADVERTISED_LISTENERS");
    }
    info!("node {} keeps its data in {:?}", config.node_id, config.data_dir);
}
