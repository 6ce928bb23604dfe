//! What the project's simulator needs in order to run a node. None of it is a stable interface.

pub use crate::env::{Env, Listener, Network, Socket};
use crate::node::{Node, Ports};
use crate::{Settings, StartError};

/// Runs a node on `env` until `stop` ends, and then stops it cleanly.
pub async fn run_node(env: Env, settings: Settings, stop: impl Future<Output = ()>) -> Result<(), StartError> {
    let mut config = settings.resolve()?;
    let ports = Ports::open(env, &mut config).await?;
    let node = Node::start(ports, config).await?;
    tokio::select! {
        biased;
        cause = node.failed() => return Err(cause.into()),
        () = stop => node.hand_over().await,
    }
    Ok(node.stop().await?)
}
