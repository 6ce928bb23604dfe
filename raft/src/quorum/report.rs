//! What the quorum tells operators about itself.

use klamm_protocol::{NodeId, Uuid};

use super::Address;

/// The quorum as the active controller sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    pub leader: NodeId,
    pub epoch: u64,
    /// One past the position of the last committed entry.
    pub high_watermark: u64,
    pub voters: Vec<Member>,
    /// Brokers, and controllers that are yet to get their vote.
    pub observers: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: NodeId,
    pub directory: Uuid,
    /// A controller's listener.
    pub address: Option<Address>,
    /// `None` if this leader has not heard from it.
    pub progress: Option<Progress>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// One past the position of its last entry.
    pub log_end: u64,
    pub heard_ago_ms: u64,
    /// Since it last had all that was committed, if it ever did under this leader.
    pub caught_up_ago_ms: Option<u64>,
}

/// The quorum as one node sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub role: Role,
    pub leader: Option<NodeId>,
    pub epoch: u64,
    /// Of the local image.
    pub position: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Leader,
    /// A voter that does not lead, whether or not another does.
    Follower,
    Observer,
}
