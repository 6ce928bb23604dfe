//! The state of one transactional id, and Kafka's rules for changing it.

use std::collections::{BTreeMap, BTreeSet};

use klamm_protocol::records::{Producer, Verdict};
use klamm_protocol::{ErrorCode, PartitionIndex, ProducerEpoch, ProducerId, Timestamp};

use crate::replica::Protocol;

/// The last epoch that a client is given. The one after it is kept for the marker that fences this one.
const LAST_EPOCH: ProducerEpoch = ProducerEpoch(i16::MAX - 1);

/// By the name of their topic.
pub(crate) type Partitions = BTreeMap<String, BTreeSet<PartitionIndex>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Empty,
    Ongoing,
    /// The verdict stands, and its markers are being written.
    Prepare(Verdict),
    Complete(Verdict),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Transaction {
    pub producer: Producer,
    /// The id before the last change of epoch, and the one that follows this transaction if the epochs have run out.
    pub previous_id: ProducerId,
    pub next_id: ProducerId,
    /// What the current producer had before its last change of epoch, of which it may not have heard. It is not stored.
    pub previous_epoch: ProducerEpoch,
    pub timeout_ms: i32,
    pub status: Status,
    pub protocol: Protocol,
    /// While the markers are being written, those that have none yet.
    pub partitions: Partitions,
    pub started: Timestamp,
    pub updated: Timestamp,
}

/// Whether a request has changed the transaction, which must then be stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub(super) enum Effect {
    Changed,
    None,
}

/// What InitProducerId asks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Init {
    pub timeout_ms: i32,
    /// A producer that has been running says who it was.
    pub current: Option<Producer>,
    /// Unused so far, in case a new one is needed.
    pub spare_id: ProducerId,
}

/// What EndTxn asks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct End {
    pub producer: Producer,
    pub verdict: Verdict,
    pub protocol: Protocol,
    /// Needed if [`End::needs_spare_id`].
    pub spare_id: ProducerId,
}

impl End {
    pub(crate) fn needs_spare_id(&self) -> bool {
        self.protocol == Protocol::EpochPerTransaction && self.producer.epoch >= LAST_EPOCH
    }
}

impl Transaction {
    pub(super) fn new(init: Init, now: Timestamp) -> Self {
        Self {
            producer: Producer { id: init.spare_id, epoch: ProducerEpoch(0) },
            previous_id: ProducerId::NONE,
            next_id: ProducerId::NONE,
            previous_epoch: ProducerEpoch::NONE,
            timeout_ms: init.timeout_ms,
            status: Status::Empty,
            protocol: Protocol::Classic,
            partitions: Partitions::new(),
            started: Timestamp::NONE,
            updated: now,
        }
    }

    /// Gives the id to a new producer, or a new epoch to the one that has it. An ongoing transaction is aborted
    /// instead, and no epoch is granted until its markers are written.
    pub(super) fn init(&mut self, init: Init, now: Timestamp) -> Result<Effect, ErrorCode> {
        self.check_not_ending()?;
        let is_retry = init.current.is_some_and(|it| self.was(it)) && self.status != Status::Ongoing;
        if init.current.is_some_and(|current| current != self.producer) && !is_retry {
            return Err(ErrorCode::PRODUCER_FENCED);
        }
        if self.status == Status::Ongoing {
            self.fence(now);
            return Ok(Effect::Changed);
        }
        let next = if is_retry { self.producer.epoch } else { following(self.producer.epoch) };
        self.previous_epoch = init.current.map_or(ProducerEpoch::NONE, |current| current.epoch);
        if next <= LAST_EPOCH {
            self.producer.epoch = next;
        } else {
            self.previous_id = self.producer.id;
            self.producer = Producer { id: init.spare_id, epoch: ProducerEpoch(0) };
        }
        (self.status, self.timeout_ms) = (Status::Empty, init.timeout_ms);
        (self.started, self.updated) = (Timestamp::NONE, now);
        Ok(Effect::Changed)
    }

    /// Whether the current producer was this one before its last change of epoch.
    fn was(&self, Producer { id, epoch }: Producer) -> bool {
        epoch == self.previous_epoch && (id == self.producer.id || id == self.previous_id && epoch >= LAST_EPOCH)
    }

    /// Checks that `producer` may write now.
    pub(super) fn check_writer(&self, producer: Producer) -> Result<(), ErrorCode> {
        self.check_not_ending()?;
        if producer.id != self.producer.id {
            Err(ErrorCode::INVALID_PRODUCER_ID_MAPPING)
        } else if producer.epoch != self.producer.epoch || producer.epoch > LAST_EPOCH {
            Err(ErrorCode::PRODUCER_FENCED)
        } else {
            Ok(())
        }
    }

    pub(super) fn has(&self, topic: &str, partition: PartitionIndex) -> bool {
        self.partitions.get(topic).is_some_and(|indexes| indexes.contains(&partition))
    }

    pub(super) fn add(&mut self, partitions: &Partitions, protocol: Protocol, now: Timestamp) -> Effect {
        let has_all = |(topic, indexes): (&String, &BTreeSet<_>)| indexes.iter().all(|&index| self.has(topic, index));
        if self.status == Status::Ongoing && partitions.iter().all(has_all) {
            return Effect::None;
        }
        if self.status != Status::Ongoing {
            self.started = now;
        }
        for (topic, indexes) in partitions.iter().filter(|(_, indexes)| !indexes.is_empty()) {
            self.partitions.entry(topic.clone()).or_default().extend(indexes);
        }
        (self.status, self.protocol, self.updated) = (Status::Ongoing, protocol, now);
        Effect::Changed
    }

    pub(super) fn end(&mut self, end: End, now: Timestamp) -> Result<Effect, ErrorCode> {
        let bumps = end.protocol == Protocol::EpochPerTransaction;
        if let Status::Complete(verdict) = self.status
            && (if bumps { self.follows(end.producer) } else { end.producer == self.producer })
        {
            return if verdict == end.verdict { Ok(Effect::None) } else { Err(ErrorCode::INVALID_TXN_STATE) };
        }
        self.check_writer(end.producer)?;
        if self.status != Status::Ongoing {
            // The client cannot tell whether a write that failed had added its partition, so it may always abort.
            if !bumps || end.verdict == Verdict::Commit {
                return Err(ErrorCode::INVALID_TXN_STATE);
            }
            self.started = now;
        }
        if end.needs_spare_id() {
            self.next_id = end.spare_id;
        }
        self.prepare(end.verdict, end.protocol, now);
        Ok(Effect::Changed)
    }

    /// Whether ending a transaction of `earlier` has led to the current producer.
    fn follows(&self, earlier: Producer) -> bool {
        let next = match earlier.epoch {
            LAST_EPOCH if earlier.id == self.previous_id => Producer { epoch: ProducerEpoch(0), ..self.producer },
            epoch => Producer { epoch: following(epoch), ..earlier },
        };
        next == self.producer && next.epoch <= LAST_EPOCH && earlier != next
    }

    /// Aborts the ongoing transaction under a new epoch, so that its producer can add nothing to it.
    pub(super) fn fence(&mut self, now: Timestamp) {
        self.prepare(Verdict::Abort, Protocol::EpochPerTransaction, now);
    }

    fn prepare(&mut self, verdict: Verdict, protocol: Protocol, now: Timestamp) {
        if protocol == Protocol::EpochPerTransaction {
            self.previous_epoch = self.producer.epoch;
            self.producer.epoch = following(self.producer.epoch);
        }
        (self.status, self.protocol, self.updated) = (Status::Prepare(verdict), protocol, now);
    }

    /// Who the client is once the markers are written.
    pub(super) fn successor(&self) -> Producer {
        self.next_id.known().map_or(self.producer, |id| Producer { id, epoch: ProducerEpoch(0) })
    }

    /// Takes note of markers that have committed. That is not stored.
    pub(super) fn marked(&mut self, partitions: &Partitions) {
        self.partitions.retain(|topic, indexes| {
            if let Some(marked) = partitions.get(topic) {
                indexes.retain(|index| !marked.contains(index));
            }
            !indexes.is_empty()
        });
    }

    pub(super) fn complete_if_marked(&mut self, now: Timestamp) -> Effect {
        let Status::Prepare(verdict) = self.status else { return Effect::None };
        if !self.partitions.is_empty() {
            return Effect::None;
        }
        (self.previous_id, self.producer) = (self.producer.id, self.successor());
        (self.next_id, self.status, self.updated) = (ProducerId::NONE, Status::Complete(verdict), now);
        Effect::Changed
    }

    fn check_not_ending(&self) -> Result<(), ErrorCode> {
        if matches!(self.status, Status::Prepare(_)) { Err(ErrorCode::CONCURRENT_TRANSACTIONS) } else { Ok(()) }
    }
}

fn following(epoch: ProducerEpoch) -> ProducerEpoch {
    ProducerEpoch(epoch.0.saturating_add(1))
}
