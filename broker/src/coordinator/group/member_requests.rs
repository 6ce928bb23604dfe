//! What members ask of a shard, and what it learns from their connections.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::join_group::JoinGroupResponse;
use klamm_protocol::messages::leave_group::{MemberIdentity, MemberResponse};
use klamm_protocol::messages::sync_group::{SyncGroupRequest, SyncGroupResponse};

use super::classic::{Join, refused_join};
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
        if !self.groups.contains_key(id.as_str()) {
            if !join.request.member_id.is_empty() {
                return step.reply(waiter, Ok(refused_join(ErrorCode::UNKNOWN_MEMBER_ID, &join.request.member_id)));
            }
            self.group_or_new(&id, step).membership.store(step);
        }
        self.track(&id, join.connection);
        self.update(&id, step, |group, step| group.join(join, waiter, step));
    }

    pub(super) fn sync(
        &mut self,
        connection: ConnectionId,
        request: &SyncGroupRequest,
        waiter: Waiter<SyncGroupResponse>,
        step: &mut Step<'_>,
    ) {
        if !self.groups.contains_key(request.group_id.as_str()) {
            return step.reply(waiter, Err(ErrorCode::UNKNOWN_MEMBER_ID));
        }
        self.track(&request.group_id, connection);
        self.update(&request.group_id, step, |group, step| group.sync(connection, request, waiter, step));
    }

    pub(super) fn heartbeat(
        &mut self,
        connection: ConnectionId,
        request: &HeartbeatRequest,
        step: &mut Step<'_>,
    ) -> Result<(), ErrorCode> {
        self.track(&request.group_id, connection);
        self.update(&request.group_id, step, |group, step| group.heartbeat(connection, request, step))
            .unwrap_or(Err(ErrorCode::UNKNOWN_MEMBER_ID))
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

    fn track(&mut self, id: &str, connection: ConnectionId) {
        if self.rules.removes_gone_members
            && let Some(group) = self.groups.get_mut(id)
            && group.connections.insert(connection)
        {
            self.connections.entry(connection).or_default().insert(group.id.clone());
        }
    }
}
