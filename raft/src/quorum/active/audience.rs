//! Those who follow the active controller's log: it feeds the observers, and says how far each node has got.

use std::collections::BTreeMap;
use std::time::Duration;

use openraft::EntryPayload;
use tokio::time::{Instant, timeout};

use super::{Reign, deposed};
use crate::quorum::net::Reply;
use crate::quorum::node::{Node, address_of};
use crate::quorum::types::VoterId;
use crate::quorum::voter::Voter;
use crate::quorum::{Description, Member, Progress};

/// An observer that has all there is waits this long for more, and so hears from its leader that often.
const FEED_WAIT: Duration = Duration::from_millis(250);
const FORGET_AFTER: Duration = Duration::from_secs(300);
const MAX_LISTED: usize = 4096;

#[derive(Default)]
pub(super) struct Audience(BTreeMap<VoterId, Seen>);

struct Seen {
    last: u64,
    at: Instant,
    caught_up_at: Option<Instant>,
}

impl Audience {
    pub(super) fn note(&mut self, id: VoterId, last: u64, committed: u64, at: Instant) {
        if !self.0.contains_key(&id) {
            self.0.retain(|other, seen| other.node != id.node && seen.at.elapsed() < FORGET_AFTER);
            if self.0.len() >= MAX_LISTED {
                return;
            }
        }
        let caught_up_at = if last >= committed { Some(at) } else { self.0.get(&id).and_then(|it| it.caught_up_at) };
        self.0.insert(id, Seen { last, at, caught_up_at });
    }

    fn progress(&self, id: VoterId) -> Option<Progress> {
        let ago_ms = |at: Instant| at.elapsed().as_millis() as u64;
        self.0.get(&id).map(|seen| Progress {
            log_end: seen.last.saturating_add(1),
            heard_ago_ms: ago_ms(seen.at),
            caught_up_ago_ms: seen.caught_up_at.map(ago_ms),
        })
    }
}

impl Reign {
    pub(crate) async fn feed(&self, node: &Node, voter: &Voter, observer: VoterId, position: u64) -> Option<Reply> {
        self.audience.lock().note(observer, position, node.position(), Instant::now());
        let next = position.checked_add(1)?;
        tokio::select! {
            biased;
            () = deposed(node, self.leader) => return None,
            _ = timeout(FEED_WAIT, node.reach(next)) => {}
        }
        let Some(entries) = voter.store.read(next..voter.machine.snapshot().last.index + 1) else {
            return Some(Reply::Behind);
        };
        let commands = entries.into_iter().map(|entry| match entry.payload {
            EntryPayload::Normal(commands) => commands,
            EntryPayload::Blank | EntryPayload::Membership(_) => Vec::new(),
        });
        Some(Reply::Entries { entries: commands.collect() })
    }

    pub(crate) fn describe(&self, node: &Node, voter: &Voter) -> Description {
        let (position, sightings) = (node.position(), node.sightings.borrow().clone());
        let mut audience = self.audience.lock();
        audience.note(node.id, voter.store.last().index, position, Instant::now());
        let member = |id: VoterId| {
            let advertised = node.roster.advertised.as_ref().filter(|_| id == node.id);
            let address = advertised.or(node.roster.address_of(id.node)).or(address_of(&sightings, id)).cloned();
            Member { id: id.node, directory: id.directory, address, progress: audience.progress(id) }
        };
        let voters = voter.membership().membership().get_joint_config().last().cloned().unwrap_or_default();
        let observers = audience.0.iter().filter(|(id, seen)| !voters.contains(id) && seen.at.elapsed() < FORGET_AFTER);
        Description {
            leader: node.id.node,
            epoch: self.leader.term,
            high_watermark: position + 1,
            observers: observers.map(|(id, _)| member(*id)).collect(),
            voters: voters.iter().copied().map(member).collect(),
        }
    }
}
