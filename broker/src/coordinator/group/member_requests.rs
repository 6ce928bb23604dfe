//! What members ask of a shard, and what it learns from their connections.

use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::join_group::JoinGroupResponse;
use klamm_protocol::messages::leave_group::{MemberIdentity, MemberResponse};
use klamm_protocol::messages::sync_group::{SyncGroupRequest, SyncGroupResponse};
use klamm_protocol::{ApiError, ErrorCode};

use super::classic::{Classic, Join, refused_join};
use super::consumer::{Answer, CheckedHeartbeat};
use super::membership::Membership;
use super::shard::Shard;
use crate::coordinator::machine::{Step, Waiter};
use crate::net::{ClosedBy, ConnectionId};

impl Shard {
    pub(super) fn join(&mut self, join: Join, waiter: Waiter<JoinGroupResponse>, step: &mut Step<'_>) {
        let id = join.request.group_id.clone();
        // A rebalance that could not be stored would only stop the members that are at work.
        if let Err(code) = step.writable {
            return step.reply(waiter, Err(code));
        }
        if !self.has_room_for(&id) {
            return step.reply(waiter, Err(ErrorCode::GROUP_MAX_SIZE_REACHED));
        }
        let membership = self.groups.get(id.as_str()).map(|group| &group.membership);
        if !matches!(membership, Some(Membership::Classic(_))) {
            if membership.is_some_and(|consumers| !consumers.is_empty()) {
                return step.reply(waiter, Ok(refused_join(ErrorCode::INCONSISTENT_GROUP_PROTOCOL, "")));
            }
            if !join.request.member_id.is_empty() {
                return step.reply(waiter, Ok(refused_join(ErrorCode::UNKNOWN_MEMBER_ID, &join.request.member_id)));
            }
            self.switch_protocol(&id, step);
            self.group_or_new(&id, step).membership.classic().inspect(|group| group.store(step));
        }
        self.track(&id, join.connection);
        self.update_classic(&id, step, |group, step| group.join(join, waiter, step));
    }

    pub(super) fn sync(
        &mut self,
        connection: ConnectionId,
        request: &SyncGroupRequest,
        waiter: Waiter<SyncGroupResponse>,
        step: &mut Step<'_>,
    ) {
        if self.groups.get_mut(request.group_id.as_str()).and_then(|group| group.membership.classic()).is_none() {
            return step.reply(waiter, Err(ErrorCode::UNKNOWN_MEMBER_ID));
        }
        self.track(&request.group_id, connection);
        self.update_classic(&request.group_id, step, |group, step| group.sync(connection, request, waiter, step));
    }

    pub(super) fn heartbeat(
        &mut self,
        connection: ConnectionId,
        request: &HeartbeatRequest,
        step: &mut Step<'_>,
    ) -> Result<(), ErrorCode> {
        self.track(&request.group_id, connection);
        self.update_classic(&request.group_id, step, |group, step| group.heartbeat(connection, request, step))
            .unwrap_or(Err(ErrorCode::UNKNOWN_MEMBER_ID))
    }

    pub(super) fn consumer_heartbeat(&mut self, heartbeat: &CheckedHeartbeat, step: &mut Step<'_>) -> Answer {
        let id = heartbeat.sent.request.group_id.as_str();
        if heartbeat.is_join() {
            self.open_to_consumers(id, step)?;
        }
        self.track(id, heartbeat.sent.connection);
        let answer = self.update(id, step, |group, step| Some(group.consumer()?.heartbeat(heartbeat, step)));
        answer
            .flatten()
            .ok_or_else(|| ErrorCode::GROUP_ID_NOT_FOUND.because("No group of this id uses the consumer protocol."))?
    }

    /// Readies a group for a join under the consumer protocol.
    fn open_to_consumers(&mut self, id: &str, step: &mut Step<'_>) -> Result<(), ApiError> {
        step.writable?;
        if !self.has_room_for(id) {
            return Err(ErrorCode::GROUP_MAX_SIZE_REACHED.because("The broker's memory for groups is used up."));
        }
        match self.groups.get(id).map(|group| &group.membership) {
            Some(Membership::Consumer(_)) => {}
            Some(classic) if classic.is_empty() => self.switch_protocol(id, step),
            Some(_) => {
                let message = "The group has classic members, which must all leave before it can change its protocol.";
                return Err(ErrorCode::GROUP_ID_NOT_FOUND.because(message));
            }
            None => {
                let rules = self.rules.clone();
                let group = self.group_or_new(id, step);
                group.membership = Membership::new_consumer(&group.id, &rules);
            }
        }
        Ok(())
    }

    pub(super) fn leave(&mut self, id: &str, members: Vec<MemberIdentity>, step: &mut Step<'_>) -> Vec<MemberResponse> {
        let mut codes = self.update(id, step, |group, step| group.leave(&members, step)).into_iter().flatten();
        let respond = |member: MemberIdentity| MemberResponse {
            member_id: member.member_id,
            group_instance_id: member.group_instance_id,
            error_code: codes.next().unwrap_or(ErrorCode::UNKNOWN_MEMBER_ID),
        };
        members.into_iter().map(respond).collect()
    }

    pub(super) fn connection_closed(&mut self, connection: ConnectionId, by: ClosedBy, step: &mut Step<'_>) {
        for id in self.connections.remove(&connection).into_iter().flatten() {
            self.groups.get_mut(&id).map(|group| group.connections.remove(&connection));
            self.update(&id, step, |group, step| group.connection_closed(connection, by, step));
        }
    }

    /// `None` for a group that is unknown, or not classic.
    fn update_classic<T>(
        &mut self,
        id: &str,
        step: &mut Step<'_>,
        change: impl FnOnce(&mut Classic, &mut Step<'_>) -> T,
    ) -> Option<T> {
        self.update(id, step, |group, step| Some(change(group.classic()?, step)))?
    }

    fn track(&mut self, id: &str, connection: ConnectionId) {
        if self.rules.removes_gone_members
            && let Some(group) = self.groups.get_mut(id)
            && group.connections.insert(connection)
        {
            self.connections.entry(connection).or_default().insert(group.id.clone());
        }
    }
}
