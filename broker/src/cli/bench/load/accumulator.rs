//! A producer's buffer, which gathers records into batches as Java's does. It only counts them.

use std::collections::VecDeque;
use std::ops::Range;

use klamm_protocol::Timestamp;
use klamm_protocol::records::BatchHeader;
use rand::Rng;

use super::{Load, Share};
use crate::cli::bench::point::Partitioning;
use crate::cli::bench::subject::{Place, Routes};

/// Java's `buffer.memory`, which the producers share here.
const BUFFER_BYTES: usize = 32 << 20;

/// A batch, apart from its bytes.
#[derive(Clone, Copy)]
pub(super) struct Draft {
    pub place: Place,
    pub records: u32,
    /// The numbers of its first record and its last.
    pub first: u64,
    pub last: u64,
    /// Its sequence and time, once it has been sent. A retry must repeat them.
    pub stamp: Option<(i32, Timestamp)>,
}

pub(super) struct Accumulator {
    share: Share,
    partitioning: Partitioning,
    max_records: u32,
    record_bytes: usize,
    max_bytes: usize,
    bytes: usize,
    /// For each broker.
    queues: Vec<Queue>,
    slots: Vec<Slot>,
    /// The records that have ever been added, which says whose turn it is.
    added: u64,
    requests: u64,
}

/// Batches in the order in which they were begun.
#[derive(Clone, Default)]
struct Queue {
    drafts: VecDeque<Draft>,
    taken: u64,
}

#[derive(Clone, Copy)]
struct Slot {
    /// Where in its leader's queue the partition's newest batch is, counting those that were taken.
    newest: u64,
    /// The last request that holds a batch of it.
    request: u64,
}

impl Slot {
    const EMPTY: Self = Self { newest: u64::MAX, request: 0 };
}

impl Accumulator {
    pub(super) fn new(load: &Load, share: Share) -> Self {
        Self {
            share,
            partitioning: load.point.partitioning,
            max_records: load.batches.max_records,
            record_bytes: load.batches.record_bytes,
            max_bytes: BUFFER_BYTES / load.point.producers.0 as usize,
            bytes: 0,
            queues: Vec::new(),
            slots: vec![Slot::EMPTY; share.slots as usize],
            added: 0,
            requests: 0,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes >= self.max_bytes
    }

    /// Takes records from the front of `due`, while there is room.
    pub(super) fn add(&mut self, due: &mut Range<u64>, routes: &Routes) {
        let (slots, max_records) = (u64::from(self.share.slots), u64::from(self.max_records));
        while !due.is_empty() && !self.is_full() {
            let (slot, turn) = match self.partitioning {
                Partitioning::Sticky => (self.added / max_records % slots, max_records - self.added % max_records),
                Partitioning::Keyed => (rand::thread_rng().gen_range(0..slots), 1),
                Partitioning::RoundRobin => (self.added % slots, 1),
            };
            let (place, newest) = (self.share.place(slot as u32), &mut self.slots[slot as usize].newest);
            let Queue { drafts, taken } = &mut self.queues[routes.leader(place)];
            let open =
                drafts.get(newest.wrapping_sub(*taken) as usize).filter(|draft| draft.records < self.max_records);
            if open.is_none() {
                *newest = *taken + drafts.len() as u64;
                drafts.push_back(Draft { place, records: 0, first: due.start, last: due.start, stamp: None });
                self.bytes += BatchHeader::LEN;
            }
            let draft = &mut drafts[(*newest - *taken) as usize];
            let records = turn.min(due.end - due.start).min(max_records - u64::from(draft.records));
            (due.start, self.added) = (due.start + records, self.added + records);
            (draft.records, draft.last) = (draft.records + records as u32, due.start - 1);
            self.bytes += records as usize * self.record_bytes;
        }
    }

    /// The batch that has waited longest to go to a broker.
    pub(super) fn oldest(&self, broker: usize) -> Option<&Draft> {
        self.queues[broker].drafts.front()
    }

    /// The batches of a broker's next request: at most one for each partition, and in order of place.
    pub(super) fn take(
        &mut self,
        broker: usize,
        max_bytes: usize,
        has_lingered: impl Fn(&Draft) -> bool,
    ) -> Vec<Draft> {
        let (mut drafts, mut bytes) = (Vec::new(), 0);
        self.requests += 1;
        while let Some(&draft) = self.oldest(broker) {
            let (draft_bytes, slot) = (self.bytes_of(&draft), &mut self.slots[self.share.slot(draft.place)]);
            let is_ready = draft.records == self.max_records || draft.stamp.is_some() || has_lingered(&draft);
            if !is_ready || slot.request == self.requests || bytes > 0 && bytes + draft_bytes > max_bytes {
                break;
            }
            slot.request = self.requests;
            self.queues[broker].drafts.pop_front();
            self.queues[broker].taken += 1;
            bytes += draft_bytes;
            drafts.push(draft);
        }
        self.bytes -= bytes;
        drafts.sort_unstable_by_key(|draft| draft.place);
        drafts
    }

    /// Empties it.
    pub(super) fn take_all(&mut self) -> Vec<Draft> {
        self.bytes = 0;
        self.slots.fill(Slot::EMPTY);
        self.queues.iter_mut().flat_map(|queue| queue.drafts.drain(..)).collect()
    }

    /// Queues all batches anew, `failed` among them, for the leaders that they have now. None takes further records.
    pub(super) fn reroute(&mut self, mut failed: Vec<Draft>, routes: &Routes) {
        failed.append(&mut self.take_all());
        failed.sort_unstable_by_key(|draft| draft.first);
        self.queues = vec![Queue::default(); routes.brokers.len()];
        for draft in failed {
            self.bytes += self.bytes_of(&draft);
            self.queues[routes.leader(draft.place)].drafts.push_back(draft);
        }
    }

    fn bytes_of(&self, draft: &Draft) -> usize {
        BatchHeader::LEN + draft.records as usize * self.record_bytes
    }
}
