//! What the project's simulator needs in order to run a node. None of it is a stable interface.

pub use crate::env::{Env, Listener, Network, Socket};
use crate::node::Node;
use crate::{Settings, StartError};

/// Runs a node on `env` until `stop` ends, and then stops it cleanly.
pub async fn run_node(env: Env, settings: Settings, stop: impl Future<Output = ()>) -> Result<(), StartError> {
    let node = Node::start(env, settings.resolve()?).await?;
    tokio::select! {
        () = stop => Ok(node.stop().await?),
        cause = node.failed() => Err(cause.into()),
    }
}
