//! Writing markers to the partitions that this node leads.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use klamm_protocol::{ErrorCode, LeaderEpoch, PartitionIndex};
use klamm_raft::env::Clock;
use klamm_raft::metadata::{CONSUMER_OFFSETS, is_internal};
use tokio::time::{Instant, timeout_at};

use super::shard::Markers;
use crate::coordinator::Groups;
use crate::replica::{Acks, Origin, Replicas, View};

const COMMIT_TIMEOUT: Duration = Duration::from_secs(10);

/// The answer for each partition, topic by topic.
pub(crate) type Outcomes = Vec<(String, Vec<(PartitionIndex, ErrorCode)>)>;

type Committing = BoxFuture<'static, Result<(), ErrorCode>>;

pub(super) struct Marking {
    pub replicas: Arc<Replicas>,
    pub groups: Arc<Groups>,
    pub clock: Arc<dyn Clock>,
}

impl Marking {
    /// Appends at once. The future only waits for the markers to commit.
    pub(super) fn write(&self, markers: &Markers) -> impl Future<Output = Outcomes> + use<> {
        let (view, deadline) = (self.replicas.view(), Instant::now() + COMMIT_TIMEOUT);
        let append =
            |topic, index| self.append(&view, topic, index, markers).unwrap_or_else(|code| ready(Err(code)).boxed());
        let topics = markers.partitions.iter();
        let topics = topics
            .map(|(topic, all)| (topic.clone(), all.iter().map(|&index| (index, append(topic, index))).collect()));
        let topics: Vec<(String, Vec<_>)> = topics.collect();
        async move {
            let mut outcomes = Outcomes::new();
            for (topic, waits) in topics {
                let mut codes = Vec::with_capacity(waits.len());
                for (index, committing) in waits {
                    let outcome = timeout_at(deadline, committing).await.unwrap_or(Err(ErrorCode::REQUEST_TIMED_OUT));
                    codes.push((index, outcome.err().unwrap_or_default()));
                }
                outcomes.push((topic, codes));
            }
            outcomes
        }
    }

    fn append(
        &self,
        view: &View,
        topic: &str,
        index: PartitionIndex,
        markers: &Markers,
    ) -> Result<Committing, ErrorCode> {
        let (replica, marker) = (view.replica(topic, index)?, markers.marker);
        if topic == CONSUMER_OFFSETS {
            let for_coordinator = |code| match code {
                ErrorCode::NOT_COORDINATOR
                | ErrorCode::COORDINATOR_NOT_AVAILABLE
                | ErrorCode::COORDINATOR_LOAD_IN_PROGRESS => ErrorCode::NOT_LEADER_OR_FOLLOWER,
                code => code,
            };
            let ended = self.groups.end_transaction(replica, marker, markers.protocol);
            return Ok(ended.map(move |outcome| outcome.map_err(for_coordinator)).boxed());
        }
        if is_internal(topic) {
            return Err(ErrorCode::INVALID_TOPIC_EXCEPTION);
        }
        let (origin, now) = (Origin::Marker(marker, markers.protocol), self.clock.now());
        let appended = replica.append(marker.to_batch(now), origin, LeaderEpoch::NONE, Acks::All, now);
        Ok(match appended.map_err(|error| error.code)?.commit {
            Some(commit) => commit.wait().boxed(),
            None => ready(Ok(())).boxed(),
        })
    }
}
