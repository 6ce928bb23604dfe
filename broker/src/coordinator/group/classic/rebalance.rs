//! The join phase of a rebalance: from whatever starts it to the next generation.

use std::mem;
use std::time::Duration;

use bytes::Bytes;
use klamm_protocol::ErrorCode;

use super::{Classic, State, Timer};
use crate::coordinator::machine::Step;

/// The least that a group with only absent static members waits before it looks again, whatever they asked for.
const MIN_RETRY_DELAY: Duration = Duration::from_millis(100);

/// An empty group's wait for more members, which goes on while they keep coming.
pub(super) struct InitialDelay {
    pub member_added: bool,
    remaining: Duration,
}

impl Classic {
    pub(in crate::coordinator::group) fn force_rebalance(&mut self, reason: &str, step: &mut Step<'_>) {
        self.rebalance(reason, step);
    }

    /// Starts a rebalance, or moves on the one that is collecting joins.
    pub(super) fn rebalance(&mut self, reason: &str, step: &mut Step<'_>) {
        if self.state != State::PreparingRebalance {
            self.start_join_phase(reason, step);
        }
        if self.initial_delay.is_none() && self.all_joined() {
            self.complete_join_phase(step);
        }
    }

    fn start_join_phase(&mut self, reason: &str, step: &mut Step<'_>) {
        tracing::info!(group = ?self.id, generation = self.generation, "rebalancing because {reason}");
        let mut wait = self.members.rebalance_timeout();
        match self.state {
            State::Empty => {
                let remaining = wait.saturating_sub(self.rules.initial_rebalance_delay);
                self.initial_delay = Some(InitialDelay { member_added: false, remaining });
                wait = self.rules.initial_rebalance_delay;
            }
            State::CompletingRebalance => {
                self.members.assign(|_| Bytes::new());
                self.answer_syncs(Err(ErrorCode::REBALANCE_IN_PROGRESS), step);
            }
            State::PreparingRebalance | State::Stable => {}
        }
        self.unsynced.clear();
        self.timers.cancel(&Timer::Sync);
        self.timers.set(Timer::Join, step.now + wait);
        self.enter(State::PreparingRebalance, step);
    }

    pub(super) fn all_joined(&self) -> bool {
        self.joins.len() == self.members.len() && self.pending.is_empty()
    }

    pub(super) fn join_phase_expired(&mut self, step: &mut Step<'_>) {
        match &mut self.initial_delay {
            Some(delay) if delay.member_added && !delay.remaining.is_zero() => {
                let wait = delay.remaining.min(self.rules.initial_rebalance_delay);
                *delay = InitialDelay { member_added: false, remaining: delay.remaining - wait };
                self.timers.set(Timer::Join, step.now + wait);
            }
            _ => self.complete_join_phase(step),
        }
    }

    /// Goes on with those who have joined. Static members keep their place even if they have not.
    pub(super) fn complete_join_phase(&mut self, step: &mut Step<'_>) {
        self.initial_delay = None;
        self.timers.cancel(&Timer::Join);
        for id in self.members.ids() {
            if !self.joins.contains_key(&id) && self.members.get(&id).is_some_and(|member| member.instance_id.is_none())
            {
                self.remove(&id, "it did not rejoin in time", step);
            }
        }
        if self.members.is_empty() {
            self.next_generation(State::Empty, step);
            return self.store(step);
        }
        let Some(first_joined) = self.joins.keys().next() else {
            return self.timers.set(Timer::Join, step.now + self.members.rebalance_timeout().max(MIN_RETRY_DELAY));
        };
        if !self.members.leader.as_ref().is_some_and(|leader| self.joins.contains_key(leader)) {
            self.members.leader = Some(first_joined.clone());
        }
        self.next_generation(State::CompletingRebalance, step);
        self.start_sync_phase(step);
    }

    fn next_generation(&mut self, state: State, step: &Step<'_>) {
        self.generation = self.generation.wrapping_add(1);
        self.protocol = self.members.vote();
        self.subscribed_topics = self.read_subscriptions();
        self.enter(state, step);
        tracing::info!(group = ?self.id, generation = self.generation, members = self.members.len(), "rebalanced");
    }

    fn start_sync_phase(&mut self, step: &mut Step<'_>) {
        for (id, waiter) in mem::take(&mut self.joins) {
            step.reply(waiter, Ok(self.joined(&id)));
        }
        self.members.mark_established();
        self.renew_all_sessions(step);
        self.unsynced = self.members.ids();
        self.timers.set(Timer::Sync, step.now + self.members.rebalance_timeout());
    }

    pub(super) fn renew_all_sessions(&mut self, step: &Step<'_>) {
        self.members.ids().iter().for_each(|id| self.renew_session(id, step));
    }
}
