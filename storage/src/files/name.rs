//! The names of the files that hold records.

use std::fmt;

use klamm_protocol::{Offset, PartitionIndex, TopicId};

pub(crate) use crate::data_dir::SEGMENTS_DIR;
use crate::{Generation, LogId};

/// What the files of one segment are named after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SegmentName {
    pub(crate) log: LogId,
    pub(crate) base: Offset,
    /// Unique in the store, since a truncated log may begin a second segment at the same offset.
    pub(crate) serial: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Batches,
    Index,
    /// The state of the log's producers where the segment begins.
    Producers,
    /// The transactions that were aborted since the segment before it began.
    Aborted,
}

impl Part {
    pub(crate) const ALL: [Self; 4] = [Self::Batches, Self::Index, Self::Producers, Self::Aborted];

    fn extension(self) -> &'static str {
        match self {
            Self::Batches => "log",
            Self::Index => "marks",
            Self::Producers => "producers",
            Self::Aborted => "aborted",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileName {
    Shared(u32),
    Segment(SegmentName, Part),
}

/// As little of a name as tells it from all others.
pub(super) type FileKey = (u64, Option<Part>);

impl SegmentName {
    pub(crate) fn file(self, part: Part) -> FileName {
        FileName::Segment(self, part)
    }

    /// Reads the name of any of a segment's files.
    pub(crate) fn parse(name: &str) -> Option<Self> {
        let [base, topic, partition, generation, serial, _] = name.split('.').collect::<Vec<_>>().try_into().ok()?;
        let log = LogId {
            topic: TopicId(topic.parse().ok()?),
            partition: PartitionIndex(partition.parse().ok()?),
            generation: Generation(generation.parse().ok()?),
        };
        Some(Self { log, base: Offset(base.parse().ok()?), serial: serial.parse().ok()? })
    }
}

impl FileName {
    pub(crate) fn parse_shared(name: &str) -> Option<u32> {
        name.strip_prefix("shared-")?.parse().ok()
    }

    pub(super) fn key(self) -> FileKey {
        match self {
            Self::Shared(number) => (number.into(), None),
            Self::Segment(segment, part) => (segment.serial, Some(part)),
        }
    }
}

/// The path within the data directory. Kafka's dump tool takes the base offset from before the first dot.
impl fmt::Display for FileName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shared(number) => write!(formatter, "shared-{number:010}"),
            Self::Segment(SegmentName { log, base, serial }, part) => {
                write!(formatter, "{SEGMENTS_DIR}/{:020}.{log}.{serial}.{}", base.0, part.extension())
            }
        }
    }
}
