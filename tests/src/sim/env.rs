//! A node's clock, randomness and threads inside turmoil.

use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use klamm_protocol::Timestamp;
use klamm_raft::env::{Clock, Lane, Random, Threads};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, RngCore, SeedableRng};

const MAX_WORK_MS: u64 = 3;

pub(super) struct Board {
    random: Mutex<StdRng>,
    /// How far the wall clock is ahead of the true time.
    pub skew_ms: AtomicI64,
    /// How much longer than usual offloaded work, such as a sync, can take.
    pub stall_ms: AtomicU64,
}

impl Board {
    pub(super) fn new(seed: u64) -> Self {
        Self { random: Mutex::new(StdRng::seed_from_u64(seed)), skew_ms: 0.into(), stall_ms: 0.into() }
    }
}

impl Clock for Board {
    fn now(&self) -> Timestamp {
        Timestamp(turmoil::since_epoch().unwrap_or_default().as_millis() as i64) + self.skew_ms.load(Ordering::Relaxed)
    }
}

impl Random for Board {
    fn fill(&self, bytes: &mut [u8]) {
        self.random.lock().fill_bytes(bytes);
    }
}

impl Threads for Board {
    fn spawn(&self, _: Lane, task: BoxFuture<'static, ()>) {
        tokio::spawn(task);
    }

    /// Work on another thread takes a while, in which anything else can happen.
    fn offload(&self, work: Box<dyn FnOnce() + Send>) {
        let delay_ms = self.random.lock().gen_range(0..=MAX_WORK_MS + self.stall_ms.load(Ordering::Relaxed));
        tokio::spawn(tokio::time::sleep(Duration::from_millis(delay_ms)).map(|()| work()));
    }
}
