//! The groups that this process coordinates, with their lag. A leader in another process is asked for its end.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use klamm_protocol::messages::list_offsets::{ListOffsetsPartition, ListOffsetsRequest, ListOffsetsTopic};
use klamm_protocol::{LeaderEpoch, NodeId, Offset, PartitionIndex, Timestamp};
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::{Logs, Observer};
use crate::api::{Broker, LAG_READER_CLIENT_ID};
use crate::net::Client;
use crate::stats::{GroupFigures, TopicCommits};

const LATEST: Timestamp = Timestamp(-1);
/// After this, a scrape goes without the lag in a leader's partitions.
const PATIENCE: Duration = Duration::from_secs(1);

/// Where the answers of one leader go, by topic and partition.
type Gaps<'a> = BTreeMap<Arc<str>, BTreeMap<PartitionIndex, Vec<&'a mut Offset>>>;

impl Observer {
    /// Each with its coordinator, and its offsets in one topic or in all. Blocking, on a thread of `runtime`.
    pub(crate) fn groups(&self, topic: Option<&str>, runtime: &Handle) -> Vec<(NodeId, GroupFigures)> {
        let (brokers, mut groups) = (self.brokers(), Vec::new());
        for broker in &brokers {
            let own = broker.groups.figures(&|name| topic.is_none_or(|topic| topic == name));
            groups.extend(own.into_iter().map(|group| (broker.node.node_id, group)));
        }
        groups.sort_by(|(_, left), (_, right)| left.id.cmp(&right.id));
        let (logs, mut elsewhere) = (Logs::of(&brokers), BTreeMap::new());
        groups.iter_mut().flat_map(|(_, group)| &mut group.topics).for_each(|it| logs.fill(it, &mut elsewhere));
        if let Some(broker) = brokers.first() {
            let ask = async |(leader, gaps)| timeout(PATIENCE, ask_leader(broker, leader, gaps)).await;
            runtime.block_on(join_all(elsewhere.into_iter().map(ask)));
        }
        groups
    }
}

impl Logs {
    fn fill<'a>(
        &self,
        TopicCommits { name, commits }: &'a mut TopicCommits,
        elsewhere: &mut BTreeMap<NodeId, Gaps<'a>>,
    ) {
        let local: BTreeMap<_, _> =
            self.views.iter().filter_map(|(node, it)| Some((*node, it.topic(name).ok()?))).collect();
        let Some(any) = local.values().next() else { return };
        for commit in commits {
            let Some(leader) = any.metadata.partitions.get(commit.partition).and_then(|it| it.leader) else { continue };
            if let Some(topic) = local.get(&leader) {
                let offsets = topic.replica(commit.partition).and_then(|replica| replica.offsets(LeaderEpoch::NONE));
                commit.end = offsets.map_or(Offset::NONE, |offsets| offsets.high_watermark);
            } else {
                let gaps = elsewhere.entry(leader).or_default().entry(name.clone()).or_default();
                gaps.entry(commit.partition).or_default().push(&mut commit.end);
            }
        }
    }
}

async fn ask_leader(asker: &Broker, leader: NodeId, mut gaps: Gaps<'_>) -> io::Result<()> {
    let image = asker.quorum.image();
    let leader = image.broker(leader).ok_or(io::ErrorKind::NotFound)?;
    let latest = |&partition_index| ListOffsetsPartition { partition_index, timestamp: LATEST, ..Default::default() };
    let topics = gaps
        .iter()
        .map(|(name, it)| ListOffsetsTopic { name: name.to_string(), partitions: it.keys().map(latest).collect() });
    let request = ListOffsetsRequest { replica_id: NodeId::NONE, topics: topics.collect(), ..Default::default() };
    let mut client = Client::connect_to(asker.replicas.dialers(), leader, LAG_READER_CLIENT_ID.into()).await?;
    for topic in client.call(&request).await?.topics {
        let Some(gaps) = gaps.get_mut(topic.name.as_str()) else { continue };
        for answer in topic.partitions {
            gaps.remove(&answer.partition_index).into_iter().flatten().for_each(|end| *end = answer.offset);
        }
    }
    Ok(())
}
