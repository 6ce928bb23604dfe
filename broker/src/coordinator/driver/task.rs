//! A term's task, which does its waiting: for the load, for commits, and for the machine's deadlines.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::{ErrorCode, Offset};
use tokio::time::{Instant, sleep, sleep_until, timeout, timeout_at};

use super::load::{self, LoadError};
use super::term::{Phase, Term, release};
use crate::coordinator::machine::Machine;

/// For how much of a load requests wait. It is well within every client's time-outs.
const LOAD_PATIENCE: Duration = Duration::from_secs(2);

const FIRST_RETRY_DELAY: Duration = Duration::from_millis(100);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(5);

enum Wait {
    Load,
    /// For the machine's next deadline, and for the end and deadline of the oldest held replies.
    Event(Option<Instant>, Option<(Offset, Instant)>),
}

impl<M: Machine> Term<M> {
    pub(super) async fn run(self: Arc<Self>) {
        while let Some(wait) = self.next_wait() {
            match wait {
                Wait::Load => self.load().await,
                Wait::Event(alarm, oldest) => tokio::select! {
                    biased;
                    () = ring(alarm) => self.step(&mut self.state.lock(), M::expire),
                    (end, outcome) = self.commit_of(oldest) => self.release_up_to(end, outcome),
                    () = self.wake.notified() => {}
                },
            }
        }
    }

    fn next_wait(&self) -> Option<Wait> {
        match &mut self.state.lock().phase {
            Phase::Loading(_) => Some(Wait::Load),
            Phase::Active(active) => {
                active.alarm = active.machine.next_deadline();
                Some(Wait::Event(active.alarm, active.held.front().map(|held| (held.end, held.deadline))))
            }
            Phase::Resigned => None,
        }
    }

    async fn commit_of(&self, oldest: Option<(Offset, Instant)>) -> (Offset, Result<(), ErrorCode>) {
        let Some((end, deadline)) = oldest else { return pending().await };
        let committed = timeout_at(deadline, self.setup.log.committed(self.leadership, end));
        (end, committed.await.unwrap_or(Err(ErrorCode::REQUEST_TIMED_OUT)))
    }

    /// Records that are late stay in the log, so the machine still matches it and needs no reload.
    fn release_up_to(&self, end: Offset, outcome: Result<(), ErrorCode>) {
        let Phase::Active(active) = &mut self.state.lock().phase else { return };
        while let Some(held) = active.held.pop_front_if(|held| held.end <= end) {
            release(held.replies, outcome);
        }
    }

    async fn load(self: &Arc<Self>) {
        let mut loading = pin!(self.load_until_done());
        if timeout(LOAD_PATIENCE, &mut loading).await.is_err() {
            self.stop_queueing();
            loading.await;
        }
    }

    async fn load_until_done(self: &Arc<Self>) {
        let mut delay = FIRST_RETRY_DELAY;
        while let Err(error) = self.try_load().await {
            if matches!(self.state.lock().phase, Phase::Resigned) {
                return;
            }
            let (topic, partition) = (self.setup.topic, self.leadership.partition.partition);
            tracing::error!(topic, %partition, "a coordinator could not load its state, and will try again: {error}");
            sleep(delay).await;
            delay = MAX_RETRY_DELAY.min(delay * 2);
        }
    }

    async fn try_load(self: &Arc<Self>) -> Result<(), LoadError> {
        let (log, leadership) = (self.setup.log.clone(), self.leadership);
        let machine = (self.setup.new_machine)(leadership.epoch);
        let extent = log.extent(leadership)?;
        // An earlier leader may have acknowledged records that this one does not yet know to be committed.
        log.committed(leadership, extent.end).await?;
        let machine = self.setup.threads.run(move || load::replay(machine, &*log, leadership, extent)).await?;
        Ok(self.activate(machine)?)
    }
}

async fn ring(alarm: Option<Instant>) {
    match alarm {
        Some(at) => sleep_until(at).await,
        None => pending().await,
    }
}
