//! Brings faults about, for the library and for the HTTP port.

mod in_force;
mod links;
mod moves;
mod reset;
mod settle;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use klamm_protocol::{NodeId, PartitionIndex};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::SetOnce;
use tokio::time::sleep;
use tracing::info;

pub(crate) use in_force::InForce;
pub(super) use links::all_links;

use self::settle::persist;
use super::members::Members;
use crate::coordinator::Transactions;
use crate::faults::{Fault, FaultError, Faults};

/// How long a fault may take to have its effect.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Control {
    /// Never held while a fault waits for its effect, which may take another fault.
    members: Mutex<Members>,
    faults: Arc<Faults>,
    closed: SetOnce<()>,
}

impl Control {
    pub(super) fn new(members: Members, faults: Arc<Faults>) -> Arc<Self> {
        Arc::new(Self { members: Mutex::new(members), faults, closed: SetOnce::new() })
    }

    pub(crate) fn faults(&self) -> &Arc<Faults> {
        &self.faults
    }

    /// Blocks until the effect holds. A move gives the new leader.
    pub(crate) fn inject(&self, fault: Fault) -> Result<Option<i32>, FaultError> {
        self.faults.check_enabled()?;
        info!("injecting {fault:?}");
        let effect = async || {
            tokio::select! {
                biased;
                _ = self.closed.wait() => Err(FaultError::Failed("klamm is stopping".into())),
                outcome = self.bring_about(fault) => outcome.map(|leader| leader.map(|leader| leader.0)),
                () = sleep(PATIENCE) => Err(FaultError::Failed(format!(
                    "it has not taken effect in {PATIENCE:?}; too many nodes may be stopped, paused or cut off"
                ))),
            }
        };
        let run = || match tokio::runtime::Builder::new_current_thread().enable_time().build() {
            Ok(runtime) => runtime.block_on(effect()),
            Err(cause) => Err(FaultError::Failed(format!("cannot start a runtime: {cause}"))),
        };
        // The caller's thread may be driving a runtime of its own.
        thread::scope(|scope| scope.spawn(run).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    async fn bring_about(&self, fault: Fault) -> Result<Option<NodeId>, FaultError> {
        // A pause or a bad link is noticed only through time-outs, and a test may mean to end it before they run out.
        let settles = !matches!(
            fault,
            Fault::Pause { .. }
                | Fault::Cut { .. }
                | Fault::Stall { .. }
                | Fault::Delay { .. }
                | Fault::FillDisk { .. }
        );
        match fault {
            Fault::Stop { node } => self.members().stop(node)?,
            Fault::Crash { node, drop_unsynced } => self.crash(node, drop_unsynced)?,
            Fault::Restart { nodes } => self.restart(&nodes).await?,
            Fault::Pause { node } => self.set_paused(node, true).await?,
            Fault::Resume { node } => self.set_paused(node, false).await?,
            Fault::Cut { between, one_way } => self.impair(&between, one_way, |link| link.cut = true)?,
            Fault::Stall { between, one_way } => self.impair(&between, one_way, |link| link.stalled = true)?,
            Fault::Delay { ms, between } => self.delay(ms, &between)?,
            Fault::Heal {} => self.faults.links.heal(),
            Fault::HoldFollower { node } => self.faults.held.set(self.known(node)?, true),
            Fault::ReleaseFollower { node } => self.faults.held.set(self.known(node)?, false),
            Fault::MoveLeader { topic, partition, to } => {
                return self.move_leader(&topic, PartitionIndex(partition), to).await.map(Some);
            }
            Fault::MoveCoordinator { group, transactional_id, to } => {
                return self.move_coordinator(group, transactional_id, to).await.map(Some);
            }
            Fault::Rebalance { group } => self.rebalance(&group).await?,
            Fault::FillDisk { node } => self.faults.drive(self.known(node)?).fill(),
            Fault::FreeDisk { node } => self.faults.drive(self.known(node)?).free(),
            Fault::AdvanceClock { ms } => self.advance_clock(ms).await?,
            Fault::Reset { keep_topics } => self.reset(keep_topics).await?,
        }
        if settles {
            self.settle().await;
        }
        Ok(None)
    }

    fn known(&self, node: i32) -> Result<NodeId, FaultError> {
        self.members().get(node).map(|member| member.id())
    }

    fn crash(&self, node: i32, drop_unsynced: bool) -> Result<(), FaultError> {
        let mut members = self.members();
        let member = members.get(node)?;
        member.crash();
        if !drop_unsynced {
            return Ok(());
        }
        let lost = self.faults.drive(member.id()).lose_power(&member.config.data_dir);
        lost.map_err(|cause| FaultError::Failed(format!("cannot drop what node {node} has not synced: {cause}")))
    }

    pub(super) async fn restart(&self, nodes: &[i32]) -> Result<(), FaultError> {
        let started = self.members().restart(nodes)?;
        started.await
    }

    async fn set_paused(&self, node: i32, paused: bool) -> Result<(), FaultError> {
        let done = self.members().get(node)?.set_paused(paused)?;
        done.await.map_err(|_| FaultError::Failed(format!("node {node} has stopped")))
    }

    /// Transactions come first, since an open one holds compaction back.
    async fn advance_clock(&self, ms: u64) -> Result<(), FaultError> {
        self.faults.clock.advance(ms)?;
        let expire_offsets = || try_join_all(self.brokers().iter().flat_map(|broker| broker.groups.expire_now()));
        if self.members().can_agree() {
            self.end_transactions(Transactions::expire_now).await?;
            persist(async || Ok(expire_offsets().await?)).await?;
        } else {
            // A coordinator acts when it is called, but what it writes now may never commit.
            self.brokers().iter().for_each(|broker| drop(broker.transactions.expire_now()));
            drop(expire_offsets());
        }
        join_all(self.brokers().iter().map(|broker| broker.replicas.expire_now())).await;
        Ok(())
    }

    pub(super) fn members(&self) -> MutexGuard<'_, Members> {
        self.members.lock()
    }

    /// Ends the faults that wait for their effect, and refuses all others.
    pub(super) fn close(&self) -> MutexGuard<'_, Members> {
        _ = self.closed.set(());
        self.members()
    }
}
