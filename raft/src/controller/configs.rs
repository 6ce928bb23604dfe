//! Changing the settings of a topic, a broker or the whole cluster.

use std::sync::Arc;

use klamm_protocol::ApiError;

use super::Command;
use super::topics::topic_by_id;
use crate::metadata::{ConfigResource, Configs, Image, Topic};
use crate::stored::stored_struct;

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

impl Command for ReplaceConfigs {
    type Outcome = Replaced;

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        match self.resource {
            ConfigResource::Topic(id) => topic_by_id(image, id).map(drop),
            ConfigResource::Broker(_) | ConfigResource::Cluster => Ok(()),
        }
    }

    fn apply(&self, image: &mut Image) -> Result<Replaced, ApiError> {
        self.check(image)?;
        if image.configs(self.resource) != Some(&self.seen) {
            return Ok(Replaced::Stale);
        }
        let configs = self.wanted.clone();
        match self.resource {
            ConfigResource::Topic(id) => image.put_topic(Topic { configs, ..Topic::clone(topic_by_id(image, id)?) }),
            ConfigResource::Broker(id) if configs.is_empty() => {
                Arc::make_mut(&mut image.broker_configs).remove(&id);
            }
            ConfigResource::Broker(id) => {
                Arc::make_mut(&mut image.broker_configs).insert(id, configs);
            }
            ConfigResource::Cluster => image.cluster_configs = Arc::new(configs),
        }
        Ok(Replaced::Done)
    }
}
