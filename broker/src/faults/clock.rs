//! A wall clock that runs ahead of the real one.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use klamm_protocol::Timestamp;
use klamm_raft::env::Clock;

use super::FaultError;

const MAX_YEARS: u64 = 1000;
const MAX_LEAD_MS: u64 = MAX_YEARS * 366 * 24 * 60 * 60 * 1000;

/// How far the nodes' clock is ahead.
#[derive(Default)]
pub(crate) struct Lead {
    ms: AtomicU64,
}

impl Lead {
    pub(crate) fn ms(&self) -> u64 {
        self.ms.load(Relaxed)
    }

    pub(crate) fn advance(&self, ms: u64) -> Result<(), FaultError> {
        let advanced = |lead: u64| lead.checked_add(ms).filter(|&lead| lead <= MAX_LEAD_MS);
        let refusal = |_| FaultError::Refused(format!("the clock can be at most {MAX_YEARS} years ahead"));
        self.ms.fetch_update(Relaxed, Relaxed, advanced).map(drop).map_err(refusal)
    }

    pub(super) fn restore(&self) {
        self.ms.store(0, Relaxed);
    }
}

pub(super) struct FaultyClock {
    pub clock: Arc<dyn Clock>,
    pub lead: Arc<Lead>,
}

impl Clock for FaultyClock {
    fn now(&self) -> Timestamp {
        self.clock.now() + self.lead.ms().cast_signed()
    }
}
