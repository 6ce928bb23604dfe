//! Where a batch is checked: on the connection's task if that is quick, and else on one of a few threads.
//!
//! A check starts over with a greater effort each time that one falls short. So batches that decompress to very much
//! wait only for each other, and all decompression together has a bound on its memory.

use bytes::Bytes;
use klamm_protocol::ErrorCode;
use klamm_protocol::records::{Accepted, BatchRules, Effort, Rejection};
use tokio::sync::Semaphore;

use crate::config::{BrokerConfig, keys};
use crate::env::Env;

/// Up to this much, decompressing takes less time than other clients would notice.
const QUICK_BYTES: usize = 2 << 20;
const MODEST_BYTES: usize = 8 << 20;
/// Real data seldom shrinks by more. A few bytes must not buy much of a thread that others wait for.
const USUAL_RATIO: usize = 32;
const UNEARNED_BYTES: usize = 64 << 10;

/// The node's memory for each thread of either kind, and for each batch that waits for the last effort.
const MEMORY_PER_MODEST_THREAD: usize = 256 << 20;
const MEMORY_PER_LAST_THREAD: usize = 4 << 30;
const MEMORY_PER_PLACE: usize = 16 << 20;

pub(crate) struct Checker {
    env: Env,
    max_bytes: usize,
    modest: Semaphore,
    last: Semaphore,
    places: Semaphore,
}

impl Checker {
    pub(crate) fn new(env: Env, config: &BrokerConfig) -> Self {
        let permits = |each_bytes: usize, most| Semaphore::new((env.memory_bytes / each_bytes).clamp(1, most));
        Self {
            max_bytes: config.get(keys::MAX_DECOMPRESSED_BATCH_BYTES) as usize,
            modest: permits(MEMORY_PER_MODEST_THREAD, 16),
            last: permits(MEMORY_PER_LAST_THREAD, 4),
            places: permits(MEMORY_PER_PLACE, 1024),
            env,
        }
    }

    /// Runs other work of a few milliseconds and megabytes, such as compiling a pattern, under the same bound.
    pub(in crate::api) async fn in_turn<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let _thread = self.modest.acquire().await;
        self.env.threads.run(work).await
    }

    pub(super) async fn check(&self, rules: BatchRules, records: Bytes) -> Result<Accepted, Rejection> {
        let earned_bytes = (UNEARNED_BYTES + records.len() * USUAL_RATIO).min(self.max_bytes);
        let checked = rules.check_within(records.clone(), earned_bytes.min(QUICK_BYTES));
        if !matches!(&checked, Ok(Some(Accepted { sent, .. })) if sent.record_bytes <= sent.bytes) {
            // One request can hold a million batches.
            tokio::task::consume_budget().await;
        }
        match checked? {
            Some(accepted) => Ok(accepted),
            None => Box::pin(self.check_elsewhere(rules, records)).await,
        }
    }

    async fn check_elsewhere(&self, rules: BatchRules, records: Bytes) -> Result<Accepted, Rejection> {
        let attempt = async |threads: &Semaphore, max_bytes| {
            let (_thread, rules, records) = (threads.acquire().await, rules.clone(), records.clone());
            self.env.threads.run(move || rules.check_with(records, Effort::Thorough(max_bytes))).await
        };
        let earned_bytes = (records.len() * USUAL_RATIO).clamp(QUICK_BYTES, MODEST_BYTES);
        if let Some(accepted) = attempt(&self.modest, earned_bytes.min(self.max_bytes)).await? {
            return Ok(accepted);
        }
        let busy =
            |_| ErrorCode::REQUEST_TIMED_OUT.because("too many batches that decompress to megabytes are waiting");
        let _place = self.places.try_acquire().map_err(busy)?;
        attempt(&self.last, self.max_bytes).await?.ok_or_else(|| {
            let (name, max) = (keys::MAX_DECOMPRESSED_BATCH_BYTES.name(), self.max_bytes);
            ErrorCode::INVALID_RECORD
                .because(format!("a batch decompresses to more than {name}, which is {max}"))
                .into()
        })
    }
}
