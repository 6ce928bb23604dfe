//! Why a node's part in the quorum does not start, or cannot go on.

use std::fmt::Display;
use std::path::PathBuf;

use klamm_protocol::{ClusterId, NodeId};
use thiserror::Error;

use super::Address;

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
    #[error("the controllers are those of cluster {:?}, but this node's cluster id is {:?}: {remedy}", found.0, own.0)]
    ForeignCluster { found: ClusterId, own: ClusterId, remedy: &'static str },
    #[error(
        "the controllers have formed cluster {:?} anew since this data directory was part of it, so nothing in it was \
         changed: restore the controllers' directories, or give this node an empty one",
        .0.0
    )]
    OtherFormation(ClusterId),
    #[error("{setting} {problem}")]
    Voters { setting: &'static str, problem: String },
    #[error("node {id} is already running at {address}: give this node another node.id, or stop that one")]
    DuplicateId { id: NodeId, address: Address },
    #[error("another process has registered as broker {0}: give each node its own node.id")]
    Superseded(NodeId),
    #[error("broker {0} was unregistered: start it again if it is to be part of the cluster")]
    Unregistered(NodeId),
    #[error("cannot use the metadata log {path:?}: {cause}")]
    Log { path: PathBuf, cause: String },
    #[error("the controller failed: {0}")]
    Failed(String),
}

pub(super) fn failed(cause: impl Display) -> QuorumError {
    QuorumError::Failed(cause.to_string())
}
