//! Who leads each partition at one moment, and the questions that go to all leaders.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use futures_util::future::try_join_all;
use klamm_protocol::messages::describe_log_dirs::DescribeLogDirsRequest;
use klamm_protocol::messages::list_offsets::{ListOffsetsPartition, ListOffsetsRequest, ListOffsetsTopic};
use klamm_protocol::messages::metadata::{MetadataRequest, MetadataRequestTopic, MetadataResponse};
use klamm_protocol::{ErrorCode, NodeId, PartitionIndex, Timestamp, TopicId};

use super::link::{connect, judge};
use super::topics::{Place, Topics};
use crate::client::{Address, Setback};
use crate::net::{Client, Dialer};

const LATEST: Timestamp = Timestamp(-1);
const PARTITIONS_PER_REQUEST: usize = 20_000;

pub(in crate::cli::bench) struct Routes {
    pub brokers: Vec<Address>,
    pub dialer: Dialer,
    /// Whether every replica is in sync.
    pub(super) is_whole: bool,
    topics: Arc<Topics>,
    ids: Vec<TopicId>,
    numbers: HashMap<TopicId, u32>,
    /// For each place, an index into `brokers`.
    leaders: Vec<u32>,
}

/// Fails unless every broker that the cluster lists answers at the address that it advertises.
pub(super) async fn check_brokers(dialer: &Dialer, client: &mut Client) -> Result<()> {
    for address in addresses(&client.call(&MetadataRequest::default()).await?)? {
        connect(dialer, &address).await.context("a broker of the cluster is out of reach")?;
    }
    Ok(())
}

fn addresses(metadata: &MetadataResponse) -> Result<Vec<Address>> {
    metadata.brokers.iter().map(|it| Ok(Address { host: it.host.clone(), port: it.port.try_into()? })).collect()
}

impl Routes {
    /// It is a setback if a partition has no leader.
    pub(super) async fn ask(dialer: &Dialer, client: &mut Client, topics: &Arc<Topics>) -> Result<Self> {
        let named =
            topics.names.iter().map(|name| MetadataRequestTopic { name: Some(name.clone()), ..Default::default() });
        let request =
            MetadataRequest { topics: Some(named.collect()), allow_auto_topic_creation: false, ..Default::default() };
        let metadata = client.call(&request).await?;
        let brokers: HashMap<NodeId, u32> = metadata.brokers.iter().map(|broker| broker.node_id).zip(0..).collect();
        let mut leaders = vec![None; topics.names.len() * topics.partitions as usize];
        let (mut ids, mut is_whole, mut error) = (vec![TopicId::NONE; topics.names.len()], true, ErrorCode::NONE);
        metadata.topics.for_each(|topic| {
            error = topic.error_code.into_result().err().unwrap_or(error);
            let Some(&number) = topic.name.as_ref().and_then(|name| topics.numbers.get(name)) else { return };
            ids[number as usize] = topic.topic_id;
            topic.partitions.for_each(|partition| {
                if let Some(place) = topics.place(number, partition.partition_index) {
                    leaders[place as usize] = brokers.get(&partition.leader_id).copied();
                    is_whole &= partition.isr_nodes.len() == partition.replica_nodes.len();
                }
            });
        });
        judge(error, None)?;
        let leaders = leaders.into_iter().collect::<Option<_>>().ok_or(Setback("a partition has no leader".into()))?;
        let numbers = ids.iter().copied().zip(0..).filter(|(id, _)| *id != TopicId::NONE).collect();
        Ok(Self {
            brokers: addresses(&metadata)?,
            dialer: dialer.clone(),
            is_whole,
            topics: topics.clone(),
            ids,
            numbers,
            leaders,
        })
    }

    pub(in crate::cli::bench) fn leader(&self, place: Place) -> usize {
        self.leaders[place as usize] as usize
    }

    /// A reply names its topic in one of the two ways, according to its version.
    pub(in crate::cli::bench) fn place(&self, name: &str, id: TopicId, index: PartitionIndex) -> Result<Place> {
        let number = self.numbers.get(&id).or_else(|| self.topics.numbers.get(name));
        number.and_then(|&number| self.topics.place(number, index)).context("a reply is about an unknown partition")
    }

    /// Makes an item for each place, and gathers those of one topic that follow each other.
    pub(in crate::cli::bench) fn by_topic<T>(
        &self,
        places: impl Iterator<Item = Place>,
        mut item: impl FnMut(Place, PartitionIndex) -> T,
    ) -> impl Iterator<Item = (String, TopicId, Vec<T>)> {
        let mut runs: Vec<(usize, Vec<T>)> = Vec::new();
        for place in places {
            let number = (place / self.topics.partitions) as usize;
            let item = item(place, PartitionIndex((place % self.topics.partitions) as i32));
            match runs.last_mut() {
                Some((last, items)) if *last == number => items.push(item),
                _ => runs.push((number, vec![item])),
            }
        }
        runs.into_iter().map(|(number, items)| (self.topics.names[number].clone(), self.ids[number], items))
    }

    /// The sum of the high watermarks.
    pub(super) async fn count_records(self: Arc<Self>) -> Result<u64> {
        let counts = try_join_all((0..self.brokers.len()).map(|broker| self.count_records_led_by(broker))).await?;
        Ok(counts.into_iter().sum())
    }

    async fn count_records_led_by(&self, broker: usize) -> Result<u64> {
        let places: Vec<_> = (0..self.leaders.len() as Place).filter(|&place| self.leader(place) == broker).collect();
        let (mut client, mut records) = (connect(&self.dialer, &self.brokers[broker]).await?, 0_u64);
        for places in places.chunks(PARTITIONS_PER_REQUEST) {
            let ask =
                |_, partition_index| ListOffsetsPartition { partition_index, timestamp: LATEST, ..Default::default() };
            let topics = self.by_topic(places.iter().copied(), ask);
            let topics = topics.map(|(name, _, partitions)| ListOffsetsTopic { name, partitions }).collect();
            let request = ListOffsetsRequest { replica_id: NodeId::NONE, topics, ..Default::default() };
            for answer in client.call(&request).await?.topics.into_iter().flat_map(|topic| topic.partitions) {
                judge(answer.error_code, None)?;
                ensure!(answer.offset.0 >= 0, Setback("a partition has no end yet".into()));
                records = records.saturating_add(answer.offset.0 as u64);
            }
        }
        Ok(records)
    }

    /// The bytes of the batches that followers hold.
    pub(in crate::cli::bench) async fn count_replicated_bytes(&self) -> Result<u64> {
        let mut bytes = 0_u64;
        for (broker, address) in self.brokers.iter().enumerate() {
            let response = connect(&self.dialer, address).await?.call(&DescribeLogDirsRequest { topics: None }).await?;
            for topic in response.results.iter().flat_map(|directory| &directory.topics) {
                let Some(&number) = self.topics.numbers.get(&topic.name) else { continue };
                let is_followed = |index| self.topics.place(number, index).is_some_and(|it| self.leader(it) != broker);
                let followed = topic.partitions.iter().filter(|partition| is_followed(partition.partition_index));
                bytes = followed.fold(bytes, |bytes, partition| bytes.saturating_add_signed(partition.partition_size));
            }
        }
        Ok(bytes)
    }
}
