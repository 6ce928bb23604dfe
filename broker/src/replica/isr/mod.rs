//! Keeping ISRs true: the rules for one partition, the node's agenda, and what goes to the controller in bulk.

mod agenda;
mod report;
mod rules;
#[cfg(test)]
mod tests;

use std::time::Duration;

use klamm_protocol::Offset;
use tokio::time::Instant;

pub(super) use agenda::Agenda;
pub(super) use rules::{Followers, Progress};

/// The state of a leader that has followers.
pub(super) struct Leading {
    pub followers: Followers,
    pub partition_epoch: i32,
    /// The earliest time for which the partition is on the agenda.
    alarm: Option<Instant>,
    /// Whether a proposal for this partition epoch is on the agenda, or on its way.
    is_proposing: bool,
}

/// What a partition adds to the agenda.
pub(super) struct Due {
    alarm: Option<Instant>,
    proposal: bool,
}

impl Leading {
    pub(super) fn new(log_end: Offset) -> Box<Self> {
        Box::new(Self { followers: Followers::new(log_end), partition_epoch: -1, alarm: None, is_proposing: false })
    }

    pub(super) fn enter(&mut self, partition_epoch: i32) {
        (self.partition_epoch, self.is_proposing) = (partition_epoch, false);
    }

    pub(super) fn take_due(&mut self, log_end: Offset, max_lag: Duration) -> Due {
        let alarm = self.followers.deadline(log_end, max_lag).filter(|&at| self.alarm.is_none_or(|set| at < set));
        self.alarm = alarm.or(self.alarm);
        let proposal = !self.is_proposing && self.followers.wants_change();
        self.is_proposing |= proposal;
        Due { alarm, proposal }
    }
}
