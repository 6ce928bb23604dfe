//! The two settings that the controller itself acts on.

use super::{Configs, Image, Topic};

/// What a topic asks of its ISRs and elections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Policy {
    pub min_insync_replicas: u32,
    pub unclean_leader_election: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self { min_insync_replicas: 1, unclean_leader_election: false }
    }
}

impl Policy {
    /// The broker has validated the values.
    fn overridden_by(self, configs: &Configs) -> Self {
        let value = |key| configs.get(key).map(|value| value.trim());
        let min_insync_replicas = value("min.insync.replicas").and_then(|value| value.parse().ok());
        let unclean = value("unclean.leader.election.enable").map(|value| value.eq_ignore_ascii_case("true"));
        Self {
            min_insync_replicas: min_insync_replicas.unwrap_or(self.min_insync_replicas),
            unclean_leader_election: unclean.unwrap_or(self.unclean_leader_election),
        }
    }
}

impl Image {
    /// The active controller's static settings.
    pub fn defaults(&self) -> Policy {
        self.defaults
    }

    /// For topics that set nothing. One broker's own settings have no say, since all nodes must agree.
    pub(crate) fn cluster_policy(&self) -> Policy {
        self.defaults.overridden_by(&self.cluster_configs)
    }

    pub(crate) fn policy(&self, topic: &Topic) -> Policy {
        self.cluster_policy().overridden_by(&topic.configs)
    }

    /// The topic's `min.insync.replicas`, which each partition caps at its count of replicas.
    ///
    /// Elections rely on a leader committing nothing while its ISR is smaller, both being read from one image.
    pub fn min_isr(&self, topic: &Topic) -> usize {
        self.policy(topic).min_insync_replicas as usize
    }
}
