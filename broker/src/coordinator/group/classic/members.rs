//! A group's members: who they are, who leads, and which protocols they share.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use bytes::Bytes;
use klamm_protocol::ErrorCode;
use klamm_protocol::messages::join_group::JoinGroupRequestProtocol as Protocol;

use crate::coordinator::group::MemberId;
use crate::coordinator::memory::{Charge, Memory};

/// About what a member takes in all the maps and queues that name it.
pub(super) const MEMBER_OVERHEAD_BYTES: usize = 1024;
const PROTOCOL_OVERHEAD_BYTES: usize = 128;

#[derive(Clone)]
pub(super) struct Member {
    /// Set for a static member.
    pub instance_id: Option<String>,
    pub client_id: String,
    pub client_host: String,
    pub session_timeout_ms: i32,
    pub rebalance_timeout_ms: i32,
    /// In order of preference.
    pub protocols: Vec<Protocol>,
    pub assignment: Bytes,
    /// It has yet to be part of a generation.
    pub is_new: bool,
}

impl Member {
    pub(super) fn metadata(&self, protocol: Option<&str>) -> Bytes {
        let found = self.protocols.iter().find(|own| Some(own.name.as_str()) == protocol);
        found.map(|own| own.metadata.clone()).unwrap_or_default()
    }

    fn size_bytes(&self, id: &str) -> usize {
        let of_protocol = |it: &Protocol| PROTOCOL_OVERHEAD_BYTES + 2 * it.name.len() + it.metadata.len();
        let names = id.len() + self.client_id.len() + 2 * self.instance_id.as_ref().map_or(0, String::len);
        MEMBER_OVERHEAD_BYTES + names + self.protocols.iter().map(of_protocol).sum::<usize>() + self.assignment.len()
    }

    /// Each name once, even if the client repeated it.
    fn protocol_names(&self) -> BTreeSet<&str> {
        self.protocols.iter().map(|protocol| protocol.name.as_str()).collect()
    }
}

pub(super) struct Members {
    by_id: BTreeMap<MemberId, Member>,
    by_instance: BTreeMap<String, MemberId>,
    /// How many members offer each protocol.
    support: BTreeMap<String, usize>,
    pub leader: Option<MemberId>,
    charge: Charge,
}

impl Members {
    pub(super) fn new(memory: &Memory) -> Self {
        let (by_id, by_instance, support) = Default::default();
        Self { by_id, by_instance, support, leader: None, charge: memory.charge(0) }
    }

    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    pub(super) fn get(&self, id: &str) -> Option<&Member> {
        self.by_id.get(id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&MemberId, &Member)> {
        self.by_id.iter()
    }

    pub(super) fn ids(&self) -> BTreeSet<MemberId> {
        self.by_id.keys().cloned().collect()
    }

    pub(super) fn is_leader(&self, id: &str) -> bool {
        self.leader.as_deref() == Some(id)
    }

    pub(super) fn of_instance(&self, instance_id: &str) -> Option<MemberId> {
        self.by_instance.get(instance_id).cloned()
    }

    /// Finds the member that a request claims to come from. A static member that was replaced is fenced.
    pub(super) fn identify(&self, id: &str, instance_id: Option<&str>) -> Result<MemberId, ErrorCode> {
        if let Some(instance_id) = instance_id
            && **self.by_instance.get(instance_id).ok_or(ErrorCode::UNKNOWN_MEMBER_ID)? != *id
        {
            return Err(ErrorCode::FENCED_INSTANCE_ID);
        }
        self.by_id.get_key_value(id).map(|(id, _)| id.clone()).ok_or(ErrorCode::UNKNOWN_MEMBER_ID)
    }

    /// The first member leads.
    pub(super) fn insert(&mut self, id: MemberId, member: Member) {
        for name in member.protocol_names() {
            *self.support.entry(name.to_owned()).or_default() += 1;
        }
        if let Some(instance_id) = &member.instance_id {
            self.by_instance.insert(instance_id.clone(), id.clone());
        }
        self.leader.get_or_insert_with(|| id.clone());
        self.charge.add(member.size_bytes(&id));
        self.by_id.insert(id, member);
    }

    /// Says whether there was such a member.
    pub(super) fn remove(&mut self, id: &str) -> bool {
        let removed = self.take(id);
        if self.is_leader(id) {
            self.leader = self.by_id.keys().next().cloned();
        }
        removed.is_some()
    }

    /// Changes a member, which then goes by `new_id`. A leader stays one.
    pub(super) fn replace(&mut self, id: &str, new_id: MemberId, change: impl FnOnce(&mut Member)) {
        let Some(mut member) = self.take(id) else { return };
        change(&mut member);
        if self.is_leader(id) {
            self.leader = Some(new_id.clone());
        }
        self.insert(new_id, member);
    }

    fn take(&mut self, id: &str) -> Option<Member> {
        let member = self.by_id.remove(id)?;
        self.charge.subtract(member.size_bytes(id));
        for name in member.protocol_names() {
            match self.support.get_mut(name) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(self.support.remove(name)),
            }
        }
        if let Some(instance_id) = &member.instance_id {
            self.by_instance.remove(instance_id);
        }
        Some(member)
    }

    pub(super) fn assign(&mut self, assignment: impl Fn(&str) -> Bytes) {
        for (id, member) in &mut self.by_id {
            self.charge.subtract(member.assignment.len());
            member.assignment = assignment(id);
            self.charge.add(member.assignment.len());
        }
    }

    pub(super) fn mark_established(&mut self) {
        self.by_id.values_mut().for_each(|member| member.is_new = false);
    }

    pub(super) fn all_support(&self, protocol: &str) -> bool {
        self.support.get(protocol).copied().unwrap_or(0) == self.len()
    }

    /// Each member votes for its favourite among the protocols that all support. The leader's taste breaks a tie.
    pub(super) fn vote(&self) -> Option<String> {
        let mut votes = BTreeMap::<&str, usize>::new();
        for member in self.by_id.values() {
            let favourite = member.protocols.iter().find(|protocol| self.all_support(&protocol.name))?;
            *votes.entry(&favourite.name).or_default() += 1;
        }
        let candidates = &self.get(self.leader.as_ref()?)?.protocols;
        let winner = candidates.iter().min_by_key(|protocol| Reverse(votes.get(protocol.name.as_str())))?;
        Some(winner.name.clone())
    }

    /// The longest that any member asked for.
    pub(super) fn rebalance_timeout(&self) -> Duration {
        millis(self.by_id.values().map(|member| member.rebalance_timeout_ms).max().unwrap_or(0))
    }
}

/// A client's time-out. A negative one is none.
pub(super) fn millis(timeout_ms: i32) -> Duration {
    Duration::from_millis(timeout_ms.try_into().unwrap_or(0))
}
