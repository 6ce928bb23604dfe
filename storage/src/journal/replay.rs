//! Reading the shared files from a checkpoint on, and cutting them at the first bad record.

use std::io;
use std::ops::Range;

use bytes::{Buf, Bytes};
use klamm_protocol::wire::Reader;

use super::{Head, Journal, KIND, PREAMBLE_BYTES, Position, Record, preamble};
use crate::disk::Wait;
use crate::files::{Aside, FileName};
use crate::format::{FRAME_BYTES, HeaderError, damage, framed_len, split_framed};
use crate::{Error, LogId};

pub(crate) enum Event {
    Record(Record),
    /// A record that had been synced is bad. Its bytes name this log, though they may be wrong about that too.
    Damaged(LogId, Position),
}

/// What a replay found.
pub(crate) struct Replay {
    synced: Position,
    end: Position,
    /// Bad bytes before `synced`, which were passed over.
    skipped: Vec<(FileName, Range<u64>)>,
    /// Whether the file of `end` goes on past it.
    has_tail: bool,
}

impl Replay {
    pub(crate) fn met_damage(&self) -> bool {
        !self.skipped.is_empty()
    }

    /// Whether the shared files among `names` hold anything that was not replayed.
    pub(crate) fn lost_records(&self, names: &[String]) -> bool {
        let has_later_file = names.iter().any(|name| FileName::parse_shared(name) > Some(self.end.file));
        self.met_damage() || self.has_tail || has_later_file
    }
}

impl Journal {
    /// Shows `apply` the records from `start` on, and changes no file. All before `synced` are known to have been whole.
    pub(crate) fn replay(
        &self,
        start: Position,
        synced: Position,
        mut apply: impl FnMut(Event) -> io::Result<()>,
    ) -> io::Result<Replay> {
        self.read_preamble(start.file)?;
        let mut replay = Replay { synced, end: start, skipped: Vec::new(), has_tail: false };
        loop {
            let mut rest = self.read_rest(replay.end)?;
            while let Ok(record) = Record::parse(&rest, replay.end) {
                rest.advance(record.link.len as usize);
                replay.end = record.link.end();
                apply(Event::Record(record))?;
            }
            let Position { file, byte } = replay.end;
            if self.read_preamble(file + 1)? == preamble(byte) {
                replay.end = Position { file: file + 1, byte: PREAMBLE_BYTES };
            } else if replay.end < synced {
                if let Some(head) = rest.get(FRAME_BYTES..).and_then(|bytes| Reader::new(bytes).get::<Head>().ok()) {
                    apply(Event::Damaged(head.log, replay.end))?;
                }
                let next = after_bad_record(&rest, replay.end).min(synced);
                let len = if next.file == file { rest.len().min((next.byte - byte) as usize) } else { rest.len() };
                replay.skipped.push((replay.end.name(), byte.into()..u64::from(byte) + len as u64));
                replay.end = next;
            } else {
                return Ok(Replay { has_tail: !rest.is_empty(), ..replay });
            }
        }
    }

    /// Sets aside what `replay` could not use, and takes appends from there.
    pub(crate) fn resume(&self, replay: &Replay, names: &[String], aside: &Aside) -> Result<(), Error> {
        for (name, range) in &replay.skipped {
            tracing::error!("{name} is damaged at byte {}, which had been synced", range.start);
            if let Some(file) = self.files.open_if_present(*name)? {
                aside.copy(*name, &*file, range.clone(), "synced records are damaged")?;
            }
        }
        let (mut tail, end) = (self.tail.lock(), replay.end);
        for number in names.iter().filter_map(|name| FileName::parse_shared(name)) {
            let name = FileName::Shared(number);
            let file = self.files.open(name, 0)?;
            let size = file.size()?;
            if number < end.file {
                tail.sealed.insert(number, size);
            } else if number > end.file {
                aside.take(name, "the shared file before it is incomplete")?;
            } else if size >= end.byte.into() {
                aside.cut(name, end.byte, "a record is torn or damaged")?;
                tail.file = Some(file);
            }
        }
        tail.end = end;
        drop(tail);
        *self.synced.lock() = replay.synced;
        Ok(())
    }

    fn read_rest(&self, from: Position) -> io::Result<Bytes> {
        self.read_up_to(from, u64::MAX)
    }

    /// Fails only for a file of a newer format.
    fn read_preamble(&self, file: u32) -> io::Result<Bytes> {
        let start = Position { file, byte: 0 };
        let bytes = self.read_up_to(start, PREAMBLE_BYTES.into())?;
        match KIND.strip_header(&bytes) {
            Err(newer @ HeaderError::Newer { .. }) => Err(damage(format!("{}: {newer}", start.name()))),
            _ => Ok(bytes),
        }
    }

    fn read_up_to(&self, from: Position, max_bytes: u64) -> io::Result<Bytes> {
        let Some(file) = self.files.open_if_present(from.name())? else { return Ok(Bytes::new()) };
        match file.size()?.saturating_sub(from.byte.into()).min(max_bytes) {
            0 => Ok(Bytes::new()),
            len => file.read_bytes(from.byte.into(), len as usize, Wait::Allowed),
        }
    }
}

/// Where reading can go on: after the bad record if its length leads to a good one, and otherwise in the next file.
fn after_bad_record(rest: &[u8], at: Position) -> Position {
    let leads_on = |len: &usize| rest.get(*len..).is_some_and(|next| next.is_empty() || split_framed(next).is_ok());
    match framed_len(rest).filter(leads_on) {
        Some(len) => Position { byte: at.byte + len as u32, ..at },
        None => Position { file: at.file + 1, byte: PREAMBLE_BYTES },
    }
}
