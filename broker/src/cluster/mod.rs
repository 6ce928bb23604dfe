//! The library's face: starts, stops and crashes nodes.

mod life;
mod observer;

use futures_executor::block_on;
use futures_util::future::{select_all, try_join_all};
use klamm_raft::quorum::{Address, Controller};

pub(crate) use observer::{
    BrokerFigures, Busiest, Logs, NodeFigures, Observer, PartitionFigures, Sums, Survey, TopicFigures,
};

use self::life::{Life, Stop};
use crate::config::{ConfigError, NodeConfig, Settings, record_count};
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
/// let directory = tempfile::tempdir()?;
/// let mut cluster = klamm::Cluster::start(klamm::Settings::default().brokers(3).port(0).data_dir(&directory))?;
/// assert_eq!(cluster.bootstrap().split(',').count(), 3);
/// cluster.crash(2)?;
/// cluster.stop()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Cluster {
    members: Vec<Member>,
    observer: Observer,
}

struct Member {
    /// With the ports that the first start got.
    config: NodeConfig,
    life: Option<Life>,
}

impl Cluster {
    /// Returns once requests will succeed, and the start-up topics exist.
    pub fn start(settings: Settings) -> Result<Self, StartError> {
        block_on(Self::launch(settings))
    }

    pub(crate) async fn launch(settings: Settings) -> Result<Self, StartError> {
        let observer = Observer::default();
        let configs = settings.resolve_nodes()?;
        let lives = configs.iter().map(|config| Life::begin(config.clone(), configs.len(), observer.clone()));
        let lives = lives.collect::<Result<Vec<_>, _>>()?;
        let mut configs = try_join_all(lives.iter().map(Life::opened)).await?;
        if configs.len() > 1 {
            let controllers: Vec<_> = configs.iter().filter_map(as_controller).collect();
            configs.iter_mut().for_each(|config| config.quorum.controllers = controllers.clone());
        }
        try_join_all(lives.iter().zip(&configs).map(|(life, config)| life.start(config.quorum.controllers.clone())))
            .await?;
        record_count(&configs)
            .map_err(|cause| NodeError::new(format!("cannot write to the data directory: {cause}")))?;
        let members = configs.into_iter().zip(lives).map(|(config, life)| Member { config, life: Some(life) });
        Ok(Self { members: members.collect(), observer })
    }

    /// What to give a client as `bootstrap.servers`. A node that is only a controller gives its controller listener.
    pub fn bootstrap(&self) -> String {
        let configs = self.members.iter().map(|member| &member.config);
        let listeners = configs.filter_map(|config| config.listeners.first().or(config.quorum.listener.as_ref()));
        listeners.map(|listener| listener.local_address().to_string()).collect::<Vec<_>>().join(",")
    }

    /// Stops all nodes cleanly, or says why one had failed.
    pub fn stop(self) -> Result<(), NodeError> {
        let stop = if self.members.len() == 1 { Stop::Alone } else { Stop::WithAll };
        let mut lives: Vec<_> = self.members.into_iter().filter_map(|member| member.life).collect();
        lives.iter_mut().for_each(|life| life.order(stop));
        lives.into_iter().try_for_each(Life::finish)
    }

    /// Ends a node as `kill -9` would. When this returns, its ports and its directory are free.
    pub fn crash(&mut self, node: i32) -> Result<(), NodeError> {
        self.member(node).map(|member| member.life = None)
    }

    /// Starts nodes again on their ports and directories, after a clean stop of those that run. A node waits for a
    /// quorum, so name together those that it takes to make one.
    pub fn restart(&mut self, nodes: &[i32]) -> Result<(), NodeError> {
        let (observer, size) = (self.observer.clone(), self.members.len());
        for &node in nodes {
            let member = self.member(node)?;
            if let Some(mut life) = member.life.take() {
                life.order(Stop::Alone);
                life.finish()?;
            }
            member.config.quorum.companions = 1;
            member.config.topics.clear();
            member.life = Some(Life::begin(member.config.clone(), size, observer.clone())?);
        }
        let starts = self.members.iter().filter(|member| nodes.contains(&member.config.node_id.0));
        let starts =
            starts.filter_map(|member| Some(member.life.as_ref()?.start(member.config.quorum.controllers.clone())));
        block_on(try_join_all(starts)).map(drop)
    }

    /// Ends with the cause if a node fails by itself.
    pub(crate) async fn failed(&self) -> NodeError {
        let failures = self.members.iter().flat_map(|member| &member.life).map(|life| Box::pin(life.failed()));
        select_all(failures).await.0
    }

    pub(crate) fn observer(&self) -> Observer {
        self.observer.clone()
    }

    fn member(&mut self, node: i32) -> Result<&mut Member, NodeError> {
        let member = self.members.iter_mut().find(|member| member.config.node_id.0 == node);
        member.ok_or_else(|| NodeError::new(format!("this process has no node {node}")))
    }
}

fn as_controller(config: &NodeConfig) -> Option<Controller> {
    let address = config.quorum.listener.as_ref()?.local_address();
    Some(Controller {
        id: Some(config.node_id),
        address: Address { host: address.ip().to_string(), port: address.port() },
    })
}
