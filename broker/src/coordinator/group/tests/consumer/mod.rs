//! Transcripts under the consumer protocol, where a client's member id is its letter and its generation its epoch.
//!
//! Five verbs send a heartbeat: `enter` joins, `beat` says nothing new, `ack` says that the client owns what it was
//! last told to, `exit` leaves, and `pause` leaves as a static member that will be back.

mod chaos;
mod limits;
mod members;
mod offsets;
mod stored;
mod topics;

use std::net::Ipv4Addr;

use klamm_protocol::PartitionIndex;
use klamm_protocol::messages::consumer_group_describe::Assignment;
use klamm_protocol::messages::consumer_group_heartbeat::ConsumerGroupHeartbeatRequest;

use super::requests::{GROUP, list, parse, words};
use super::*;
use crate::coordinator::group::Heartbeat;
use crate::coordinator::group::records::ConsumerEntry;
use crate::net::ConnectionId;

const ALONE: &str = "a enter => a: epoch 2, has t/0,1";

/// Makes `a` and `b` a stable group of epoch 3.
const BOTH: &str = "
    a enter => a: epoch 2, has t/0,1
    b enter => b: epoch 3, has nothing
    a beat => a: epoch 2, has t/0
    a ack => a: epoch 3
    b beat => b: epoch 3, has t/1
";

impl World {
    pub(super) fn consumer_heartbeat(
        &mut self,
        name: &str,
        verb: &str,
        client: Client,
        connection: ConnectionId,
        event: &Event<'_>,
    ) -> String {
        let heartbeat = Heartbeat {
            request: self.heartbeat_request(name, verb, client, event),
            connection,
            client_id: name.into(),
            client_address: Ipv4Addr::LOCALHOST.into(),
            viewer: None,
            may_join_unnamed: false,
            assignment_interval: Duration::from_secs(event.number("interval", 0) as u64),
        };
        let checked = heartbeat.check(&self.shard.rules.consumer.assignors);
        let reply = match checked.and_then(|it| self.step(|shard, step| shard.consumer_heartbeat(&it, step))) {
            Ok(reply) => reply,
            Err(error) => return error.code.to_string(),
        };
        let client = self.clients.by_name.get_mut(name).unwrap();
        (client.member_id, client.generation) = (reply.member_id.unwrap(), reply.member_epoch);
        let Some(assignment) = reply.assignment else { return format!("epoch {}", reply.member_epoch) };
        client.told = assignment.topic_partitions;
        let topics =
            client.told.iter().map(|it| show(&self.image.topic_by_id(it.topic_id).unwrap().name, &it.partitions));
        format!("epoch {}, has {}", reply.member_epoch, words(topics))
    }

    fn heartbeat_request(
        &self,
        name: &str,
        verb: &str,
        client: Client,
        event: &Event<'_>,
    ) -> ConsumerGroupHeartbeatRequest {
        let enters = verb == "enter";
        let topics = event.option("topics").or((enters && event.option("regex").is_none()).then(|| "t".into()));
        let owned = |(name, partitions): (String, _)| TopicPartitions {
            topic_id: self.image.topic(&name).unwrap().id,
            partitions,
        };
        ConsumerGroupHeartbeatRequest {
            group_id: GROUP.into(),
            member_id: event.text("id", name),
            member_epoch: match verb {
                "enter" => 0,
                "exit" => -1,
                "pause" => -2,
                _ => client.generation,
            },
            instance_id: client.instance_id,
            rack_id: event.option("rack"),
            rebalance_timeout_ms: event.number("rebalance_ms", if enters { 30_000 } else { -1 }),
            subscribed_topic_names: topics.as_deref().map(list),
            subscribed_topic_regex: event.option("regex"),
            server_assignor: event.option("assignor"),
            topic_partitions: match verb {
                "enter" => Some(Vec::new()),
                "ack" => Some(client.told),
                _ => event.options.get("owns").map(|&text| parse(&[text]).map(owned).collect()),
            },
        }
    }

    /// The state, the group and assignment epochs, the assignor, and each member with its epoch. A member's target
    /// shows where it differs from its assignment.
    pub(super) fn inspect(&self) -> String {
        let group = match self.shard.describe_consumers(GROUP, &self.image) {
            Ok(group) => group,
            Err(code) => return code.to_string(),
        };
        let all = |it: &Assignment| words(it.topic_partitions.iter().map(|it| show(&it.topic_name, &it.partitions)));
        let members = group.members.iter().map(|member| {
            let mut partitions = vec![all(&member.assignment), all(&member.target_assignment)];
            partitions.dedup();
            format!("{}@{}[{}]", member.member_id, member.member_epoch, partitions.join(" to "))
        });
        let epochs = format!("{}/{}", group.group_epoch, group.assignment_epoch);
        words([group.group_state.clone(), epochs, group.assignor_name.clone()].into_iter().chain(members))
    }
}

fn show(topic: &str, partitions: &[PartitionIndex]) -> String {
    format!("{topic}/{}", partitions.iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
}

pub(super) fn show_entry(entry: &ConsumerEntry) -> String {
    let sign = if entry.is_tombstone() { "-" } else { "" };
    match entry {
        ConsumerEntry::Epoch(_) => format!("{sign}epoch"),
        ConsumerEntry::AssignmentEpoch(_) => format!("{sign}assigned"),
        ConsumerEntry::Profile(id, _) => format!("{sign}{id}.profile"),
        ConsumerEntry::Target(id, _) => format!("{sign}{id}.target"),
        ConsumerEntry::Current(id, _) => format!("{sign}{id}.current"),
    }
}
