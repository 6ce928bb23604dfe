//! The state of one replica, behind its own short lock.

use std::sync::Arc;

use klamm_protocol::records::BatchHeader;
use klamm_protocol::{ErrorCode, LeaderEpoch, NodeId, Offset, PartitionIndex, Timestamp, TopicId};
use klamm_raft::metadata::BrokerEpoch;
use klamm_storage::{DataDir, Log, Offsets, Store};
use parking_lot::{Mutex, RwLock};

use super::figures::{Heat, Traffic};
use super::isr::{Agenda, Leading};
use super::watch::Watchers;
use crate::config::TopicConfig;
use crate::env::Env;
use crate::faults::Faults;
use crate::net::Dialers;

/// What all replicas of a node share.
pub(super) struct Shared {
    pub env: Env,
    pub faults: Arc<Faults>,
    pub dialers: Arc<Dialers>,
    pub node: NodeId,
    pub broker_epoch: BrokerEpoch,
    pub dir: DataDir,
    pub store: Store,
    pub agenda: Agenda,
    /// Written while roles change. A follower that cuts its log reads it, since that is too slow for a slot's lock.
    pub roles: RwLock<()>,
    /// A search by time decompresses a batch, so only a few run at once.
    pub searches: tokio::sync::Semaphore,
}

/// The slots of partitions that were added to a topic together. They outlive every change to its metadata.
pub(super) struct Run {
    pub shared: Arc<Shared>,
    pub topic: TopicId,
    pub first: PartitionIndex,
    /// Read under a slot's lock, so that a log that is made while the settings change does not miss the change.
    pub config: RwLock<Arc<TopicConfig>>,
    pub slots: Box<[Mutex<Slot>]>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Role {
    /// This node holds no replica of the partition.
    #[default]
    Bystander,
    /// Also while the partition has no leader.
    Follower,
    Leader,
    Deleted,
}

#[derive(Default)]
pub(super) struct Slot {
    pub role: Role,
    pub leader_epoch: LeaderEpoch,
    pub generation: u32,
    pub watchers: Watchers,
    /// Appears with the first batch.
    pub written: Option<Box<Written>>,
    /// Only a leader with followers has it.
    pub leading: Option<Box<Leading>>,
}

pub(super) struct Written {
    pub log: Log,
    /// `flush.messages` has asked for a sync up to here. Until it is done, only synced offsets count.
    pub sync_due: Offset,
    pub syncing: bool,
    pub traffic: Traffic,
    pub heat: Heat,
}

/// What the simulator checks.
pub struct ReplicaState {
    pub leads: bool,
    pub leader_epoch: LeaderEpoch,
    /// `None` until its first batch.
    pub log: Option<Log>,
}

impl Slot {
    /// Checks that this node leads, and in the epoch that the caller knows, if it knows one.
    pub(super) fn check_leads(&self, known_epoch: LeaderEpoch) -> Result<(), ErrorCode> {
        match self.role {
            Role::Deleted => Err(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION),
            _ if known_epoch.known().is_some_and(|known| known < self.leader_epoch) => {
                Err(ErrorCode::FENCED_LEADER_EPOCH)
            }
            _ if known_epoch > self.leader_epoch => Err(ErrorCode::UNKNOWN_LEADER_EPOCH),
            Role::Bystander | Role::Follower => Err(ErrorCode::NOT_LEADER_OR_FOLLOWER),
            Role::Leader => Ok(()),
        }
    }

    pub(super) fn follows_in(&self, epoch: LeaderEpoch) -> bool {
        self.role == Role::Follower && self.leader_epoch == epoch
    }

    pub(super) fn has_min_isr(&self) -> bool {
        self.leading.as_ref().is_none_or(|leading| leading.followers.has_min_isr())
    }

    pub(super) fn log(&self) -> Option<&Log> {
        self.written.as_ref().map(|written| &written.log)
    }

    pub(super) fn offsets(&self) -> Offsets {
        self.log().map(Log::offsets).unwrap_or_default()
    }

    /// The largest epoch that is not above `asked`, and the offset at which it ends.
    pub(super) fn end_of_epoch(&self, asked: LeaderEpoch) -> Option<(LeaderEpoch, Offset)> {
        asked.known().filter(|&asked| asked <= self.leader_epoch)?;
        // The log learns of an epoch only with its first batch. Until then that epoch is empty, at the log's end.
        let in_log = self.log().filter(|_| asked < self.leader_epoch).and_then(|log| log.end_of_epoch(asked));
        Some(in_log.map_or((asked, self.offsets().end), |found| (found.epoch, found.end)))
    }

    pub(super) fn owes_sync(&self, offsets: &Offsets) -> bool {
        self.written.as_ref().is_some_and(|written| offsets.synced_end < written.sync_due.min(offsets.end))
    }

    /// Whether this is a leader that waits for its followers' first fetches, or for the sync of what it has recovered.
    pub(super) fn is_regaining(&self) -> bool {
        let Some(written) = self.written.as_ref().filter(|_| self.role == Role::Leader) else { return false };
        let offsets = written.log.offsets();
        let is_unsettled = self.leading.as_ref().is_some_and(|it| !it.followers.is_settled(offsets.high_watermark));
        is_unsettled && self.has_min_isr() || written.traffic.batches_in == 0 && written.syncing
    }

    /// The end of what this replica counts as stored.
    pub(super) fn stored_end(&self, offsets: &Offsets) -> Offset {
        if self.owes_sync(offsets) { offsets.synced_end } else { offsets.end }
    }

    /// Raises a leader's high watermark as far as it may go, and gives whether it moved.
    pub(super) fn advance_high_watermark(&self, offsets: &mut Offsets) -> bool {
        let Some(log) = self.log().filter(|_| self.role == Role::Leader) else { return false };
        let stored = self.stored_end(offsets);
        let replicated = self.leading.as_ref().map_or(Some(stored), |leading| leading.followers.replicated_end(stored));
        let Some(raised) = replicated.filter(|&end| end > offsets.high_watermark) else { return false };
        let moved = log.advance_high_watermark(raised);
        *offsets = log.offsets();
        moved
    }
}

impl Written {
    pub(super) fn new(log: Log) -> Box<Self> {
        Box::new(Self { log, sync_due: Offset(0), syncing: false, traffic: Traffic::default(), heat: Heat::default() })
    }

    pub(super) fn count_in(&mut self, batch: &BatchHeader, now: Timestamp) {
        self.traffic.count_in(batch);
        self.heat.add(batch.size_bytes(), now);
    }
}
