//! What DescribeTransactions, ListTransactions and the metrics say.

use std::collections::BTreeSet;
use std::time::Duration;

use klamm_protocol::messages::describe_transactions::{self, TopicData};
use klamm_protocol::messages::list_transactions;
use klamm_protocol::{ErrorCode, ProducerId, Timestamp};

use super::records::STATUSES;
use super::shard::Shard;
use super::transaction::{Status, Transaction};
use crate::pattern::Pattern;
use crate::stats::OpenTransaction;

/// Kafka knows these too, and never shows them.
const PASSING_STATUSES: [&str; 2] = ["Dead", "PrepareEpochFence"];

/// Which transactions to list. An empty set lets all pass.
#[derive(Default)]
pub(crate) struct Filter {
    pub statuses: BTreeSet<String>,
    pub producers: BTreeSet<ProducerId>,
    pub longer_than_ms: Option<i64>,
    pub ids: Option<Pattern>,
}

pub(crate) fn is_status(name: &str) -> bool {
    PASSING_STATUSES.contains(&name) || STATUSES.iter().any(|(_, known)| *known == name)
}

impl Filter {
    fn admits(&self, transaction: &Transaction, now: Timestamp) -> bool {
        (self.statuses.is_empty() || self.statuses.contains(transaction.status.name()))
            && (self.producers.is_empty() || self.producers.contains(&transaction.producer.id))
            && self.longer_than_ms.is_none_or(|duration| now - transaction.started > duration)
    }
}

impl Shard {
    pub(super) fn describe(&self, id: &str) -> Result<describe_transactions::TransactionState, ErrorCode> {
        let transaction = self.get(id).ok_or(ErrorCode::TRANSACTIONAL_ID_NOT_FOUND)?;
        let topics = transaction.partitions.iter();
        let topics =
            topics.map(|(topic, all)| TopicData { topic: topic.clone(), partitions: all.iter().copied().collect() });
        Ok(describe_transactions::TransactionState {
            error_code: ErrorCode::NONE,
            transactional_id: id.to_owned(),
            transaction_state: transaction.status.name().to_owned(),
            transaction_timeout_ms: transaction.timeout_ms,
            transaction_start_time_ms: transaction.started,
            producer_id: transaction.producer.id,
            producer_epoch: transaction.producer.epoch,
            topics: topics.collect(),
        })
    }

    pub(super) fn open(&self, now: Timestamp) -> impl Iterator<Item = OpenTransaction> {
        let millis = |ms: i64| Duration::from_millis(ms.max(0) as u64);
        self.iter().filter(|(_, it)| it.status == Status::Ongoing).map(move |(id, it)| OpenTransaction {
            id: id.to_owned(),
            age: millis(now - it.started),
            timeout: millis(it.timeout_ms.into()),
            partitions: it.partitions.values().map(BTreeSet::len).sum(),
        })
    }

    pub(super) fn list(&self, filter: &Filter, now: Timestamp) -> Vec<list_transactions::TransactionState> {
        let mut matcher = filter.ids.as_ref().map(Pattern::matcher);
        let listed =
            self.iter().filter(|(id, it)| filter.admits(it, now) && matcher.as_mut().is_none_or(|matches| matches(id)));
        let state = |(id, transaction): (&str, &Transaction)| list_transactions::TransactionState {
            transactional_id: id.to_owned(),
            producer_id: transaction.producer.id,
            transaction_state: transaction.status.name().to_owned(),
        };
        listed.map(state).collect()
    }
}
