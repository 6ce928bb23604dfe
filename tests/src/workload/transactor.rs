//! A transactional producer that remembers how it meant each transaction to end, and checks what consumers see of them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use klamm_protocol::messages::add_offsets_to_txn::AddOffsetsToTxnRequest;
use klamm_protocol::messages::add_partitions_to_txn::{AddPartitionsToTxnRequest, AddPartitionsToTxnTopic};
use klamm_protocol::messages::end_txn::EndTxnRequest;
use klamm_protocol::messages::init_producer_id::InitProducerIdRequest;
use klamm_protocol::messages::offset_fetch::{OffsetFetchRequest, OffsetFetchRequestTopic};
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::messages::txn_offset_commit::*;
use klamm_protocol::records::{BatchBuilder, Compression, Producer, Record};
use klamm_protocol::{ErrorCode, Offset, PartitionIndex, Timestamp};

use super::committed::{latest_values, read_committed};
use super::produce_request;
use crate::client::{Client, eventually};

/// Each transaction writes its number to both partitions of this topic.
pub const TRANSFERS: &str = "transfers";
/// It also sets or deletes one key in this compacted one, and commits its number as an offset.
pub const BALANCES: &str = "balances";

const PARTITIONS: [(&str, PartitionIndex); 3] =
    [(TRANSFERS, PartitionIndex(0)), (TRANSFERS, PartitionIndex(1)), (BALANCES, PartitionIndex(0))];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Commit,
    Abort,
    /// The transaction is left to the next producer, or to its time-out.
    Abandon,
}

pub struct Transactor {
    client: Client,
    /// Its transactional id and its group, and the start of its keys.
    name: String,
    /// Under the classic protocol a late request could reach the next transaction, so each gets an epoch by hand.
    is_classic: bool,
    timeout_ms: i32,
    producer: Option<Producer>,
    begun: i64,
    /// The transactions that it has asked to commit, and those of them that it was told are.
    asked: BTreeSet<i64>,
    acknowledged: BTreeSet<i64>,
}

impl Transactor {
    pub fn new(bootstrap: &str, name: &str, is_classic: bool) -> Self {
        let (client, asked, acknowledged) = (Client::new(bootstrap), BTreeSet::new(), BTreeSet::new());
        Self {
            client,
            name: name.into(),
            is_classic,
            timeout_ms: 60_000,
            producer: None,
            begun: 0,
            asked,
            acknowledged,
        }
    }

    /// With a time-out so short that transactions meet it.
    pub fn hasty(self) -> Self {
        Self { timeout_ms: 2500, ..self }
    }

    /// Tries once. After a failure it starts over as a new producer.
    pub async fn transact(&mut self, ending: Ending) -> Result<()> {
        let coordinator = self.client.transaction_coordinator(&self.name).await?;
        let producer = match self.producer.take() {
            Some(producer) => producer,
            None => self.init(&coordinator).await?,
        };
        self.begun += 1;
        if self.is_classic {
            self.add_partitions(&coordinator, producer).await?;
        }
        for (topic, partition) in PARTITIONS {
            self.write(producer, topic, partition).await?;
        }
        self.commit_offset(producer).await?;
        if ending == Ending::Abandon {
            return Ok(());
        }
        let committed = ending == Ending::Commit;
        self.asked.extend(committed.then_some(self.begun));
        let next = match self.end(producer, committed).await {
            Ok(next) => next,
            Err(_) => self.end(producer, committed).await?,
        };
        self.acknowledged.extend(committed.then_some(self.begun));
        self.producer = (!self.is_classic).then_some(next);
        Ok(())
    }

    /// Fails if a consumer is shown a transaction that was never to commit, or one twice.
    pub async fn check_reads(&mut self, partition: PartitionIndex) -> Result<()> {
        let (records, _) = eventually(async || read_committed(&mut self.client, TRANSFERS, partition).await).await?;
        let seen = self.numbers(&records)?;
        ensure!(seen.is_sorted_by(|one, next| one < next), "{} is read out of order or twice: {seen:?}", self.name);
        ensure!(seen.iter().all(|it| self.asked.contains(it)), "an aborted read: {seen:?} of {:?}", self.asked);
        Ok(())
    }

    /// Fails unless each transaction has ended, and in the same way in all its partitions and in its offset.
    pub async fn check_outcome(&mut self) -> Result<()> {
        let mut read = Vec::new();
        for (topic, partition) in PARTITIONS {
            let (records, is_all) = read_committed(&mut self.client, topic, partition).await?;
            ensure!(is_all, "a transaction hangs in {topic}-{partition}");
            read.push(records);
        }
        let (committed, other) = (self.numbers(&read[0])?, self.numbers(&read[1])?);
        ensure!(committed == other, "a transaction is torn: {committed:?} and {other:?}");
        ensure!(
            self.acknowledged.iter().all(|it| committed.contains(it)),
            "{committed:?} lacks an acknowledged commit"
        );
        let offset = self.stored_offset().await?;
        ensure!(offset.known() == committed.last().copied().map(Offset), "the offset is {offset} after {committed:?}");

        let changes: BTreeMap<_, _> = committed.iter().map(|&number| self.balance(number)).collect();
        let expected = changes.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into())));
        let (expected, mut found) = (expected.collect(), latest_values(&read[2]));
        found.retain(|key, _| key.starts_with(self.name.as_bytes()));
        ensure!(found == expected, "a key is lost or revived: {found:?} in place of {expected:?}");
        Ok(())
    }

    /// The key that a transaction changes, and its new value. Keys go out of use, half of them deleted.
    fn balance(&self, number: i64) -> (String, Option<String>) {
        (format!("{}:{}", self.name, number / 3), (number % 6 != 2).then(|| number.to_string()))
    }

    fn numbers(&self, records: &[Record]) -> Result<Vec<i64>> {
        let own = records.iter().filter(|record| record.key.as_deref() == Some(self.name.as_bytes()));
        own.map(|record| Ok(str::from_utf8(record.value.as_deref().context("no value")?)?.parse()?)).collect()
    }

    async fn init(&mut self, coordinator: &str) -> Result<Producer> {
        let request = InitProducerIdRequest {
            transactional_id: Some(self.name.clone()),
            transaction_timeout_ms: self.timeout_ms,
            ..Default::default()
        };
        let response = self.client.call(coordinator, 5, &request).await?;
        response.error_code.into_result()?;
        Ok(Producer { id: response.producer_id, epoch: response.producer_epoch })
    }

    async fn add_partitions(&mut self, coordinator: &str, producer: Producer) -> Result<()> {
        let topics =
            PARTITIONS.map(|(name, index)| AddPartitionsToTxnTopic { name: name.into(), partitions: vec![index] });
        let request = AddPartitionsToTxnRequest {
            v3_and_below_transactional_id: self.name.clone(),
            v3_and_below_producer_id: producer.id,
            v3_and_below_producer_epoch: producer.epoch,
            v3_and_below_topics: topics.into(),
            ..Default::default()
        };
        // A refusal is not heeded, since the leaders must then refuse the writes.
        self.client.call(coordinator, 3, &request).await?;
        let request = AddOffsetsToTxnRequest {
            transactional_id: self.name.clone(),
            producer_id: producer.id,
            producer_epoch: producer.epoch,
            group_id: self.name.clone(),
        };
        self.client.call(coordinator, 4, &request).await.map(drop)
    }

    async fn write(&mut self, producer: Producer, topic: &str, partition: PartitionIndex) -> Result<()> {
        let (key, value) = match topic {
            BALANCES => self.balance(self.begun),
            _ => (self.name.clone(), Some(self.begun.to_string())),
        };
        let mut builder = BatchBuilder::new().producer(producer.id, producer.epoch, 0).transactional();
        builder.push(Timestamp::NONE, Some(key.as_bytes()), value.as_deref().map(str::as_bytes));
        let request = produce_request(topic, partition, &builder.build(Compression::None));
        let request = ProduceRequest { transactional_id: Some(self.name.clone()), ..request };
        let (leader, _) = self.client.leader(topic, partition).await?;
        let response = self.client.call(&leader, if self.is_classic { 11 } else { 12 }, &request).await?;
        Ok(response.responses[0].partition_responses[0].error_code.into_result()?)
    }

    async fn commit_offset(&mut self, producer: Producer) -> Result<()> {
        let partitions =
            vec![TxnOffsetCommitRequestPartition { committed_offset: Offset(self.begun), ..Default::default() }];
        let request = TxnOffsetCommitRequest {
            transactional_id: self.name.clone(),
            group_id: self.name.clone(),
            producer_id: producer.id,
            producer_epoch: producer.epoch,
            topics: vec![TxnOffsetCommitRequestTopic { name: TRANSFERS.into(), partitions, ..Default::default() }],
            ..Default::default()
        };
        let coordinator = self.client.coordinator(&self.name).await?;
        let response = self.client.call(&coordinator, if self.is_classic { 4 } else { 5 }, &request).await?;
        Ok(response.topics[0].partitions[0].error_code.into_result()?)
    }

    async fn end(&mut self, producer: Producer, committed: bool) -> Result<Producer> {
        let (transactional_id, Producer { id: producer_id, epoch: producer_epoch }) = (self.name.clone(), producer);
        let request = EndTxnRequest { transactional_id, producer_id, producer_epoch, committed };
        let coordinator = self.client.transaction_coordinator(&self.name).await?;
        let response = self.client.call(&coordinator, if self.is_classic { 4 } else { 5 }, &request).await?;
        response.error_code.into_result()?;
        Ok(Producer { id: response.producer_id, epoch: response.producer_epoch })
    }

    async fn stored_offset(&mut self) -> Result<Offset> {
        let topics =
            Some(vec![OffsetFetchRequestTopic { name: TRANSFERS.into(), partition_indexes: vec![PartitionIndex(0)] }]);
        let request =
            OffsetFetchRequest { group_id: self.name.clone(), topics, require_stable: true, ..Default::default() };
        let coordinator = self.client.coordinator(&self.name).await?;
        let response = self.client.call(&coordinator, 7, &request).await?;
        response.error_code.into_result()?;
        let answer = &response.topics[0].partitions[0];
        ensure!(answer.error_code == ErrorCode::NONE, "the offset is {}", answer.error_code);
        Ok(answer.committed_offset)
    }
}
