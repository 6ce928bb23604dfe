//! A consumer group whose two members come and go, read the ledger, and commit how far they are.

use std::cell::Cell;

use anyhow::{Result, ensure};
use futures_util::future::join_all;
use klamm_protocol::records::Batches;
use klamm_protocol::{Offset, PartitionIndex};
use klamm_tests::client::{Client, eventually};
use klamm_tests::workload::{Member, fetch_request};

use super::users::{LEDGER, LEDGER_PARTITIONS, Users};

/// How many rounds each member stays.
const STAYS: [usize; 2] = [23, 41];

pub(super) struct Group {
    name: &'static str,
    is_classic: bool,
    /// For each partition, the highest offset whose commit was acknowledged. All before it has been read.
    committed: [Cell<Offset>; LEDGER_PARTITIONS as usize],
    joins: Cell<u64>,
}

impl Group {
    pub(super) fn new(name: &'static str, is_classic: bool) -> Self {
        Self { name, is_classic, committed: Default::default(), joins: Cell::new(0) }
    }

    pub(super) async fn work(&self, users: &Users<'_>) {
        let come_and_go = async |stay| {
            while users.pace(500).await {
                let (mut member, mut client) = (self.member(users.bootstrap), Client::new(users.bootstrap));
                for _ in 0..stay {
                    if !users.pace(250).await {
                        break;
                    }
                    // The next round tries again. What must never happen is a panic.
                    _ = self.round(&mut member, &mut client).await;
                }
                _ = eventually(async || member.leave().await).await;
            }
        };
        join_all(STAYS.map(come_and_go)).await;
    }

    /// Reads up to `ends`, and gives the number of members that there have been.
    pub(super) async fn finish(&self, bootstrap: &str, ends: &[Offset]) -> Result<u64> {
        let (mut member, mut client) = (self.member(bootstrap), Client::new(bootstrap));
        eventually(async || {
            self.round(&mut member, &mut client).await?;
            let committed = self.committed.each_ref().map(Cell::get);
            ensure!(committed == ends, "{} has read to {committed:?} of {ends:?}", self.name);
            Ok(self.joins.get())
        })
        .await
    }

    fn member(&self, bootstrap: &str) -> Member {
        self.joins.set(self.joins.get() + 1);
        let id = format!("member-{}", self.joins.get());
        Member::new(bootstrap, self.name, &id, (LEDGER, LEDGER_PARTITIONS), self.is_classic)
    }

    async fn round(&self, member: &mut Member, client: &mut Client) -> Result<()> {
        for partition in member.heartbeat().await? {
            let committed = &self.committed[partition.0 as usize];
            let (acknowledged, stored) = (committed.get(), member.committed(partition).await?.max(Offset(0)));
            assert!(stored >= acknowledged, "{} went back from {acknowledged} to {stored}", self.name);
            let next = read(client, partition, stored).await?;
            member.commit(partition, next).await?;
            committed.set(committed.get().max(next));
        }
        Ok(())
    }
}

/// Fetches once, and gives the offset to go on from. Each value names its own place.
async fn read(client: &mut Client, partition: PartitionIndex, first: Offset) -> Result<Offset> {
    let (leader, _) = client.leader(LEDGER, partition).await?;
    let request = fetch_request(LEDGER, partition, first);
    let data = client.call(&leader, 12, &request).await?.responses.remove(0).partitions.remove(0);
    data.error_code.into_result()?;
    let mut next = first;
    for batch in Batches(data.records.unwrap_or_default().into_bytes()) {
        for record in batch?.records()?.into_iter().filter(|record| record.offset >= first) {
            let is_right =
                record.value.as_ref().is_some_and(|it| it.starts_with(format!("{partition}:{next}.").as_bytes()));
            assert!(record.offset == next && is_right, "{LEDGER}-{partition} has {record:?} in place of offset {next}");
            next = next + 1;
        }
    }
    Ok(next)
}
