//! Why a controller does not start, or cannot go on.

use std::path::PathBuf;

use klamm_protocol::{ClusterId, NodeId};
use thiserror::Error;

#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum QuorumError {
    #[error("the data directory {dir:?} belongs to node {found}, but node.id is {given}: change one of the two")]
    OtherNode { dir: PathBuf, found: NodeId, given: NodeId },
    #[error(
        "the data directory {dir:?} belongs to cluster {:?}, but the cluster id is set to {:?}: change one of the two",
        found.0,
        given.0
    )]
    OtherCluster { dir: PathBuf, found: ClusterId, given: ClusterId },
    #[error("cannot use the metadata log {path:?}: {cause}")]
    Log { path: PathBuf, cause: String },
    #[error("the controller failed: {0}")]
    Failed(String),
}
