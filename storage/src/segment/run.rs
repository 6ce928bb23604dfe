//! Reading a run of batches, be it a segment's file or a shared log gathered in memory.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use klamm_protocol::Offset;
use klamm_protocol::records::{Batch, BatchError, BatchHeader};

use super::{Bound, Mark, Segment, index};
use crate::disk::{File, Wait};
use crate::files::{Files, Part, SegmentName};
use crate::format::damage;

/// Below this, copying a range costs less than a `sendfile` of its own.
const MIN_RANGE_BYTES: u32 = 16 << 10;
/// Covers the usual distance between two entries of an index.
const WINDOW_BYTES: u32 = 4096 + BatchHeader::LEN as u32;
const WARMING_BYTES: usize = 256 << 10;

/// Bytes of an open file. They never change, whatever happens to their log.
#[derive(Clone, Debug)]
pub struct FileRange {
    pub file: Arc<dyn File>,
    pub position: u64,
    pub len: usize,
}

/// Whole batches.
#[derive(Clone, Debug)]
pub enum Slice {
    Bytes(Bytes),
    File(FileRange),
}

impl Default for Slice {
    fn default() -> Self {
        Self::Bytes(Bytes::new())
    }
}

impl Slice {
    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.len(),
            Self::File(range) => range.len,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The batches in memory. For a file this may wait for the device.
    pub fn into_bytes(self) -> io::Result<Bytes> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::File(range) => range.file.read_bytes(range.position, range.len, Wait::Allowed),
        }
    }
}

/// Batches as they were at one moment. It needs no lock.
pub(crate) struct Run<'a> {
    pub(crate) first: Mark,
    pub(crate) last: Mark,
    source: Source<'a>,
}

enum Source<'a> {
    Memory(Bytes),
    File(SegmentFile<'a>),
}

struct SegmentFile<'a> {
    files: &'a Files,
    file: Arc<dyn File>,
    view: View,
    wait: Wait,
}

/// What a reader takes from a segment while it holds the log's lock.
pub(crate) struct View {
    pub(super) name: SegmentName,
    pub(super) segment: Segment,
    /// Marks that are known without reading the index.
    pub(super) marks: Vec<Mark>,
}

impl<'a> Run<'a> {
    /// `batches` hold the log from `offset` on.
    pub(crate) fn in_memory(batches: Bytes, offset: Offset) -> io::Result<Self> {
        let first = Mark::first(BatchHeader::parse(&batches).map_or(offset, |batch| batch.base_offset.min(offset)));
        let end = Mark { position: batches.len() as u32, ..first };
        let run = Self { first, last: end, source: Source::Memory(batches) };
        let last = run.walk(first).try_fold(first, |_, step| step.map(|(mark, batch)| mark.after(&batch)))?;
        Ok(Self { last, ..run })
    }

    pub(crate) fn open(files: &'a Files, view: View, wait: Wait) -> io::Result<Self> {
        let (first, last) = (Mark::first(view.segment.base), view.segment.end);
        let file = files.open(view.name.file(Part::Batches), last.position)?;
        Ok(Self { first, last, source: Source::File(SegmentFile { files, file, view, wait }) })
    }

    pub(crate) fn segment(&self) -> Option<SegmentName> {
        match &self.source {
            Source::Memory(_) => None,
            Source::File(source) => Some(source.view.name),
        }
    }

    /// The last boundary within `bound`, or else the first of all.
    pub(crate) fn seek(&self, bound: Bound) -> io::Result<Mark> {
        if bound.room(self.last) >= 0 {
            return Ok(self.last);
        }
        let near = self.near(bound)?;
        if bound.is_met_by(near) {
            return Ok(near);
        }
        for step in self.walk(near) {
            let (mark, batch) = step?;
            if bound.room(mark.after(&batch)) < 0 {
                return Ok(mark);
            }
        }
        Err(self.damage(self.last.position, "the batches end before their recorded offset or time"))
    }

    /// A boundary within `bound` that takes no walk to find.
    fn near(&self, bound: Bound) -> io::Result<Mark> {
        let Source::File(SegmentFile { files, view, wait, .. }) = &self.source else { return Ok(self.first) };
        let later = |one: Mark, other: Mark| if other.position > one.position { other } else { one };
        let known = view.marks.iter().copied().filter(|mark| bound.room(*mark) >= 0).fold(self.first, later);
        if bound.is_met_by(known) || known.position >= view.segment.indexed_bytes {
            return Ok(known);
        }
        let index = (view.name.file(Part::Index), view.segment.index_entries);
        Ok(index::search(files, index, (self.first, self.last), bound, *wait)?.into_iter().fold(known, later))
    }

    /// The header of each batch from `mark` on, with the boundary before it.
    pub(crate) fn walk(&self, mut mark: Mark) -> impl Iterator<Item = io::Result<(Mark, BatchHeader)>> {
        let (mut window, mut window_bytes) = (Bytes::new(), WINDOW_BYTES);
        let mut step = move |at: Mark| {
            if window.len() < BatchHeader::LEN {
                window = self.bytes(at.position, window_bytes.min(self.last.position - at.position))?;
            }
            let batch = BatchHeader::parse(&window).map_err(|error| self.damage(at.position, error))?;
            if !at.admits(&batch) || at.after(&batch).position > self.last.position {
                return Err(self.damage(at.position, "a batch has an impossible offset or length"));
            }
            window = window.slice(batch.size_bytes().min(window.len())..);
            window_bytes =
                if batch.size_bytes() < WINDOW_BYTES as usize { WINDOW_BYTES } else { BatchHeader::LEN as u32 };
            Ok((at, batch))
        };
        std::iter::from_fn(move || {
            let next = (mark.position < self.last.position).then(|| step(mark))?;
            mark = next.as_ref().map_or(self.last, |(at, batch)| at.after(batch));
            Some(next)
        })
    }

    /// The whole batch whose header was found at `mark`.
    pub(crate) fn batch(&self, mark: Mark, header: &BatchHeader) -> io::Result<Batch> {
        let mut bytes = self.bytes(mark.position, header.size_bytes() as u32)?;
        split_sound_batch(&mut bytes).map_err(|error| self.damage(mark.position, error))
    }

    /// The batches between two boundaries. Those of a file are in the page cache when this returns.
    pub(crate) fn slice(&self, from: Mark, to: Mark) -> io::Result<Slice> {
        let len = to.position - from.position;
        match &self.source {
            Source::Memory(_) => self.bytes(from.position, len).map(Slice::Bytes),
            Source::File(_) if len < MIN_RANGE_BYTES => self.checked_bytes(from, to).map(Slice::Bytes),
            Source::File(SegmentFile { file, wait, .. }) => {
                let range = FileRange { file: file.clone(), position: from.position.into(), len: len as usize };
                warm(&range, *wait).map(|()| Slice::File(range))
            }
        }
    }

    pub(crate) fn bytes(&self, position: u32, len: u32) -> io::Result<Bytes> {
        match &self.source {
            _ if len == 0 => Ok(Bytes::new()),
            Source::Memory(bytes) => Ok(bytes.slice(position as usize..(position + len) as usize)),
            Source::File(source) => source.file.read_bytes(position.into(), len as usize, source.wait),
        }
    }

    /// The CRC leaves out a batch's offset, so that is checked against its neighbours.
    fn checked_bytes(&self, from: Mark, to: Mark) -> io::Result<Bytes> {
        let bytes = self.bytes(from.position, to.position - from.position)?;
        let (mut rest, mut mark) = (bytes.clone(), from);
        while !rest.is_empty() {
            let batch = split_sound_batch(&mut rest).map_err(|error| self.damage(mark.position, error))?.header;
            if !mark.admits(&batch) || batch.end_offset() > to.offset {
                return Err(self.damage(mark.position, "a batch has an impossible offset"));
            }
            mark = mark.after(&batch);
        }
        Ok(bytes)
    }

    fn damage(&self, position: u32, cause: impl std::fmt::Display) -> io::Error {
        match self.segment() {
            Some(segment) => damage(format!("at byte {position} of {}, {cause}", segment.file(Part::Batches))),
            None => damage(format!("in the shared files, {cause}")),
        }
    }
}

/// Takes the first batch off `bytes`, if it passes its CRC.
pub(crate) fn split_sound_batch(bytes: &mut Bytes) -> Result<Batch, BatchError> {
    let batch = Batch::split_from(bytes)?;
    batch.verify_crc().map(|()| batch)
}

/// Sees to it that sending a range does not wait for the device.
fn warm(range: &FileRange, wait: Wait) -> io::Result<()> {
    match wait {
        Wait::Never if range.file.is_cached(range.position, range.len as u64) => Ok(()),
        Wait::Never => Err(io::ErrorKind::WouldBlock.into()),
        Wait::Allowed => {
            let mut scratch = vec![0; WARMING_BYTES.min(range.len)];
            (0..range.len).step_by(WARMING_BYTES).try_for_each(|done| {
                let len = WARMING_BYTES.min(range.len - done);
                range.file.read_at(&mut scratch[..len], range.position + done as u64, wait)
            })
        }
    }
}
