//! A group's committed offsets, and how far they are behind.

use std::collections::BTreeMap;

use anyhow::Result;
use klamm_protocol::messages::offset_commit::{
    OffsetCommitRequest, OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use klamm_protocol::messages::offset_fetch::OffsetFetchRequest;
use klamm_protocol::{Offset, PartitionIndex};
use serde::Serialize;

use super::plain::plain;
use super::{Group, Kafka, Missing, Offsets, judge};

/// By topic.
pub(crate) type Commits = BTreeMap<String, Offsets>;

/// A partition for which a group has committed, or that one of its members holds.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Progress {
    pub topic: String,
    #[serde(serialize_with = "plain")]
    pub partition: PartitionIndex,
    #[serde(serialize_with = "plain")]
    pub committed: Option<Offset>,
    /// The high watermark, unless the partition has no leader.
    #[serde(serialize_with = "plain")]
    pub end: Option<Offset>,
    pub lag: Option<i64>,
    /// The id of the member that holds it.
    pub member: Option<String>,
}

impl Progress {
    /// `None` if no partition's lag is known.
    pub(crate) fn total_lag(partitions: &[Self]) -> Option<i64> {
        partitions.iter().filter_map(|partition| partition.lag).reduce(i64::saturating_add)
    }
}

impl Kafka {
    /// In order of topic and partition.
    pub(crate) async fn progress(&self, group: &Group) -> Result<Vec<Progress>> {
        let mut topics = BTreeMap::<String, BTreeMap<PartitionIndex, (Option<Offset>, Option<String>)>>::new();
        for (topic, offsets) in self.commits(&group.name).await? {
            topics.insert(topic, offsets.into_iter().map(|(index, offset)| (index, (Some(offset), None))).collect());
        }
        for member in &group.members {
            for assigned in &member.assignment {
                let partitions = topics.entry(assigned.topic.clone()).or_default();
                for &index in &assigned.partitions {
                    partitions.entry(index).or_default().1 = Some(member.id.clone());
                }
            }
        }
        let mut progress = Vec::new();
        for (topic, partitions) in topics {
            let indexes: Vec<_> = partitions.keys().copied().collect();
            let ends = match self.topic(&topic, None).await {
                Err(failure) if failure.is::<Missing>() => Offsets::new(),
                found => {
                    // Many groups may be asked about at once, and each would hold all of a wide topic.
                    let mut found = found?;
                    found.partitions.retain(|partition| partitions.contains_key(&partition.index));
                    found.partitions.shrink_to_fit();
                    self.end_offsets(&found, &indexes).await?
                }
            };
            progress.extend(partitions.into_iter().map(|(partition, (committed, member))| {
                let end = ends.get(&partition).copied();
                let lag = end.zip(committed).map(|(end, committed)| (end - committed).max(0));
                Progress { topic: topic.clone(), partition, committed, end, lag, member }
            }));
        }
        Ok(progress)
    }

    pub(crate) async fn commits(&self, group: &str) -> Result<Commits> {
        let request = OffsetFetchRequest { group_id: group.into(), topics: None, ..Default::default() };
        let asking = self.retries().persist(|| async {
            let response = self.call(&self.coordinator(group).await?.1, &request).await?;
            judge(response.error_code, None)?;
            let mut commits = Commits::new();
            for topic in response.topics {
                for partition in topic.partitions {
                    judge(partition.error_code, None)?;
                    if let Some(offset) = partition.committed_offset.known() {
                        commits.entry(topic.name.clone()).or_default().insert(partition.partition_index, offset);
                    }
                }
            }
            Ok(commits)
        });
        asking.await
    }

    /// The coordinator refuses it while the group has members.
    pub(crate) async fn commit(&self, group: &str, commits: &Commits) -> Result<()> {
        let topics =
            commits.iter().map(|(name, offsets)| {
                let partitions = offsets.iter().map(|(&partition_index, &committed_offset)| {
                    OffsetCommitRequestPartition { partition_index, committed_offset, ..Default::default() }
                });
                OffsetCommitRequestTopic { name: name.clone(), partitions: partitions.collect(), ..Default::default() }
            });
        let request = OffsetCommitRequest { group_id: group.into(), topics: topics.collect(), ..Default::default() };
        let asking = self.retries().persist(|| async {
            let topics = self.call(&self.coordinator(group).await?.1, &request).await?.topics;
            topics.into_iter().flat_map(|topic| topic.partitions).try_for_each(|it| judge(it.error_code, None))
        });
        asking.await
    }
}
