//! What the clients do while faults strike. Each must succeed once more after the cluster is healed.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use klamm_protocol::messages::create_topics::{CreatableTopic, CreatableTopicConfig, CreateTopicsRequest};
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{ErrorCode, NodeId, Offset, PartitionIndex, Timestamp};
use rand::distributions::uniform::{SampleRange, SampleUniform};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tokio::time::sleep;
use tracing::debug;

use super::cluster::Cluster;
use super::operator::{elect_preferred_leaders, reassign};
use crate::client::{Client, eventually};
use crate::workload::{
    BALANCES, Committer, Consumer, Ending, Producer, TRANSFERS, Transactor, delete_records, produce_request,
};

const TOPIC: &str = "ledger";
/// The sizes of the values in the partitions that are written with acks=all. The first stays in the shared log, and
/// the others roll segments.
const VALUE_BYTES: [usize; 3] = [4, 100, 500];
/// It is written with acks=1 and without retries, so its replicas diverge in earnest.
const CARELESS: PartitionIndex = PartitionIndex(VALUE_BYTES.len() as i32);
const SEGMENT_BYTES: &str = "32768";

/// Compacts as often as it can, and soon drops tombstones and markers.
const COMPACTED: [(&str, &str); 4] = [
    ("cleanup.policy", "compact"),
    ("max.compaction.lag.ms", "300"),
    ("min.cleanable.dirty.ratio", "0"),
    ("delete.retention.ms", "200"),
];

pub async fn create_topic(cluster: &Cluster, name: &str, num_partitions: i32) -> Result<()> {
    create_topic_with(cluster, name, num_partitions, &[]).await
}

async fn create_topic_with(
    cluster: &Cluster,
    name: &str,
    num_partitions: i32,
    settings: &[(&str, &str)],
) -> Result<()> {
    let settings = [("internal.segment.bytes", SEGMENT_BYTES)].into_iter().chain(settings.iter().copied());
    let configs =
        settings.map(|(name, value)| CreatableTopicConfig { name: name.into(), value: Some(value.into()) }).collect();
    let replication_factor = cluster.layout.replication_factor();
    let topic = CreatableTopic { name: name.into(), num_partitions, replication_factor, configs, ..Default::default() };
    let request = CreateTopicsRequest { topics: vec![topic], ..Default::default() };
    let mut client = Client::new(&cluster.bootstrap());
    eventually(async || match client.call_any(7, &request).await?.topics[0].error_code {
        ErrorCode::TOPIC_ALREADY_EXISTS => Ok(()),
        code => Ok(code.into_result()?),
    })
    .await
}

pub(super) struct Users<'a> {
    cluster: &'a Cluster,
    bootstrap: String,
    transacts: bool,
    random: RefCell<StdRng>,
    pub is_healed: Cell<bool>,
}

impl<'a> Users<'a> {
    pub(super) fn new(cluster: &'a Cluster, transacts: bool, seed: u64) -> Self {
        let random = RefCell::new(StdRng::seed_from_u64(seed));
        Self { cluster, bootstrap: cluster.bootstrap(), transacts, random, is_healed: Cell::new(false) }
    }

    pub(super) async fn work(&self) -> Result<()> {
        create_topic(self.cluster, TOPIC, CARELESS.0 + 1).await?;
        let producers = (0..).zip(VALUE_BYTES).map(|(index, bytes)| self.produce(PartitionIndex(index), bytes));
        let consumers = (0..=CARELESS.0).map(|index| self.consume(PartitionIndex(index)));
        let (producers, consumers) = (try_join_all(producers), try_join_all(consumers));
        tokio::try_join!(biased; producers, consumers, self.scribble(), self.commit(), self.operate(), self.bank())?;
        Ok(())
    }

    async fn produce(&self, partition: PartitionIndex, value_bytes: usize) -> Result<()> {
        let mut producer = Producer::new(&self.bootstrap, TOPIC, partition).await?;
        self.repeat(150, async |is_last| {
            producer.send_batches(self.draw(1..4), self.draw(1..4), value_bytes).await?;
            debug!("partition {partition} has {} records", producer.acknowledged());
            if is_last || self.draw(0..50) == 0 {
                producer.verify().await?;
            } else if partition != PartitionIndex(1) && self.draw(0..30) == 0 {
                let outcome = producer.trim(self.draw(1..50)).await;
                debug!("partition {partition} was to be trimmed: {:?}", outcome.map_err(|cause| cause.to_string()));
            }
            Ok(())
        })
        .await
    }

    async fn scribble(&self) -> Result<()> {
        let (mut client, mut leader, mut count) = (Client::new(&self.bootstrap), None, 0);
        let mut attempt = async || {
            count += 1;
            let mut builder = BatchBuilder::new();
            builder.push(Timestamp::NONE, None, Some(format!("{count:.<100}").as_bytes()));
            let request =
                ProduceRequest { acks: 1, ..produce_request(TOPIC, CARELESS, &builder.build(Compression::None)) };
            let address = match leader.take() {
                Some(address) => address,
                None => client.leader(TOPIC, CARELESS).await?.0,
            };
            client.call(&address, 12, &request).await?.responses[0].partition_responses[0].error_code.into_result()?;
            leader = Some(address);
            Ok(())
        };
        self.repeat(100, async |_| eventually(&mut attempt).await).await
    }

    async fn consume(&self, partition: PartitionIndex) -> Result<()> {
        let mut consumer = Consumer::new(&self.bootstrap, TOPIC, partition);
        self.repeat(500, async |is_last| consumer.poll(if is_last { i64::MAX } else { self.draw(0..20) }).await).await
    }

    async fn commit(&self) -> Result<()> {
        let mut committer = Committer::new(&self.bootstrap, TOPIC);
        self.repeat(200, async |_| committer.advance().await.map(drop)).await?;
        let mut tries = 0..100;
        while !committer.advance().await? {
            ensure!(tries.next().is_some(), "the healed cluster takes no offset commit");
            sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    }

    async fn bank(&self) -> Result<()> {
        if self.transacts {
            create_topic(self.cluster, TRANSFERS, 2).await?;
            create_topic_with(self.cluster, BALANCES, 1, &COMPACTED).await?;
            tokio::try_join!(biased; self.transact("classic", true), self.transact("modern", false))?;
        }
        Ok(())
    }

    async fn transact(&self, name: &str, is_classic: bool) -> Result<()> {
        let mut transactor = Transactor::new(&self.bootstrap, name, is_classic).hasty();
        self.repeat(150, async |_| {
            let ending =
                [Ending::Commit, Ending::Commit, Ending::Commit, Ending::Abort, Ending::Abandon][self.draw(0..5)];
            let outcome = transactor.transact(ending).await;
            debug!("{name} went for {ending:?}: {:?}", outcome.map_err(|cause| cause.to_string()));
            if self.draw(0..8) == 0 { transactor.check_reads(PartitionIndex(self.draw(0..2))).await } else { Ok(()) }
        })
        .await?;
        eventually(async || transactor.transact(Ending::Commit).await).await?;
        if self.draw(0..4) == 0 {
            eventually(async || transactor.transact(Ending::Abandon).await).await?;
        }
        eventually(async || transactor.check_outcome().await).await?;
        transactor.check_reads(PartitionIndex(0)).await
    }

    /// The operator is busy in some runs, and hardly does anything in others.
    async fn operate(&self) -> Result<()> {
        let mut client = Client::new(&self.bootstrap);
        self.repeat([400, 1500, 5000][self.draw(0..3)], async |_| {
            let (topic, partition) = match self.draw(0..if self.transacts { 8 } else { 5 }) {
                0 => ("__consumer_offsets", PartitionIndex(0)),
                5 => ("__transaction_state", PartitionIndex(0)),
                6 => (BALANCES, PartitionIndex(0)),
                7 => (TRANSFERS, PartitionIndex(0)),
                _ => (TOPIC, PartitionIndex(self.draw(0..=CARELESS.0))),
            };
            let outcome = match self.draw(0..6) {
                0 => elect_preferred_leaders(&mut client).await,
                1 => delete_records(&mut client, TOPIC, CARELESS, Offset::NONE).await,
                2 => reassign(&mut client, topic, partition, None).await,
                _ => reassign(&mut client, topic, partition, Some(self.draw_replicas())).await,
            };
            debug!("the operator's request gave {:?}", outcome.map_err(|cause| cause.to_string()));
            Ok(())
        })
        .await
    }

    fn draw_replicas(&self) -> Vec<NodeId> {
        let mut brokers: Vec<_> = self.cluster.brokers().map(|machine| machine.id).collect();
        brokers.shuffle(&mut *self.random.borrow_mut());
        brokers.truncate([2, 3, 3][self.draw(0..3)]);
        brokers
    }

    /// Tells `round` when it is the last, which begins after the cluster is healed.
    async fn repeat(&self, max_pause_ms: u64, mut round: impl AsyncFnMut(bool) -> Result<()>) -> Result<()> {
        while !self.is_healed.get() {
            round(false).await?;
            sleep(Duration::from_millis(self.draw(0..max_pause_ms))).await;
        }
        round(true).await
    }

    fn draw<T: SampleUniform>(&self, range: impl SampleRange<T>) -> T {
        self.random.borrow_mut().gen_range(range)
    }
}
