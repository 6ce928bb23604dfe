//! The records of the shared files, and how they point at each other.

use std::fmt;
use std::io;

use bytes::Bytes;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};

use crate::LogId;
use crate::files::FileName;
use crate::format::{FRAME_BYTES, damage, split_framed, stored};

/// A place in the shared files. They are numbered from 1, so the default lies before all records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) file: u32,
    pub(crate) byte: u32,
}

stored!(Position { file, byte } if is_sound);

impl Position {
    /// Files must be able to follow.
    fn is_sound(self) -> bool {
        i32::try_from(self.file).is_ok()
    }

    pub(crate) fn name(self) -> FileName {
        FileName::Shared(self.file)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "byte {} of {}", self.byte, self.name())
    }
}

/// Where a record is, frame included. The default stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Link {
    pub(crate) start: Position,
    pub(crate) len: u32,
}

stored!(Link { start, len } if is_sound);

impl Link {
    fn is_sound(self) -> bool {
        self.start.byte.checked_add(self.len).is_some()
    }

    pub(crate) fn end(self) -> Position {
        Position { byte: self.start.byte + self.len, ..self.start }
    }
}

/// What a record says of its log, and so what its payload is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// One batch of a shared log.
    Batch = 1,
    /// A whole shared log: its summary, then its batches.
    Restate = 2,
    /// The serial and base offset of a new segment. For a shared log this marks its move.
    Roll = 3,
    /// The new start offset of an own log.
    Trim = 4,
    /// The summary and segments of an own log that was truncated. All that they cover was synced first.
    Cut = 5,
    /// The log is deleted, and so are those whose ids follow.
    Delete = 6,
    /// The outline of an own log, which its next batch changes: it begins an epoch, or leaves the first gap.
    Outline = 7,
    /// A compacted segment, and those that it replaces. It was synced first, and so were the records that it relies on.
    Swap = 8,
}

impl Wire for Kind {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&(*self as u8));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let code: u8 = reader.get()?;
        let kinds =
            [Self::Batch, Self::Restate, Self::Roll, Self::Trim, Self::Cut, Self::Delete, Self::Outline, Self::Swap];
        kinds.into_iter().find(|kind| *kind as u8 == code).ok_or(DecodeError::Invalid("a record is of no known kind"))
    }
}

/// What every record opens with.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head {
    pub(crate) kind: Kind,
    pub(crate) log: LogId,
    /// The log's record before this one.
    pub(crate) previous: Link,
}

stored!(Head { kind, log, previous });

pub(crate) struct Record {
    pub(crate) link: Link,
    pub(crate) head: Head,
    pub(crate) payload: Bytes,
}

impl Record {
    /// Reads the record at the start of `bytes`, which lie at `start`.
    pub(super) fn parse(bytes: &Bytes, start: Position) -> io::Result<Self> {
        let bad = |cause: &dyn fmt::Display| damage(format!("at {start}, {cause}"));
        let (record, _) = split_framed(bytes).map_err(|error| bad(&error))?;
        let mut reader = Reader::new(record);
        let head = reader.get().map_err(|error| bad(&error))?;
        let link = Link { start, len: (FRAME_BYTES + record.len()) as u32 };
        Ok(Self { link, head, payload: bytes.slice_ref(reader.rest()) })
    }
}
