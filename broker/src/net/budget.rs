//! The memory that the large frames of all connections share.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const UNIT_BYTES: usize = 1024;

#[derive(Clone)]
pub(crate) struct Budget {
    units: Arc<Semaphore>,
    /// One connection at a time may go past the budget. Otherwise half-read frames could wait for each other for good.
    overdraft: Arc<Semaphore>,
    total_units: usize,
}

/// What one connection has drawn. Dropping it pays it back.
#[derive(Default)]
pub(super) struct Loan {
    units: Vec<OwnedSemaphorePermit>,
    overdraft: Option<OwnedSemaphorePermit>,
}

impl Budget {
    pub(crate) fn new(bytes: usize) -> Self {
        let total_units = (bytes / UNIT_BYTES).min(Semaphore::MAX_PERMITS);
        Self { units: Arc::new(Semaphore::new(total_units)), overdraft: Arc::new(Semaphore::new(1)), total_units }
    }

    /// Adds `bytes` to a loan, once there is room.
    pub(super) async fn draw(&self, loan: &mut Loan, bytes: usize) {
        if loan.overdraft.is_some() {
            return;
        }
        tokio::select! {
            biased;
            units = self.units.clone().acquire_many_owned(bytes.div_ceil(UNIT_BYTES) as u32) => loan.units.extend(units),
            overdraft = self.overdraft.clone().acquire_owned() => loan.overdraft = overdraft.ok(),
        }
    }

    /// Whether a connection should pay its loan back between frames, and not keep its buffer for the next.
    pub(super) fn recalls(&self, loan: &Loan) -> bool {
        loan.overdraft.is_some() || !loan.units.is_empty() && self.units.available_permits() < self.total_units / 2
    }
}
