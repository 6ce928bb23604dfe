//! The sync phase of a rebalance: the leader's assignment is stored, and each member collects its part.

use std::collections::BTreeMap;
use std::mem;

use bytes::Bytes;
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::sync_group::{SyncGroupRequest, SyncGroupRequestAssignment, SyncGroupResponse};

use super::{Classic, State, Timer};
use crate::coordinator::group::MemberId;
use crate::coordinator::machine::{Step, Waiter};
use crate::net::ConnectionId;

impl Classic {
    pub(in crate::coordinator::group) fn sync(
        &mut self,
        connection: ConnectionId,
        request: &SyncGroupRequest,
        waiter: Waiter<SyncGroupResponse>,
        step: &mut Step<'_>,
    ) {
        let id = match self.admit_sync(connection, request) {
            Ok(id) => id,
            Err(code) => return step.reply(waiter, Err(code)),
        };
        self.unsynced.remove(&id);
        if self.unsynced.is_empty() {
            self.timers.cancel(&Timer::Sync);
        }
        if self.state == State::Stable {
            return step.reply(waiter, Ok(self.synced(&id)));
        }
        if let Some(superseded) = self.syncs.insert(id.clone(), waiter) {
            step.reply(superseded, Err(ErrorCode::REBALANCE_IN_PROGRESS));
        }
        if self.members.is_leader(&id) {
            self.assign(&request.assignments, step);
        }
    }

    fn admit_sync(&mut self, connection: ConnectionId, request: &SyncGroupRequest) -> Result<MemberId, ErrorCode> {
        let id = self.members.identify(&request.member_id, request.group_instance_id.as_deref())?;
        self.heard_on(connection, &id);
        self.check_generation(request.generation_id)?;
        let differ = |asked: &Option<String>, own: &Option<String>| asked.is_some() && own.is_some() && asked != own;
        if differ(&request.protocol_type, &self.protocol_type) || differ(&request.protocol_name, &self.protocol) {
            return Err(ErrorCode::INCONSISTENT_GROUP_PROTOCOL);
        }
        if self.state == State::PreparingRebalance { Err(ErrorCode::REBALANCE_IN_PROGRESS) } else { Ok(id) }
    }

    /// A member that the leader left out gets nothing.
    fn assign(&mut self, assignments: &[SyncGroupRequestAssignment], step: &mut Step<'_>) {
        let parts: BTreeMap<&str, &[u8]> =
            assignments.iter().map(|part| (&*part.member_id, &*part.assignment)).collect();
        self.members.assign(|id| Bytes::copy_from_slice(parts.get(id).copied().unwrap_or_default()));
        let stored = self.store_members(step);
        self.answer_syncs(stored, step);
        match stored {
            Ok(()) => self.enter(State::Stable, step),
            Err(_) => self.rebalance("its assignment could not be stored", step),
        }
    }

    pub(super) fn answer_syncs(&mut self, outcome: Result<(), ErrorCode>, step: &mut Step<'_>) {
        for (id, waiter) in mem::take(&mut self.syncs) {
            step.reply(waiter, outcome.map(|()| self.synced(&id)));
            self.renew_session(&id, step);
        }
    }

    fn synced(&self, id: &str) -> SyncGroupResponse {
        SyncGroupResponse {
            protocol_type: self.protocol_type.clone(),
            protocol_name: self.protocol.clone(),
            assignment: self.members.get(id).map(|member| member.assignment.clone()).unwrap_or_default(),
            ..Default::default()
        }
    }

    pub(super) fn sync_phase_expired(&mut self, step: &mut Step<'_>) {
        let late = Vec::from_iter(mem::take(&mut self.unsynced));
        self.evict(&late, "it did not sync in time", step);
    }
}
