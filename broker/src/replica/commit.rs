//! Waiting until a leader's change has reached the replicas that it must reach.

use std::sync::Arc;

use klamm_protocol::{ErrorCode, LeaderEpoch, Offset};

use super::handle::Replica;
use super::slot::Slot;
use super::watch::{Changes, Horizon};

pub(crate) struct Commit {
    replica: Replica,
    epoch: LeaderEpoch,
    goal: Goal,
    changes: Arc<Changes>,
}

#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// The high watermark has reached this offset.
    Committed(Offset),
    /// The leader has synced as much of its log up to here as it must.
    Stored(Offset),
    /// No log in the ISR starts before this offset.
    Started(Offset),
}

impl Commit {
    /// For everything before `end`.
    pub(crate) fn new(replica: &Replica, epoch: LeaderEpoch, end: Offset) -> Self {
        Self::of(replica, epoch, Goal::Committed(end))
    }

    pub(super) fn of(replica: &Replica, epoch: LeaderEpoch, goal: Goal) -> Self {
        Self { replica: replica.clone(), epoch, goal, changes: Changes::new(Horizon::HighWatermark) }
    }

    /// Succeeds only within the epoch that made the change: a later leader may have undone it.
    pub(crate) async fn wait(self) -> Result<(), ErrorCode> {
        while !self.check_or_watch()? {
            self.changes.arrived().await;
            self.changes.take();
        }
        Ok(())
    }

    fn check_or_watch(&self) -> Result<bool, ErrorCode> {
        let mut slot = self.replica.lead(self.epoch).map_err(|_| ErrorCode::NOT_LEADER_OR_FOLLOWER)?;
        let reached = self.goal.is_reached(&slot)?;
        if !reached {
            slot.watchers.add(&self.changes, 0);
        }
        Ok(reached)
    }
}

impl Goal {
    fn is_reached(self, slot: &Slot) -> Result<bool, ErrorCode> {
        let offsets = slot.offsets();
        Ok(match self {
            Self::Committed(end) if offsets.high_watermark >= end => true,
            Self::Committed(_) if slot.has_min_isr() => false,
            Self::Committed(_) => return Err(ErrorCode::NOT_ENOUGH_REPLICAS_AFTER_APPEND),
            Self::Stored(end) => slot.stored_end(&offsets) >= end,
            Self::Started(start) => {
                slot.leading.as_ref().is_none_or(|it| it.followers.replicated_start(start) == Some(start))
            }
        })
    }
}

impl Drop for Commit {
    fn drop(&mut self) {
        self.replica.lock().watchers.remove(&self.changes, 0);
    }
}
