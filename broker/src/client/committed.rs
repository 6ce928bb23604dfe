//! Which of a fetch's batches hold records for an application.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use klamm_protocol::ProducerId;
use klamm_protocol::messages::fetch::AbortedTransaction;
use klamm_protocol::records::{Batch, Verdict};

pub(super) struct Sieve {
    /// The aborted transactions that begin in later batches, the next one last.
    ahead: Vec<AbortedTransaction>,
    /// The producers whose open transaction will be aborted.
    doomed: BTreeSet<ProducerId>,
}

impl Sieve {
    pub(super) fn new(mut aborted: Vec<AbortedTransaction>) -> Self {
        aborted.sort_unstable_by_key(|transaction| Reverse(transaction.first_offset));
        Self { ahead: aborted, doomed: BTreeSet::new() }
    }

    /// Must see all of one partition's batches, in order.
    pub(super) fn admits(&mut self, batch: &Batch) -> bool {
        let header = &batch.header;
        while let Some(begun) = self.ahead.pop_if(|next| next.first_offset <= header.last_offset()) {
            self.doomed.insert(begun.producer_id);
        }
        if batch.marker().is_some_and(|marker| marker.verdict == Verdict::Abort) {
            self.doomed.remove(&header.producer_id);
        }
        !(header.is_control() || header.is_transactional() && self.doomed.contains(&header.producer_id))
    }
}
