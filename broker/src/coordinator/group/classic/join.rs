//! Joining: who is let in, under which id, and whether that starts a rebalance.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::join_group::{
    JoinGroupRequest, JoinGroupRequestProtocol, JoinGroupResponse, JoinGroupResponseMember,
};

use super::members::{MEMBER_OVERHEAD_BYTES, Member, millis};
use super::{Classic, State, Timer};
use crate::coordinator::group::MemberId;
use crate::coordinator::machine::{Step, Waiter};
use crate::net::ConnectionId;

/// How long a new member may wait for its first generation. Its client will have given up and joined anew by then.
const NEW_MEMBER_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// A member id must fit a string on the wire, with its UUID.
const MAX_ID_PREFIX_BYTES: usize = i16::MAX as usize - 37;

/// A request to join, and what else is known about its sender.
pub(crate) struct Join {
    pub request: JoinGroupRequest,
    pub connection: ConnectionId,
    pub client_id: String,
    pub client_address: IpAddr,
    /// The client knows to come again with the id that a refusal hands it.
    pub takes_two_steps: bool,
    /// The client knows that a leader may be told not to assign.
    pub can_skip_assignment: bool,
}

pub(crate) fn refused_join(error_code: ErrorCode, member_id: &str) -> JoinGroupResponse {
    JoinGroupResponse { error_code, member_id: member_id.to_owned(), protocol_name: None, ..Default::default() }
}

impl Classic {
    pub(in crate::coordinator::group) fn join(
        &mut self,
        join: Join,
        waiter: Waiter<JoinGroupResponse>,
        step: &mut Step<'_>,
    ) {
        let JoinGroupRequest { member_id, group_instance_id, .. } = &join.request;
        if !self.has_room_for(member_id) {
            self.remove(&member_id.as_str().into(), "the group is full", step);
            return step.reply(waiter, Ok(refused_join(ErrorCode::GROUP_MAX_SIZE_REACHED, "")));
        }
        if !self.supports(&join.request) {
            return step.reply(waiter, Ok(refused_join(ErrorCode::INCONSISTENT_GROUP_PROTOCOL, member_id)));
        }
        if member_id.is_empty() {
            return self.join_unknown(&join, waiter, step);
        }
        if group_instance_id.is_none()
            && let Some((id, _)) = self.pending.remove_entry(member_id.as_str())
        {
            return self.add(id, &join, waiter, step);
        }
        match self.members.identify(member_id, group_instance_id.as_deref()) {
            Ok(id) => self.rejoin(id, &join, waiter, step),
            Err(code) => step.reply(waiter, Ok(refused_join(code, member_id))),
        }
    }

    fn has_room_for(&self, id: &str) -> bool {
        match self.state {
            State::Empty => true,
            // Counting joins and not members shrinks a group that is over the limit, first come first served.
            State::PreparingRebalance => self.joins.contains_key(id) || self.joins.len() < self.rules.max_size,
            State::CompletingRebalance | State::Stable => {
                self.members.get(id).is_some() || self.members.len() < self.rules.max_size
            }
        }
    }

    fn supports(&self, request: &JoinGroupRequest) -> bool {
        let type_fits = match self.state {
            State::Empty => !request.protocol_type.is_empty(),
            _ => self.protocol_type.as_ref() == Some(&request.protocol_type),
        };
        type_fits && request.protocols.iter().any(|protocol| self.members.all_support(&protocol.name))
    }

    fn join_unknown(&mut self, join: &Join, waiter: Waiter<JoinGroupResponse>, step: &mut Step<'_>) {
        let instance_id = join.request.group_instance_id.as_deref();
        let id = new_member_id(instance_id.unwrap_or(&join.client_id), step);
        if let Some(old_id) = instance_id.and_then(|instance_id| self.members.of_instance(instance_id)) {
            self.replace_static(&old_id, id, join, waiter, step);
        } else if instance_id.is_some() || !join.takes_two_steps {
            self.add(id, join, waiter, step);
        } else {
            self.pending.insert(id.clone(), self.rules.memory.charge(MEMBER_OVERHEAD_BYTES + id.len()));
            self.timers.set(Timer::Session(id.clone()), step.now + millis(join.request.session_timeout_ms));
            self.heard_on(join.connection, &id);
            step.reply(waiter, Ok(refused_join(ErrorCode::MEMBER_ID_REQUIRED, &id)));
        }
    }

    fn add(&mut self, id: MemberId, join: &Join, waiter: Waiter<JoinGroupResponse>, step: &mut Step<'_>) {
        let member = Member {
            instance_id: join.request.group_instance_id.clone(),
            client_id: join.client_id.clone(),
            client_host: format!("/{}", join.client_address),
            session_timeout_ms: join.request.session_timeout_ms,
            rebalance_timeout_ms: join.request.rebalance_timeout_ms,
            protocols: own_copy(&join.request.protocols),
            assignment: Bytes::new(),
            is_new: true,
        };
        self.protocol_type = Some(join.request.protocol_type.clone());
        self.members.insert(id.clone(), member);
        self.timers.set(Timer::Session(id.clone()), step.now + NEW_MEMBER_TIMEOUT);
        self.heard_on(join.connection, &id);
        if let Some(delay) = &mut self.initial_delay {
            delay.member_added = true;
        }
        self.await_generation(id, waiter, "a member joined", step);
    }

    fn rejoin(&mut self, id: MemberId, join: &Join, waiter: Waiter<JoinGroupResponse>, step: &mut Step<'_>) {
        self.heard_on(join.connection, &id);
        let unchanged = self.members.get(&id).is_some_and(|member| member.protocols == join.request.protocols);
        // An unchanged member has only lost its reply. But a stable group's leader rejoins in order to assign anew.
        let lost_reply = match self.state {
            State::CompletingRebalance => unchanged,
            State::Stable => unchanged && !self.members.is_leader(&id),
            State::Empty | State::PreparingRebalance => false,
        };
        if lost_reply {
            return step.reply(waiter, Ok(self.joined(&id)));
        }
        self.members.replace(&id, id.clone(), |member| update(member, &join.request));
        self.await_generation(id, waiter, "a member rejoined", step);
    }

    /// A static member has restarted. It takes over its predecessor's assignment, with no rebalance where possible.
    fn replace_static(
        &mut self,
        old_id: &MemberId,
        id: MemberId,
        join: &Join,
        waiter: Waiter<JoinGroupResponse>,
        step: &mut Step<'_>,
    ) {
        let old_leader = self.members.leader.clone().unwrap_or_default();
        self.forget(old_id, ErrorCode::FENCED_INSTANCE_ID, step);
        self.members.replace(old_id, id.clone(), |member| member.is_new = false);
        // As on Kafka, the new session time-out counts only from the next heartbeat.
        self.renew_session(&id, step);
        self.members.replace(&id, id.clone(), |member| update(member, &join.request));

        // While a rebalance completes, the leader may be assigning to the old id.
        if self.state != State::Stable || self.members.vote() != self.protocol || self.store_members(step).is_err() {
            return self.await_generation(id, waiter, "a static member rejoined", step);
        }
        let response = if join.can_skip_assignment {
            JoinGroupResponse { skip_assignment: self.members.is_leader(&id), ..self.joined(&id) }
        } else {
            // Naming the old leader keeps an older client from assigning, which a stable group would ignore.
            JoinGroupResponse { leader: old_leader.to_string(), members: Vec::new(), ..self.joined(&id) }
        };
        step.reply(waiter, Ok(response));
    }

    fn await_generation(&mut self, id: MemberId, waiter: Waiter<JoinGroupResponse>, reason: &str, step: &mut Step<'_>) {
        if let Some(superseded) = self.joins.insert(id.clone(), waiter) {
            step.reply(superseded, Ok(refused_join(ErrorCode::REBALANCE_IN_PROGRESS, &id)));
        }
        self.rebalance(reason, step);
    }

    /// Tells a member about the current generation. Only the leader learns of the others.
    pub(super) fn joined(&self, id: &str) -> JoinGroupResponse {
        let members = self.members.iter().map(|(id, member)| JoinGroupResponseMember {
            member_id: id.to_string(),
            group_instance_id: member.instance_id.clone(),
            metadata: member.metadata(self.protocol.as_deref()),
        });
        JoinGroupResponse {
            generation_id: self.generation,
            protocol_type: self.protocol_type.clone(),
            protocol_name: self.protocol.clone(),
            leader: self.members.leader.as_deref().unwrap_or_default().to_owned(),
            member_id: id.to_owned(),
            members: if self.members.is_leader(id) { members.collect() } else { Vec::new() },
            ..Default::default()
        }
    }
}

fn update(member: &mut Member, request: &JoinGroupRequest) {
    member.protocols = own_copy(&request.protocols);
    member.session_timeout_ms = request.session_timeout_ms;
    member.rebalance_timeout_ms = request.rebalance_timeout_ms;
}

/// Bytes that are kept must not hold on to the buffer that the request arrived in.
fn own_copy(protocols: &[JoinGroupRequestProtocol]) -> Vec<JoinGroupRequestProtocol> {
    let copy = |protocol: &JoinGroupRequestProtocol| JoinGroupRequestProtocol {
        name: protocol.name.clone(),
        metadata: Bytes::copy_from_slice(&protocol.metadata),
    };
    protocols.iter().map(copy).collect()
}

/// Clients rely on the form: some order members by id, or find the instance id in it.
fn new_member_id(prefix: &str, step: &Step<'_>) -> MemberId {
    let prefix = &prefix[..prefix.floor_char_boundary(MAX_ID_PREFIX_BYTES)];
    let hex = format!("{:032x}", u128::from_be_bytes(step.random.uuid().0));
    [prefix, &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-").into()
}
