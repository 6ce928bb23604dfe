//! The transactional ids of one partition of `__transaction_state`, and the queues of their deadlines.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::records::{Marker, Producer, Record};
use klamm_protocol::wire::DecodeError;
use klamm_protocol::{ErrorCode, LeaderEpoch, Timestamp};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;

use super::records;
use super::transaction::{Effect, End, Init, Partitions, Status, Transaction};
use crate::coordinator::deadlines::Deadlines;
use crate::coordinator::machine::{Machine, Step, Waiter};
use crate::coordinator::memory::{Charge, Memory};
use crate::replica::Protocol;

/// About what an id takes with its places in the queues, a topic in its transaction, and a partition.
const ID_BYTES: usize = 400;
const TOPIC_BYTES: usize = 128;
const PARTITION_BYTES: usize = 16;

pub(super) type TransactionalId = Arc<str>;

/// The settings, and what all of a node's shards share.
pub(super) struct Rules {
    pub timeout_check_interval: Duration,
    pub expiration_ms: i64,
    pub expiry_check_interval: Duration,
    pub memory: Memory,
    /// Takes the ids whose markers are due. An id is sent once for each transaction, which then waits for them.
    pub prepared: UnboundedSender<TransactionalId>,
}

/// One transaction's markers, for some partitions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Markers {
    pub marker: Marker,
    pub protocol: Protocol,
    pub partitions: Partitions,
}

/// A request to add partitions to a transaction, or only to tell whether they are in it.
#[derive(Clone, Debug)]
pub(crate) struct Addition {
    pub producer: Producer,
    pub partitions: Partitions,
    pub protocol: Protocol,
    pub verify_only: bool,
}

impl Addition {
    /// What a write asks. Under the classic protocol the client has added its partitions itself.
    pub(crate) fn by_write(producer: Producer, partitions: Partitions, protocol: Protocol) -> Self {
        Self { producer, partitions, protocol, verify_only: protocol == Protocol::Classic }
    }
}

pub(super) struct Shard {
    rules: Arc<Rules>,
    epoch: LeaderEpoch,
    entries: BTreeMap<TransactionalId, Entry>,
    timeouts: Checks,
    expiries: Checks,
}

struct Entry {
    transaction: Transaction,
    /// Hears when the markers are written.
    waiter: Option<Waiter<()>>,
    charge: Charge,
}

/// Deadlines that are looked at only at an interval, as Kafka does, and only while there are any.
#[derive(Default)]
struct Checks {
    deadlines: Deadlines<TransactionalId, Timestamp>,
    next: Option<Instant>,
}

impl Shard {
    pub(super) fn new(rules: Arc<Rules>, epoch: LeaderEpoch) -> Self {
        Self { rules, epoch, entries: BTreeMap::new(), timeouts: Checks::default(), expiries: Checks::default() }
    }

    pub(super) fn get(&self, id: &str) -> Option<&Transaction> {
        self.entries.get(id).map(|entry| &entry.transaction)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &Transaction)> {
        self.entries.iter().map(|(id, entry)| (&**id, &entry.transaction))
    }

    pub(super) fn init(&mut self, id: &str, init: Init, step: &mut Step<'_>) -> Result<Producer, ErrorCode> {
        step.writable?;
        let transaction = if self.entries.contains_key(id) {
            self.change(id, step, |transaction, now| transaction.init(init, now))?
        } else if self.rules.memory.has_room(id, true) {
            self.insert(id, Transaction::new(init, step.wall));
            self.change(id, step, |_, _| Ok(Effect::Changed))?
        } else {
            return Err(ErrorCode::POLICY_VIOLATION);
        };
        if transaction.status == Status::Empty {
            Ok(transaction.producer)
        } else {
            Err(ErrorCode::CONCURRENT_TRANSACTIONS)
        }
    }

    /// Gives those of the partitions that are not in the transaction.
    pub(super) fn add(&mut self, id: &str, addition: &Addition, step: &mut Step<'_>) -> Result<Partitions, ErrorCode> {
        let transaction = self.get(id).ok_or(ErrorCode::INVALID_PRODUCER_ID_MAPPING)?;
        transaction.check_writer(addition.producer)?;
        if addition.verify_only {
            let mut missing = addition.partitions.clone();
            missing.iter_mut().for_each(|(topic, indexes)| indexes.retain(|&index| !transaction.has(topic, index)));
            return Ok(missing);
        }
        step.writable?;
        if !self.rules.memory.has_room(id, false) {
            return Err(ErrorCode::POLICY_VIOLATION);
        }
        self.change(id, step, |transaction, now| Ok(transaction.add(&addition.partitions, addition.protocol, now)))?;
        Ok(Partitions::new())
    }

    /// Gives who the producer is from now on.
    pub(super) fn end(&mut self, id: &str, end: End, step: &mut Step<'_>) -> Result<Producer, ErrorCode> {
        step.writable?;
        self.change(id, step, |transaction, now| transaction.end(end, now)).map(Transaction::successor)
    }

    /// Answers once the transaction has all its markers, or a later waiter takes this one's place.
    pub(super) fn await_markers(&mut self, id: &str, waiter: Waiter<()>, step: &mut Step<'_>) {
        match self.entries.get_mut(id).filter(|entry| matches!(entry.transaction.status, Status::Prepare(_))) {
            Some(entry) => entry.waiter = Some(waiter),
            None => step.reply(waiter, Ok(())),
        }
    }

    /// Takes note of the markers that were `written`, and gives those that are still due.
    pub(super) fn advance(
        &mut self,
        id: &str,
        written: Option<&Markers>,
        step: &mut Step<'_>,
    ) -> Result<Option<Markers>, ErrorCode> {
        // Those of an earlier leadership may be of a transaction that another coordinator has completed meanwhile.
        if let Some(written) = written.filter(|written| Some(written.marker) == self.marker(id)) {
            // Also while the log takes nothing, or every retry would write them again.
            self.entries.get_mut(id).into_iter().for_each(|entry| entry.transaction.marked(&written.partitions));
            step.writable?;
            self.change(id, step, |transaction, now| Ok(transaction.complete_if_marked(now)))?;
        }
        let due = self.marker(id).zip(self.get(id));
        Ok(due.map(|(marker, it)| Markers { marker, protocol: it.protocol, partitions: it.partitions.clone() }))
    }

    /// Does now what the next checks would.
    pub(super) fn expire_now(&mut self, step: &mut Step<'_>) {
        (self.timeouts.next, self.expiries.next) = (Some(step.now), Some(step.now));
        self.expire(step);
    }

    pub(super) fn abort_all(&mut self, step: &mut Step<'_>) -> Result<(), ErrorCode> {
        step.writable?;
        let ongoing = self.iter().filter(|(_, transaction)| transaction.status == Status::Ongoing);
        ongoing.map(|(id, _)| id.to_owned()).collect::<Vec<_>>().iter().for_each(|id| self.fence(id, step));
        Ok(())
    }

    pub(super) fn any_ending(&self) -> bool {
        self.iter().any(|(_, transaction)| matches!(transaction.status, Status::Prepare(_)))
    }

    fn fence(&mut self, id: &str, step: &mut Step<'_>) {
        _ = self.change(id, step, |transaction, now| {
            transaction.fence(now);
            Ok(Effect::Changed)
        });
    }

    fn marker(&self, id: &str) -> Option<Marker> {
        let &Transaction { status: Status::Prepare(verdict), producer, .. } = self.get(id)? else { return None };
        Some(Marker { producer, verdict, coordinator_epoch: self.epoch })
    }

    /// The one way to change a transaction, which keeps the log and the queues in step with it.
    fn change(
        &mut self,
        id: &str,
        step: &mut Step<'_>,
        change: impl FnOnce(&mut Transaction, Timestamp) -> Result<Effect, ErrorCode>,
    ) -> Result<&Transaction, ErrorCode> {
        let entry = self.entries.get_mut(id).ok_or(ErrorCode::INVALID_PRODUCER_ID_MAPPING)?;
        if change(&mut entry.transaction, step.wall)? == Effect::Changed {
            records::write(id, Some(&entry.transaction), step);
            entry.charge = self.rules.memory.charge(size_bytes(id, &entry.transaction));
            entry.waiter.take().into_iter().for_each(|waiter| step.reply(waiter, Ok(())));
            self.schedule(id, step.now);
        }
        Ok(&self.entries[id].transaction)
    }

    fn insert(&mut self, id: &str, transaction: Transaction) {
        let charge = self.rules.memory.charge(size_bytes(id, &transaction));
        self.entries.insert(id.into(), Entry { transaction, waiter: None, charge });
    }

    /// Has happen to a transaction whatever follows its status by itself.
    fn schedule(&mut self, id: &str, now: Instant) {
        let Some((id, Entry { transaction, .. })) = self.entries.get_key_value(id) else { return };
        let (rules, Transaction { status, started, updated, timeout_ms, .. }) = (&self.rules, transaction);
        let timeout = (*status == Status::Ongoing).then(|| *started + i64::from(*timeout_ms) + 1);
        let expiry = matches!(status, Status::Empty | Status::Complete(_)).then(|| *updated + rules.expiration_ms);
        self.timeouts.set(id, timeout, now + rules.timeout_check_interval);
        self.expiries.set(id, expiry, now + rules.expiry_check_interval);
        if matches!(status, Status::Prepare(_)) {
            // No one listens once the node has stopped.
            _ = rules.prepared.send(id.clone());
        }
    }
}

fn size_bytes(id: &str, transaction: &Transaction) -> usize {
    let topics = transaction.partitions.iter();
    ID_BYTES
        + id.len()
        + topics.map(|(name, all)| TOPIC_BYTES + name.len() + PARTITION_BYTES * all.len()).sum::<usize>()
}

impl Checks {
    fn set(&mut self, id: &TransactionalId, deadline: Option<Timestamp>, check: Instant) {
        match deadline {
            Some(deadline) => {
                self.deadlines.set(id.clone(), deadline);
                self.next.get_or_insert(check);
            }
            None => self.deadlines.cancel(id),
        }
    }

    /// While the log takes nothing, what is due stays so until a later check.
    fn take_due(&mut self, interval: Duration, step: &Step<'_>) -> Vec<TransactionalId> {
        if self.next.is_none_or(|next| next > step.now) {
            return Vec::new();
        }
        let due = std::iter::from_fn(|| step.writable.ok().and_then(|()| self.deadlines.pop_due(step.wall))).collect();
        self.next = self.deadlines.next().map(|_| step.now + interval);
        due
    }
}

impl Machine for Shard {
    fn replay(&mut self, record: &Record) -> Result<(), DecodeError> {
        match records::read(record)? {
            Some((id, Some(transaction))) => self.insert(&id, transaction),
            Some((id, None)) => drop(self.entries.remove(id.as_str())),
            None => tracing::warn!(offset = %record.offset, "skipping a transaction record of an unknown type"),
        }
        Ok(())
    }

    fn loaded(&mut self, step: &mut Step<'_>) {
        // An earlier coordinator's clock may have been ahead, and every reader waits for an open transaction.
        self.entries
            .values_mut()
            .for_each(|entry| entry.transaction.started = entry.transaction.started.min(step.wall));
        self.entries.keys().cloned().collect::<Vec<_>>().iter().for_each(|id| self.schedule(id, step.now));
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.timeouts.next.into_iter().chain(self.expiries.next).min()
    }

    fn expire(&mut self, step: &mut Step<'_>) {
        for id in self.timeouts.take_due(self.rules.timeout_check_interval, step) {
            tracing::info!(?id, "aborting a transaction that has outlasted its transaction.timeout.ms");
            self.fence(&id, step);
        }
        for id in self.expiries.take_due(self.rules.expiry_check_interval, step) {
            self.entries.remove(&id);
            records::write(&id, None, step);
        }
    }
}
