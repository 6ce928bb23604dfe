//! The assignors, which give each partition of the subscribed topics to one of its subscribers.
//!
//! They know a member by its place in the group's order, and nothing else of the group.

mod range;
#[cfg(test)]
mod tests;
mod uniform;

use klamm_protocol::TopicId;

use super::partitions::Partitions;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::coordinator::group) enum Assignor {
    Uniform,
    Range,
}

/// Topics that have the same subscribers. In most groups there is one pool, whatever the number of topics and members.
#[derive(Debug)]
pub(super) struct Pool {
    /// Each with its number of partitions.
    topics: Vec<(TopicId, usize)>,
    /// In order, and never none.
    members: Vec<usize>,
}

impl Pool {
    pub(super) fn new(topics: Vec<(TopicId, usize)>, mut members: Vec<usize>) -> Self {
        assert!(!members.is_empty(), "a pool is of topics that someone subscribes to");
        members.sort_unstable();
        Self { topics, members }
    }
}

impl Assignor {
    /// Kafka's setting may also name one by its class.
    pub(in crate::coordinator::group) fn named(name: &str) -> Option<Self> {
        match name {
            "uniform" | "org.apache.kafka.coordinator.group.assignor.UniformAssignor" => Some(Self::Uniform),
            "range" | "org.apache.kafka.coordinator.group.assignor.RangeAssignor" => Some(Self::Range),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Uniform => "uniform",
            Self::Range => "range",
        }
    }

    /// The next target of each member, given its last.
    pub(super) fn assign(self, pools: &[Pool], previous: &[&Partitions]) -> Vec<Partitions> {
        match self {
            Self::Uniform => uniform::assign(pools, previous),
            Self::Range => range::assign(pools, previous.len()),
        }
    }
}
