//! The committed records of a compacted partition, of which each replica holds a different part.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use klamm_protocol::records::{Batch, Record};
use klamm_protocol::{LeaderEpoch, Offset};

#[derive(Default)]
pub(super) struct Compacted {
    /// Every record that was below some replica's high watermark.
    committed: BTreeMap<Offset, (LeaderEpoch, Record)>,
}

impl Compacted {
    /// Takes a replica's batches from `first` to its high watermark. They may lack only what they also replace.
    pub(super) fn compare(&mut self, first: Offset, batches: &[Batch]) -> Result<()> {
        let Some(end) = batches.last().map(|batch| batch.header.end_offset()) else { return Ok(()) };
        let (mut held, mut last_of_key) = (BTreeSet::new(), BTreeMap::new());
        for batch in batches {
            for record in batch.records()? {
                held.insert(record.offset);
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
        for (offset, (_, record)) in self.committed.range(first..end).filter(|(offset, _)| !held.contains(offset)) {
            ensure!(last_of_key.get(&record.key) > Some(offset), "it lacks the committed {record:?}");
        }
        Ok(())
    }
}
