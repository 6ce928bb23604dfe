//! What openraft's type parameters are here.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use klamm_protocol::{NodeId, Uuid};
use openraft::EmptyNode;

use super::proposer::Answer;
use crate::metadata::Image;

openraft::declare_raft_types!(
    pub(super) Types:
        // An entry holds encoded commands, and applying it answers each.
        D = Vec<Bytes>,
        R = Vec<Answer>,
        NodeId = VoterId,
        Node = EmptyNode,
        SnapshotData = Arc<Image>,
);

pub(super) type Raft = openraft::Raft<Types>;
pub(super) type Entry = openraft::Entry<Types>;
pub(super) type LogId = openraft::LogId<VoterId>;
pub(super) type Vote = openraft::Vote<VoterId>;
pub(super) type Membership = openraft::Membership<VoterId, EmptyNode>;
pub(super) type StoredMembership = openraft::StoredMembership<VoterId, EmptyNode>;
pub(super) type StorageResult<T> = Result<T, openraft::StorageError<VoterId>>;

/// A node whose disk was wiped has forgotten its votes, so it comes back as another voter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct VoterId {
    pub(super) node: NodeId,
    pub(super) directory: Uuid,
}

impl fmt::Display for VoterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.node, self.directory)
    }
}

/// What the entries up to `last` amount to. The image is immutable, so taking one copies nothing.
#[derive(Clone, Debug)]
pub(super) struct Snapshot {
    pub(super) last: LogId,
    pub(super) membership: StoredMembership,
    pub(super) image: Arc<Image>,
}
