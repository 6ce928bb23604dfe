//! What one log should hold: a list of batches, and a few offsets.

use klamm_protocol::records::Batch;
use klamm_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};
use klamm_storage::{EpochEnd, Found, Log, Read};

use crate::rig::read_all;

#[derive(Clone, Default)]
pub(super) struct Model {
    /// Those before the start too, since a power loss may bring them back.
    pub(super) batches: Vec<Batch>,
    /// The batches as they were written, from which the log knows its producers.
    pub(super) sent: Vec<Batch>,
    /// The batches without the passes of compaction that a power loss may undo.
    pub(super) uncompacted: Vec<Batch>,
    /// Compaction has changed no batch from here on.
    pub(super) compacted_end: Offset,
    /// The process died in a round of compaction.
    pub(super) was_compacting: bool,
    pub(super) start: Offset,
    pub(super) high_watermark: Offset,
    pub(super) end: Offset,
    /// What a power loss must leave.
    pub(super) durable_start: Offset,
    pub(super) durable_end: Offset,
    /// A truncation or a power loss may have cost the log what it knew from batches before its start, or
    /// from compacted ones.
    pub(super) may_forget: bool,
}

impl Model {
    pub(super) fn live(&self) -> &[Batch] {
        &self.batches[self.batches.partition_point(|batch| batch.header.end_offset() <= self.start)..]
    }

    pub(super) fn push(&mut self, batch: Batch) {
        self.end = batch.header.end_offset();
        for batches in [&mut self.batches, &mut self.sent, &mut self.uncompacted] {
            batches.push(batch.clone());
        }
    }

    pub(super) fn make_durable(&mut self) {
        (self.durable_start, self.durable_end) = (self.start, self.end);
        self.uncompacted = self.batches.clone();
    }

    /// Keeps the batches between two offsets.
    pub(super) fn narrow(&mut self, start: Offset, end: Offset) {
        for batches in [&mut self.batches, &mut self.sent, &mut self.uncompacted] {
            batches.retain(|batch| batch.header.end_offset() <= end);
        }
        self.compacted_end = self.compacted_end.min(end);
        (self.start, self.end) = (start, end);
        self.high_watermark = self.high_watermark.clamp(start, end);
        (self.durable_start, self.durable_end) = (self.durable_start.min(start), self.durable_end.min(end));
    }

    /// The end of the last batch that a truncation to `offset` keeps.
    pub(super) fn end_before(&self, offset: Offset) -> Option<Offset> {
        self.live().iter().map(|batch| batch.header.end_offset()).rfind(|end| *end <= offset)
    }

    /// The batches of a producer's last epoch that the log is sure to know of, newest first.
    pub(super) fn sent_by(&self, producer: ProducerId) -> Vec<&Batch> {
        let sent = self.sent.iter().rev().filter(|batch| batch.header.producer_id == producer);
        let epoch = sent.clone().next().map(|batch| batch.header.producer_epoch);
        let is_known =
            |batch: &&Batch| !self.may_forget || batch.header.base_offset >= self.start.max(self.compacted_end);
        sent.take_while(|batch| Some(batch.header.producer_epoch) == epoch).take_while(is_known).collect()
    }

    /// The batches that a read may return, were there no segment's end in its way.
    pub(super) fn read(&self, read: Read) -> Vec<Batch> {
        let mut bytes = 0;
        let within =
            |batch: &&Batch| batch.header.end_offset() > read.offset && batch.header.end_offset() <= read.limit;
        let fitting = self.live().iter().filter(within).take_while(|batch| {
            let is_first = bytes == 0;
            bytes += batch.size_bytes();
            bytes <= read.max_bytes || is_first && read.at_least_one
        });
        fitting.cloned().collect()
    }

    pub(super) fn records(&self, limit: Offset) -> Vec<Found> {
        let records = self.live().iter().flat_map(|batch| {
            let (leader_epoch, records) = (batch.header.leader_epoch, batch.records().unwrap());
            records.into_iter().map(move |record| Found {
                offset: record.offset,
                timestamp: record.timestamp,
                leader_epoch,
            })
        });
        records.filter(|record| (self.start..limit).contains(&record.offset)).collect()
    }

    pub(super) fn check_time_lookups(&self, log: &Log, time: Timestamp, limit: Offset) {
        let records = self.records(limit);
        let first = records.iter().find(|record| record.timestamp >= time);
        assert_eq!(log.offset_for_time(time, limit).unwrap().as_ref(), first, "the first at {time} before {limit}");
        let max = records.iter().rev().max_by_key(|record| record.timestamp);
        assert_eq!(log.offset_of_max_timestamp(limit).unwrap().as_ref(), max, "the largest before {limit}");
    }

    pub(super) fn check_offsets(&self, log: &Log) {
        let offsets = log.offsets();
        assert_eq!((offsets.start, offsets.high_watermark, offsets.end), (self.start, self.high_watermark, self.end));
        assert!(offsets.synced_end <= self.end, "{offsets:?}");
        assert!(log.size_bytes() >= self.live().iter().map(|batch| batch.size_bytes() as u64).sum());
    }

    pub(super) fn check_contents(&self, log: &Log) {
        assert!(read_all(log).unwrap() == self.live(), "{log:?} differs between {} and {}", self.start, self.end);
        let epochs: Vec<(LeaderEpoch, Offset)> = self
            .live()
            .iter()
            .map(|batch| (batch.header.leader_epoch, batch.header.base_offset.max(self.start)))
            .collect();
        for &(epoch, offset) in &epochs {
            assert_eq!(log.epoch_at(offset), Some(epoch));
            let end = epochs.iter().find(|(later, _)| *later > epoch).map_or(self.end, |(_, start)| *start);
            assert_eq!(log.end_of_epoch(epoch), Some(EpochEnd { epoch, end }));
        }
    }

    /// This model as a crash has left the log, unless the log has lost what it must not, or holds what it should not.
    pub(super) fn recovered_as(&self, log: &Log, lost_power: bool) -> Option<Self> {
        let offsets = log.offsets();
        let (min_start, min_end) =
            if lost_power { (self.durable_start, self.durable_end) } else { (self.start, self.end) };
        let mut recovered = self.clone();
        recovered.narrow(offsets.start, offsets.end);
        recovered.may_forget |= lost_power;
        recovered.high_watermark = offsets.high_watermark;
        let is_sound = (min_start..=self.start).contains(&offsets.start)
            && (min_end..=self.end).contains(&offsets.end)
            && offsets.high_watermark <= self.high_watermark.max(offsets.start);
        let (found, was_compacting) = (read_all(log).unwrap(), std::mem::take(&mut recovered.was_compacting));
        if found != recovered.live() {
            let is_undone = lost_power && recovered.batches != recovered.uncompacted;
            let mut before = if is_undone { recovered.uncompacted.clone() } else { recovered.batches.clone() };
            before.retain(|batch| batch.header.end_offset() > offsets.start);
            recovered.check_compacted(&before, &found).ok().filter(|()| is_undone || was_compacting)?;
            recovered.adopt_compacted(found);
        }
        is_sound.then_some(recovered)
    }
}
