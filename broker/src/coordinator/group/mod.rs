//! The group coordinator: who belongs to each group, and the offsets that it has committed.
//!
//! [`Groups`] routes requests to the rules: a [`Shard`] for each partition of `__consumer_offsets`, with no I/O.

mod admin_requests;
mod classic;
mod committer;
mod consumer;
mod expiry;
mod figures;
mod member_requests;
mod membership;
mod offset_fetch;
mod offset_requests;
mod offsets;
mod pending;
mod presence;
mod records;
mod rules;
mod shard;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::messages::consumer_group_describe::DescribedGroup as DescribedConsumers;
use klamm_protocol::messages::describe_groups::DescribedGroup;
use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::join_group::JoinGroupResponse;
use klamm_protocol::messages::leave_group::{MemberIdentity, MemberResponse};
use klamm_protocol::messages::list_groups::{ListGroupsRequest, ListedGroup};
use klamm_protocol::messages::offset_commit::{OffsetCommitRequest, OffsetCommitResponse};
use klamm_protocol::messages::offset_delete::{OffsetDeleteRequest, OffsetDeleteResponseTopic};
use klamm_protocol::messages::offset_fetch::{OffsetFetchRequestGroup, OffsetFetchResponseTopics};
use klamm_protocol::messages::sync_group::{SyncGroupRequest, SyncGroupResponse};
use klamm_protocol::records::{Marker, Producer};
use klamm_protocol::{ApiError, ErrorCode};
use klamm_raft::metadata::{CONSUMER_OFFSETS, Image, TopicChange};
use klamm_storage::DataDir;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::admin_requests::Filter;
pub(crate) use self::classic::{Join, refused_join};
pub(crate) use self::committer::Manner;
use self::consumer::Answer;
pub(crate) use self::consumer::Heartbeat;
pub(crate) use self::offset_fetch::no_offset;
pub(crate) use self::offset_requests::{Naming, commit_response};
use self::rules::Rules;
use self::shard::Shard;
use super::driver::{Driver, LocalLog, Pending, Setup, View};
use crate::config::{NodeConfig, keys};
use crate::env::Env;
use crate::net::{ClosedBy, ConnectionId};
use crate::replica::{Origin, Protocol, Replica, Replicas};
use crate::stats::GroupFigures;

type GroupId = Arc<str>;
type MemberId = Arc<str>;

/// The most that one commit or assignment may write where `max.message.bytes` does not apply. A million offsets take
/// about 100 MB.
const MAX_WRITE_BYTES: usize = 512 << 20;

pub(crate) struct Groups {
    driver: Driver<Shard>,
    rules: Arc<Rules>,
    replicas: Arc<Replicas>,
    /// The open connections that have carried a join, sync or heartbeat. The close of any other concerns no shard.
    member_connections: Mutex<BTreeSet<ConnectionId>>,
}

impl Groups {
    /// Takes up the partitions that `replicas` leads. Those that hold records load in the background.
    pub(crate) fn start(env: &Env, config: &NodeConfig, replicas: Arc<Replicas>, dir: DataDir) -> Self {
        let rules = Arc::new(Rules::from(&config.broker));
        let shard_rules = rules.clone();
        let driver = Driver::new(Setup {
            node: config.node_id,
            topic: CONSUMER_OFFSETS,
            new_machine: Box::new(move |_| Shard::new(shard_rules.clone())),
            log: Arc::new(LocalLog { replicas: replicas.clone(), dir }),
            clock: env.clock.clone(),
            random: env.random.clone(),
            threads: env.threads.clone(),
            commit_timeout: Duration::from_millis(config.broker.get(keys::OFFSETS_COMMIT_TIMEOUT_MS) as u64),
            waits_for_load: !config.broker.strict(),
        });
        let image = replicas.view().image.clone();
        let groups = Self { driver, rules, replicas, member_connections: Mutex::default() };
        groups.on_image(&image, &image);
        groups
    }

    /// The replicas must have seen `image`. One thread at a time may call this.
    pub(crate) fn on_image(&self, previous: &Image, image: &Arc<Image>) {
        let (mut changed, mut deleted) = (BTreeSet::<&str>::new(), BTreeSet::<&str>::new());
        for change in image.topic_changes_since(previous) {
            let topic = match change {
                TopicChange::Changed { old, new } if old.partitions.len() == new.partitions.len() => continue,
                TopicChange::Created(topic) | TopicChange::Changed { new: topic, .. } => topic,
                TopicChange::Deleted(topic) => {
                    deleted.insert(&topic.name);
                    topic
                }
            };
            changed.insert(&topic.name);
        }
        self.driver.on_image(View { image: image.clone(), max_write_bytes: self.max_write_bytes() }, |shard, step| {
            if !changed.is_empty() {
                shard.on_topics(&changed, step.image);
            }
            if !deleted.is_empty() {
                shard.drop_offsets_of_lost_topics(|topic| deleted.contains(topic), step);
            }
        });
    }

    fn max_write_bytes(&self) -> usize {
        let view = self.replicas.view();
        let capped = view.topic(CONSUMER_OFFSETS).ok().filter(|_| view.config.strict());
        capped.map_or(MAX_WRITE_BYTES, |topic| topic.config.max_message_bytes)
    }

    /// Must follow the last request of that connection.
    pub(crate) fn connection_closed(&self, connection: ConnectionId, by: ClosedBy) {
        if self.member_connections.lock().remove(&connection) {
            self.driver.call_all(move |shard, step| {
                shard.connection_closed(connection, by, step);
                Ok(())
            });
        }
    }

    fn track(&self, connection: ConnectionId) {
        if self.rules.removes_gone_members {
            self.member_connections.lock().insert(connection);
        }
    }

    pub(crate) fn join(&self, join: Join) -> Pending<JoinGroupResponse> {
        if !self.rules.session_timeout_ms.contains(&join.request.session_timeout_ms) {
            return Pending::refusal(ErrorCode::INVALID_SESSION_TIMEOUT);
        }
        self.track(join.connection);
        self.driver.send(&join.request.group_id.clone(), |shard, waiter, step| shard.join(join, waiter, step))
    }

    pub(crate) fn sync(&self, connection: ConnectionId, request: SyncGroupRequest) -> Pending<SyncGroupResponse> {
        self.track(connection);
        let id = request.group_id.clone();
        self.driver.send(&id, move |shard, waiter, step| shard.sync(connection, &request, waiter, step))
    }

    pub(crate) fn heartbeat(&self, connection: ConnectionId, request: HeartbeatRequest) -> Pending<()> {
        self.track(connection);
        self.driver.call(&request.group_id.clone(), move |shard, step| shard.heartbeat(connection, &request, step))
    }

    /// Fails at once for a request that no group would take.
    pub(crate) fn consumer_heartbeat(&self, heartbeat: Heartbeat) -> Result<Pending<Answer>, ApiError> {
        let heartbeat = heartbeat.check(&self.rules.consumer.assignors)?;
        self.track(heartbeat.sent.connection);
        let id = heartbeat.sent.request.group_id.clone();
        Ok(self.driver.call(&id, move |shard, step| Ok(shard.consumer_heartbeat(&heartbeat, step))))
    }

    pub(crate) fn leave(&self, id: String, members: Vec<MemberIdentity>) -> Pending<Vec<MemberResponse>> {
        self.driver.call(&id.clone(), move |shard, step| Ok(shard.leave(&id, members, step)))
    }

    pub(crate) fn commit(
        &self,
        request: Arc<OffsetCommitRequest>,
        naming: Naming,
        manner: Manner,
    ) -> Pending<OffsetCommitResponse> {
        self.driver.call(&request.group_id.clone(), move |shard, step| Ok(shard.commit(&request, naming, manner, step)))
    }

    /// `replica` is the group's. Its markers pass through the shard too, so none can come between check and write.
    pub(crate) fn commit_in_transaction(
        &self,
        request: Arc<OffsetCommitRequest>,
        naming: Naming,
        (replica, producer, origin): (Replica, Producer, Origin),
    ) -> Pending<OffsetCommitResponse> {
        self.driver.call_at(replica.partition(), move |shard, step| {
            replica.admit(producer, origin, step.wall).map_err(|error| error.code)?;
            Ok(shard.commit(&request, naming, Manner::InTransaction(producer), step))
        })
    }

    /// Writes a marker to `replica`, which is one of `__consumer_offsets`.
    pub(super) fn end_transaction(&self, replica: Replica, marker: Marker, protocol: Protocol) -> Pending<()> {
        self.driver.call_at(replica.partition(), move |shard, step| {
            step.writable?;
            replica.admit(marker.producer, Origin::Marker(marker, protocol), step.wall).map_err(|error| error.code)?;
            shard.end_transaction(marker, step);
            Ok(())
        })
    }

    pub(crate) fn fetch(
        &self,
        request: Arc<OffsetFetchRequestGroup>,
        naming: Naming,
        require_stable: bool,
    ) -> Pending<Vec<OffsetFetchResponseTopics>> {
        self.driver.call(&request.group_id.clone(), move |shard, step| {
            shard.fetch(&request, naming, require_stable, step.image)
        })
    }

    pub(crate) fn delete_offsets(&self, request: OffsetDeleteRequest) -> Pending<Vec<OffsetDeleteResponseTopic>> {
        self.driver.call(&request.group_id.clone(), move |shard, step| shard.delete_offsets(&request, step))
    }

    /// An answer from each shard.
    pub(crate) fn list(&self, request: &ListGroupsRequest) -> Vec<Pending<Vec<ListedGroup>>> {
        let filter = Arc::new(Filter::from(request));
        self.driver.call_all(move |shard, _| Ok(shard.list(&filter)))
    }

    /// Of the groups that this node coordinates, with their offsets in the topics that are `wanted`.
    pub(crate) fn figures(&self, wanted: &dyn Fn(&str) -> bool) -> Vec<GroupFigures> {
        let (mut groups, image) = (Vec::new(), self.replicas.view().image.clone());
        self.driver.inspect(|shard| groups.extend(shard.figures(wanted, &image, Instant::now())));
        groups
    }

    pub(crate) fn describe(&self, id: String) -> Pending<DescribedGroup> {
        self.driver.call(&id.clone(), move |shard, _| shard.describe(&id))
    }

    pub(crate) fn describe_consumers(&self, id: String) -> Pending<DescribedConsumers> {
        if id.is_empty() {
            return Pending::refusal(ErrorCode::INVALID_GROUP_ID);
        }
        self.driver.call(&id.clone(), move |shard, step| shard.describe_consumers(&id, step.image))
    }

    pub(crate) fn delete(&self, id: String) -> Pending<()> {
        self.driver.call(&id.clone(), move |shard, step| shard.delete_group(&id, step))
    }

    /// Gives whether the group has members, without which there is no rebalance.
    pub(crate) fn rebalance(&self, id: String) -> Pending<bool> {
        self.driver.call(&id.clone(), move |shard, step| shard.force_rebalance(&id, step))
    }

    /// Does now what the next check for expired offsets would, for a clock that has jumped.
    pub(crate) fn expire_now(&self) -> Vec<Pending<()>> {
        self.driver.call_all(|shard, step| {
            shard.expire_offsets(step);
            Ok(())
        })
    }
}
