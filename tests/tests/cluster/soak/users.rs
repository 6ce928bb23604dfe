//! The soak's clients. Each keeps a pace, checks what it is told, and at the end checks what the cluster holds.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::FutureExt;
use futures_util::future::{join_all, try_join_all};
use klamm_protocol::messages::create_topics::{CreatableTopic, CreateTopicsRequest};
use klamm_protocol::messages::delete_topics::DeleteTopicsRequest;
use klamm_protocol::records::Batches;
use klamm_protocol::{ErrorCode, Offset, PartitionIndex};
use klamm_tests::client::{Client, eventually};
use klamm_tests::workload::{BALANCES, Committer, Ending, Producer, Transactor, earliest_offset, fetch_request};
use tokio::sync::watch;
use tokio::time::sleep;

use super::groups::Group;

/// The topic that is kept whole, and that the groups read.
pub(super) const LEDGER: &str = "ledger";
pub(super) const LEDGER_PARTITIONS: i32 = 3;
/// The topic that takes most bytes, and loses them to retention.
const STREAM: &str = "stream";

pub(super) const ARGS: &str = "--set min.insync.replicas=2 \
    --set offsets.topic.num.partitions=3 --set transaction.state.log.num.partitions=3 \
    --set log.retention.check.interval.ms=2000 --set log.cleaner.backoff.ms=2000 \
    --topic ledger:3:3 --topic transfers:2:3 --topic stream:3:3:retention.ms=20000:segment.bytes=1048576 \
    --topic balances:1:3:cleanup.policy=compact:max.compaction.lag.ms=5000:delete.retention.ms=5000";

#[derive(Clone)]
pub(super) struct Users<'a> {
    pub bootstrap: &'a str,
    stopping: watch::Receiver<bool>,
}

/// Gives each kind of client's figures, or its complaint.
pub(super) async fn work(bootstrap: &str, stopping: watch::Receiver<bool>) -> Vec<Result<String>> {
    let users = Users { bootstrap, stopping };
    let groups = [Group::new("classic-readers", true), Group::new("modern-readers", false)];
    let all = [
        users.fill_and_read_ledger(&groups).boxed_local(),
        users.stream().boxed_local(),
        users.commit().boxed_local(),
        users.transact().boxed_local(),
        users.churn().boxed_local(),
    ];
    join_all(all).await
}

impl Users<'_> {
    /// Pauses, and says whether to go on.
    pub(super) async fn pace(&self, pause_ms: u64) -> bool {
        sleep(Duration::from_millis(pause_ms)).await;
        !*self.stopping.borrow()
    }

    async fn produce(&self, topic: &str, partition: i32, value_bytes: usize) -> Result<Producer> {
        let mut producer = Producer::new(self.bootstrap, topic, PartitionIndex(partition)).await?;
        while self.pace(100).await {
            producer.send_batches(2, 5, value_bytes).await?;
        }
        // The cluster is whole again, and must take this too.
        producer.send(1, value_bytes).await.map(|()| producer)
    }

    async fn fill_and_read_ledger(&self, groups: &[Group]) -> Result<String> {
        let producers = try_join_all((0..LEDGER_PARTITIONS).map(|partition| self.produce(LEDGER, partition, 200)));
        let (producers, _) = tokio::join!(producers, join_all(groups.iter().map(|group| group.work(self))));
        let mut producers = producers?;
        try_join_all(producers.iter_mut().map(Producer::verify)).await.context("the ledger")?;
        let ends: Vec<_> = producers.iter().map(|producer| Offset(producer.acknowledged() as i64)).collect();
        let joins: Vec<_> = try_join_all(groups.iter().map(|group| group.finish(self.bootstrap, &ends))).await?;
        let records: i64 = ends.iter().map(|end| end.0).sum();
        Ok(format!("{records} records are there once and in order, and two groups read them over {joins:?} joins"))
    }

    async fn stream(&self) -> Result<String> {
        const VALUE_BYTES: usize = 2000;
        let producers = try_join_all((0..3).map(|partition| self.produce(STREAM, partition, VALUE_BYTES))).await?;
        let (mut client, mut written, mut kept) = (Client::new(self.bootstrap), 0, 0);
        for (partition, mut producer) in (0..).map(PartitionIndex).zip(producers) {
            let start = eventually(async || earliest_offset(&mut client, STREAM, partition).await).await?;
            ensure!(start > Offset(0), "retention has removed nothing from {STREAM}-{partition}");
            // Retention goes on meanwhile, but not for the newest records.
            let checked = producer.acknowledged().min(100);
            producer.verify_from(producer.acknowledged() - checked).await.context("the stream")?;
            written += producer.acknowledged();
            kept += producer.acknowledged() - start.0 as usize;
        }
        let mib = (written * VALUE_BYTES) >> 20;
        Ok(format!("{written} records ({mib} MiB) got consecutive offsets, and retention has left {kept}"))
    }

    async fn commit(&self) -> Result<String> {
        let (mut committer, mut commits) = (Committer::new(self.bootstrap, LEDGER), 0);
        while self.pace(100).await {
            commits += u64::from(committer.advance().await?);
        }
        ensure!(committer.advance().await?, "the last offset commit is refused");
        Ok(format!("{commits} offset commits, and none went back"))
    }

    async fn transact(&self) -> Result<String> {
        let run = async |name, is_classic| {
            let (mut transactor, mut ended) = (Transactor::new(self.bootstrap, name, is_classic).hasty(), 0);
            for &ending in
                [Ending::Commit, Ending::Commit, Ending::Abort, Ending::Commit, Ending::Abandon].iter().cycle()
            {
                if !self.pace(200).await {
                    break;
                }
                ended += u64::from(transactor.transact(ending).await.is_ok());
            }
            eventually(async || transactor.transact(Ending::Commit).await).await?;
            eventually(async || transactor.check_outcome().await).await?;
            transactor.check_reads(PartitionIndex(0)).await.map(|()| ended)
        };
        let (classic, modern) = tokio::try_join!(run("classic", true), run("modern", false))?;
        let mut client = Client::new(self.bootstrap);
        let (offsets, records) = eventually(async || first_of_balances(&mut client).await).await?;
        ensure!(records < offsets, "compaction has removed nothing from {BALANCES}");
        Ok(format!("{} transactions are whole or absent, and their compacted table is right", classic + modern))
    }

    /// Each topic has a new name and a new producer, and a log that outgrows the shared files.
    async fn churn(&self) -> Result<String> {
        let mut count = 0;
        while self.pace(1000).await {
            count += 1;
            let (mut client, name) = (Client::new(self.bootstrap), format!("passing-{count}"));
            let topic =
                CreatableTopic { name: name.clone(), num_partitions: 10, replication_factor: 3, ..Default::default() };
            let request = CreateTopicsRequest { topics: vec![topic], ..Default::default() };
            let create = async || anyhow::Ok(client.call_any(7, &request).await?.topics[0].error_code);
            until_done(ErrorCode::TOPIC_ALREADY_EXISTS, create).await?;
            for (partition, batches) in [(0, 1), (1, 5)] {
                let mut producer = Producer::new(self.bootstrap, &name, PartitionIndex(partition)).await?;
                producer.send_batches(batches, 2, 10_000).await?;
                producer.verify().await.context("a passing topic")?;
            }
            let request = DeleteTopicsRequest { topic_names: vec![name], timeout_ms: 5000, ..Default::default() };
            let delete = async || anyhow::Ok(client.call_any(5, &request).await?.responses[0].error_code);
            until_done(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION, delete).await?;
        }
        ensure!(count > 0, "no topic was made");
        Ok(format!("{count} topics were made, written, read and deleted"))
    }
}

/// `done_before` is what a request gets whose earlier attempt went through.
async fn until_done(done_before: ErrorCode, mut attempt: impl AsyncFnMut() -> Result<ErrorCode>) -> Result<()> {
    eventually(async || match attempt().await? {
        code if code == done_before => Ok(()),
        code => Ok(code.into_result()?),
    })
    .await
}

/// How many offsets the first fetch of the compacted topic spans, and how many records it has.
async fn first_of_balances(client: &mut Client) -> Result<(i64, i64)> {
    let (leader, _) = client.leader(BALANCES, PartitionIndex(0)).await?;
    let request = fetch_request(BALANCES, PartitionIndex(0), Offset(0));
    let data = client.call(&leader, 12, &request).await?.responses.remove(0).partitions.remove(0);
    data.error_code.into_result()?;
    Batches(data.records.unwrap_or_default().into_bytes()).try_fold((0, 0), |(_, records), batch| {
        let header = batch?.header;
        Ok((header.end_offset().0, records + i64::from(header.record_count)))
    })
}
