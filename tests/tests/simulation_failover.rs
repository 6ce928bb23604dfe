//! What `acks` promises in a failover. It is alone in its file, so that no other simulation runs beside it.

use anyhow::{Context, Result, ensure};
use klamm::Settings;
use klamm_protocol::messages::produce::ProduceRequest;
use klamm_protocol::records::{BatchBuilder, Compression};
use klamm_protocol::{PartitionIndex, Timestamp};
use klamm_tests::client::{Client, eventually};
use klamm_tests::sim::{Cluster, Crash, Layout, create_topic};
use klamm_tests::workload::{produce_request, read_all};

const TOPIC: &str = "orders";
const PARTITION: PartitionIndex = PartitionIndex(0);
const ALL: i16 = -1;

async fn send(client: &mut Client, acks: i16, value: &str) -> Result<()> {
    let mut builder = BatchBuilder::new();
    builder.push(Timestamp::NONE, None, Some(value.as_bytes()));
    let request = ProduceRequest { acks, ..produce_request(TOPIC, PARTITION, &builder.build(Compression::None)) };
    let (leader, _) = client.leader(TOPIC, PARTITION).await?;
    Ok(client.call(&leader, 12, &request).await?.responses[0].partition_responses[0].error_code.into_result()?)
}

/// The leader takes a record while it is cut off from its followers, dies, and comes back as a follower. The producer
/// sends again whatever is not acknowledged, so in the end all three records are.
async fn fail_over(cluster: &Cluster, acks: i16) -> Result<Vec<bytes::Bytes>> {
    create_topic(cluster, TOPIC, 1).await?;
    let mut client = Client::new(&cluster.bootstrap());
    eventually(async || send(&mut client, ALL, "before").await).await?;
    let leader = client.leader(TOPIC, PARTITION).await?.1.leader_id;
    let leader = cluster.machines.iter().find(|machine| machine.id == leader).context("no such node")?;

    let cut = cluster.isolate(leader);
    let is_acknowledged = send(&mut client, acks, "during").await.is_ok();
    ensure!(is_acknowledged == (acks != ALL), "only acks=1 is answered by a leader that is cut off");
    leader.crash(Crash::Kill).await;
    if !is_acknowledged {
        eventually(async || send(&mut client, acks, "during").await).await?;
    }
    eventually(async || send(&mut client, ALL, "after").await).await?;

    drop(cut);
    leader.start();
    eventually(async || {
        ensure!(client.leader(TOPIC, PARTITION).await?.1.isr_nodes.len() == 3, "the old leader is not back");
        read_all(&mut client, TOPIC, PARTITION).await
    })
    .await
}

#[test]
fn a_failover_loses_a_record_under_acks_1_and_none_under_acks_all() -> turmoil::Result {
    for (acks, kept) in [(1, &["before", "after"][..]), (ALL, &["before", "during", "after"])] {
        Cluster::simulate(0, Layout::Combined, &Settings::default(), async move |cluster| {
            let stored = fail_over(cluster, acks).await?;
            ensure!(stored == kept, "acks={acks} left {stored:?}");
            Ok(())
        })?;
    }
    Ok(())
}
