//! A cluster's brokers, and its metadata quorum.

use anyhow::{Context, Result};
use klamm_protocol::messages::describe_quorum::{AskedPartitionData, AskedTopicData, DescribeQuorumRequest};
use klamm_protocol::messages::metadata::MetadataRequest;
use klamm_protocol::{LeaderEpoch, NodeId, Offset};
use serde::Serialize;

use super::plain::plain;
use super::{Address, Kafka, judge};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ClusterView {
    pub id: Option<String>,
    /// Those that are alive, in order of id.
    pub brokers: Vec<Broker>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Broker {
    #[serde(serialize_with = "plain")]
    pub id: NodeId,
    pub address: Address,
    pub rack: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Quorum {
    #[serde(serialize_with = "plain")]
    pub leader: NodeId,
    #[serde(serialize_with = "plain")]
    pub epoch: LeaderEpoch,
    #[serde(serialize_with = "plain")]
    pub high_watermark: Offset,
    /// In order of id.
    pub members: Vec<QuorumMember>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct QuorumMember {
    #[serde(serialize_with = "plain")]
    pub id: NodeId,
    /// `leader`, `follower` or `observer`.
    pub role: &'static str,
    /// `None` if the leader has not heard from it.
    #[serde(serialize_with = "plain")]
    pub log_end: Option<Offset>,
    pub lag: Option<i64>,
    #[serde(skip)]
    pub heard_ago_ms: Option<i64>,
}

impl Kafka {
    pub(crate) async fn cluster(&self) -> Result<ClusterView> {
        let request = MetadataRequest::default();
        let (response, addresses) = self.retries().persist(|| self.metadata(&request)).await?;
        let rack = |id| response.brokers.iter().find(|it| it.node_id == id).and_then(|it| it.rack.clone());
        let brokers = addresses.into_iter().map(|(id, address)| Broker { id, address, rack: rack(id) }).collect();
        Ok(ClusterView { id: response.cluster_id, brokers })
    }

    /// Gives `None` for a cluster that has no quorum of Kafka's kind.
    pub(crate) async fn quorum(&self) -> Result<Option<Quorum>> {
        let partitions = vec![AskedPartitionData::default()];
        let topics = vec![AskedTopicData { topic_name: "__cluster_metadata".into(), partitions }];
        let request = DescribeQuorumRequest { topics };
        let asking = self.retries().persist(|| async {
            let Some(response) = self.call_if_offered(&self.any_broker().await?, &request).await? else {
                return Ok(None);
            };
            judge(response.error_code, response.error_message)?;
            let log = response.topics.into_iter().flat_map(|topic| topic.partitions).next();
            let log = log.context("the broker's reply names no quorum")?;
            judge(log.error_code, log.error_message.clone()).map(|()| Some(log))
        });
        let Some(log) = asking.await.context("the quorum is not described")? else { return Ok(None) };
        let role = |id| if id == log.leader_id { "leader" } else { "follower" };
        // The leader lists itself as heard just now, by its own clock.
        let now = log.current_voters.iter().map(|voter| voter.last_fetch_timestamp).max();
        let voters = log.current_voters.iter().map(|voter| (voter, role(voter.replica_id)));
        let members = voters.chain(log.observers.iter().map(|observer| (observer, "observer"))).map(|(it, role)| {
            let log_end = it.log_end_offset.known();
            let lag = log_end.map(|end| (log.high_watermark - end).max(0));
            let heard_ago_ms = now.zip(it.last_fetch_timestamp.known()).map(|(now, heard)| (now - heard).max(0));
            QuorumMember { id: it.replica_id, role, log_end, lag, heard_ago_ms }
        });
        let mut members: Vec<_> = members.collect();
        members.sort_unstable_by_key(|member| member.id);
        Ok(Some(Quorum { leader: log.leader_id, epoch: log.leader_epoch, high_watermark: log.high_watermark, members }))
    }
}
