//! Waiting until an appended batch is committed.

use std::sync::Arc;

use klamm_protocol::{ErrorCode, LeaderEpoch, Offset};

use super::handle::Replica;
use super::watch::Changes;

/// A batch that is in the log, but not yet below the high watermark.
pub(crate) struct Commit {
    replica: Replica,
    epoch: LeaderEpoch,
    end_offset: Offset,
    changes: Arc<Changes>,
}

impl Commit {
    pub(crate) fn new(replica: &Replica, epoch: LeaderEpoch, end_offset: Offset) -> Self {
        Self { replica: replica.clone(), epoch, end_offset, changes: Arc::default() }
    }

    /// Succeeds only if the batch commits in the epoch that wrote it: a later leader may have overwritten it.
    pub(crate) async fn wait(self) -> Result<(), ErrorCode> {
        while !self.check_or_watch()? {
            self.changes.arrived().await;
            self.changes.take();
        }
        Ok(())
    }

    fn check_or_watch(&self) -> Result<bool, ErrorCode> {
        let mut slot = self.replica.lead(self.epoch).map_err(|_| ErrorCode::NOT_LEADER_OR_FOLLOWER)?;
        let committed = slot.offsets().high_watermark >= self.end_offset;
        if !committed {
            slot.watchers.add(&self.changes, 0);
        }
        Ok(committed)
    }
}

impl Drop for Commit {
    fn drop(&mut self) {
        self.replica.lock().watchers.remove(&self.changes, 0);
    }
}
