//! Who leads as far as one node can tell, when a voter stands for election, and when a leader gives way.
//!
//! This is a plain state machine. Raft alone decides who wins, so a mistake here can cost time and nothing else.

#[cfg(test)]
mod tests;

use std::time::Duration;

use tokio::time::Instant;

use super::net::Standing;
use super::types::{Leader, LogId, Membership, Vote, VoterId, is_majority};

/// How often a leader pings, and looks at the answers.
pub(super) const TICK: Duration = Duration::from_millis(100);
/// The least silence after which a voter has no leader. It then stands within this much more.
const VOTER_PATIENCE: Duration = Duration::from_millis(300);
/// An observer hears less often, and by looking elsewhere it costs only itself.
const OBSERVER_PATIENCE: Duration = Duration::from_millis(750);
/// The least time for which a leader goes on without hearing from a majority.
const LEADER_PATIENCE: Duration = Duration::from_millis(1500);
/// For how long a leader goes on while one write to its disk does not return.
const DISK_PATIENCE: Duration = Duration::from_secs(10);
/// At a start there is no leader to wait for, and voters stand this far apart in the order of their ids.
const START_STAGGER: Duration = Duration::from_millis(25);
/// Elections that fail in a row are spaced out up to 2 to this power, in case slow disks are what makes them fail.
const MAX_DOUBLINGS: u32 = 3;

pub(super) struct Election {
    me: VoterId,
    /// For how long a leader may be silent, and for how long a majority.
    patience: Duration,
    patience_as_leader: Duration,
    /// And when it was last heard, or if it is this voter, since when it has been listening for a majority.
    leader: Option<(Leader, Instant)>,
    /// A term of its own that this voter has given up, whether or not Raft has got to that yet.
    abandoned: Option<Leader>,
    stand_at: Option<Instant>,
    failed_rounds: u32,
    vote: Option<Vote>,
    due: Instant,
}

/// What a voter knows as it takes a step.
pub(super) struct Facts<'a> {
    pub(super) vote: Vote,
    pub(super) last: LogId,
    pub(super) membership: &'a Membership,
    pub(super) writing_since: Option<Instant>,
    pub(super) is_stopping: bool,
    /// What other voters last answered, and when.
    pub(super) peers: &'a [(VoterId, &'a Standing, Instant)],
    /// A random number from 0 to 1.
    pub(super) chance: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Stand,
    GiveWay(Leader),
}

impl Election {
    pub(super) fn new(me: VoterId, leader_timeout: Duration, session_timeout: Duration, now: Instant) -> Self {
        let patience = leader_timeout.max(VOTER_PATIENCE);
        // It grows only within a session, or a leader that is cut off would fence all other brokers.
        let patience_as_leader = (patience * 3 / 2).min(session_timeout / 2).max(LEADER_PATIENCE);
        Self {
            me,
            patience,
            patience_as_leader,
            leader: None,
            abandoned: None,
            stand_at: None,
            failed_rounds: 0,
            vote: None,
            due: now,
        }
    }

    pub(super) fn leader(&self) -> Option<Leader> {
        self.leader.map(|(leader, _)| leader)
    }

    pub(super) fn patience_as_leader(&self) -> Duration {
        self.patience_as_leader
    }

    /// Another node has said whether it leads. `own` is this node's vote, if it has one.
    pub(super) fn hear(&mut self, from: VoterId, claim: Option<Leader>, own: Option<Vote>, now: Instant) {
        match claim {
            Some(claim) if Some(claim) >= self.leader().max(own.map(|vote| vote.leader_id)) => {
                (self.leader, self.stand_at, self.failed_rounds) = (Some((claim, now)), None, 0);
            }
            None if self.leader().is_some_and(|leader| leader.node_id == from) => self.leader = None,
            _ => {}
        }
    }

    /// When the next step is due, if nothing happens before. The only voter never needs one.
    pub(super) fn next_step(&self, membership: Option<&Membership>) -> Option<Instant> {
        let is_lone = membership.is_some_and(|membership| is_majority(membership, |id| id == self.me));
        (self.leader.is_none() || !is_lone).then_some(self.due)
    }

    /// Without `facts` it is an observer's step.
    pub(super) fn step(&mut self, facts: Option<&Facts>, now: Instant) -> Option<Action> {
        // Silence means nothing while this node itself was not running.
        if now > self.due + TICK {
            self.excuse_silence(facts.is_some(), now);
        }
        let action = self.decide(facts, now);
        self.due = match self.leader {
            Some((leader, heard)) if leader.node_id != self.me => (heard + self.patience).min(now + VOTER_PATIENCE),
            _ => self.stand_at.unwrap_or(now).min(now + TICK),
        };
        if self.due <= now {
            self.due = now + TICK;
        }
        action
    }

    /// A follower grants only the least patience anew, or one that often stalls would never give a dead leader up.
    fn excuse_silence(&mut self, is_voter: bool, now: Instant) {
        let Some((leader, heard)) = &mut self.leader else { return };
        let spent = if is_voter && leader.node_id != self.me { self.patience - VOTER_PATIENCE } else { Duration::ZERO };
        *heard = now - spent.min(now - *heard);
    }

    fn decide(&mut self, facts: Option<&Facts>, now: Instant) -> Option<Action> {
        let Some(facts) = facts else {
            self.leader.take_if(|(_, heard)| now >= *heard + OBSERVER_PATIENCE);
            return None;
        };
        self.note_vote(facts, now);
        match self.leader {
            Some((leader, since)) if leader.node_id == self.me => self.lead(leader, since, facts, now),
            Some((_, heard)) if now < heard + self.patience => None,
            _ => self.campaign(facts, now),
        }
    }

    fn note_vote(&mut self, facts: &Facts, now: Instant) {
        let (vote, candidate) = (facts.vote, facts.vote.leader_id);
        let previous = self.vote.replace(vote);
        if previous == Some(vote) {
            return;
        }
        self.leader.take_if(|(leader, _)| *leader < candidate);
        if vote.committed && candidate.node_id == self.me {
            if self.abandoned != Some(candidate) && self.leader.is_none() {
                (self.leader, self.stand_at, self.failed_rounds) = (Some((candidate, now)), None, 0);
            }
        } else if previous.is_none() {
            let rank = facts.membership.voter_ids().filter(|&id| id < self.me).count();
            self.stand_at = self.leader.is_none().then(|| now + START_STAGGER * rank as u32);
        } else if self.leader.is_none() {
            self.wait_for_outcome(facts, now);
        }
    }

    fn lead(&mut self, leader: Leader, since: Instant, facts: &Facts, now: Instant) -> Option<Action> {
        let is_heard = self.has_majority(facts, |_, heard| now < heard + self.patience_as_leader);
        let is_cut_off = !is_heard && now >= since + self.patience_as_leader;
        let is_outvoted = facts.peers.iter().any(|(_, peer, _)| peer.vote.leader_id > leader);
        let is_stalled = facts.writing_since.is_some_and(|since| now >= since + DISK_PATIENCE)
            && !is_majority(facts.membership, |id| id == self.me);
        (is_cut_off || is_outvoted || is_stalled).then(|| {
            (self.leader, self.abandoned) = (None, Some(leader));
            Action::GiveWay(leader)
        })
    }

    /// Stands only with a majority that has no leader and no newer log, so that a voter which was cut off raises no
    /// term, and unseats no one when it returns.
    fn campaign(&mut self, facts: &Facts, now: Instant) -> Option<Action> {
        self.leader = None;
        let stand_at = *self.stand_at.get_or_insert(now + VOTER_PATIENCE.mul_f64(facts.chance));
        let is_backed = self.has_majority(facts, |peer, heard| {
            now < heard + VOTER_PATIENCE && !peer.has_leader && peer.last <= facts.last
        });
        let is_able =
            facts.writing_since.is_none() && !facts.is_stopping && facts.membership.voter_ids().any(|id| id == self.me);
        (now >= stand_at && is_backed && is_able).then(|| {
            self.wait_for_outcome(facts, now);
            self.failed_rounds += 1;
            Action::Stand
        })
    }

    fn wait_for_outcome(&mut self, facts: &Facts, now: Instant) {
        let doublings = self.failed_rounds.saturating_sub(1).min(MAX_DOUBLINGS);
        self.stand_at = Some(now + VOTER_PATIENCE.mul_f64(1.0 + facts.chance) * (1 << doublings));
    }

    fn has_majority(&self, facts: &Facts, agrees: impl Fn(&Standing, Instant) -> bool) -> bool {
        let peer_agrees = |id| facts.peers.iter().any(|&(peer, standing, heard)| peer == id && agrees(standing, heard));
        is_majority(facts.membership, |id| id == self.me || peer_agrees(id))
    }
}
