//! What a log holds in memory, and the part of it that is stored.

use std::sync::Arc;

use klamm_protocol::records::{Batch, BatchHeader};
use klamm_protocol::wire::{DecodeError, Reader, Wire, Writer};
use klamm_protocol::{LeaderEpoch, Offset, Timestamp};

use super::aborted::Aborted;
use super::chain::Chain;
use super::cleaned::Cleaned;
use super::epochs::Epochs;
use super::producers::Producers;
use crate::agenda::{NEVER, Slot};
use crate::files::SegmentName;
use crate::journal::Link;
use crate::segment::{Outline, Segments};
use crate::{Error, LogConfig, LogId};

/// What a log's batches add up to, wherever they are kept.
#[derive(Clone, Debug, Default)]
pub(super) struct Summary {
    pub(super) start: Offset,
    pub(super) high_watermark: Offset,
    pub(super) end: Offset,
    /// Present once the log has been compacted, or a batch has skipped offsets. Only then may it have gaps.
    pub(super) cleaned: Option<Box<Cleaned>>,
    pub(super) epochs: Epochs,
    pub(super) producers: Producers,
    pub(super) aborted: Option<Box<Aborted>>,
}

impl Summary {
    pub(super) fn note(&mut self, batch: &Batch, now: Timestamp) {
        if let Some(ended) = self.producers.note(batch, now) {
            self.aborted.get_or_insert_default().push(ended);
        }
        let batch = &batch.header;
        self.epochs.note(batch.leader_epoch, batch.base_offset.max(self.start));
        if self.cleaned.is_some() || batch.base_offset > self.end {
            self.cleaned.get_or_insert_default().note(batch, self.end, now);
        }
        self.end = batch.end_offset();
    }

    pub(super) fn raise_high_watermark(&mut self, offset: Offset) {
        self.high_watermark = self.high_watermark.max(offset);
        self.producers.stabilize(self.high_watermark);
    }

    /// Every transaction with a record before this has a committed marker.
    pub(super) fn last_stable(&self) -> Offset {
        let first_unstable = self.producers.first_unstable();
        first_unstable.map_or(self.high_watermark, |first| first.min(self.high_watermark).max(self.start))
    }

    /// No aborted record is left before `offset`.
    pub(super) fn forget_aborted_before(&mut self, offset: Offset) {
        self.aborted.take_if(|aborted| {
            aborted.forget_before(offset);
            aborted.is_empty()
        });
    }

    /// The first offset that compaction has yet to take in.
    pub(super) fn first_dirty(&self) -> Offset {
        self.cleaned.as_ref().map_or(self.start, |cleaned| cleaned.up_to.max(self.start))
    }

    pub(super) fn outline(&self) -> Outline {
        Outline { has_gaps: self.cleaned.is_some(), latest_epoch: self.epochs.latest().unwrap_or(LeaderEpoch::NONE) }
    }

    /// The outline that the log would have with `batch`, if that is another.
    pub(super) fn outline_changed_by(&self, batch: &BatchHeader) -> Option<Outline> {
        let has_gaps = self.cleaned.is_some() || batch.base_offset > self.end;
        Some(Outline { has_gaps, latest_epoch: batch.leader_epoch }).filter(|outline| *outline != self.outline())
    }

    /// Producers outlive their batches.
    pub(super) fn trim(&mut self, start: Offset) {
        self.start = self.start.max(start);
        self.raise_high_watermark(start);
        self.end = self.end.max(start);
        self.forget_aborted_before(self.start);
        self.epochs.trim(self.start);
    }
}

/// The bits that say which optional parts a stored summary has.
const CLEANED: u8 = 1;
const ABORTED: u8 = 2;

impl Wire for Summary {
    fn encode(&self, writer: &mut Writer) {
        for offset in [self.start, self.high_watermark, self.end] {
            writer.put_unsigned_varint(offset.0 as u64);
        }
        writer.put(&(self.cleaned.as_ref().map_or(0, |_| CLEANED) | self.aborted.as_ref().map_or(0, |_| ABORTED)));
        self.cleaned.iter().for_each(|cleaned| writer.put(&**cleaned));
        writer.put(&self.epochs);
        writer.put(&self.producers);
        self.aborted.iter().for_each(|aborted| writer.put(&**aborted));
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let mut offset = || reader.unsigned_varint().map(|offset| Offset(offset as i64));
        let (start, high_watermark, end) = (offset()?, offset()?, offset()?);
        if ![Offset(0), start, high_watermark, end].is_sorted() {
            return Err(DecodeError::Invalid("a log's offsets are out of order"));
        }
        let parts: u8 = reader.get()?;
        Ok(Self {
            start,
            high_watermark,
            end,
            cleaned: (parts & CLEANED != 0).then(|| reader.get().map(Box::new)).transpose()?,
            epochs: reader.get()?,
            producers: reader.get()?,
            aborted: (parts & ABORTED != 0).then(|| reader.get().map(Box::new)).transpose()?,
        })
    }
}

/// Where a log's batches are. An empty log is a shared one with no links.
#[derive(Debug)]
pub(super) enum Body {
    Shared(Chain),
    Own(Box<Segments>),
}

impl Wire for Body {
    fn encode(&self, writer: &mut Writer) {
        writer.put(&matches!(self, Self::Own(_)));
        match self {
            Self::Shared(chain) => writer.put(chain),
            Self::Own(segments) => writer.put(&**segments),
        }
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(if reader.get()? { Self::Own(Box::new(reader.get()?)) } else { Self::Shared(reader.get()?) })
    }
}

#[derive(Debug)]
pub(super) struct Damage {
    pub(super) cause: Arc<str>,
    /// Recovery found it, and would not find it again. What a read finds is forgotten at a restart, which is the way
    /// back to the sound records around it.
    pub(super) is_lasting: bool,
}

#[derive(Debug)]
pub(super) struct State {
    pub(super) summary: Summary,
    pub(super) body: Body,
    /// The log's last record in the shared files.
    pub(super) last: Link,
    pub(super) synced_end: Offset,
    /// Counts truncations, so that a sync that began before one vouches for no offset after it.
    pub(super) cuts: u32,
    pub(super) damage: Option<Box<Damage>>,
    pub(super) is_deleted: bool,
    pub(super) config: Option<Arc<LogConfig>>,
    pub(super) slot: Slot,
    /// Whether the agenda lists it for the next checkpoint, for a timed flush, and for the cleaner.
    pub(super) is_changed: bool,
    pub(super) is_flush_due: bool,
    pub(super) is_listed_for_cleaner: bool,
    pub(super) retention_due: Timestamp,
}

impl State {
    pub(super) fn new(config: Option<Arc<LogConfig>>, slot: Slot) -> Self {
        Self {
            summary: Summary::default(),
            body: Body::Shared(Chain::default()),
            last: Link::default(),
            synced_end: Offset(0),
            cuts: 0,
            damage: None,
            is_deleted: false,
            config,
            slot,
            is_changed: false,
            is_flush_due: false,
            is_listed_for_cleaner: false,
            retention_due: NEVER,
        }
    }

    pub(super) fn config(&self) -> &LogConfig {
        self.config.as_deref().unwrap_or(&LogConfig::UNSET)
    }

    pub(super) fn check_usable(&self) -> Result<(), Error> {
        match &self.damage {
            _ if self.is_deleted => Err(Error::Deleted),
            Some(damage) => Err(Error::Offline(damage.cause.clone())),
            None => Ok(()),
        }
    }

    pub(super) fn chain(&self) -> Option<&Chain> {
        match &self.body {
            Body::Shared(chain) => Some(chain),
            Body::Own(_) => None,
        }
    }

    pub(super) fn segments(&self) -> Option<&Segments> {
        match &self.body {
            Body::Shared(_) => None,
            Body::Own(segments) => Some(segments),
        }
    }

    pub(super) fn size_bytes(&self) -> u64 {
        match &self.body {
            Body::Shared(chain) => chain.size_bytes.into(),
            Body::Own(segments) => segments.size_bytes(),
        }
    }

    /// Takes on what a record that restates or cuts the log says.
    pub(super) fn replace(&mut self, summary: Summary, body: Body) {
        self.synced_end = self.synced_end.min(summary.end);
        (self.summary, self.body) = (summary, body);
    }

    /// Makes a segment that has its files the active one.
    pub(super) fn roll(&mut self, name: SegmentName, now: Timestamp) {
        if let Body::Own(segments) = &mut self.body {
            segments.roll(name, now);
            self.summary.aborted.iter_mut().for_each(|aborted| aborted.note_saved(name));
        }
    }

    /// Moves the start of an own log, and returns the segments that this drops.
    pub(super) fn trim_own(&mut self, id: LogId, start: Offset) -> Vec<SegmentName> {
        self.summary.trim(start);
        match &mut self.body {
            Body::Shared(_) => Vec::new(),
            Body::Own(segments) => segments.trim(id, start),
        }
    }

    /// Writes the log's entry in a checkpoint.
    pub(super) fn encode(&self, writer: &mut Writer) {
        writer.put(&self.last);
        writer.put(&self.summary);
        writer.put(&self.body);
        writer.put(&self.damage.as_ref().filter(|damage| damage.is_lasting).map(|damage| damage.cause.to_string()));
    }

    pub(super) fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (last, summary, body) = (reader.get()?, reader.get::<Summary>()?, reader.get()?);
        let damage = reader.get::<Option<String>>()?;
        let damage = damage.map(|cause| Box::new(Damage { cause: cause.into(), is_lasting: true }));
        Ok(Self { last, synced_end: summary.end, summary, body, damage, ..Self::new(None, 0) })
    }
}
