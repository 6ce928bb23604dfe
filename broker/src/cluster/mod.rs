//! The library's face: starts, stops and crashes nodes, and brings other faults about.

mod control;
mod life;
mod members;
mod observer;
mod rules;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_executor::block_on;
use tempfile::TempDir;
use tokio::sync::SetOnce;

pub(crate) use control::{Control, InForce};
pub(crate) use observer::{
    BrokerFigures, Busiest, Census, Counted, Logs, NodeFigures, Observer, PartitionFigures, Sums, Survey, TopicFigures,
};

use self::control::all_links;
use self::life::Common;
use self::members::Members;
use crate::config::{ClientSettings, ConfigError, NodeConfig, Settings, keys, record_count};
use crate::faults::{Fault, FaultError, Faults};
use crate::node::NodeError;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Node(#[from] NodeError),
}

/// Nodes in this process, on threads of their own. Its methods block. Dropping it crashes the nodes.
///
/// ```
/// use klamm::{Cluster, Fault, Settings};
///
/// let cluster = Cluster::ephemeral(Settings::default().brokers(3).topic("orders:1:3".parse()?))?;
/// let bootstrap_servers = cluster.bootstrap();
/// cluster.inject(Fault::Crash { node: 2, drop_unsynced: true })?;
/// # assert_eq!(bootstrap_servers.split(',').count(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Cluster {
    control: Arc<Control>,
    common: Arc<Common>,
    bootstrap: String,
    certificates: Option<PathBuf>,
    client_settings: Option<ClientSettings>,
    /// Removed after the nodes have ended.
    directory: Option<TempDir>,
}

impl Cluster {
    /// Returns once requests will succeed, and the start-up topics exist.
    pub fn start(settings: Settings) -> Result<Self, StartError> {
        block_on(Self::launch(settings))
    }

    /// Starts a cluster for a test: in a temporary directory that goes with it, and on free ports unless one is set.
    pub fn ephemeral(settings: Settings) -> Result<Self, StartError> {
        let directory = TempDir::with_prefix("klamm-")
            .map_err(|cause| NodeError::new(format!("cannot make a temporary directory: {cause}")))?;
        let mut cluster = Self::start(settings.free_ports_by_default().data_dir(&directory))?;
        cluster.directory = Some(directory);
        Ok(cluster)
    }

    pub(crate) async fn launch(settings: Settings) -> Result<Self, StartError> {
        let mut configs = settings.resolve_nodes()?;
        let certificates = settings.certify(&mut configs)?;
        let faults = Faults::new(settings.allows_faults(&configs[0])?);
        let nodes: Vec<_> = configs.iter().map(|config| config.node_id).collect();
        let delay_ms = configs[0].broker.get(keys::LINK_DELAY_MS) as u64;
        faults.links.change(all_links(&nodes), |link| link.delay_ms = delay_ms);
        let observer = Observer::default();
        let common = Arc::new(Common { nodes: configs.len(), observer, faults, failure: SetOnce::new() });
        let members = Members::launch(&configs, common.clone()).await?;
        let unwritable = |cause| NodeError::new(format!("cannot write to the data directory: {cause}"));
        record_count(&configs).map_err(unwritable)?;
        let opened = members.iter().map(|member| &member.config);
        let listeners = opened.filter_map(|config| config.listeners.first().or(config.quorum.listener.as_ref()));
        let bootstrap = listeners.map(|listener| listener.local_address().to_string()).collect::<Vec<_>>().join(",");
        let client_settings = settings.for_clients(&configs[0], &bootstrap, certificates.as_ref());
        if let Some((certificates, client_settings)) = certificates.as_ref().zip(client_settings.as_ref()) {
            certificates.save(&client_settings.files()).map_err(unwritable)?;
        }
        let (control, certificates) =
            (Control::new(members, common.faults.clone()), certificates.map(|it| it.directory));
        Ok(Self { control, common, bootstrap, certificates, client_settings, directory: None })
    }

    /// With [`Settings::tls`], the directory that holds `ca.pem` for clients to trust, `client.pem` for them to show, and
    /// their whole settings in `client.properties` and `librdkafka.properties`.
    pub fn certificates(&self) -> Option<&Path> {
        self.certificates.as_deref()
    }

    pub(crate) fn client_settings(&self) -> Option<&ClientSettings> {
        self.client_settings.as_ref()
    }

    /// What to give a client as `bootstrap.servers`. A node that is only a controller gives its controller listener.
    pub fn bootstrap(&self) -> String {
        self.bootstrap.clone()
    }

    /// Stops all nodes cleanly, or says why one had failed.
    pub fn stop(self) -> Result<(), NodeError> {
        self.control.close().stop_all()
    }

    /// Ends a node as `kill -9` would. When this returns, its ports and its directory are free.
    pub fn crash(&mut self, node: i32) -> Result<(), NodeError> {
        self.control.members().get(node).map(|member| member.crash()).map_err(NodeError::new)
    }

    /// Starts nodes again on their ports and directories, after a clean stop of those that run. It waits until they
    /// are ready, unless too few run to make a quorum. Then the restart that makes one waits for them.
    pub fn restart(&mut self, nodes: &[i32]) -> Result<(), NodeError> {
        block_on(self.control.restart(nodes)).map_err(NodeError::new)
    }

    /// Brings a fault about, and returns once its effect holds. A move gives the node that now leads.
    pub fn inject(&self, fault: Fault) -> Result<Option<i32>, FaultError> {
        self.control.inject(fault)
    }

    /// Ends with the cause if a node fails by itself.
    pub(crate) async fn failed(&self) -> NodeError {
        self.common.failure.wait().await.clone()
    }

    /// Of the first node. The others of a process are secured alike.
    pub(crate) fn config(&self) -> NodeConfig {
        self.control.members().iter().next().expect("a cluster has a node").config.clone()
    }

    pub(crate) fn observer(&self) -> Observer {
        self.common.observer.clone()
    }

    pub(crate) fn control(&self) -> Arc<Control> {
        self.control.clone()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.control.close().crash_all();
    }
}
