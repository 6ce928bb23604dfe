//! The library's face: starts, stops and crashes nodes.

mod life;
mod observer;

use std::net::SocketAddr;

pub(crate) use observer::{Observer, PartitionFigures};

use self::life::Life;
use crate::config::{ConfigError, NodeConfig, Settings};
use crate::node::NodeError;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Node(#[from] NodeError),
}

/// A cluster in this process, on threads of its own. Its methods block. Dropping it crashes its node.
///
/// ```
/// let directory = tempfile::tempdir()?;
/// let cluster = klamm::Cluster::start(klamm::Settings::default().port(0).data_dir(&directory))?;
/// std::net::TcpStream::connect(cluster.bootstrap())?;
/// cluster.stop()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Cluster {
    /// With the ports that the first start got.
    config: NodeConfig,
    bootstrap: SocketAddr,
    life: Option<Life>,
    observer: Observer,
}

impl Cluster {
    /// Returns once requests will succeed, and the start-up topics exist.
    pub fn start(settings: Settings) -> Result<Self, StartError> {
        let observer = Observer::default();
        let (life, started) = Life::begin(settings.resolve()?, observer.clone())?;
        Ok(Self { config: started.config, bootstrap: started.bootstrap, life: Some(life), observer })
    }

    /// What to give a client as `bootstrap.servers`.
    pub fn bootstrap(&self) -> String {
        self.bootstrap.to_string()
    }

    /// Stops cleanly, or says why the node had failed.
    pub fn stop(mut self) -> Result<(), NodeError> {
        self.life.take().map_or(Ok(()), Life::stop)
    }

    /// Ends the node as `kill -9` would. When this returns, its ports and its directory are free.
    pub fn crash(&mut self) {
        self.life = None;
    }

    /// Starts the node again on the same ports and directory, after stopping it cleanly if it runs.
    pub fn restart(&mut self) -> Result<(), NodeError> {
        self.life.take().map_or(Ok(()), Life::stop)?;
        self.life = Some(Life::begin(self.config.clone(), self.observer.clone())?.0);
        Ok(())
    }

    /// Ends with the cause if the node fails by itself.
    pub(crate) async fn failed(&self) -> NodeError {
        match &self.life {
            Some(life) => life.failed().await,
            None => std::future::pending().await,
        }
    }

    pub(crate) fn observer(&self) -> Observer {
        self.observer.clone()
    }
}
