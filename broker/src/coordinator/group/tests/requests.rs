//! Turns a transcript's words into requests, and replies into words.

use std::net::Ipv4Addr;

use bytes::Bytes;
use klamm_protocol::messages::Message;
use klamm_protocol::messages::consumer_protocol::ConsumerProtocolSubscription;
use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::join_group::{JoinGroupRequest, JoinGroupRequestProtocol, JoinGroupResponse};
use klamm_protocol::messages::leave_group::MemberIdentity;
use klamm_protocol::messages::list_groups::ListGroupsRequest;
use klamm_protocol::messages::offset_commit::{
    OffsetCommitRequest, OffsetCommitRequestPartition, OffsetCommitRequestTopic,
};
use klamm_protocol::messages::offset_delete::{
    OffsetDeleteRequest, OffsetDeleteRequestPartition, OffsetDeleteRequestTopic,
};
use klamm_protocol::messages::offset_fetch::{OffsetFetchRequestGroup, OffsetFetchRequestTopics};
use klamm_protocol::messages::sync_group::{SyncGroupRequest, SyncGroupRequestAssignment, SyncGroupResponse};
use klamm_protocol::records::{Marker, Producer, Verdict};
use klamm_protocol::wire::Writer;
use klamm_protocol::{ErrorCode, LeaderEpoch, Offset, PartitionIndex};
use klamm_protocol::{ProducerEpoch, ProducerId};

use super::consumer::show_entry;
use super::{Client, Clients, Event, World};
use crate::coordinator::group::records::Entry;
use crate::coordinator::group::{Join, Manner, Naming};
use crate::net::{ClosedBy, ConnectionId};

pub(super) const GROUP: &str = "g";

impl World {
    pub(super) fn request(&mut self, event: &Event<'_>) {
        let reply = match event.words[..] {
            ["describe"] => self.describe(),
            ["inspect"] => self.inspect(),
            ["list"] => self.list(event),
            ["log"] => self.show_log(),
            ["delete"] => {
                self.step(|shard, step| shard.delete_group(GROUP, step)).err().unwrap_or_default().to_string()
            }
            ["delete", ref partitions @ ..] => self.delete_offsets(partitions),
            ["marker", id, verdict] => {
                let (producer, verdict) = (producer(id), Verdict::of(verdict == "commit"));
                let marker = Marker { producer, verdict, coordinator_epoch: LeaderEpoch(0) };
                return self.step(|shard, step| shard.end_transaction(marker, step));
            }
            ["fetch", ref partitions @ ..] => self.fetch(partitions, event),
            [name, verb, ref rest @ ..] => return self.client_request(name, verb, rest, event),
            _ => panic!("no such event"),
        };
        self.say(reply);
    }

    fn client_request(&mut self, name: &str, verb: &str, rest: &[&str], event: &Event<'_>) {
        let connection = ConnectionId(event.number("connection", name.as_bytes()[0].into()) as u64);
        let known = self.clients.by_name.entry(name.into()).or_insert(Client { generation: -1, ..Default::default() });
        known.instance_id = event.options.get("instance").map(|&id| id.to_owned()).or(known.instance_id.take());
        let client = Client {
            member_id: event.text("id", &known.member_id),
            generation: event.number("generation", known.generation),
            ..known.clone()
        };
        let reply = match verb {
            "join" => return self.join(name, client, connection, event),
            "sync" => return self.sync(name, client, connection, event),
            "closes" => return self.step(|shard, step| shard.connection_closed(connection, ClosedBy::Client, step)),
            "is-cut-off" => {
                return self.step(|shard, step| shard.connection_closed(connection, ClosedBy::Broker, step));
            }
            "heartbeat" => self.heartbeat(client, connection).to_string(),
            "enter" | "beat" | "ack" | "exit" | "pause" => {
                self.consumer_heartbeat(name, verb, client, connection, event)
            }
            "leave" => self.leave(client).to_string(),
            "commit" => self.commit(client, rest, event),
            _ => panic!("no such request"),
        };
        self.say(format!("{name}: {reply}"));
    }

    fn join(&mut self, name: &str, client: Client, connection: ConnectionId, event: &Event<'_>) {
        let mut metadata = Writer::new();
        metadata.put(&3_i16);
        ConsumerProtocolSubscription { topics: list(&event.text("topics", "t")), ..Default::default() }
            .write(3, &mut metadata);
        let metadata = Bytes::from(metadata.into_bytes());
        let protocol = |name| JoinGroupRequestProtocol { name, metadata: metadata.clone() };
        let version = event.number("version", 3);
        let join = Join {
            request: JoinGroupRequest {
                group_id: GROUP.into(),
                session_timeout_ms: event.number("session", 45) * 1000,
                rebalance_timeout_ms: event.number("rebalance", 30) * 1000,
                member_id: client.member_id,
                group_instance_id: client.instance_id,
                protocol_type: event.text("type", "consumer"),
                protocols: list(&event.text("protocols", "range")).into_iter().map(protocol).collect(),
                reason: None,
            },
            connection,
            client_id: name.repeat(event.number("client_id_len", 1) as usize),
            client_address: Ipv4Addr::LOCALHOST.into(),
            takes_two_steps: version >= 4,
            can_skip_assignment: version >= 9,
        };
        let waiter = self.waiter(name, show_join);
        self.step(|shard, step| shard.join(join, waiter, step));
    }

    /// An option named for a client is its assignment, which `times` repeats.
    fn sync(&mut self, name: &str, client: Client, connection: ConnectionId, event: &Event<'_>) {
        let assignments = event.options.iter().filter_map(|(&name, part)| {
            let member_id = self.clients.by_name.get(name)?.member_id.clone();
            Some(SyncGroupRequestAssignment {
                member_id,
                assignment: part.repeat(event.number("times", 1) as usize).into(),
            })
        });
        let request = SyncGroupRequest {
            group_id: GROUP.into(),
            generation_id: client.generation,
            member_id: client.member_id,
            group_instance_id: client.instance_id,
            protocol_type: None,
            protocol_name: event.options.get("protocol").map(|&name| name.to_owned()),
            assignments: assignments.collect(),
        };
        let waiter = self.waiter(name, |reply: SyncGroupResponse, _, _| {
            format!("has {}", or_nothing(String::from_utf8_lossy(&reply.assignment).into()))
        });
        self.step(|shard, step| shard.sync(connection, &request, waiter, step));
    }

    fn heartbeat(&mut self, client: Client, connection: ConnectionId) -> ErrorCode {
        let request = HeartbeatRequest {
            group_id: GROUP.into(),
            generation_id: client.generation,
            member_id: client.member_id,
            group_instance_id: client.instance_id,
        };
        self.step(|shard, step| shard.heartbeat(connection, &request, step)).err().unwrap_or_default()
    }

    fn leave(&mut self, client: Client) -> ErrorCode {
        let who = MemberIdentity { member_id: client.member_id, group_instance_id: client.instance_id, reason: None };
        self.step(|shard, step| shard.leave(GROUP, vec![who], step))[0].error_code
    }

    /// Equal codes in a row show once.
    fn commit(&mut self, client: Client, partitions: &[&str], event: &Event<'_>) -> String {
        let partition = |partition_index| OffsetCommitRequestPartition {
            partition_index,
            committed_offset: Offset(event.number("offset", 5).into()),
            committed_leader_epoch: LeaderEpoch(event.number("epoch", -1)),
            committed_metadata: event
                .options
                .get("metadata")
                .map(|text| text.repeat(event.number("times", 1) as usize)),
        };
        let topics = parse(partitions).map(|(name, indexes)| OffsetCommitRequestTopic {
            name,
            partitions: indexes.into_iter().map(partition).collect(),
            ..Default::default()
        });
        let request = OffsetCommitRequest {
            group_id: GROUP.into(),
            generation_id_or_member_epoch: client.generation,
            member_id: client.member_id,
            group_instance_id: client.instance_id,
            retention_time_ms: event.number("retention_ms", -1).into(),
            topics: topics.collect(),
        };
        let manner = match event.options.get("producer") {
            Some(id) => Manner::InTransaction(producer(id)),
            None if event.number("version", 9) >= 9 => Manner::Plain,
            None => Manner::Classic,
        };
        let reply = self.step(|shard, step| shard.commit(&request, Naming::ByName, manner, step));
        let mut codes: Vec<_> = reply.topics.iter().flat_map(|topic| &topic.partitions).map(|p| p.error_code).collect();
        codes.dedup();
        words(codes)
    }

    fn fetch(&mut self, partitions: &[&str], event: &Event<'_>) -> String {
        let topics = parse(partitions).map(|(name, partition_indexes)| OffsetFetchRequestTopics {
            name,
            partition_indexes,
            ..Default::default()
        });
        let topics = (!partitions.is_empty()).then(|| topics.collect());
        let (member_id, member_epoch) = (event.option("id"), event.number("generation", -1));
        let request = OffsetFetchRequestGroup { group_id: GROUP.into(), member_id, member_epoch, topics };
        let topics = match self.shard.fetch(&request, Naming::ByName, event.options.contains_key("stable"), &self.image)
        {
            Ok(topics) => topics,
            Err(code) => return code.to_string(),
        };
        let mut shown = Vec::new();
        for topic in topics {
            for partition in topic.partitions {
                shown.extend(partition.error_code.into_result().err().map(|code| code.to_string()));
                shown.push(format!("{}/{}@{}", topic.name, partition.partition_index, partition.committed_offset));
                shown.extend(partition.committed_leader_epoch.known().map(|epoch| format!("epoch {epoch}")));
                shown.extend(Some(partition.metadata.unwrap()).filter(|metadata| !metadata.is_empty()));
            }
        }
        words(shown)
    }

    fn delete_offsets(&mut self, partitions: &[&str]) -> String {
        let topics = parse(partitions).map(|(name, indexes)| OffsetDeleteRequestTopic {
            name,
            partitions: indexes
                .into_iter()
                .map(|partition_index| OffsetDeleteRequestPartition { partition_index })
                .collect(),
        });
        let request = OffsetDeleteRequest { group_id: GROUP.into(), topics: topics.collect() };
        match self.step(|shard, step| shard.delete_offsets(&request, step)) {
            Ok(topics) => {
                words(topics.iter().flat_map(|topic| &topic.partitions).map(|partition| partition.error_code))
            }
            Err(code) => format!("refused with {code}"),
        }
    }

    /// A member shows as its client id, its assignment, and a star where its metadata is given.
    fn describe(&self) -> String {
        let group = match self.shard.describe(GROUP) {
            Ok(group) => group,
            Err(code) => return code.to_string(),
        };
        let members = group.members.iter().map(|member| {
            let star = if member.member_metadata.is_empty() { "" } else { "*" };
            format!("{}[{}]{star}", member.client_id, String::from_utf8_lossy(&member.member_assignment))
        });
        words([group.group_state, group.protocol_data].into_iter().filter(|word| !word.is_empty()).chain(members))
    }

    fn list(&self, event: &Event<'_>) -> String {
        let [states_filter, types_filter] = ["states", "types"].map(|key| list(&event.text(key, "")));
        let groups = self.shard.list(&(&ListGroupsRequest { states_filter, types_filter }).into());
        words(groups.iter().map(|group| format!("{}:{}:{}", group.group_id, group.protocol_type, group.group_state)))
    }

    fn show_log(&self) -> String {
        words(self.log.iter().map(|(_, record)| match Entry::read(record).unwrap().unwrap() {
            Entry::Offset(key, Some(value)) => format!("{}/{}@{}", key.topic, key.partition, value.offset),
            Entry::Offset(key, None) => format!("-{}/{}", key.topic, key.partition),
            Entry::Group(key, Some(value)) => format!("{}#{}", key.group, value.generation),
            Entry::Group(key, None) => format!("-{}", key.group),
            Entry::Consumer(_, entry) => show_entry(&entry),
        }))
    }
}

fn producer(id: &str) -> Producer {
    Producer { id: ProducerId(id.parse().unwrap()), epoch: ProducerEpoch(0) }
}

fn show_join(reply: JoinGroupResponse, name: &str, clients: &mut Clients) -> String {
    if matches!(reply.error_code, ErrorCode::NONE | ErrorCode::MEMBER_ID_REQUIRED) {
        let client = clients.by_name.get_mut(name).unwrap();
        (client.member_id, client.generation) = (reply.member_id.clone(), reply.generation_id);
        clients.names_by_member_id.insert(reply.member_id.clone(), name.into());
    }
    if reply.error_code != ErrorCode::NONE {
        return reply.error_code.to_string();
    }
    // An id that its client has yet to hear of starts with that client's letter.
    let name_of = |id: &str| clients.names_by_member_id.get(id).cloned().unwrap_or_else(|| id[..1].to_owned());
    let role = if reply.leader == reply.member_id {
        format!("leads {}", words(reply.members.iter().map(|member| name_of(&member.member_id))))
    } else {
        assert_eq!(reply.members, []);
        format!("follows {}", name_of(&reply.leader))
    };
    let skip = if reply.skip_assignment { ", skips assignment" } else { "" };
    format!("generation {} by {}, {role}{skip}", reply.generation_id, reply.protocol_name.unwrap())
}

/// Reads `topic/0` and `topic/0..9`, whose end is exclusive.
pub(super) fn parse(partitions: &[&str]) -> impl Iterator<Item = (String, Vec<PartitionIndex>)> {
    partitions.iter().map(|text| {
        let (topic, indexes) = text.split_once('/').unwrap();
        let bounds: Vec<i32> = indexes.split("..").map(|number| number.parse().unwrap()).collect();
        (topic.to_owned(), (bounds[0]..*bounds.get(1).unwrap_or(&(bounds[0] + 1))).map(PartitionIndex).collect())
    })
}

pub(super) fn list(text: &str) -> Vec<String> {
    text.split_terminator(',').map(str::to_owned).collect()
}

pub(super) fn words(items: impl IntoIterator<Item = impl ToString>) -> String {
    or_nothing(items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(" "))
}

fn or_nothing(text: String) -> String {
    if text.is_empty() { "nothing".into() } else { text }
}
