//! One member: what it has said of itself, what it holds, and what it should come to hold.

use klamm_protocol::TopicPartition;

use super::assignor::Assignor;
use super::partitions::Partitions;
use super::subscriptions::Subscription;

/// About what a member takes in all the maps and queues that name it.
const MEMBER_OVERHEAD_BYTES: usize = 2048;

/// Counts a group's changes. A member's epoch is the last of them that it has caught up with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::coordinator::group) struct Epoch(pub i32);

impl Epoch {
    /// A static member has left, and will be back.
    pub(super) const AWAY: Self = Self(-2);
    pub(super) const LEAVING: Self = Self(-1);
    pub(super) const JOINING: Self = Self(0);
    pub(super) const FIRST: Self = Self(1);

    pub(super) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// The log has a record for each of these three parts.
#[derive(Default)]
pub(super) struct Member {
    pub profile: Profile,
    pub current: Current,
    pub target: Partitions,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct Profile {
    /// Set for a static member.
    pub instance_id: Option<String>,
    pub rack_id: Option<String>,
    pub client_id: String,
    pub client_host: String,
    pub rebalance_timeout_ms: i32,
    pub assignor: Option<Assignor>,
    pub subscription: Subscription,
}

/// Where a member stands. Each partition carries the epoch at which the member got it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Current {
    pub epoch: Epoch,
    /// What the member will send again if it missed the reply that raised its epoch.
    pub previous_epoch: Epoch,
    pub progress: Progress,
    pub assigned: Partitions<Epoch>,
    /// Those that it was told to give up. They are its own until it says that it has.
    pub revoking: Partitions<Epoch>,
}

/// How far a member is with its target. The numbers are the log's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Progress {
    #[default]
    Stable = 0,
    /// It has partitions to give up.
    Revoking = 1,
    /// Others have yet to give up some of its target.
    Waiting = 2,
}

impl Member {
    /// Members share their subscriptions, which are counted apart.
    pub(super) fn size_bytes(&self, id: &str) -> usize {
        let Profile { instance_id, rack_id, client_id, .. } = &self.profile;
        let names =
            id.len() + client_id.len() + instance_id.iter().chain(rack_id).map(|it| 2 * it.len()).sum::<usize>();
        let held = self.current.assigned.size_bytes() + self.current.revoking.size_bytes();
        MEMBER_OVERHEAD_BYTES + names + held + self.target.size_bytes()
    }
}

impl Current {
    pub(super) fn has_reached(&self, epoch: Epoch) -> bool {
        self.epoch == epoch && self.progress == Progress::Stable
    }

    pub(super) fn held(&self) -> impl Iterator<Item = TopicPartition> {
        self.assigned.keys().chain(self.revoking.keys())
    }

    pub(super) fn held_since(&self, partition: TopicPartition) -> Option<Epoch> {
        self.assigned.get(partition).or_else(|| self.revoking.get(partition))
    }
}
