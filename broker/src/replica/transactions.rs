//! What a leader checks before a transaction's batch or marker, beyond the log's own rules for producers.

use klamm_protocol::records::{Marker, Producer};
use klamm_protocol::{ApiError, ErrorCode, LeaderEpoch, Offset, ProducerEpoch, Timestamp};
use klamm_storage::ProducerState;

use super::handle::Replica;
use super::slot::Slot;

/// The moment before a coordinator was asked whether a partition is part of a transaction. A marker may overtake the
/// answer, and a batch behind it would open a transaction that no one ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    leader_epoch: LeaderEpoch,
    end: Offset,
    /// The log knew nothing of the producer.
    pub is_stranger: bool,
}

/// Where a batch comes from, and so what must hold of its transaction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin {
    /// It is in no transaction, or the caller has checked.
    Unchecked,
    /// The transaction is open here, or a coordinator has vouched for it since the token was taken.
    Transaction(Option<Token>),
    Marker(Marker, Protocol),
}

/// Which rules a transaction follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Protocol {
    /// The client adds each partition, and keeps its epoch.
    Classic,
    /// `transaction.version` 2: a write adds its partition, and each marker has a new epoch.
    EpochPerTransaction,
}

impl Token {
    fn is_voided_by(self, known: Option<ProducerState>) -> bool {
        known.and_then(|known| known.last_marker).is_some_and(|marker| marker.offset >= self.end)
    }
}

impl Protocol {
    pub(crate) fn of_version(transaction_version: i16) -> Self {
        if transaction_version >= 2 { Self::EpochPerTransaction } else { Self::Classic }
    }

    pub(crate) fn version(self) -> i16 {
        if self == Self::Classic { 0 } else { 2 }
    }

    /// That of a request, given the first version of its API that follows the newer one.
    pub(crate) fn since(first_version: i16, version: i16) -> Self {
        if version >= first_version { Self::EpochPerTransaction } else { Self::Classic }
    }
}

impl Replica {
    /// `None` if the producer's transaction is open here, so that no coordinator need be asked.
    pub(crate) fn token_for(&self, producer: Producer, now: Timestamp) -> Result<Option<Token>, ApiError> {
        let slot = self.lead(LeaderEpoch::NONE)?;
        let known = slot.producer(producer, now);
        let token = Token { leader_epoch: slot.leader_epoch, end: slot.offsets().end, is_stranger: known.is_none() };
        Ok((!is_open(known, producer)?).then_some(token))
    }

    /// Moves a token past a marker that has voided it, and says whether it did. The coordinator must be asked again.
    pub(crate) fn renew(&self, token: &mut Token, producer: Producer, now: Timestamp) -> bool {
        let Ok(slot) = self.lead(token.leader_epoch) else { return false };
        let is_void = token.is_voided_by(slot.producer(producer, now));
        if is_void {
            token.end = slot.offsets().end;
        }
        is_void
    }

    /// The check of an append, for a caller that keeps all other writers out until it has appended.
    pub(crate) fn admit(&self, producer: Producer, origin: Origin, now: Timestamp) -> Result<(), ApiError> {
        let slot = self.lead(LeaderEpoch::NONE)?;
        is_open(slot.producer(producer, now), producer)?;
        slot.admit(producer, origin, now)
    }

    /// Followers answer too, so that an operator can compare replicas.
    pub(crate) fn producers(&self, now: Timestamp) -> Result<Vec<ProducerState>, ErrorCode> {
        let log = self.is_local().then(|| self.lock().log().cloned()).ok_or(ErrorCode::NOT_LEADER_OR_FOLLOWER)?;
        Ok(log.map(|log| log.producers(now)).unwrap_or_default())
    }
}

impl Slot {
    pub(super) fn admit(&self, producer: Producer, origin: Origin, now: Timestamp) -> Result<(), ApiError> {
        match origin {
            Origin::Unchecked => Ok(()),
            Origin::Transaction(Some(token)) if token.leader_epoch != self.leader_epoch => {
                Err(ErrorCode::NOT_LEADER_OR_FOLLOWER.into())
            }
            Origin::Transaction(token) => admit_write(self.producer(producer, now), producer, token),
            Origin::Marker(marker, protocol) => {
                self.producer(producer, now).map_or(Ok(()), |known| admit_marker(known, marker, protocol))
            }
        }
    }

    fn producer(&self, producer: Producer, now: Timestamp) -> Option<ProducerState> {
        self.log()?.producer(producer.id, now)
    }
}

fn is_open(known: Option<ProducerState>, producer: Producer) -> Result<bool, ApiError> {
    match known {
        Some(known) if producer.epoch < known.producer.epoch => Err(stale(producer, known)),
        known => Ok(known.is_some_and(|known| known.producer == producer && known.open_since.is_some())),
    }
}

fn admit_write(known: Option<ProducerState>, producer: Producer, token: Option<Token>) -> Result<(), ApiError> {
    if is_open(known, producer)? || token.is_some_and(|token| !token.is_voided_by(known)) {
        return Ok(());
    }
    // The marker may be a copy of an earlier transaction's, so it is for the coordinator to refuse the retry.
    Err(ErrorCode::NOT_ENOUGH_REPLICAS.because("a marker has overtaken the batch, which must be verified again"))
}

fn admit_marker(known: ProducerState, marker: Marker, protocol: Protocol) -> Result<(), ApiError> {
    let epoch = marker.producer.epoch;
    // With an epoch for each transaction, a marker of the current one is a copy, and the open transaction a later one.
    let is_copy = protocol == Protocol::EpochPerTransaction && epoch == known.producer.epoch;
    if epoch < known.producer.epoch || is_copy && known.open_since.is_some() && epoch != ProducerEpoch(i16::MAX) {
        return Err(stale(marker.producer, known));
    }
    match known.last_marker.filter(|last| last.coordinator_epoch > marker.coordinator_epoch) {
        Some(_) => Err(ErrorCode::TRANSACTION_COORDINATOR_FENCED.into()),
        None => Ok(()),
    }
}

fn stale(Producer { id, epoch }: Producer, known: ProducerState) -> ApiError {
    let current = known.producer.epoch;
    ErrorCode::INVALID_PRODUCER_EPOCH.because(format!("producer {id} sent epoch {epoch}, and has reached {current}"))
}

#[cfg(test)]
mod tests {
    use klamm_protocol::ProducerId;
    use klamm_protocol::records::Verdict;
    use klamm_storage::LastMarker;

    use super::*;

    fn at(epoch: i16) -> Producer {
        Producer { id: ProducerId(1), epoch: ProducerEpoch(epoch) }
    }

    /// At epoch 5, with a marker of coordinator epoch 2 at offset 10.
    fn known(is_open: bool) -> ProducerState {
        let last_marker = LastMarker {
            offset: Offset(10),
            coordinator_epoch: LeaderEpoch(2),
            timestamp: Timestamp(0),
            last_abort: Offset::NONE,
        };
        ProducerState {
            producer: at(5),
            last_sequence: None,
            last_timestamp: Timestamp(0),
            open_since: is_open.then_some(Offset(11)),
            last_marker: Some(last_marker),
        }
    }

    fn code(result: Result<(), ApiError>) -> ErrorCode {
        result.err().map_or(ErrorCode::NONE, |error| error.code)
    }

    #[test]
    fn a_marker_that_overtakes_the_coordinators_answer_voids_it() {
        let write = |is_open, epoch, end: Option<i64>| {
            let token = end.map(|end| Token { leader_epoch: LeaderEpoch(0), end: Offset(end), is_stranger: false });
            code(admit_write(Some(known(is_open)), at(epoch), token))
        };
        assert_eq!(write(false, 5, Some(11)), ErrorCode::NONE);
        assert_eq!(write(false, 5, Some(10)), ErrorCode::NOT_ENOUGH_REPLICAS);
        assert_eq!(write(false, 5, None), ErrorCode::NOT_ENOUGH_REPLICAS);
        assert_eq!(write(true, 5, None), ErrorCode::NONE);
        assert_eq!(write(true, 6, None), ErrorCode::NOT_ENOUGH_REPLICAS);
        assert_eq!(write(false, 4, Some(11)), ErrorCode::INVALID_PRODUCER_EPOCH);
    }

    #[test]
    fn a_resent_marker_ends_no_later_transaction() {
        let mark = |is_open, epoch, coordinator_epoch, version| {
            let marker = Marker {
                producer: at(epoch),
                verdict: Verdict::Commit,
                coordinator_epoch: LeaderEpoch(coordinator_epoch),
            };
            code(admit_marker(known(is_open), marker, Protocol::of_version(version)))
        };
        assert_eq!(mark(true, 5, 3, 2), ErrorCode::INVALID_PRODUCER_EPOCH);
        assert_eq!(mark(false, 5, 3, 2), ErrorCode::NONE);
        assert_eq!(mark(true, 6, 2, 2), ErrorCode::NONE);
        assert_eq!(mark(true, 5, 2, 0), ErrorCode::NONE);
        assert_eq!(mark(true, 5, 1, 0), ErrorCode::TRANSACTION_COORDINATOR_FENCED);
    }
}
