//! Everything that a node takes from the world, behind seams, so that it also runs in a simulator.

mod host;
mod network;
pub(crate) mod shares;
mod tcp;
mod write_through;

use std::sync::Arc;

use klamm_raft::env::{Clock, Random, Threads};
use klamm_storage::disk::Disk;

pub(crate) use host::{Host, System};
pub use network::{Listener, Network, Socket};
pub(crate) use tcp::Tcp;
pub(crate) use write_through::write_through;

#[derive(Clone)]
pub struct Env {
    pub disk: Arc<dyn Disk>,
    pub network: Arc<dyn Network>,
    pub clock: Arc<dyn Clock>,
    pub random: Arc<dyn Random>,
    pub threads: Arc<dyn Threads>,
    /// The node's share of the process's descriptors, for its logs.
    pub max_open_files: usize,
    /// The same for its clients.
    pub max_sockets: usize,
    /// The node's share of the process's memory, from which its limits follow.
    pub memory_bytes: usize,
}

impl Env {
    /// Runs a task beside those that serve requests, until it ends or the node does.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.threads.spawn(klamm_raft::env::Lane::Requests, Box::pin(task));
    }
}
