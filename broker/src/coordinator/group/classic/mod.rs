//! The membership of one group under the classic protocol: its states, its timers, and who is in it.
//!
//! ```text
//! Empty ──join──▶ PreparingRebalance ──all joined──▶ CompletingRebalance ──leader's sync──▶ Stable
//!   ▲                │      ▲                                 │                               │
//!   └──no one left───┘      └─────────────a member comes, goes or changes─────────────────────┘
//! ```

mod join;
mod members;
mod rebalance;
mod stored;
mod sync;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use klamm_protocol::messages::heartbeat::HeartbeatRequest;
use klamm_protocol::messages::join_group::JoinGroupResponse;
use klamm_protocol::messages::leave_group::MemberIdentity;
use klamm_protocol::messages::sync_group::SyncGroupResponse;
use klamm_protocol::{ErrorCode, Timestamp};
use tokio::time::Instant;

pub(crate) use self::join::{Join, refused_join};
use self::members::Members;
use self::rebalance::InitialDelay;
use super::committer::Committer;
use super::presence::Presence;
use super::rules::Rules;
use super::{GroupId, MemberId};
use crate::coordinator::deadlines::Deadlines;
use crate::coordinator::machine::{Step, Waiter};
use crate::coordinator::memory::Charge;
use crate::net::ConnectionId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Empty,
    /// Waiting for the members' joins.
    PreparingRebalance,
    /// Waiting for the leader's assignment.
    CompletingRebalance,
    Stable,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Session(MemberId),
    Join,
    Sync,
}

pub(super) struct Classic {
    id: GroupId,
    rules: Arc<Rules>,
    state: State,
    state_since: Timestamp,
    generation: i32,
    /// `None` for a group that has only ever stored offsets.
    protocol_type: Option<String>,
    protocol: Option<String>,
    /// What this generation consumes, where its members' metadata can be read.
    subscribed_topics: Option<BTreeSet<String>>,
    members: Members,
    /// The ids that were handed out to clients that have yet to join with them.
    pending: BTreeMap<MemberId, Charge>,
    joins: BTreeMap<MemberId, Waiter<JoinGroupResponse>>,
    syncs: BTreeMap<MemberId, Waiter<SyncGroupResponse>>,
    /// The members that have yet to sync in this generation.
    unsynced: BTreeSet<MemberId>,
    initial_delay: Option<InitialDelay>,
    pub presence: Presence,
    timers: Deadlines<Timer, Instant>,
}

impl Classic {
    pub(super) fn new(id: GroupId, rules: Arc<Rules>, now: Timestamp) -> Self {
        Self {
            id,
            members: Members::new(&rules.memory),
            rules,
            state: State::Empty,
            state_since: now,
            generation: 0,
            protocol_type: None,
            protocol: None,
            subscribed_topics: None,
            pending: BTreeMap::new(),
            joins: BTreeMap::new(),
            syncs: BTreeMap::new(),
            unsynced: BTreeSet::new(),
            initial_delay: None,
            presence: Presence::default(),
            timers: Deadlines::default(),
        }
    }

    pub(super) fn heartbeat(
        &mut self,
        connection: ConnectionId,
        request: &HeartbeatRequest,
        step: &Step<'_>,
    ) -> Result<(), ErrorCode> {
        let id = self.members.identify(&request.member_id, request.group_instance_id.as_deref())?;
        self.heard_on(connection, &id);
        self.check_generation(request.generation_id)?;
        self.renew_session(&id, step);
        if self.state == State::PreparingRebalance { Err(ErrorCode::REBALANCE_IN_PROGRESS) } else { Ok(()) }
    }

    /// Says whether the sender may commit. A member's commit also counts as its heartbeat.
    pub(super) fn admit_commit(&mut self, committer: &Committer<'_>, step: &Step<'_>) -> Result<(), ErrorCode> {
        let id = self.members.identify(committer.member_id, committer.instance_id)?;
        if committer.is_transactional() {
            // It comes from a producer, which may outlive the consumer and take no part in a rebalance.
            return self.check_generation(committer.epoch);
        }
        self.presence.heard_from(&id);
        self.check_generation(committer.epoch)?;
        if self.state == State::CompletingRebalance {
            return Err(ErrorCode::REBALANCE_IN_PROGRESS);
        }
        self.renew_session(&id, step);
        Ok(())
    }

    /// Gives a code for each of `leaving`.
    pub(super) fn leave(&mut self, leaving: &[MemberIdentity], step: &mut Step<'_>) -> Vec<ErrorCode> {
        let mut leave = |who| self.find_leaving(who).map(|id| self.remove(&id, "it left", step));
        let codes: Vec<_> = leaving.iter().map(|who| leave(who).err().unwrap_or_default()).collect();
        if codes.contains(&ErrorCode::NONE) && !self.is_empty() {
            self.rebalance("a member left", step);
        }
        codes
    }

    fn find_leaving(&self, who: &MemberIdentity) -> Result<MemberId, ErrorCode> {
        match (who.member_id.as_str(), who.group_instance_id.as_deref()) {
            // An administrator removes a static member without knowing its id.
            ("", Some(instance)) => self.members.of_instance(instance).ok_or(ErrorCode::UNKNOWN_MEMBER_ID),
            (id, _) if self.pending.contains_key(id) => Ok(id.into()),
            (id, instance) => self.members.identify(id, instance),
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.timers.next().into_iter().chain(self.presence.next_deadline()).min()
    }

    /// Does all that has become due, through time or through the last change.
    pub(super) fn settle(&mut self, step: &mut Step<'_>) {
        loop {
            self.evict_gone_members(step);
            match self.timers.pop_due(step.now) {
                Some(Timer::Session(id)) => self.session_expired(id, step),
                Some(Timer::Join) => self.join_phase_expired(step),
                Some(Timer::Sync) => self.sync_phase_expired(step),
                None => return,
            }
        }
    }

    fn session_expired(&mut self, id: MemberId, step: &mut Step<'_>) {
        // A member cannot send heartbeats while it waits for a reply, which will renew its session.
        let waits = self.joins.contains_key(&id) || self.syncs.contains_key(&id);
        if !waits || self.members.get(&id).is_some_and(|member| member.is_new) {
            self.evict(&[id], "its session timed out", step);
        }
    }

    fn evict_gone_members(&mut self, step: &mut Step<'_>) {
        // A rebalance needs each member's join and then its sync, so a join that is in does not spare a gone member.
        // Removing some can start a rebalance that waits for others.
        loop {
            let awaited = |id: &&MemberId| self.state == State::PreparingRebalance || self.unsynced.contains(*id);
            let ids: Vec<MemberId> = self.presence.gone(step.now).filter(awaited).cloned().collect();
            if ids.is_empty() {
                return;
            }
            self.evict(&ids, "its client closed all its connections", step);
        }
    }

    /// Removes members that did not ask for it, and lets the others go on.
    fn evict(&mut self, ids: &[MemberId], reason: &str, step: &mut Step<'_>) {
        let members_before = self.members.len();
        ids.iter().for_each(|id| self.remove(id, reason, step));
        match self.state {
            State::PreparingRebalance if self.all_joined() => self.complete_join_phase(step),
            State::CompletingRebalance | State::Stable if self.members.len() < members_before => {
                self.rebalance("a member was removed", step);
            }
            _ => {}
        }
    }

    /// Takes out a member, or a pending one.
    fn remove(&mut self, id: &MemberId, reason: &str, step: &mut Step<'_>) {
        if self.members.remove(id) {
            tracing::info!(group = ?self.id, member = ?id, "removed a member because {reason}");
        }
        self.forget(id, ErrorCode::UNKNOWN_MEMBER_ID, step);
    }

    /// Clears away all else that is kept under a member's id, and refuses what it waits for with `code`.
    fn forget(&mut self, id: &MemberId, code: ErrorCode, step: &mut Step<'_>) {
        if let Some(waiter) = self.joins.remove(id) {
            let echoed = if code == ErrorCode::UNKNOWN_MEMBER_ID { "" } else { id };
            step.reply(waiter, Ok(refused_join(code, echoed)));
        }
        if let Some(waiter) = self.syncs.remove(id) {
            step.reply(waiter, Err(code));
        }
        self.pending.remove(id);
        self.unsynced.remove(id);
        self.presence.forget(id);
        self.timers.cancel(&Timer::Session(id.clone()));
    }

    /// Notes a join, sync or heartbeat.
    fn heard_on(&mut self, connection: ConnectionId, id: &MemberId) {
        let is_static = self.members.get(id).is_some_and(|member| member.instance_id.is_some());
        if self.rules.removes_gone_members && !is_static {
            self.presence.heard_on(connection, id);
        }
    }

    fn renew_session(&mut self, id: &MemberId, step: &Step<'_>) {
        if let Some(member) = self.members.get(id) {
            self.timers.set(Timer::Session(id.clone()), step.now + members::millis(member.session_timeout_ms));
        }
    }

    fn check_generation(&self, generation: i32) -> Result<(), ErrorCode> {
        if generation == self.generation { Ok(()) } else { Err(ErrorCode::ILLEGAL_GENERATION) }
    }

    fn enter(&mut self, state: State, step: &Step<'_>) {
        self.state = state;
        self.state_since = step.wall;
    }
}
