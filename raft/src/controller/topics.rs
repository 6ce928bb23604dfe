//! Creating, growing and deleting topics.

use std::sync::Arc;

use klamm_protocol::{ApiError, ErrorCode, NodeId, TopicId};

use super::{Command, Layout, check_new_name, placement};
use crate::metadata::{Configs, Image, Partitions, Topic};
use crate::stored::stored_struct;

/// The most partitions that Kafka creates for one request.
pub const STRICT_PARTITIONS_PER_REQUEST: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CreateTopic {
    /// Freshly drawn.
    pub id: TopicId,
    pub name: String,
    pub layout: Layout,
    pub configs: Configs,
    /// `klamm.max.partitions`.
    pub max_cluster_partitions: u64,
}

stored_struct!(CreateTopic { id, name, layout, configs: map, max_cluster_partitions });

impl Command for CreateTopic {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        check_new_name(image, &self.name)?;
        if image.topic_by_id(self.id).is_some() {
            return Err(ErrorCode::INVALID_REQUEST.because(format!("The topic id {} is in use.", self.id)));
        }
        self.layout.check(image)?;
        check_room(image, self.layout.partition_count(), self.max_cluster_partitions)
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        self.check(image)?;
        let mut partitions = Partitions::default();
        match &self.layout {
            Layout::Manual(assignments) => placement::assign(image, &mut partitions, assignments),
            layout @ Layout::Spread { .. } => {
                placement::spread(
                    image,
                    self.id,
                    &mut partitions,
                    layout.partition_count(),
                    layout.replication_factor(),
                );
            }
        }
        image.put_topic(Topic {
            id: self.id,
            name: self.name.as_str().into(),
            configs: self.configs.clone().into(),
            partitions,
        });
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CreatePartitions {
    pub topic: TopicId,
    /// The count afterwards.
    pub total: i32,
    /// The replicas of each added partition, unless the controller is to choose them.
    pub assignments: Option<Vec<Vec<NodeId>>>,
    /// `klamm.max.partitions`.
    pub max_cluster_partitions: u64,
}

stored_struct!(CreatePartitions { topic, total, assignments, max_cluster_partitions });

impl CreatePartitions {
    fn added(&self, topic: &Topic) -> Result<usize, ApiError> {
        let (name, total, present) = (&topic.name, self.total, topic.partitions.len());
        let message = match usize::try_from(total).ok().and_then(|total| total.checked_sub(present)) {
            Some(0) => format!("Topic already has {present} partition(s)."),
            Some(added) => return Ok(added),
            None => format!("The topic {name} currently has {present} partition(s); {total} would not be an increase."),
        };
        Err(ErrorCode::INVALID_PARTITIONS.because(message))
    }
}

impl Command for CreatePartitions {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        let topic = topic_by_id(image, self.topic)?;
        let added = self.added(topic)?;
        match &self.assignments {
            None => placement::check_spread(image, topic.replication_factor())?,
            Some(assignments) if assignments.len() == added => {
                placement::check_manual(image, topic.partitions.len(), assignments, topic.replication_factor())?;
            }
            Some(assignments) => {
                let given = assignments.len();
                let message = format!(
                    "Attempted to add {added} additional partition(s), but only {given} assignment(s) were specified."
                );
                return Err(ErrorCode::INVALID_REPLICA_ASSIGNMENT.because(message));
            }
        }
        check_room(image, added, self.max_cluster_partitions)
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        self.check(image)?;
        let mut topic = Topic::clone(topic_by_id(image, self.topic)?);
        let replication_factor = topic.replication_factor();
        match &self.assignments {
            Some(assignments) => placement::assign(image, &mut topic.partitions, assignments),
            None => placement::spread(image, topic.id, &mut topic.partitions, self.total as usize, replication_factor),
        }
        image.put_topic(topic);
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DeleteTopic {
    pub id: TopicId,
}

stored_struct!(DeleteTopic { id });

impl Command for DeleteTopic {
    type Outcome = ();

    fn check(&self, image: &Image) -> Result<(), ApiError> {
        topic_by_id(image, self.id).map(drop)
    }

    fn apply(&self, image: &mut Image) -> Result<(), ApiError> {
        self.check(image)?;
        image.remove_topic(self.id);
        Ok(())
    }
}

pub(super) fn topic_by_id(image: &Image, id: TopicId) -> Result<&Arc<Topic>, ApiError> {
    let unknown = || ErrorCode::UNKNOWN_TOPIC_ID.because("This server does not host this topic ID.");
    image.topic_by_id(id).ok_or_else(unknown)
}

fn check_room(image: &Image, added: usize, max: u64) -> Result<(), ApiError> {
    let present = image.partition_count();
    if (present + added) as u64 <= max {
        return Ok(());
    }
    let message = format!(
        "Adding {added} partition(s) to the cluster's {present} would exceed klamm.max.partitions, which is {max}."
    );
    Err(ErrorCode::POLICY_VIOLATION.because(message))
}
