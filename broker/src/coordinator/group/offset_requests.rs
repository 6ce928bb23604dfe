//! Committing and deleting offsets.
//!
//! Topics are looked up in the step's own image, so that no commit can slip in behind its topic's deletion.

use klamm_protocol::messages::consumer_offsets::OffsetCommitValue;
use klamm_protocol::messages::offset_commit::{
    OffsetCommitRequest, OffsetCommitRequestPartition, OffsetCommitRequestTopic, OffsetCommitResponse,
    OffsetCommitResponsePartition, OffsetCommitResponseTopic,
};
use klamm_protocol::messages::offset_delete::{
    OffsetDeleteRequest, OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};
use klamm_protocol::records::BatchHeader;
use klamm_protocol::{ErrorCode, PartitionIndex, Timestamp, TopicId, TopicPartition};
use klamm_raft::metadata::{Image, Topic};

use super::committer::{Committer, Manner};
use super::records::OFFSET_RECORD_OVERHEAD_BYTES;
use super::shard::Shard;
use crate::coordinator::machine::Step;

/// The `retention_time_ms` that leaves retention to the broker.
const DEFAULT_RETENTION: i64 = -1;

/// How a request refers to topics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Naming {
    ByName,
    ById,
}

impl Naming {
    pub(super) fn find<'a>(self, name: &str, id: TopicId, image: &'a Image) -> Result<&'a Topic, ErrorCode> {
        match self {
            Self::ByName => image.topic(name).ok_or(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION),
            Self::ById => image.topic_by_id(id).ok_or(ErrorCode::UNKNOWN_TOPIC_ID),
        }
        .map(AsRef::as_ref)
    }
}

/// A commit's reply, in which `judge` gives the test for each topic's partitions.
pub(crate) fn commit_response<F>(
    request: &OffsetCommitRequest,
    judge: impl Fn(&OffsetCommitRequestTopic) -> F,
) -> OffsetCommitResponse
where
    F: Fn(&OffsetCommitRequestPartition) -> ErrorCode,
{
    let respond = |topic: &OffsetCommitRequestTopic| {
        let judge = judge(topic);
        let partitions = topic.partitions.iter().map(|partition| OffsetCommitResponsePartition {
            partition_index: partition.partition_index,
            error_code: judge(partition),
        });
        OffsetCommitResponseTopic {
            name: topic.name.clone(),
            topic_id: topic.topic_id,
            partitions: partitions.collect(),
        }
    };
    OffsetCommitResponse { topics: request.topics.iter().map(respond).collect(), ..Default::default() }
}

impl Shard {
    pub(super) fn commit(
        &mut self,
        request: &OffsetCommitRequest,
        naming: Naming,
        manner: Manner,
        step: &mut Step<'_>,
    ) -> OffsetCommitResponse {
        let image = step.image;
        let find = |topic: &OffsetCommitRequestTopic| naming.find(&topic.name, topic.topic_id, image);
        let max_metadata_len = self.rules.max_metadata_len;
        let fits = |partition: &OffsetCommitRequestPartition| {
            metadata(partition).len() <= max_metadata_len
                || metadata(partition).encode_utf16().count() <= max_metadata_len
        };
        let known: Vec<KnownTopic<'_>> = request
            .topics
            .iter()
            .filter_map(|asked| Some(KnownTopic { topic: find(asked).ok()?, asked }))
            .filter(|known| known.partitions().next().is_some())
            .collect();

        // As on Kafka, a commit of nothing known does not reach the group, and so creates none.
        let stored = if known.is_empty() {
            Ok(())
        } else {
            let partitions = known.iter().flat_map(|known| {
                let fitting = known.partitions().filter(|partition| fits(partition));
                fitting.map(|it| TopicPartition { topic: known.topic.id, partition: it.partition_index })
            });
            self.admit_commit(&request.group_id, &Committer::of(request, manner), partitions, step)
                .and_then(|()| self.store_offsets(request, manner, &known, fits, step))
        };
        commit_response(request, |asked| {
            let topic = find(asked);
            move |partition: &OffsetCommitRequestPartition| match (topic, stored) {
                (Err(code), _) => code,
                (Ok(topic), _) if !exists(topic, partition.partition_index) => ErrorCode::UNKNOWN_TOPIC_OR_PARTITION,
                (_, Err(code)) => code,
                _ if !fits(partition) => ErrorCode::OFFSET_METADATA_TOO_LARGE,
                _ => ErrorCode::NONE,
            }
        })
    }

    /// Says whether `committer` may commit all of `partitions` to a group, under whichever protocol. A group that does
    /// not exist takes commits from outsiders.
    pub(super) fn admit_commit(
        &mut self,
        id: &str,
        committer: &Committer<'_>,
        partitions: impl Iterator<Item = TopicPartition>,
        step: &mut Step<'_>,
    ) -> Result<(), ErrorCode> {
        let admitted = self.update(id, step, |group, step| group.admit_commit(committer, partitions, step));
        admitted.unwrap_or(if committer.is_outsider() { Ok(()) } else { Err(ErrorCode::GROUP_ID_NOT_FOUND) })
    }

    fn store_offsets(
        &mut self,
        request: &OffsetCommitRequest,
        manner: Manner,
        topics: &[KnownTopic<'_>],
        fits: impl Fn(&OffsetCommitRequestPartition) -> bool + Copy,
        step: &mut Step<'_>,
    ) -> Result<(), ErrorCode> {
        let id = request.group_id.as_str();
        step.writable?;
        if !self.has_room_for(id) {
            return Err(ErrorCode::INVALID_COMMIT_OFFSET_SIZE);
        }
        let bytes = BatchHeader::LEN + topics.iter().map(|known| known.record_bytes(id, fits)).sum::<usize>();
        if bytes > step.max_write_bytes {
            tracing::warn!(group = ?id, bytes, limit = step.max_write_bytes, "an offset commit is too large to store");
            return Err(ErrorCode::UNKNOWN_SERVER_ERROR);
        }

        let now = step.wall;
        let own_expiry = (request.retention_time_ms != DEFAULT_RETENTION).then(|| now + request.retention_time_ms);
        let group = self.group_or_new(id, step);
        for known in topics {
            let values = known.partitions().filter(|partition| fits(partition)).map(|partition| {
                let value = OffsetCommitValue {
                    offset: partition.committed_offset,
                    leader_epoch: partition.committed_leader_epoch,
                    metadata: metadata(partition).to_owned(),
                    commit_timestamp: now,
                    expire_timestamp: own_expiry.unwrap_or(Timestamp::NONE),
                    topic_id: known.topic.id,
                };
                (partition.partition_index, value)
            });
            match manner {
                Manner::InTransaction(producer) => {
                    group.offsets.commit_in_transaction(producer, &known.topic.name, values, step)
                }
                Manner::Classic | Manner::Plain => group.offsets.commit(&known.topic.name, values, step),
            }
        }
        // An offset of a group that has long been empty can expire well before its own retention runs out.
        let check_by = if group.membership.is_empty() { Some(now) } else { own_expiry };
        let id = group.id.clone();
        if let Manner::InTransaction(producer) = manner {
            self.transactions.entry(producer.id).or_default().insert(id.clone());
        }
        self.check_expiry_by(id, check_by.unwrap_or(now + self.rules.offsets_retention_ms), step);
        Ok(())
    }

    pub(super) fn delete_offsets(
        &mut self,
        request: &OffsetDeleteRequest,
        step: &mut Step<'_>,
    ) -> Result<Vec<OffsetDeleteResponseTopic>, ErrorCode> {
        let group = self.groups.get_mut(request.group_id.as_str()).ok_or(ErrorCode::GROUP_ID_NOT_FOUND)?;
        group.membership.admit_offset_delete()?;
        step.writable?;
        let mut topics = Vec::new();
        for asked in &request.topics {
            let topic = step.image.topic(&asked.name);
            let indexes = asked.partitions.iter().map(|partition| partition.partition_index);
            let subscribed = group.membership.is_subscribed_to(&asked.name);
            if !subscribed {
                group.offsets.remove(&asked.name, indexes.clone(), step);
            }
            let respond = |partition_index| OffsetDeleteResponsePartition {
                partition_index,
                error_code: match topic.is_some_and(|topic| exists(topic, partition_index)) {
                    false => ErrorCode::UNKNOWN_TOPIC_OR_PARTITION,
                    true if subscribed => ErrorCode::GROUP_SUBSCRIBED_TO_TOPIC,
                    true => ErrorCode::NONE,
                },
            };
            topics.push(OffsetDeleteResponseTopic {
                name: asked.name.clone(),
                partitions: indexes.map(respond).collect(),
            });
        }
        let id = group.id.clone();
        self.check_expiry_by(id, step.wall, step);
        Ok(topics)
    }
}

/// The part of a commit that is about one existing topic.
struct KnownTopic<'a> {
    topic: &'a Topic,
    asked: &'a OffsetCommitRequestTopic,
}

impl KnownTopic<'_> {
    /// Those that exist.
    fn partitions(&self) -> impl Iterator<Item = &OffsetCommitRequestPartition> {
        self.asked.partitions.iter().filter(|partition| exists(self.topic, partition.partition_index))
    }

    fn record_bytes(&self, group: &str, fits: impl Fn(&OffsetCommitRequestPartition) -> bool) -> usize {
        let each = OFFSET_RECORD_OVERHEAD_BYTES + group.len() + self.topic.name.len();
        self.partitions().filter(|partition| fits(partition)).map(|partition| each + metadata(partition).len()).sum()
    }
}

fn exists(topic: &Topic, partition: PartitionIndex) -> bool {
    topic.partitions.get(partition).is_some()
}

fn metadata(partition: &OffsetCommitRequestPartition) -> &str {
    partition.committed_metadata.as_deref().unwrap_or_default()
}
