//! Noticing that a member's process has died, so that its successor need not sit out its session.
//!
//! A member is *gone* once its client has closed every connection that carried its joins, syncs or heartbeats, and its
//! next request undoes that. Live clients reconnect, so being gone costs a member nothing until a rebalance needs it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use smallvec::SmallVec;

use super::members::MemberId;
use super::{Classic, State, Timer};
use crate::coordinator::machine::Step;
use crate::net::{ClosedBy, ConnectionId};

/// How long a gone member has to come back before a rebalance may remove it.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Presence {
    /// Only dynamic members, pending ones included, that were heard from since the coordinator loaded.
    heard: BTreeMap<MemberId, Heard>,
    /// Those whose grace is over.
    gone: BTreeSet<MemberId>,
}

#[derive(Default)]
struct Heard {
    open: SmallVec<[ConnectionId; 2]>,
    /// The broker has closed one of its connections since its last request, which says nothing about the client.
    cut_off: bool,
}

impl Presence {
    pub(super) fn mark_gone(&mut self, id: MemberId) {
        self.gone.insert(id);
    }

    pub(super) fn forget(&mut self, id: &str) {
        self.heard.remove(id);
        self.gone.remove(id);
    }
}

impl Classic {
    /// Notes a join, sync or heartbeat.
    pub(super) fn heard_on(&mut self, connection: ConnectionId, id: &MemberId) {
        let is_static = self.members.get(id).is_some_and(|member| member.instance_id.is_some());
        if is_static || !self.rules.removes_gone_members {
            return;
        }
        let heard = self.presence.heard.entry(id.clone()).or_default();
        heard.cut_off = false;
        if !heard.open.contains(&connection) {
            heard.open.push(connection);
        }
        self.heard_from(id);
    }

    /// Notes any request.
    pub(super) fn heard_from(&mut self, id: &MemberId) {
        self.presence.gone.remove(id);
        self.timers.cancel(&Timer::Gone(id.clone()));
    }

    pub(in crate::coordinator::group) fn connection_closed(
        &mut self,
        connection: ConnectionId,
        by: ClosedBy,
        step: &Step<'_>,
    ) {
        for (id, heard) in self.presence.heard.iter_mut().filter(|(_, heard)| heard.open.contains(&connection)) {
            heard.open.retain(|open| *open != connection);
            heard.cut_off |= by == ClosedBy::Broker;
            if heard.open.is_empty() && !heard.cut_off {
                self.timers.set(Timer::Gone(id.clone()), step.now + GRACE);
            }
        }
    }

    pub(super) fn evict_gone_members(&mut self, step: &mut Step<'_>) {
        // A rebalance needs each member's join and then its sync, so a join that is in does not spare a gone member.
        // Removing some can start a rebalance that waits for others.
        loop {
            let awaited = |id: &&MemberId| self.state == State::PreparingRebalance || self.unsynced.contains(*id);
            let ids: Vec<MemberId> = self.presence.gone.iter().filter(awaited).cloned().collect();
            if ids.is_empty() {
                return;
            }
            self.evict(&ids, "its client closed all its connections", step);
        }
    }
}
