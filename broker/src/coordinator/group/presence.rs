//! Noticing that a member's process has died, so that its successor need not sit out its session.
//!
//! A member is *gone* once its client has closed every connection that carried its joins, syncs or heartbeats, and its
//! next request undoes that. Live clients reconnect, so being gone costs a member nothing until a rebalance needs it.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::time::Duration;

use smallvec::SmallVec;
use tokio::time::Instant;

use super::MemberId;
use crate::coordinator::deadlines::Deadlines;
use crate::net::{ClosedBy, ConnectionId};

/// How long a gone member has to come back before a rebalance may remove it.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Presence {
    /// Only dynamic members, pending ones included, that were heard from since the coordinator loaded.
    heard: BTreeMap<MemberId, Heard>,
    graces: Deadlines<MemberId, Instant>,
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
    /// Notes a join, sync or heartbeat.
    pub(super) fn heard_on(&mut self, connection: ConnectionId, id: &MemberId) {
        let heard = self.heard.entry(id.clone()).or_default();
        heard.cut_off = false;
        if !heard.open.contains(&connection) {
            heard.open.push(connection);
        }
        self.heard_from(id);
    }

    /// Notes any request.
    pub(super) fn heard_from(&mut self, id: &MemberId) {
        self.gone.remove(id);
        self.graces.cancel(id);
    }

    pub(super) fn forget(&mut self, id: &MemberId) {
        self.heard.remove(id);
        self.heard_from(id);
    }

    pub(super) fn connection_closed(&mut self, connection: ConnectionId, by: ClosedBy, now: Instant) {
        for (id, heard) in self.heard.iter_mut().filter(|(_, heard)| heard.open.contains(&connection)) {
            heard.open.retain(|open| *open != connection);
            heard.cut_off |= by == ClosedBy::Broker;
            if heard.open.is_empty() && !heard.cut_off {
                self.graces.set(id.clone(), now + GRACE);
            }
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.graces.next()
    }

    /// The members whose grace is over by `now`.
    pub(super) fn gone(&mut self, now: Instant) -> impl Iterator<Item = &MemberId> {
        self.gone.extend(iter::from_fn(|| self.graces.pop_due(now)));
        self.gone.iter()
    }
}
