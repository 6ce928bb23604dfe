//! The life of this node's voter: it recovers, leads, commits what is proposed, and ends.

use std::fmt::Display;
use std::sync::Arc;

use openraft::{Config, EmptyNode, RaftMetrics, SnapshotPolicy};
use tokio::sync::{mpsc, oneshot, watch};

use super::journal::CreateError;
use super::machine::Machine;
use super::peers::NoPeers;
use super::proposer::{self, Proposal};
use super::store::Store;
use super::types::{Raft, VoterId};
use super::{Options, QuorumError};
use crate::metadata::Image;

struct Voter {
    raft: Raft,
    store: Store,
    machine: Machine,
}

/// Runs until `stopping` says so, or until a failure. `started` gets the images once they are up to date.
pub(super) async fn run(
    options: Options,
    started: oneshot::Sender<watch::Receiver<Arc<Image>>>,
    queue: mpsc::Receiver<Proposal>,
    mut stopping: watch::Receiver<bool>,
) -> Result<(), QuorumError> {
    let (store, snapshot) = options.threads.clone().run(move || Store::open(&options)).await?;
    let machine = Machine::new(store.clone(), snapshot);
    let raft =
        Raft::new(store.id, Arc::new(config()), NoPeers, store.clone(), machine.clone()).await.map_err(failed)?;
    let voter = Voter { raft, store, machine };
    let end = tokio::select! {
        biased;
        _ = stopping.wait_for(|&stop| stop) => Ok(()),
        end = voter.wait_until(|_| false) => end,
        end = voter.serve(started, queue) => end,
    };
    _ = voter.raft.shutdown().await;
    voter.store.offload(Store::close).await;
    end
}

fn config() -> Config {
    // A lone voter needs no timer, but openraft wakes for its tick even when that is off.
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
        max_in_snapshot_log_to_keep: 0,
        ..Config::default()
    }
}

impl Voter {
    async fn serve(
        &self,
        started: oneshot::Sender<watch::Receiver<Arc<Image>>>,
        mut queue: mpsc::Receiver<Proposal>,
    ) -> Result<(), QuorumError> {
        self.lead().await?;
        _ = started.send(self.machine.images());
        while let Some(group) = proposer::next_group(&mut queue).await {
            self.commit(group).await?;
            self.snapshot_if_due().await?;
        }
        Ok(())
    }

    /// Returns once an entry of this voter's own term has been applied, and with it all that came before.
    async fn lead(&self) -> Result<(), QuorumError> {
        if !self.raft.with_raft_state(|state| state.vote_ref().is_committed()).await.map_err(failed)? {
            self.raft.trigger().elect().await.map_err(failed)?;
        }
        self.wait_until(|now| {
            now.state.is_leader() && now.last_applied.is_some_and(|id| id.leader_id == now.vote.leader_id)
        })
        .await
    }

    async fn commit(&self, group: Vec<Proposal>) -> Result<(), QuorumError> {
        let image = self.machine.snapshot().image;
        let admitted = self.store.offload(move |store| proposer::admit(store, &image, group)).await;
        if admitted.is_empty() {
            return Ok(());
        }
        let commands = admitted.iter().map(|proposal| proposal.command.clone()).collect();
        let answers = self.raft.client_write(commands).await.map_err(failed)?.data;
        for (proposal, answer) in admitted.into_iter().zip(answers) {
            _ = proposal.reply.send(answer);
        }
        Ok(())
    }

    /// Runs between entries, so that it never replaces a journal in which one has been promised room.
    async fn snapshot_if_due(&self) -> Result<(), QuorumError> {
        let Some(snapshot) = self.machine.take_due_snapshot() else { return Ok(()) };
        match self.store.offload(|store| store.restart_at(snapshot)).await {
            Ok(()) => {}
            Err(CreateError::NoRoom(cause)) => tracing::warn!("putting off a snapshot of the metadata log: {cause}"),
            Err(CreateError::Broken(cause)) => return Err(failed(format!("cannot write a snapshot: {cause}"))),
        }
        self.raft.trigger().snapshot().await.map_err(failed)
    }

    /// Waits for a condition, or for Raft to fail.
    async fn wait_until(&self, holds: impl Fn(&RaftMetrics<VoterId, EmptyNode>) -> bool) -> Result<(), QuorumError> {
        let mut metrics = self.raft.metrics();
        let now = metrics.wait_for(|now| now.running_state.is_err() || holds(now)).await;
        now.map_err(|_| failed("Raft panicked"))?.running_state.clone().map_err(failed)
    }
}

fn failed(cause: impl Display) -> QuorumError {
    QuorumError::Failed(cause.to_string())
}
