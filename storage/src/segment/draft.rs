//! Writing a segment beside a log, and putting it in the place of others.

use std::ops::RangeInclusive;
use std::sync::Arc;

use klamm_protocol::Timestamp;
use klamm_protocol::records::Batch;

use super::{MAX_SEGMENT_BYTES, Segment, Segments};
use crate::disk::File;
use crate::files::{Files, Part, SegmentName};
use crate::{Error, LogConfig, LogId, StoreConfig};

const WRITE_BYTES: usize = 256 << 10;
/// A draft takes in the next segment whatever its size, while it has less than this share of `segment.bytes`.
const SMALL_SHARE: u32 = 8;
/// Under retention by time, a draft spans this share of `retention.ms` at most, or `segment.ms` if that is more.
const RETENTION_SHARE: i64 = 8;

/// A segment that no log has yet.
pub(crate) struct Draft<'a> {
    files: &'a Files,
    store: &'a StoreConfig,
    config: &'a LogConfig,
    name: SegmentName,
    file: Arc<dyn File>,
    /// Just this one, as the active segment.
    segments: Segments,
    unwritten: Vec<u8>,
    written_bytes: u64,
}

impl<'a> Draft<'a> {
    pub(crate) fn begin(
        files: &'a Files,
        store: &'a StoreConfig,
        config: &'a LogConfig,
        name: SegmentName,
    ) -> Result<Self, Error> {
        let (file, mut segments) = (files.create(name.file(Part::Batches))?, Segments::default());
        segments.roll(name, Timestamp::NONE);
        Ok(Self { files, store, config, name, file, segments, unwritten: Vec::new(), written_bytes: 0 })
    }

    /// Whether it can take what is left of `source`. Retention would never reach a segment that kept gaining records.
    pub(crate) fn has_room_for(&self, source: &Segment) -> bool {
        let (config, draft) = (self.config, self.segment());
        let (size_bytes, merged_bytes) = (draft.end.position, draft.end.position.saturating_add(source.end.position));
        let fits = merged_bytes <= config.segment_bytes || size_bytes < config.segment_bytes / SMALL_SHARE;
        let max_span_ms = match config.retention_ms.filter(|_| config.delete) {
            Some(retention_ms) => config.segment_ms.max(retention_ms / RETENTION_SHARE),
            None => i64::MAX,
        };
        size_bytes == 0 || fits && merged_bytes <= MAX_SEGMENT_BYTES && source.newest() - draft.oldest() <= max_span_ms
    }

    /// Appends what is left of a batch of `source`, whose times stand in where batches have none.
    pub(crate) fn push(&mut self, batch: &Batch, source: &Segment) -> Result<(), Error> {
        if self.segment().end.after(&batch.header).position == u32::MAX {
            return Err(std::io::Error::other("a segment has grown past 4 GiB in compaction").into());
        }
        if self.segment().end.position == 0 {
            self.segments.list[0].created = source.created;
        }
        self.segments.note(self.files, self.name.log, &batch.header, self.config, source.written);
        self.unwritten.extend_from_slice(&batch.header.to_bytes());
        self.unwritten.extend_from_slice(&batch.body);
        if self.unwritten.len() >= WRITE_BYTES { self.write() } else { Ok(()) }
    }

    /// Makes all the segment's files and their names durable.
    pub(crate) fn finish(mut self) -> Result<Segment, Error> {
        self.write()?;
        // Through the descriptor that wrote it, which is sure to hear of a failed write-back.
        self.files.health.sync(|| self.file.sync())?;
        for part in [Part::Index, Part::Producers] {
            if let Some(file) = self.files.open_if_present(self.name.file(part))? {
                self.files.health.sync(|| file.sync())?;
            }
        }
        self.files.sync_names()?;
        Ok(*self.segment())
    }

    fn segment(&self) -> &Segment {
        &self.segments.list[0]
    }

    /// On a full disk it leaves half of the freed reserve to checkpoints and the controller.
    fn write(&mut self) -> Result<(), Error> {
        let (len, space) = (self.unwritten.len() as u64, self.files.dir.disk().space(self.files.dir.path())?);
        if space.free_bytes < len + self.store.reserve_within(space) / 2 {
            return Err(std::io::Error::from(std::io::ErrorKind::StorageFull).into());
        }
        self.file.write_at(&[&self.unwritten], self.written_bytes)?;
        self.written_bytes += len;
        self.unwritten.clear();
        if let Some(range) = self.segments.take_write_back(self.store.write_back_bytes) {
            // This is only a head start: the sync that follows reports what goes wrong.
            _ = self.file.start_write_back(range.start.into(), range.len() as u64);
        }
        Ok(())
    }
}

impl Segments {
    /// Whether the segments from one serial to another are closed, and cover the same offsets as `new`.
    pub(crate) fn can_swap(&self, serials: (u64, u64), new: &Segment) -> bool {
        self.between(serials).is_some_and(|range| {
            let (first, last) = (&self.list[*range.start()], &self.list[*range.end()]);
            (first.base, last.end.offset) == (new.base, new.end.offset)
                && self.active().is_none_or(|active| active.serial != last.serial)
        })
    }

    /// Puts a synced segment in the place of those from one serial to another, and returns them.
    pub(crate) fn swap(&mut self, log: LogId, serials: (u64, u64), new: Segment) -> Vec<SegmentName> {
        let Some(range) = self.between(serials) else { return Vec::new() };
        self.size_bytes = self.size_bytes - super::total_bytes(&self.list[range.clone()]) + u64::from(new.end.position);
        let new = Segment { settled_bytes: Some(new.end.position), ..new };
        self.list.splice(range, [new]).map(|old| old.name(log)).collect()
    }

    fn between(&self, (first, last): (u64, u64)) -> Option<RangeInclusive<usize>> {
        let from = self.list.iter().position(|segment| segment.serial == first)?;
        Some(from..=from + self.list[from..].iter().position(|segment| segment.serial == last)?)
    }
}
