//! Reading a run of batches, be it a segment's file or a shared log gathered in memory.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use klamm_protocol::Offset;
use klamm_protocol::records::{Batch, BatchError, BatchHeader};

use super::{Bound, Mark, Outline, Segment, index};
use crate::disk::{File, Wait};
use crate::files::{Files, Part, SegmentName};
use crate::format::damage;

/// Below this, copying a range costs less than a `sendfile` of its own.
const MIN_RANGE_BYTES: u32 = 16 << 10;
/// Covers the usual distance between two entries of an index.
const WINDOW_BYTES: u32 = 4096 + BatchHeader::LEN as u32;
const CHECK_BYTES: u32 = 256 << 10;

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
    pub(super) outline: Outline,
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
            self.check_header(at, &batch)?;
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

    /// Each batch from `mark` on, checked, and read together with its neighbours.
    pub(crate) fn batches(&self, mut mark: Mark) -> impl Iterator<Item = io::Result<Batch>> {
        let mut window = Bytes::new();
        let mut step = move |at: Mark| {
            if !BatchHeader::parse(&window).is_ok_and(|batch| batch.size_bytes() <= window.len()) {
                window = self.whole_batch_and_more(at, self.last)?;
            }
            let batch = split_sound_batch(&mut window).map_err(|error| self.damage(at.position, error))?;
            self.check_header(at, &batch.header)?;
            let after = at.after(&batch.header);
            if after.position == self.last.position {
                self.check_arrival(after, self.last)?;
            }
            Ok(batch)
        };
        std::iter::from_fn(move || {
            let next = (mark.position < self.last.position).then(|| step(mark))?;
            mark = next.as_ref().map_or(self.last, |batch: &Batch| mark.after(&batch.header));
            Some(next)
        })
    }

    /// The whole batch whose header was found at `mark`.
    pub(crate) fn batch(&self, mark: Mark, header: &BatchHeader) -> io::Result<Batch> {
        let mut bytes = self.bytes(mark.position, header.size_bytes() as u32)?;
        split_sound_batch(&mut bytes).map_err(|error| self.damage(mark.position, error))
    }

    /// The batches between two boundaries. Those of a file are in the page cache when this returns. They go unchecked
    /// only if they were there already, and this process has written or checked them.
    pub(crate) fn slice(&self, from: Mark, to: Mark) -> io::Result<Slice> {
        let backwards = || self.damage(from.position, "the index disagrees with the batches");
        let len = to.position.checked_sub(from.position).ok_or_else(backwards)?;
        let Source::File(SegmentFile { file, view, wait, .. }) = &self.source else {
            return self.bytes(from.position, len).map(Slice::Bytes);
        };
        if len < MIN_RANGE_BYTES {
            let bytes = self.bytes(from.position, len)?;
            self.check_arrival(self.check_whole_batches(from, bytes.clone())?, to)?;
            return Ok(Slice::Bytes(bytes));
        }
        match wait {
            Wait::Allowed => self.check(from, to)?,
            Wait::Never if view.segment.vouches_for(from, to) && file.is_cached(from.position.into(), len.into()) => {}
            Wait::Never => return Err(io::ErrorKind::WouldBlock.into()),
        }
        Ok(Slice::File(FileRange { file: file.clone(), position: from.position.into(), len: len as usize }))
    }

    pub(crate) fn bytes(&self, position: u32, len: u32) -> io::Result<Bytes> {
        match &self.source {
            _ if len == 0 => Ok(Bytes::new()),
            Source::Memory(bytes) => Ok(bytes.slice(position as usize..(position + len) as usize)),
            Source::File(source) => source.file.read_bytes(position.into(), len as usize, source.wait),
        }
    }

    /// Reads and checks the batches between two boundaries, a few at a time.
    fn check(&self, mut mark: Mark, to: Mark) -> io::Result<()> {
        while mark.position < to.position {
            mark = self.check_whole_batches(mark, self.whole_batch_and_more(mark, to)?)?;
        }
        self.check_arrival(mark, to)
    }

    fn whole_batch_and_more(&self, from: Mark, to: Mark) -> io::Result<Bytes> {
        let first_bytes = self.walk(from).next().transpose()?.map_or(0, |(_, batch)| batch.size_bytes() as u32);
        self.bytes(from.position, CHECK_BYTES.min(to.position - from.position).max(first_bytes))
    }

    /// Returns the boundary after the last whole batch of `bytes`, which lie at `mark`.
    fn check_whole_batches(&self, mut mark: Mark, mut bytes: Bytes) -> io::Result<Mark> {
        loop {
            let batch = match split_sound_batch(&mut bytes) {
                Err(BatchError::Truncated) => return Ok(mark),
                batch => batch.map_err(|error| self.damage(mark.position, error))?.header,
            };
            self.check_header(mark, &batch)?;
            mark = mark.after(&batch);
        }
    }

    fn check_arrival(&self, reached: Mark, to: Mark) -> io::Result<()> {
        if reached == to { Ok(()) } else { Err(self.damage(reached.position, "a batch has a wrong offset or length")) }
    }

    fn check_header(&self, at: Mark, batch: &BatchHeader) -> io::Result<()> {
        let after = at.after(batch);
        let is_admitted = match &self.source {
            // The shared files have a CRC of their own, which leaves nothing out.
            Source::Memory(_) => at.admits(batch),
            Source::File(source) => source.view.outline.admits(at, batch) && after.offset <= self.last.offset,
        };
        if is_admitted && after.position <= self.last.position {
            return Ok(());
        }
        Err(self.damage(at.position, "a batch has an impossible offset, length or leader epoch"))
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
