//! Changing the settings of a topic, a broker, the whole cluster or a subscription.

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::wire::{DecodeError, Reader, Writer};
use klamm_protocol::{ApiError, TopicId};

use super::Command;
use super::edit::{sweep, sweep_topics};
use super::topics::topic_by_id;
use crate::metadata::{ConfigResource, Configs, Image, Policy, Topic};
use crate::stored::{Stored, stored_struct};

/// Replaces all of a resource's settings, provided that they are still as the caller saw them.
///
/// Settings are valid only as a whole, and only the broker can judge them. So to set or delete one, it reads them all
/// from its image, edits and validates them, and starts again if someone else got in between.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReplaceConfigs {
    pub resource: ConfigResource,
    pub seen: Configs,
    pub wanted: Configs,
}

stored_struct!(ReplaceConfigs { resource, seen: map, wanted: map });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Replaced {
    Done,
    /// The settings are no longer those that were seen, and nothing was changed.
    Stale,
}

impl Stored for Replaced {
    fn put(&self, writer: &mut Writer) {
        writer.put(&(*self == Self::Done));
    }

    fn get(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(if reader.get()? { Self::Done } else { Self::Stale })
    }
}

impl Command for ReplaceConfigs {
    type Outcome = Replaced;

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        match self.resource {
            ConfigResource::Topic(id) => topic_by_id(image, id).map(drop),
            ConfigResource::Broker(_) | ConfigResource::Cluster | ConfigResource::ClientMetrics(_) => Ok(()),
        }
    }

    fn apply(&self, image: &mut Image) -> Result<Replaced, ApiError> {
        self.check(image)?;
        if image.configs(&self.resource) != Some(&self.seen) {
            return Ok(Replaced::Stale);
        }
        let configs = self.wanted.clone();
        match &self.resource {
            ConfigResource::Topic(id) => configure_topic(image, *id, configs)?,
            ConfigResource::Broker(id) => keep_unless_empty(&mut image.broker_configs, id, configs),
            ConfigResource::ClientMetrics(name) => keep_unless_empty(&mut image.client_metrics, name, configs),
            ConfigResource::Cluster => configure_cluster(image, |image| image.cluster_configs = Arc::new(configs)),
        }
        Ok(Replaced::Done)
    }
}

fn keep_unless_empty<K: Clone + Ord>(all: &mut Arc<BTreeMap<K, Configs>>, owner: &K, configs: Configs) {
    let all = Arc::make_mut(all);
    if configs.is_empty() {
        all.remove(owner)
    } else {
        all.insert(owner.clone(), configs)
    };
}

/// Puts the active controller's static settings into the log, so that every node applies the same ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetDefaults {
    pub min_insync_replicas: u32,
    pub unclean_leader_election: bool,
}

stored_struct!(SetDefaults { min_insync_replicas, unclean_leader_election });

impl SetDefaults {
    fn policy(self) -> Policy {
        Policy { min_insync_replicas: self.min_insync_replicas, unclean_leader_election: self.unclean_leader_election }
    }

    /// Whether there is no need to submit it.
    pub fn is_in_force(&self, image: &Image) -> bool {
        image.defaults() == self.policy()
    }
}

impl Command for SetDefaults {
    type Outcome = ();

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        configure_cluster(image, |image| image.defaults = self.policy());
        Ok(())
    }
}

/// A new policy takes effect in the same entry: an ISR that is now large enough to commit ends its ELR, and a
/// partition that may now elect uncleanly does.
fn configure_topic(image: &mut Image, id: TopicId, configs: Configs) -> Result<(), ApiError> {
    let old = topic_by_id(image, id)?.clone();
    image.put_topic(Topic { configs: configs.into(), ..Topic::clone(&old) });
    let new = topic_by_id(image, id)?.clone();
    if image.policy(&new) != image.policy(&old) {
        sweep_topics(image, [&new], |_| {});
    }
    Ok(())
}

/// As [`configure_topic`], for all of them.
fn configure_cluster(image: &mut Image, change: impl FnOnce(&mut Image)) {
    let old = image.cluster_policy();
    change(image);
    if image.cluster_policy() != old {
        sweep(image, |_| {});
    }
}
