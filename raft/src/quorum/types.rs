//! What openraft's type parameters are here.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use klamm_protocol::{ApiError, ClusterId, NodeId, Uuid};
use openraft::EmptyNode;

use crate::controller::AnyOutcome;
use crate::metadata::Image;

openraft::declare_raft_types!(
    pub(crate) Types:
        // An entry holds encoded commands, and applying it answers each.
        D = Vec<Bytes>,
        R = Vec<Answer>,
        NodeId = VoterId,
        Node = EmptyNode,
        SnapshotData = Arc<Image>,
);

pub(crate) type Answer = Result<AnyOutcome, ApiError>;
pub(crate) type Raft = openraft::Raft<Types>;
pub(crate) type Entry = openraft::Entry<Types>;
pub(crate) type LogId = openraft::LogId<VoterId>;
/// A voter, and the term in which it leads.
pub(crate) type Leader = openraft::LeaderId<VoterId>;
pub(crate) type Vote = openraft::Vote<VoterId>;
pub(crate) type Membership = openraft::Membership<VoterId, EmptyNode>;
pub(crate) type StoredMembership = openraft::StoredMembership<VoterId, EmptyNode>;
pub(crate) type StorageResult<T> = Result<T, openraft::StorageError<VoterId>>;

/// A node whose disk was wiped has forgotten its votes, so it comes back as another voter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct VoterId {
    pub(crate) node: NodeId,
    pub(crate) directory: Uuid,
}

impl fmt::Display for VoterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.node, self.directory)
    }
}

/// What the entries up to `last` amount to. The image is immutable, so taking one copies nothing.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub(crate) last: LogId,
    pub(crate) membership: StoredMembership,
    pub(crate) image: Arc<Image>,
}

impl Snapshot {
    pub(crate) fn cluster(&self) -> Cluster {
        Cluster { id: self.image.cluster_id().clone(), formation: self.image.formation_id() }
    }

    /// The node ids of the voters, which stay as they are when a directory is replaced.
    pub(crate) fn voter_nodes(&self) -> Vec<NodeId> {
        let nodes: BTreeSet<_> = self.membership.voter_ids().map(|voter| voter.node).collect();
        nodes.into_iter().collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Cluster {
    pub(crate) id: ClusterId,
    pub(crate) formation: Uuid,
}

/// No directory has this id, and none a higher one.
const NO_DIRECTORY: Uuid = Uuid([0xff; 16]);

/// The least vote that ends a leader's term. It is for no one, and any later leader's outranks it.
pub(crate) fn vote_after(leader: Leader) -> Vote {
    Vote::new(leader.term, VoterId { directory: NO_DIRECTORY, ..leader.node_id })
}

pub(crate) fn is_for_no_one(vote: &Vote) -> bool {
    vote.leader_id.node_id.directory == NO_DIRECTORY
}

/// Whether those who `count` are a majority of the voters, and during a change, of the old and of the new.
pub(crate) fn is_majority(membership: &Membership, counts: impl Fn(VoterId) -> bool) -> bool {
    membership.get_joint_config().iter().all(|set| 2 * set.iter().filter(|&&voter| counts(voter)).count() > set.len())
}
