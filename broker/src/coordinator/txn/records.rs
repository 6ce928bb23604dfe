//! The records of `__transaction_state`, in Kafka's formats: a key opens with its type, and a value with its version.

use klamm_protocol::ProducerEpoch;
use klamm_protocol::messages::Message;
use klamm_protocol::messages::transaction_state::{PartitionsSchema, TransactionLogKey, TransactionLogValue};
use klamm_protocol::records::{Producer, Record, Verdict};
use klamm_protocol::wire::{DecodeError, Reader};

use super::transaction::{Status, Transaction};
use crate::coordinator::machine::Step;
use crate::coordinator::versioned::{encode, read_value};
use crate::replica::Protocol;

const KEY_TYPE: i16 = 0;
const VALUE_VERSION: i16 = 1;

/// Each status with its name. A record holds the place in this list.
pub(super) const STATUSES: [(Status, &str); 6] = [
    (Status::Empty, "Empty"),
    (Status::Ongoing, "Ongoing"),
    (Status::Prepare(Verdict::Commit), "PrepareCommit"),
    (Status::Prepare(Verdict::Abort), "PrepareAbort"),
    (Status::Complete(Verdict::Commit), "CompleteCommit"),
    (Status::Complete(Verdict::Abort), "CompleteAbort"),
];

impl Status {
    fn number(self) -> usize {
        STATUSES.iter().position(|(status, _)| *status == self).expect("every status is listed")
    }

    pub(super) fn name(self) -> &'static str {
        STATUSES[self.number()].1
    }
}

/// No transaction makes a tombstone.
pub(super) fn write(id: &str, transaction: Option<&Transaction>, step: &mut Step<'_>) {
    let key = encode(KEY_TYPE, 0, &TransactionLogKey { transactional_id: id.to_owned() });
    step.write(&key, transaction.map(|it| encode(VALUE_VERSION, VALUE_VERSION, &to_value(it))).as_deref());
}

/// `None` for a type of record that a later release wrote.
pub(super) fn read(record: &Record) -> Result<Option<(String, Option<Transaction>)>, DecodeError> {
    let mut key = Reader::new(record.key.as_deref().ok_or(DecodeError::UnexpectedNull)?);
    if key.get::<i16>()? != KEY_TYPE {
        return Ok(None);
    }
    let id = TransactionLogKey::read(0, &mut key)?.transactional_id;
    Ok(Some((id, read_value(record)?.map(from_value).transpose()?)))
}

fn to_value(transaction: &Transaction) -> TransactionLogValue {
    let partitions = transaction.partitions.iter().map(|(topic, indexes)| PartitionsSchema {
        topic: topic.clone(),
        partition_ids: indexes.iter().copied().collect(),
    });
    TransactionLogValue {
        producer_id: transaction.producer.id,
        producer_epoch: transaction.producer.epoch,
        transaction_timeout_ms: transaction.timeout_ms,
        transaction_status: transaction.status.number() as i8,
        transaction_partitions: (transaction.status != Status::Empty).then(|| partitions.collect()),
        transaction_last_update_timestamp_ms: transaction.updated,
        transaction_start_timestamp_ms: transaction.started,
        previous_producer_id: transaction.previous_id,
        next_producer_id: transaction.next_id,
        client_transaction_version: transaction.protocol.version(),
        ..Default::default()
    }
}

fn from_value(value: TransactionLogValue) -> Result<Transaction, DecodeError> {
    let status = STATUSES.get(value.transaction_status as usize).ok_or(DecodeError::Invalid("an unknown status"))?;
    let partitions = value.transaction_partitions.into_iter().flatten();
    Ok(Transaction {
        producer: Producer { id: value.producer_id, epoch: value.producer_epoch },
        previous_id: value.previous_producer_id,
        next_id: value.next_producer_id,
        previous_epoch: ProducerEpoch::NONE,
        timeout_ms: value.transaction_timeout_ms,
        status: status.0,
        protocol: Protocol::of_version(value.client_transaction_version),
        partitions: partitions.map(|it| (it.topic, it.partition_ids.into_iter().collect())).collect(),
        started: value.transaction_start_timestamp_ms,
        updated: value.transaction_last_update_timestamp_ms,
    })
}
