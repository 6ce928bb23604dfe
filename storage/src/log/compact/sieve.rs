//! What becomes of each batch in one pass. No I/O.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use klamm_protocol::records::{Batch, BatchError, BatchHeader, Keyed};
use klamm_protocol::{LeaderEpoch, Offset, ProducerId, Timestamp};

use super::keys::{KeyMap, Survivors};
use super::rollback::Rollbacks;
use crate::agenda::NEVER;

/// What a pass takes from the log when it begins.
pub(super) struct Terms {
    pub(super) start: Offset,
    /// The base offsets of the producers' last batches, from which a new replica learns their epochs and sequences.
    pub(super) last_batches: BTreeSet<Offset>,
    /// Tombstones and markers go if their delete horizon is no later. `None` keeps them all.
    pub(super) expired_up_to: Option<Timestamp>,
    /// The horizon of the tombstones that this pass is the first to meet.
    pub(super) new_horizon: Timestamp,
}

/// It must see the log's batches in order, from the first.
pub(super) struct Sieve {
    keys: KeyMap,
    survivors: Survivors,
    terms: Terms,
    /// The first epoch needs no batch to mark its start, since no replica can have records of an earlier one.
    epoch: LeaderEpoch,
    /// The last batch that it saw, if nothing of it is left.
    dropped: Option<BatchHeader>,
    /// The producers of whose current transaction it has let a batch through. Their next marker must stay.
    unmarked: BTreeSet<ProducerId>,
    /// A batch could not be decoded, and may hold a key that a later tombstone deletes.
    met_opaque_batch: bool,
    delete_horizon: Timestamp,
}

impl Sieve {
    pub(super) fn new(keys: KeyMap, terms: Terms) -> Self {
        Self {
            survivors: keys.survivors(),
            keys,
            terms,
            epoch: LeaderEpoch(0),
            dropped: None,
            unmarked: BTreeSet::new(),
            met_opaque_batch: false,
            delete_horizon: NEVER,
        }
    }

    /// The earliest time at which a tombstone that it has let through may go.
    pub(super) fn delete_horizon(&self) -> Timestamp {
        self.delete_horizon
    }

    /// What is left of the next batch.
    pub(super) fn sift(&mut self, batch: Batch, rollbacks: &Rollbacks) -> Option<Batch> {
        let header = batch.header;
        // A new replica learns from this batch where the epoch begins, and so where others must truncate.
        let begins_epoch = header.leader_epoch > self.epoch;
        self.epoch = self.epoch.max(header.leader_epoch);
        let left = if header.end_offset() <= self.terms.start {
            None
        } else {
            let is_needed = begins_epoch || self.terms.last_batches.contains(&header.base_offset);
            let thinned = self.what_is_left(&batch, rollbacks).unwrap_or_else(|error| {
                tracing::warn!("compaction keeps a batch at offset {} whole: {error}", header.base_offset);
                self.met_opaque_batch = true;
                Some(batch)
            });
            thinned.or_else(|| is_needed.then(|| Batch::emptied(header)))
        };
        self.dropped = left.is_none().then_some(header);
        left.inspect(|_| self.let_through(&header))
    }

    /// The empty batch that the output must end with, if the last was dropped: by it readers get to the end.
    pub(super) fn close(&mut self) -> Option<Batch> {
        self.dropped.take().inspect(|header| self.let_through(header)).map(Batch::emptied)
    }

    fn let_through(&mut self, batch: &BatchHeader) {
        if batch.is_transactional() && !batch.is_control() {
            self.unmarked.insert(batch.producer_id);
        }
    }

    fn what_is_left(&mut self, batch: &Batch, rollbacks: &Rollbacks) -> Result<Option<Batch>, BatchError> {
        let header = &batch.header;
        if header.is_control() {
            self.age_marker(batch)
        } else if rollbacks.cover(header) {
            Ok(None)
        } else if header.base_offset >= self.keys.end() {
            Ok(Some(batch.clone()))
        } else {
            self.thin(batch)
        }
    }

    /// A marker becomes a tombstone once its transaction's batches are gone, since a slow reader may still hold those.
    fn age_marker(&mut self, marker: &Batch) -> Result<Option<Batch>, BatchError> {
        let header = &marker.header;
        if self.unmarked.remove(&header.producer_id) || header.base_offset >= self.keys.end() {
            return Ok(Some(marker.clone()));
        }
        let horizon = header.delete_horizon();
        if header.record_count == 0 || horizon.is_some() && horizon <= self.terms.expired_up_to {
            return Ok(None);
        }
        self.delete_horizon = self.delete_horizon.min(horizon.unwrap_or(self.terms.new_horizon));
        match horizon {
            Some(_) => Ok(Some(marker.clone())),
            None => marker.unpack()?.retain(Some(self.terms.new_horizon), |_| true).map(Some),
        }
    }

    fn thin(&mut self, batch: &Batch) -> Result<Option<Batch>, BatchError> {
        if self.survivors.rule_out(&batch.header) {
            return Ok(None);
        }
        let (header, records) = (&batch.header, batch.unpack()?);
        // Only a batch that the map knows in full has had its tombstones' keys taken out of all earlier ones.
        let counts_tombstones = header.end_offset() <= self.keys.end() && !self.met_opaque_batch;
        let horizon = header.delete_horizon();
        let is_expired = counts_tombstones && horizon.is_some() && horizon <= self.terms.expired_up_to;
        let is_kept = |record: Keyed<'_>| {
            record.offset >= self.keys.end()
                || !(record.is_tombstone && is_expired)
                    && record.key.is_some_and(|key| !self.keys.replaces(key, record.offset))
        };
        let (mut verdicts, mut has_tombstone) = (Vec::new(), false);
        records.find::<()>(|record| {
            let is_kept = is_kept(record);
            has_tombstone |= is_kept && record.is_tombstone;
            verdicts.push(is_kept);
            ControlFlow::Continue(())
        })?;
        if !verdicts.contains(&true) {
            return Ok(None);
        }
        let new_horizon = horizon.or(counts_tombstones.then_some(self.terms.new_horizon)).filter(|_| has_tombstone);
        if let Some(horizon) = new_horizon.filter(|_| counts_tombstones) {
            self.delete_horizon = self.delete_horizon.min(horizon);
        }
        if new_horizon == horizon && !verdicts.contains(&false) {
            return Ok(Some(batch.clone()));
        }
        let mut verdicts = verdicts.into_iter();
        records.retain(new_horizon, |_| verdicts.next() == Some(true)).map(Some)
    }
}
