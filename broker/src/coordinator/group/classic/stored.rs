//! A group's membership as the log holds it: the last generation that was assigned, or that was left empty.

use klamm_protocol::ErrorCode;
use klamm_protocol::messages::consumer_offsets::{GroupMetadataValue, MemberMetadata};
use klamm_protocol::messages::join_group::JoinGroupRequestProtocol;

use super::members::Member;
use super::{Classic, State};
use crate::coordinator::group::records;
use crate::coordinator::machine::Step;

impl Classic {
    /// Writes a group that has no members. If the log takes nothing, the next load finds the last members, and their
    /// sessions run out again.
    pub(in crate::coordinator::group) fn store(&self, step: &mut Step<'_>) {
        if step.writable.is_ok() {
            records::write_group(&self.id, Some(&self.value()), step);
        }
    }

    /// Writes a group with its members, whose metadata and assignments may be too much.
    pub(super) fn store_members(&self, step: &mut Step<'_>) -> Result<(), ErrorCode> {
        step.writable?;
        if !self.rules.memory.has_room(&self.id, false) {
            return Err(ErrorCode::UNKNOWN_SERVER_ERROR);
        }
        let value = self.value();
        if value.len() > step.max_write_bytes {
            let (bytes, limit) = (value.len(), step.max_write_bytes);
            tracing::warn!(group = ?self.id, bytes, limit, "a group's metadata and assignments are too large to store");
            return Err(ErrorCode::UNKNOWN_SERVER_ERROR);
        }
        records::write_group(&self.id, Some(&value), step);
        Ok(())
    }

    fn value(&self) -> Vec<u8> {
        let members = self.members.iter().map(|(id, member)| MemberMetadata {
            member_id: id.to_string(),
            group_instance_id: member.instance_id.clone(),
            client_id: member.client_id.clone(),
            client_host: member.client_host.clone(),
            rebalance_timeout: member.rebalance_timeout_ms,
            session_timeout: member.session_timeout_ms,
            subscription: member.metadata(self.protocol.as_deref()),
            assignment: member.assignment.clone(),
        });
        records::group_value(&GroupMetadataValue {
            protocol_type: self.protocol_type.clone().unwrap_or_default(),
            generation: self.generation,
            protocol: self.protocol.clone(),
            leader: self.members.leader.as_deref().map(str::to_owned),
            current_state_timestamp: self.state_since,
            members: members.collect(),
        })
    }

    /// Fills a new group.
    pub(in crate::coordinator::group) fn restore(&mut self, value: GroupMetadataValue) {
        self.members.leader = value.leader.map(Into::into);
        for stored in value.members {
            let name = value.protocol.clone().unwrap_or_default();
            let member = Member {
                instance_id: stored.group_instance_id,
                client_id: stored.client_id,
                client_host: stored.client_host,
                session_timeout_ms: stored.session_timeout,
                rebalance_timeout_ms: stored.rebalance_timeout,
                protocols: vec![JoinGroupRequestProtocol { name, metadata: stored.subscription }],
                assignment: stored.assignment,
                is_new: false,
            };
            self.members.insert(stored.member_id.into(), member);
        }
        self.state = if self.members.is_empty() { State::Empty } else { State::Stable };
        self.generation = value.generation;
        self.protocol_type = Some(value.protocol_type).filter(|name| !name.is_empty());
        self.protocol = value.protocol;
    }

    /// Gives each restored member a whole session in which to find the coordinator again.
    pub(in crate::coordinator::group) fn loaded(&mut self, step: &mut Step<'_>) {
        self.subscribed_topics = self.read_subscriptions();
        self.renew_all_sessions(step);
        if self.members.len() > self.rules.max_size {
            self.rebalance("it has more members than group.max.size", step);
        }
    }
}
