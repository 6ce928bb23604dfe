//! The files of checkpoints: a base that lists every log, and then deltas that list those that changed.

use std::io;

use klamm_protocol::wire::{DecodeError, Reader, Writer};

use crate::DataDir;
use crate::disk::{File, Wait};
use crate::format::{FRAME_BYTES, FileKind, FrameError, damage, frame, framed_len, split_framed, stored};
use crate::journal::Position;

const KIND: FileKind = FileKind::CHECKPOINT;
pub(super) const PREFIX: &str = "checkpoint-";
const CHUNK_BYTES: usize = 256 << 10;
/// The first byte of each record.
const LOGS: u8 = 1;
const TRAILER: u8 = 2;

/// What a checkpoint says of the store as a whole. It comes last, and so shows that the file is whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Trailer {
    /// The checkpoint covers every record before this, and some after it.
    pub(super) replay_from: Position,
    pub(super) synced: Position,
    /// Every segment with a lower serial is either in the checkpoint or dropped.
    pub(super) next_serial: u64,
}

stored!(Trailer { replay_from, synced, next_serial } if is_sound);

impl Trailer {
    fn is_sound(self) -> bool {
        self.replay_from <= self.synced && i64::try_from(self.next_serial).is_ok()
    }
}

/// The checkpoints on disk.
#[derive(Default)]
pub(super) struct Series {
    pub(super) trailer: Trailer,
    /// That of the newest file. The first is 1.
    pub(super) number: u64,
    pub(super) base_bytes: u64,
    pub(super) delta_bytes: u64,
    pub(super) deltas: u64,
}

pub(super) fn name(number: u64, is_base: bool) -> String {
    format!("{PREFIX}{number:010}.{}", if is_base { "base" } else { "delta" })
}

fn parse_name(name: &str) -> Option<(u64, bool)> {
    let (number, extension) = name.strip_prefix(PREFIX)?.split_once('.')?;
    ["base", "delta"].contains(&extension).then_some((number.parse().ok()?, extension == "base"))
}

impl Series {
    /// Shows `entry` the logs of the newest base among `names`, and then those of each later delta. It is told
    /// which are the base's.
    pub(super) fn load(
        dir: &DataDir,
        names: &[String],
        mut entry: impl FnMut(&mut Reader<'_>, bool) -> Result<(), DecodeError>,
    ) -> io::Result<Self> {
        let found: Vec<(u64, bool)> = names.iter().filter_map(|name| parse_name(name)).collect();
        let base = found.iter().filter(|(_, is_base)| *is_base).map(|(number, _)| *number).max().unwrap_or(1);
        let mut series = Self::default();
        for number in base..=found.iter().map(|(number, _)| *number).max().unwrap_or(0) {
            let name = name(number, number == base);
            let file = dir.open_file(&name)?.ok_or_else(|| damage(format!("{name} is missing")))?;
            let trailer = read(&*file, &mut |reader| entry(reader, number == base))
                .map_err(|error| io::Error::new(error.kind(), format!("{name}: {error}")));
            series.add(number, number == base, file.size()?, trailer?);
        }
        Ok(series)
    }

    pub(super) fn add(&mut self, number: u64, is_base: bool, size_bytes: u64, trailer: Trailer) {
        *self = match is_base {
            true => Self { trailer, number, base_bytes: size_bytes, delta_bytes: 0, deltas: 0 },
            false => {
                Self { trailer, number, delta_bytes: self.delta_bytes + size_bytes, deltas: self.deltas + 1, ..*self }
            }
        };
    }
}

fn read(file: &dyn File, entry: &mut impl FnMut(&mut Reader<'_>) -> Result<(), DecodeError>) -> io::Result<Trailer> {
    let size = file.size()?;
    let read_up_to =
        |position, len: usize| file.read_bytes(position, len.min((size - position) as usize), Wait::Allowed);
    KIND.strip_header(&read_up_to(0, FileKind::HEADER_BYTES)?)?;
    let mut position = FileKind::HEADER_BYTES as u64;
    loop {
        let len = framed_len(&read_up_to(position, FRAME_BYTES)?).ok_or(FrameError::Short)?;
        let framed = read_up_to(position, len)?;
        let mut reader = Reader::new(split_framed(&framed)?.0);
        if reader.get::<u8>().map_err(damage)? == TRAILER {
            return reader.get().map_err(damage);
        }
        while !reader.rest().is_empty() {
            entry(&mut reader).map_err(damage)?;
        }
        position += len as u64;
    }
}

/// A checkpoint that is being written, a chunk at a time.
pub(super) struct Draft<'a> {
    file: &'a dyn File,
    size_bytes: u64,
    chunk: Writer,
}

impl<'a> Draft<'a> {
    pub(super) fn begin(file: &'a dyn File) -> io::Result<Self> {
        file.write_at(&[&KIND.header()], 0)?;
        Ok(Self { file, size_bytes: FileKind::HEADER_BYTES as u64, chunk: Writer::new() })
    }

    /// Where to write the next log's entry.
    pub(super) fn entry(&mut self) -> io::Result<&mut Writer> {
        if self.chunk.as_bytes().len() >= CHUNK_BYTES {
            self.write_chunk(LOGS)?;
        }
        Ok(&mut self.chunk)
    }

    /// Returns the size of the file.
    pub(super) fn finish(mut self, trailer: &Trailer) -> io::Result<u64> {
        self.write_chunk(LOGS)?;
        self.chunk.put(trailer);
        self.write_chunk(TRAILER)?;
        Ok(self.size_bytes)
    }

    fn write_chunk(&mut self, kind: u8) -> io::Result<()> {
        let chunk = std::mem::take(&mut self.chunk).into_bytes();
        self.file.write_at(&[&frame(&[&[kind], &chunk]), &[kind], &chunk], self.size_bytes)?;
        self.size_bytes += (FRAME_BYTES + 1 + chunk.len()) as u64;
        Ok(())
    }
}
