//! This node's Raft voter, and what it does for a leader or a candidate.

mod campaign;
mod peers;

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use openraft::raft::{AppendEntriesRequest, AppendEntriesResponse, VoteRequest};
use openraft::{Config, EmptyNode, RaftMetrics, SnapshotMeta, SnapshotPolicy};
use tokio::sync::Mutex;

pub(super) use campaign::{hand_over, keep_time, take_over};

use self::peers::Peers;
use super::QuorumError;
use super::error::failed;
use super::log::{CreateError, Need, Store};
use super::machine::{Images, Machine};
use super::net::Reply;
use super::node::Node;
use super::types::{Entry, Leader, LogId, Raft, Snapshot, StoredMembership, Vote, VoterId, vote_after};
use crate::stored;

/// So many entries outlast a snapshot, so that a node which is only a little behind needs none.
const KEPT_ENTRIES: u64 = 32;
/// More than a vote, a truncation and a snapshot's frame take beside what they come with.
const MESSAGE_OVERHEAD_BYTES: usize = 128;

pub(super) type Metrics = RaftMetrics<VoterId, EmptyNode>;

pub(super) struct Voter {
    pub(super) raft: Raft,
    pub(super) store: Store,
    pub(super) machine: Machine,
    /// Held from finding room in the journal until it has been used, since Raft does not survive a failed write.
    pub(super) writing: Mutex<()>,
}

fn config(is_lone: bool) -> Config {
    // Every timer and time limit is ours, but openraft wakes for its tick even when that is off.
    const DAY_MS: u64 = 24 * 60 * 60 * 1000;
    Config {
        enable_tick: false,
        enable_heartbeat: false,
        enable_elect: false,
        heartbeat_interval: DAY_MS,
        // A range of one value, so that openraft's own randomness decides nothing.
        election_timeout_min: DAY_MS + 1,
        election_timeout_max: DAY_MS + 2,
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: if is_lone { 0 } else { KEPT_ENTRIES },
        ..Config::default()
    }
}

impl Voter {
    pub(super) async fn start(node: &Arc<Node>, store: Store, snapshot: Snapshot) -> Result<Self, QuorumError> {
        let machine = Machine::new(store.clone(), snapshot, node.images.clone());
        let (config, peers) = (Arc::new(config(node.roster.is_lone())), Peers(Arc::downgrade(node)));
        let raft = Raft::new(node.id, config, peers, store.clone(), machine.clone()).await.map_err(failed)?;
        let voter = Self { raft, store, machine, writing: Mutex::default() };
        // Until its first report Raft names no voters.
        voter.wait_until(|now| now.last_applied.is_some()).await?;
        Ok(voter)
    }

    pub(super) async fn close(&self) {
        _ = self.raft.shutdown().await;
        self.store.offload(Store::close).await;
    }

    pub(super) fn membership(&self) -> Arc<StoredMembership> {
        self.raft.metrics().borrow().membership_config.clone()
    }

    /// Waits for a condition, or for Raft to fail.
    pub(super) async fn wait_until(&self, holds: impl Fn(&Metrics) -> bool) -> Result<(), QuorumError> {
        let mut metrics = self.raft.metrics();
        let now = metrics.wait_for(|now| now.running_state.is_err() || holds(now)).await;
        now.map_err(|_| failed("Raft panicked"))?.running_state.clone().map_err(failed)
    }

    pub(super) async fn failure(&self) -> QuorumError {
        loop {
            if let Err(cause) = self.wait_until(|_| false).await {
                return cause;
            }
        }
    }

    /// Writes a snapshot whenever one falls due.
    pub(super) async fn compact(&self, images: &Images) -> Result<Infallible, QuorumError> {
        let mut images = images.subscribe();
        loop {
            _ = images.changed().await;
            if !self.machine.is_snapshot_due() {
                continue;
            }
            let _writing = self.writing.lock().await;
            let snapshot = self.machine.take_snapshot();
            match self.store.offload(|store| store.restart_at(snapshot)).await {
                Ok(()) => {}
                Err(CreateError::NoRoom(cause)) => {
                    tracing::warn!("putting off a snapshot of the metadata log: {cause}")
                }
                Err(CreateError::Broken(cause)) => return Err(failed(format!("cannot write a snapshot: {cause}"))),
            }
            self.raft.trigger().snapshot().await.map_err(failed)?;
        }
    }

    /// Has Raft stop leading or following in this term. It has no call for that, but takes the vote of a snapshot that
    /// it otherwise ignores.
    async fn end_term(&self, leader: Leader) {
        let nothing =
            openraft::Snapshot { meta: SnapshotMeta::default(), snapshot: Box::new(self.machine.snapshot().image) };
        _ = self.raft.install_full_snapshot(vote_after(leader), nothing).await;
    }

    pub(super) async fn vote(&self, vote: Vote, last: Option<LogId>) -> Option<Reply> {
        self.store.admits(Need::Election).await.then_some(())?;
        // Raft would keep faith with its leader for as long as its own timer says. The pre-vote has settled that.
        let own = self.store.vote();
        if own.committed && vote > own {
            self.end_term(own.leader_id).await;
        }
        let voted = self.raft.vote(VoteRequest::new(vote, last)).await.ok()?;
        Some(Reply::Voted { vote: voted.vote, granted: voted.vote_granted, last: voted.last_log_id })
    }

    pub(super) async fn append(
        &self,
        vote: Vote,
        previous: Option<LogId>,
        committed: Option<LogId>,
        entries: Vec<Entry>,
    ) -> Option<Reply> {
        let _writing = self.admit(self.store.lacking_bytes(&entries)).await?;
        let request = AppendEntriesRequest { vote, prev_log_id: previous, leader_commit: committed, entries };
        match self.raft.append_entries(request).await.ok()? {
            AppendEntriesResponse::Success => Some(Reply::Done),
            AppendEntriesResponse::Conflict => Some(Reply::Conflict),
            AppendEntriesResponse::HigherVote(vote) => Some(Reply::Outvoted { vote }),
            AppendEntriesResponse::PartialSuccess(_) => None,
        }
    }

    pub(super) async fn install(&self, vote: Vote, encoded: Bytes) -> Option<Reply> {
        let _writing = self.admit(encoded.len()).await?;
        let decoded = self.store.threads.run(move || stored::decode::<Snapshot>(&encoded)).await;
        let snapshot =
            decoded.inspect_err(|error| tracing::warn!("cannot read the leader's snapshot: {error}")).ok()?;
        let own = self.raft.install_full_snapshot(vote, snapshot.into()).await.ok()?.vote;
        Some(if own > vote { Reply::Outvoted { vote: own } } else { Reply::Done })
    }

    pub(super) async fn admit(&self, bytes: usize) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        let writing = self.writing.lock().await;
        // Even a message without entries may bring a vote.
        let need = if bytes == 0 { Need::Election } else { Need::Entries { bytes: bytes + MESSAGE_OVERHEAD_BYTES } };
        self.store.admits(need).await.then_some(writing)
    }
}
