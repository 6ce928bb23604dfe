//! Reading a group's offsets.

use klamm_protocol::messages::consumer_offsets::OffsetCommitValue;
use klamm_protocol::messages::offset_fetch::{
    OffsetFetchRequestGroup, OffsetFetchRequestTopics, OffsetFetchResponsePartitions, OffsetFetchResponseTopics,
};
use klamm_protocol::{ErrorCode, Offset, PartitionIndex, TopicId};
use klamm_raft::metadata::Image;

use super::offset_requests::Naming;
use super::offsets::Offsets;
use super::shard::Shard;

/// One group's offsets, as one request sees them.
struct Lookup<'a> {
    offsets: Option<&'a Offsets>,
    /// Whether an offset that a transaction may yet replace is withheld.
    require_stable: bool,
    image: &'a Image,
}

impl Shard {
    pub(super) fn fetch(
        &self,
        request: &OffsetFetchRequestGroup,
        naming: Naming,
        require_stable: bool,
        image: &Image,
    ) -> Result<Vec<OffsetFetchResponseTopics>, ErrorCode> {
        let group = self.groups.get(request.group_id.as_str());
        group.map_or(Ok(()), |it| it.membership.admit_fetch(request.member_id.as_deref(), request.member_epoch))?;
        let lookup = Lookup { offsets: group.map(|group| &group.offsets), require_stable, image };
        Ok(match &request.topics {
            Some(topics) => topics.iter().map(|asked| lookup.topic(asked, naming)).collect(),
            None => lookup.all(),
        })
    }
}

impl Lookup<'_> {
    fn topic(&self, asked: &OffsetFetchRequestTopics, naming: Naming) -> OffsetFetchResponseTopics {
        // An unknown name is no error: it has no offsets.
        let name = match naming {
            Naming::ByName => Ok(asked.name.as_str()),
            Naming::ById => naming.find(&asked.name, asked.topic_id, self.image).map(|topic| &*topic.name),
        };
        let offsets = name.ok().and_then(|name| self.offsets?.of_topic(name));
        let partitions = asked.partition_indexes.iter().map(|&index| match name {
            Ok(name) => self.partition(name, index, offsets.and_then(|offsets| offsets.get(&index))),
            Err(code) => no_offset(index, code),
        });
        OffsetFetchResponseTopics {
            name: asked.name.clone(),
            topic_id: asked.topic_id,
            partitions: partitions.collect(),
        }
    }

    fn all(&self) -> Vec<OffsetFetchResponseTopics> {
        let topics =
            self.offsets.into_iter().flat_map(Offsets::topics).map(|(name, offsets)| OffsetFetchResponseTopics {
                name: name.to_string(),
                topic_id: self.image.topic(name).map_or(TopicId::NONE, |topic| topic.id),
                partitions: offsets.iter().map(|(&index, value)| self.partition(name, index, Some(value))).collect(),
            });
        topics.collect()
    }

    fn partition(
        &self,
        topic: &str,
        index: PartitionIndex,
        value: Option<&OffsetCommitValue>,
    ) -> OffsetFetchResponsePartitions {
        if self.require_stable && self.offsets.is_some_and(|offsets| offsets.pending().has(topic, index)) {
            return no_offset(index, ErrorCode::UNSTABLE_OFFSET_COMMIT);
        }
        value.map_or_else(
            || no_offset(index, ErrorCode::NONE),
            |value| OffsetFetchResponsePartitions {
                partition_index: index,
                committed_offset: value.offset,
                committed_leader_epoch: value.leader_epoch,
                metadata: Some(value.metadata.clone()),
                error_code: ErrorCode::NONE,
            },
        )
    }
}

pub(crate) fn no_offset(partition_index: PartitionIndex, error_code: ErrorCode) -> OffsetFetchResponsePartitions {
    OffsetFetchResponsePartitions { partition_index, committed_offset: Offset::NONE, error_code, ..Default::default() }
}
