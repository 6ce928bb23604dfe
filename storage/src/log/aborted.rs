//! The index of a log's aborted transactions.
//!
//! Those since the last roll are in memory. A roll moves them to a file of the segment that it begins, which every
//! segment with their records is dropped before.

use std::io;
use std::ops::Range;

use klamm_protocol::Offset;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};

use super::producers::Ended;
use crate::LogId;
use crate::disk::Wait;
use crate::files::{Files, Part, SegmentName};
use crate::format::{FileKind, damage, stored};

const KIND: FileKind = FileKind::ABORTED;

/// So many end a segment. This bounds a log's memory, and what a fetch reads of one file.
const MAX_RECENT: usize = 4096;

#[derive(Clone, Debug, Default)]
pub(super) struct Aborted {
    /// Both in the order of their markers.
    saved: Vec<Saved>,
    recent: Vec<Ended>,
}

/// The file of one segment. All its markers lie before that segment's base.
#[derive(Clone, Copy, Debug)]
struct Saved {
    serial: u64,
    base: Offset,
    /// None of its transactions began earlier.
    first: Offset,
    /// Those with an earlier marker no longer count.
    from: Offset,
}

stored!(Saved { serial, base, first, from });

impl Aborted {
    pub(super) fn push(&mut self, ended: Ended) {
        self.recent.push(ended);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.saved.is_empty() && self.recent.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.recent.len() >= MAX_RECENT
    }

    /// Writes the recent ones for a segment that is about to begin.
    pub(super) fn save(&self, files: &Files, segment: SegmentName) -> io::Result<()> {
        if self.recent.is_empty() {
            return Ok(());
        }
        let mut writer = Writer::new();
        writer.put(&self.recent);
        files.create(segment.file(Part::Aborted))?.write_at(&[&KIND.enclose(writer.as_bytes())], 0)
    }

    /// Follows [`Self::save`], once the segment has begun.
    pub(super) fn note_saved(&mut self, SegmentName { serial, base, .. }: SegmentName) {
        if let Some(first) = std::mem::take(&mut self.recent).iter().map(|ended| ended.first).min() {
            self.saved.push(Saved { serial, base, first, from: Offset(0) });
        }
    }

    /// Forgets those whose marker lies before `offset`, since none of their records is left.
    pub(super) fn forget_before(&mut self, offset: Offset) {
        self.saved.retain(|saved| saved.base > offset);
        self.saved.iter_mut().for_each(|saved| saved.from = saved.from.max(offset));
        self.recent.retain(|ended| ended.marker >= offset);
    }

    /// The part of the index that may concern `range`, which stays true of the log as it is now.
    pub(super) fn around(&self, range: Range<Offset>) -> Self {
        let saved = &self.saved[self.saved.partition_point(|saved| saved.base <= range.start)..];
        let recent = &self.recent[self.recent.partition_point(|ended| ended.marker < range.start)..];
        Self {
            saved: saved.iter().copied().filter(|saved| saved.first < range.end).collect(),
            recent: recent.iter().copied().filter(|ended| ended.first < range.end).collect(),
        }
    }

    /// Those that overlap `range`, in the order of their markers.
    pub(super) fn find(&self, files: &Files, log: LogId, range: Range<Offset>, wait: Wait) -> io::Result<Vec<Ended>> {
        let mut found = Vec::new();
        let overlaps = |ended: &Ended| ended.first < range.end && ended.marker >= range.start;
        for saved in self.saved.iter().filter(|saved| saved.first < range.end && saved.base > range.start) {
            found.extend(saved.load(files, log, wait)?.filter(overlaps));
        }
        found.extend(self.recent.iter().copied().filter(overlaps));
        Ok(found)
    }

    /// The index after a truncation to `end`, which takes the segments from there on, and their files.
    pub(super) fn cut(&self, files: &Files, log: LogId, end: Offset) -> io::Result<Self> {
        let (kept, lost) = self.saved.split_at(self.saved.partition_point(|saved| saved.base < end));
        let mut recent = Vec::new();
        for saved in lost.iter().filter(|saved| saved.first < end) {
            recent.extend(saved.load(files, log, Wait::Allowed)?.filter(|ended| ended.marker < end));
        }
        recent.extend(self.recent.iter().filter(|ended| ended.marker < end));
        Ok(Self { saved: kept.to_vec(), recent })
    }
}

impl Wire for Aborted {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.saved);
        writer.put(&self.recent);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self { saved: reader.get()?, recent: reader.get()? })
    }
}

impl Saved {
    fn load(self, files: &Files, log: LogId, wait: Wait) -> io::Result<impl Iterator<Item = Ended> + use<>> {
        let name = SegmentName { log, base: self.base, serial: self.serial }.file(Part::Aborted);
        let file = files.open(name, 0)?;
        let bytes = file.read_bytes(0, file.size()? as usize, wait)?;
        let all = KIND.disclose(&bytes).and_then(|record| Reader::new(record).get::<Vec<Ended>>().map_err(damage));
        let all = all.map_err(|cause| damage(format!("{name}: {cause}")))?;
        Ok(all.into_iter().filter(move |ended| ended.marker >= self.from))
    }
}
