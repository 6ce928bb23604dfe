//! The segments of a log that has files of its own.

mod draft;
mod index;
mod mark;
mod outline;
mod run;

use std::ops::Range;

use klamm_protocol::records::BatchHeader;
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{Offset, Timestamp};

use crate::files::{Files, Part, SegmentName};
use crate::format::stored;
use crate::id::scatter;
use crate::{LogConfig, LogId};
pub(crate) use draft::Draft;
pub(crate) use mark::{Bound, Mark};
pub(crate) use outline::Outline;
pub use run::{FileRange, Slice};
pub(crate) use run::{Run, View, split_sound_batch};

/// Marks stay in memory until they span this much, so a smaller segment has no index file. A roll or a restart drops
/// them, which makes this also the longest walk of a lookup.
const MAX_UNINDEXED_BYTES: u32 = 256 << 10;
const MAX_PENDING_MARKS: usize = 64;
/// The size of an entry in Kafka's offset index, by which `segment.index.bytes` counts.
const KAFKA_INDEX_ENTRY_BYTES: u32 = 8;
const MAX_SEGMENT_BYTES: u32 = i32::MAX as u32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    pub(crate) serial: u64,
    /// Where the log ended when this segment began.
    pub(crate) base: Offset,
    /// After a truncation the file goes on past this, since its bytes may be on their way to a reader.
    pub(crate) end: Mark,
    /// The timestamp of the first batch.
    first_timestamp: Timestamp,
    created: Timestamp,
    written: Timestamp,
    index_entries: u32,
    /// The position in the last entry of the index file.
    indexed_bytes: u32,
    /// The size at which all the segment's files were last synced. Even an empty segment has its producers to sync.
    settled_bytes: Option<u32>,
    /// The positions, from and to, of the batches that this process has neither written nor checked.
    unchecked: (u32, u32),
}

stored!(
    Segment { serial, base, end, first_timestamp, created, written, index_entries, indexed_bytes } if is_sound
        ..Self::new(0, Offset(0), Timestamp::NONE)
);

impl Segment {
    fn new(serial: u64, base: Offset, now: Timestamp) -> Self {
        Self {
            serial,
            base,
            end: Mark::first(base),
            first_timestamp: Timestamp::NONE,
            created: now,
            written: now,
            index_entries: 0,
            indexed_bytes: 0,
            settled_bytes: None,
            unchecked: (0, 0),
        }
    }

    fn is_sound(&self) -> bool {
        [Offset(0), self.base, self.end.offset].is_sorted()
            && self.index_entries <= self.indexed_bytes / BatchHeader::LEN as u32
    }

    pub(crate) fn name(&self, log: LogId) -> SegmentName {
        SegmentName { log, base: self.base, serial: self.serial }
    }

    pub(crate) fn is_settled(&self) -> bool {
        self.settled_bytes >= Some(self.end.position)
    }

    /// The time from which retention counts.
    pub(crate) fn newest(&self) -> Timestamp {
        self.end.max_timestamp.known().unwrap_or(self.written)
    }

    /// The time from which `max.compaction.lag.ms` counts.
    pub(crate) fn oldest(&self) -> Timestamp {
        self.first_timestamp.known().unwrap_or(self.created)
    }

    /// A segment that an earlier process wrote and synced.
    pub(crate) fn recovered(self) -> Self {
        Self { settled_bytes: Some(self.end.position), unchecked: (0, self.end.position), ..self }
    }

    /// Whether the batches between two boundaries can be sent without a look at them.
    fn vouches_for(&self, from: Mark, to: Mark) -> bool {
        from.position.max(self.unchecked.0) >= to.position.min(self.unchecked.1)
    }

    fn age_ms(&self, next: &BatchHeader, now: Timestamp) -> i64 {
        self.first_timestamp.known().map_or(now - self.created, |first| next.max_timestamp - first)
    }
}

/// A log's segments, oldest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Segments {
    list: Vec<Segment>,
    size_bytes: u64,
    /// Present while the last segment takes appends.
    active: Option<Active>,
    /// The serial of a segment, and where in it the last read stopped, which is where the next is likely to begin.
    last_read: Option<(u64, Mark)>,
}

#[derive(Clone, Debug, Default)]
struct Active {
    /// Entries that the index file does not have yet.
    pending: Vec<Mark>,
    before_last_batch: Option<Mark>,
    written_back_bytes: u32,
}

impl Segments {
    pub(crate) fn list(&self) -> &[Segment] {
        &self.list
    }

    pub(crate) fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    pub(crate) fn active(&self) -> Option<&Segment> {
        self.active.as_ref().and(self.list.last())
    }

    /// The segment that `batch` goes into, unless it needs a new one.
    pub(crate) fn room_for(&self, batch: &BatchHeader, config: &LogConfig, now: Timestamp) -> Option<&Segment> {
        let (segment, active) = self.list.last().zip(self.active.as_ref())?;
        let jitter_ms = match config.segment_jitter_ms.min(config.segment_ms) {
            ..=0 => 0,
            bound => scatter(&segment.serial.to_be_bytes(), bound as u64) as i64,
        };
        let fits = segment.end.after(batch).position <= config.segment_bytes.min(MAX_SEGMENT_BYTES)
            && segment.age_ms(batch, now) <= config.segment_ms - jitter_ms
            && segment.index_entries + (active.pending.len() as u32)
                < (config.segment_index_bytes / KAFKA_INDEX_ENTRY_BYTES).max(1);
        (fits || segment.end.position == 0).then_some(segment)
    }

    pub(crate) fn roll(&mut self, name: SegmentName, now: Timestamp) {
        if self.list.is_empty() {
            // Most logs never get a second segment.
            self.list.reserve_exact(1);
        }
        self.list.push(Segment::new(name.serial, name.base, now));
        self.active = Some(Active::default());
    }

    /// Takes account of a batch that has been written to the active segment.
    pub(crate) fn note(&mut self, files: &Files, log: LogId, batch: &BatchHeader, config: &LogConfig, now: Timestamp) {
        let (segment, active) = self.list.last_mut().zip(self.active.as_mut()).expect("a segment is active");
        let before = segment.end;
        if before.position == 0 {
            segment.first_timestamp = batch.max_timestamp;
        }
        (segment.end, segment.written, active.before_last_batch) = (before.after(batch), now, Some(before));
        self.size_bytes += batch.size_bytes() as u64;

        let marked_bytes = active.pending.last().map_or(segment.indexed_bytes, |mark| mark.position);
        if segment.end.position - marked_bytes <= config.index_interval_bytes {
            return;
        }
        active.pending.push(segment.end);
        if segment.end.position - segment.indexed_bytes >= MAX_UNINDEXED_BYTES
            || active.pending.len() >= MAX_PENDING_MARKS
        {
            // The batch is stored, and lookups are right without these entries.
            if index::extend(files, segment.name(log).file(Part::Index), segment.index_entries, &active.pending).is_ok()
            {
                segment.index_entries += active.pending.len() as u32;
                segment.indexed_bytes = segment.end.position;
            }
            active.pending.clear();
        }
    }

    /// The bytes of the active segment that are due for write-back, in whole steps, and so in whole pages.
    pub(crate) fn take_write_back(&mut self, step_bytes: u32) -> Option<Range<u32>> {
        let (segment, active) = self.list.last().zip(self.active.as_mut())?;
        let due = active.written_back_bytes..segment.end.position - segment.end.position.checked_rem(step_bytes)?;
        active.written_back_bytes = due.end;
        (!due.is_empty()).then_some(due)
    }

    /// The segments that end after `offset`.
    pub(crate) fn after(&self, offset: Offset) -> &[Segment] {
        &self.list[self.list.partition_point(|segment| segment.end.offset <= offset)..]
    }

    /// The segment that holds `offset`, or the first batch after it.
    pub(crate) fn view(&self, log: LogId, offset: Offset, outline: Outline) -> Option<View> {
        let (&segment, later) = self.after(offset).split_first()?;
        let last_read = self.last_read.filter(|(serial, _)| *serial == segment.serial).map(|(_, mark)| mark);
        let mut marks: Vec<Mark> = last_read.into_iter().collect();
        if let Some(active) = self.active.as_ref().filter(|_| later.is_empty()) {
            marks.extend(active.pending.iter().chain(&active.before_last_batch));
        }
        marks.retain(|mark| mark.position <= segment.end.position);
        Some(View { name: segment.name(log), segment, marks, outline })
    }

    /// Takes note that the batches between two boundaries were read, and are sound.
    pub(crate) fn note_read(&mut self, name: SegmentName, read: Range<Mark>) {
        self.last_read = Some((name.serial, read.end));
        if let Some(segment) = self.find(name).filter(|segment| read.start.position <= segment.unchecked.0) {
            segment.unchecked.0 = segment.unchecked.0.max(read.end.position);
        }
    }

    pub(crate) fn note_settled(&mut self, name: SegmentName, size_bytes: u32) {
        if let Some(segment) = self.find(name) {
            segment.settled_bytes = segment.settled_bytes.max(Some(size_bytes));
        }
    }

    /// Drops the segments that lie wholly before `start`.
    pub(crate) fn trim(&mut self, log: LogId, start: Offset) -> Vec<SegmentName> {
        self.drop(log, 0..self.list.len() - self.after(start).len())
    }

    /// Drops all after a boundary that was found in the segments, or everything. No segment stays active.
    pub(crate) fn cut(&mut self, log: LogId, at: Option<Mark>) -> Vec<SegmentName> {
        let mut kept = at.map_or(0, |mark| self.list.len() - self.after(mark.offset).len());
        if let Some((mark, segment)) = at.filter(|mark| mark.position > 0).zip(self.list.get_mut(kept)) {
            self.size_bytes = self.size_bytes - u64::from(segment.end.position) + u64::from(mark.position);
            segment.end = mark;
            kept += 1;
        }
        self.active = None;
        self.drop(log, kept..self.list.len())
    }

    /// An empty segment shares its base with the next.
    fn find(&mut self, name: SegmentName) -> Option<&mut Segment> {
        let from = self.list.partition_point(|segment| segment.base < name.base);
        let mut alike = self.list[from..].iter_mut().take_while(|segment| segment.base == name.base);
        alike.find(|segment| segment.serial == name.serial)
    }

    fn drop(&mut self, log: LogId, range: Range<usize>) -> Vec<SegmentName> {
        self.size_bytes -= total_bytes(&self.list[range.clone()]);
        let dropped = self.list.drain(range).map(|segment| segment.name(log)).collect();
        self.active.take_if(|_| self.list.is_empty());
        dropped
    }
}

fn total_bytes(segments: &[Segment]) -> u64 {
    segments.iter().map(|segment| u64::from(segment.end.position)).sum()
}

/// Segments are stored only once they are synced.
impl Wire for Segments {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&self.list);
        writer.put(&self.active.is_some());
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let mut list: Vec<Segment> = reader.get()?;
        list.iter_mut().for_each(|segment| *segment = segment.recovered());
        let is_active: bool = reader.get()?;
        let active = list.last().filter(|_| is_active);
        let is_unsound = |segment: &Segment| segment.indexed_bytes > segment.end.position;
        if active.is_some_and(is_unsound) || !list.is_sorted_by(|one, next| one.end.offset <= next.base) {
            return Err(DecodeError::Invalid("a log's segments overlap, or one is shorter than its index"));
        }
        let active = active.map(|segment| Active { written_back_bytes: segment.end.position, ..Active::default() });
        Ok(Self { size_bytes: total_bytes(&list), list, active, last_read: None })
    }
}
