//! What a partition's leader asks a coordinator before a transaction's first write there, lest no marker ever follow.

use std::time::Duration;

use klamm_protocol::messages::add_partitions_to_txn::*;
use klamm_protocol::{ErrorCode, NodeId, PartitionIndex};
use klamm_raft::metadata::TRANSACTION_STATE;
use tokio::time::{Instant, sleep};

use super::Transactions;
use super::shard::Addition;
use super::transaction::Partitions;
use crate::config::keys;
use crate::coordinator::partition_for;

/// The coordinator's answer, in the codes of a write.
pub(crate) struct Verified {
    outside: Result<Partitions, ErrorCode>,
}

impl Verified {
    /// `knows_abortable` says whether the client knows TRANSACTION_ABORTABLE.
    pub(crate) fn check(&self, topic: &str, partition: PartitionIndex, knows_abortable: bool) -> Result<(), ErrorCode> {
        match &self.outside {
            Ok(outside) if outside.get(topic).is_none_or(|indexes| !indexes.contains(&partition)) => Ok(()),
            Ok(_) if knows_abortable => Err(ErrorCode::TRANSACTION_ABORTABLE),
            Ok(_) => Err(ErrorCode::INVALID_TXN_STATE),
            Err(ErrorCode::PRODUCER_FENCED) => Err(ErrorCode::INVALID_PRODUCER_EPOCH),
            Err(code) => Err(*code),
        }
    }
}

impl Transactions {
    /// `renew` renews the caller's tokens, and says whether a marker had voided one. That is mostly the marker of the
    /// producer's last transaction, so asking again saves the client a back-off.
    pub(crate) async fn verify(&self, id: &str, addition: Addition, renew: impl FnOnce() -> bool) -> Verified {
        let verified = self.ask_patiently(id, &addition).await;
        if renew() { self.ask_patiently(id, &addition).await } else { verified }
    }

    /// A write that adds its partition may come while the last transaction's markers are on their way, and waits a little.
    async fn ask_patiently(&self, id: &str, addition: &Addition) -> Verified {
        let config = self.marking.replicas.view().config.clone();
        let millis = |key| Duration::from_millis(config.get::<i32>(key) as u64);
        let deadline = Instant::now() + millis(keys::ADD_PARTITIONS_RETRY_BACKOFF_MAX_MS);
        loop {
            match self.ask_coordinator(id, addition.clone()).await {
                Err(ErrorCode::CONCURRENT_TRANSACTIONS) if !addition.verify_only && Instant::now() < deadline => {
                    sleep(millis(keys::ADD_PARTITIONS_RETRY_BACKOFF_MS)).await;
                }
                outside => return Verified { outside },
            }
        }
    }

    async fn ask_coordinator(&self, id: &str, addition: Addition) -> Result<Partitions, ErrorCode> {
        let coordinator = self.coordinator_of(id).ok_or(ErrorCode::COORDINATOR_NOT_AVAILABLE)?;
        if coordinator == self.node {
            return self.add(id, addition).await;
        }
        let response = self.to_coordinators.call(coordinator, &request(id, addition)).await?;
        response.error_code.into_result()?;
        let mut outside = Partitions::new();
        for topic in response.results_by_transaction.into_iter().flat_map(|result| result.topic_results) {
            for AddPartitionsToTxnPartitionResult { partition_index, partition_error_code } in
                topic.results_by_partition
            {
                match partition_error_code {
                    ErrorCode::NONE => {}
                    ErrorCode::TRANSACTION_ABORTABLE => {
                        outside.entry(topic.name.clone()).or_default().insert(partition_index);
                    }
                    // The coordinator has yet to hear of one of the topics.
                    ErrorCode::OPERATION_NOT_ATTEMPTED => return Err(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION),
                    code => return Err(code),
                }
            }
        }
        Ok(outside)
    }

    fn coordinator_of(&self, id: &str) -> Option<NodeId> {
        let view = self.marking.replicas.view();
        let topic = view.image.topic(TRANSACTION_STATE)?;
        topic.partitions.get(partition_for(id, topic))?.leader
    }
}

fn request(id: &str, Addition { producer, partitions, verify_only, .. }: Addition) -> AddPartitionsToTxnRequest {
    let topics = partitions.into_iter();
    let topics = topics.map(|(name, all)| AddPartitionsToTxnTopic { name, partitions: all.into_iter().collect() });
    let transaction = AddPartitionsToTxnTransaction {
        transactional_id: id.to_owned(),
        producer_id: producer.id,
        producer_epoch: producer.epoch,
        verify_only,
        topics: topics.collect(),
    };
    AddPartitionsToTxnRequest { transactions: vec![transaction], ..Default::default() }
}
