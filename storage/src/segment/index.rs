//! A segment's sparse index: a file of marks, which serves lookups by offset, by time and by size alike.
//!
//! It is read with `pread`, which can refuse to wait where a mapping would fault. Each entry has a CRC, and any sound one
//! is a correct place to walk from, so a damaged or missing index costs only time.

use std::io::{self, ErrorKind};

use klamm_protocol::wire::{Reader, Writer};

use super::{Bound, Mark};
use crate::disk::Wait;
use crate::files::{FileName, Files};
use crate::format::FileKind;

const KIND: FileKind = FileKind::MARKS;
const MARK_BYTES: usize = 20;
const ENTRY_BYTES: usize = MARK_BYTES + size_of::<u32>();
/// How many entries one read takes.
const PAGE_ENTRIES: u32 = 128;

fn position_of(entry: u32) -> u64 {
    FileKind::HEADER_BYTES as u64 + u64::from(entry) * ENTRY_BYTES as u64
}

/// Writes `marks` after the `entries` that the index has.
pub(super) fn extend(files: &Files, name: FileName, entries: u32, marks: &[Mark]) -> io::Result<()> {
    let mut writer = Writer::with_capacity(marks.len() * ENTRY_BYTES);
    for mark in marks {
        let start = writer.as_bytes().len();
        writer.put(mark);
        writer.put(&crc32c::crc32c(&writer.as_bytes()[start..]));
    }
    match entries {
        0 => files.create(name)?.write_at(&[&KIND.header(), writer.as_bytes()], 0),
        _ => files.open(name, 0)?.write_at(&[writer.as_bytes()], position_of(entries)),
    }
}

fn decode(entry: &[u8; ENTRY_BYTES]) -> Option<Mark> {
    let (mark, crc) = entry.split_at(MARK_BYTES);
    (crc == crc32c::crc32c(mark).to_be_bytes()).then(|| Reader::new(mark).get().ok())?
}

/// The last entry within `bound`, in a segment that runs from `first` to `last`.
pub(super) fn search(
    files: &Files,
    (name, entries): (FileName, u32),
    (first, last): (Mark, Mark),
    bound: Bound,
    wait: Wait,
) -> io::Result<Option<Mark>> {
    let Some(file) = files.open_if_present(name)? else { return Ok(None) };
    // A truncated segment keeps the entries past its end.
    let within = |entry: &_| decode(entry).filter(|mark| mark.position <= last.position && bound.room(*mark) >= 0);
    let (mut low, mut high, mut found) = (0, entries, None);
    // Batches are mostly alike, so a guess in proportion usually hits the right page. If it misses, bisect.
    let (before, after) = (bound.room(first).max(0) as f64, -(bound.room(last) as f64));
    let mut guess = (f64::from(entries) * before / (before + after)) as u32;
    while low < high {
        let from = guess.saturating_sub(PAGE_ENTRIES / 2).min(high.saturating_sub(PAGE_ENTRIES)).max(low);
        let count = PAGE_ENTRIES.min(high - from);
        let page = match file.read_bytes(position_of(from), count as usize * ENTRY_BYTES, wait) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Default::default(),
            page => page?,
        };
        let page = page.as_chunks().0;
        let fitting = page.partition_point(|entry| within(entry).is_some());
        found = page[..fitting].last().and_then(within).or(found);
        match fitting as u32 {
            0 => high = from,
            all if all == count => low = from + count,
            _ => break,
        }
        guess = low.midpoint(high);
    }
    Ok(found)
}
