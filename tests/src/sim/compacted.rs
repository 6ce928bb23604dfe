//! The committed records of a compacted partition, of which each replica holds a different part.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use bytes::Bytes;
use klamm_protocol::records::{Batch, Record};
use klamm_protocol::{LeaderEpoch, Offset};
use klamm_raft::metadata::is_internal;
use klamm_storage::{Log, Read, Wait};

use crate::workload::{BALANCES, keep_committed, latest_values};

#[derive(Default)]
pub(super) struct Compacted {
    /// Every record that was below some replica's high watermark.
    committed: BTreeMap<Offset, (LeaderEpoch, Record)>,
    /// Aborted records and markers go with nothing in their place, so [`table`] checks for the others.
    transactional: BTreeSet<Offset>,
}

impl Compacted {
    /// Takes a replica's batches from `first` to its high watermark. They may lack only what they also replace.
    pub(super) fn compare(&mut self, first: Offset, batches: &[Batch]) -> Result<()> {
        let Some(end) = batches.last().map(|batch| batch.header.end_offset()) else { return Ok(()) };
        let (mut held, mut last_of_key) = (BTreeSet::new(), BTreeMap::new());
        for batch in batches {
            for record in batch.records()? {
                held.insert(record.offset);
                self.transactional.extend(batch.header.is_transactional().then_some(record.offset));
                last_of_key.insert(record.key.clone(), record.offset);
                let found = (batch.header.leader_epoch, record);
                let known = self.committed.entry(found.1.offset).or_insert_with(|| found.clone());
                ensure!(*known == found, "below the high watermark it has {found:?}; another had {known:?}");
            }
        }
        // A follower that is copying a compacted log gets the gaps before the records that explain them.
        if self.committed.range(end..).next().is_some() {
            return Ok(());
        }
        let is_missed = |offset| !held.contains(offset) && !self.transactional.contains(offset);
        for (offset, (_, record)) in self.committed.range(first..end).filter(|(offset, _)| is_missed(offset)) {
            ensure!(last_of_key.get(&record.key) > Some(offset), "it lacks the committed {record:?}");
        }
        Ok(())
    }
}

pub(super) fn is_compacted(topic: &str) -> bool {
    is_internal(topic) || topic == BALANCES
}

/// What a `read_committed` consumer would make of a replica.
pub(super) fn table(log: &Log) -> Result<BTreeMap<Bytes, Bytes>> {
    let (mut records, mut offset) = (Vec::new(), log.offsets().start);
    loop {
        let read = Read { offset, limit: Offset(i64::MAX), max_bytes: 1 << 20, at_least_one: true };
        let excerpt = log.read_committed(read, Wait::Allowed)?;
        let aborted = excerpt.aborted.iter().map(|ended| (ended.producer, ended.first)).collect();
        keep_committed(excerpt.batches.into_bytes()?, aborted, &mut records)?;
        if excerpt.reached_limit {
            return Ok(latest_values(&records));
        }
        offset = excerpt.next_offset;
    }
}
