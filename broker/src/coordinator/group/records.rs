//! The records of `__consumer_offsets`, in Kafka's formats: a key opens with its type, and a value with its version.

use klamm_protocol::messages::Message;
use klamm_protocol::messages::consumer_group_records::*;
use klamm_protocol::messages::consumer_offsets::{
    GroupMetadataKey, GroupMetadataValue, OffsetCommitKey, OffsetCommitValue,
};
use klamm_protocol::records::Record;
use klamm_protocol::wire::{DecodeError, Reader};
use klamm_protocol::{PartitionIndex, Timestamp, TopicId};

use crate::coordinator::machine::Step;
use crate::coordinator::versioned::{encode, read_value};

const OFFSET_KEY: i16 = 1;
const GROUP_KEY: i16 = 2;
const EPOCH_KEY: i16 = 3;
const PROFILE_KEY: i16 = 5;
const ASSIGNMENT_EPOCH_KEY: i16 = 6;
const TARGET_KEY: i16 = 7;
const CURRENT_KEY: i16 = 8;

const OFFSET_VERSION: i16 = 4;
/// The only version that holds an expiry of the client's choice.
const EXPIRING_OFFSET_VERSION: i16 = 1;
const GROUP_VERSION: i16 = 3;

/// An expiring offset has no field for its topic's id, without which it would outlive a topic that is made again. So
/// the id travels in a header, which Kafka's tools pass over: one header, its key, and the length of its value.
const TOPIC_ID_HEADER: &[u8] = b"\x02\x10topic.id\x20";

/// What the record of an offset takes, besides its group, topic and metadata.
pub(super) const OFFSET_RECORD_OVERHEAD_BYTES: usize = 62;

/// A decoded record. One with no value is a tombstone.
pub(super) enum Entry {
    Offset(OffsetCommitKey, Option<OffsetCommitValue>),
    Group(GroupMetadataKey, Option<GroupMetadataValue>),
    /// With its group's id.
    Consumer(String, ConsumerEntry),
}

/// A record of a group under the consumer protocol. Those of a member have its id.
pub(super) enum ConsumerEntry {
    Epoch(Option<ConsumerGroupMetadataValue>),
    AssignmentEpoch(Option<ConsumerGroupTargetAssignmentMetadataValue>),
    Profile(String, Option<ConsumerGroupMemberMetadataValue>),
    Target(String, Option<ConsumerGroupTargetAssignmentMemberValue>),
    Current(String, Option<ConsumerGroupCurrentMemberAssignmentValue>),
}

impl ConsumerEntry {
    pub(super) fn is_tombstone(&self) -> bool {
        use ConsumerEntry::*;
        matches!(self, Epoch(None) | AssignmentEpoch(None) | Profile(_, None) | Target(_, None) | Current(_, None))
    }
}

impl Entry {
    /// `None` for a type of record that a later release wrote.
    pub(super) fn read(record: &Record) -> Result<Option<Self>, DecodeError> {
        let mut key = Reader::new(record.key.as_deref().ok_or(DecodeError::UnexpectedNull)?);
        Ok(match key.get()? {
            OFFSET_KEY => Some(Self::Offset(Message::read(0, &mut key)?, read_offset_value(record)?)),
            GROUP_KEY => Some(Self::Group(Message::read(0, &mut key)?, read_value(record)?)),
            EPOCH_KEY => {
                let ConsumerGroupMetadataKey { group_id } = Message::read(0, &mut key)?;
                Some(Self::Consumer(group_id, ConsumerEntry::Epoch(read_value(record)?)))
            }
            ASSIGNMENT_EPOCH_KEY => {
                let ConsumerGroupTargetAssignmentMetadataKey { group_id } = Message::read(0, &mut key)?;
                Some(Self::Consumer(group_id, ConsumerEntry::AssignmentEpoch(read_value(record)?)))
            }
            PROFILE_KEY => {
                let ConsumerGroupMemberMetadataKey { group_id, member_id } = Message::read(0, &mut key)?;
                Some(Self::Consumer(group_id, ConsumerEntry::Profile(member_id, read_value(record)?)))
            }
            TARGET_KEY => {
                let ConsumerGroupTargetAssignmentMemberKey { group_id, member_id } = Message::read(0, &mut key)?;
                Some(Self::Consumer(group_id, ConsumerEntry::Target(member_id, read_value(record)?)))
            }
            CURRENT_KEY => {
                let ConsumerGroupCurrentMemberAssignmentKey { group_id, member_id } = Message::read(0, &mut key)?;
                Some(Self::Consumer(group_id, ConsumerEntry::Current(member_id, read_value(record)?)))
            }
            _ => None,
        })
    }
}

fn read_offset_value(record: &Record) -> Result<Option<OffsetCommitValue>, DecodeError> {
    let mut value = read_value::<OffsetCommitValue>(record)?;
    if let (Some(value), Some(id)) = (&mut value, record.headers.strip_prefix(TOPIC_ID_HEADER)) {
        value.topic_id = Reader::new(id).get()?;
    }
    Ok(value)
}

pub(super) fn group_value(value: &GroupMetadataValue) -> Vec<u8> {
    encode(GROUP_VERSION, GROUP_VERSION, value)
}

pub(super) fn write_group(group: &str, value: Option<&[u8]>, step: &mut Step<'_>) {
    step.write(&encode(GROUP_KEY, 0, &GroupMetadataKey { group: group.to_owned() }), value);
}

pub(super) fn write_consumer(group: &str, entry: ConsumerEntry, step: &mut Step<'_>) {
    fn write(kind: i16, key: impl Message, value: Option<impl Message>, step: &mut Step<'_>) {
        step.write(&encode(kind, 0, &key), value.map(|value| encode(0, 0, &value)).as_deref());
    }
    let group_id = group.to_owned();
    match entry {
        ConsumerEntry::Epoch(value) => write(EPOCH_KEY, ConsumerGroupMetadataKey { group_id }, value, step),
        ConsumerEntry::AssignmentEpoch(value) => {
            write(ASSIGNMENT_EPOCH_KEY, ConsumerGroupTargetAssignmentMetadataKey { group_id }, value, step);
        }
        ConsumerEntry::Profile(member_id, value) => {
            write(PROFILE_KEY, ConsumerGroupMemberMetadataKey { group_id, member_id }, value, step);
        }
        ConsumerEntry::Target(member_id, value) => {
            write(TARGET_KEY, ConsumerGroupTargetAssignmentMemberKey { group_id, member_id }, value, step);
        }
        ConsumerEntry::Current(member_id, value) => {
            write(CURRENT_KEY, ConsumerGroupCurrentMemberAssignmentKey { group_id, member_id }, value, step);
        }
    }
}

/// Writes the offsets that one group has on one topic.
pub(super) struct OffsetWriter(OffsetCommitKey);

impl OffsetWriter {
    pub(super) fn new(group: &str, topic: &str) -> Self {
        Self(OffsetCommitKey { group: group.to_owned(), topic: topic.to_owned(), ..Default::default() })
    }

    pub(super) fn put(&mut self, partition: PartitionIndex, value: &OffsetCommitValue, step: &mut Step<'_>) {
        let key = self.key(partition);
        if value.expire_timestamp == Timestamp::NONE {
            step.write(&key, Some(&encode(OFFSET_VERSION, OFFSET_VERSION, value)));
        } else {
            let TopicId(id) = value.topic_id;
            let value = encode(EXPIRING_OFFSET_VERSION, EXPIRING_OFFSET_VERSION, value);
            step.write_with_headers(&key, &value, &[TOPIC_ID_HEADER, &id.0].concat());
        }
    }

    pub(super) fn remove(&mut self, partition: PartitionIndex, step: &mut Step<'_>) {
        step.write(&self.key(partition), None);
    }

    fn key(&mut self, partition: PartitionIndex) -> Vec<u8> {
        self.0.partition = partition;
        encode(OFFSET_KEY, 0, &self.0)
    }
}
