//! What the budget knows of one connection: what it holds, what it waits for, and how far it has fallen behind.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::time::Duration;

use futures_util::task::AtomicWaker;
use tokio::time::Instant;

/// A client that moves its bytes at this pace never lags.
const BYTES_PER_SECOND: u64 = 256 << 10;
/// How far one that has sent a large frame whole may get ahead of that pace, which covers a round trip.
const CREDIT_US: u64 = 250_000;

const BUSY: u8 = 0;
/// Added to a [`Wait`].
const EVICTED: u8 = 4;

/// A connection can be closed for its memory only while it waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    /// For its client, with a part of a request in hand.
    Request = 1,
    /// For a reply to be ready or to be read, or for a throttle to end.
    Other = 2,
    /// For room to read the rest of a request.
    Memory = 3,
}

const WAITS: [Wait; 3] = [Wait::Request, Wait::Other, Wait::Memory];

pub(crate) struct Holder {
    pub(super) bytes: AtomicUsize,
    /// `BUSY` or a [`Wait`].
    state: AtomicU8,
    opened: Instant,
    /// The time since `opened` that the client's bytes have paid for. 0 while it holds nothing that matters.
    paid_us: AtomicU64,
    paid_when_evicted_us: AtomicU64,
    has_credit: AtomicBool,
    pub(super) waker: AtomicWaker,
}

/// While this lives, a connection that was reading waits for the broker and not for its client.
pub(super) struct Queued<'a>(&'a Holder);

impl Holder {
    pub(in crate::net) fn new() -> Self {
        let (bytes, paid_us, paid_when_evicted_us, has_credit, waker) = Default::default();
        Self { bytes, state: BUSY.into(), opened: Instant::now(), paid_us, paid_when_evicted_us, has_credit, waker }
    }

    /// The lag goes on from the last wait, unless [`Self::caught_up`] came between.
    pub(crate) fn wait_for(&self, wait: Wait) {
        if self.paid_us.load(Relaxed) == 0 {
            self.paid_us.store(self.fully_paid_us(), Relaxed);
        }
        self.change(BUSY, wait as u8);
    }

    /// Ends a wait, unless it was evicted.
    pub(super) fn resume(&self) -> bool {
        let state = self.state.load(Acquire);
        state == BUSY || state & EVICTED == 0 && self.change(state, BUSY)
    }

    pub(crate) fn caught_up(&self) {
        self.paid_us.store(0, Relaxed);
    }

    pub(in crate::net) fn moved(&self, bytes: usize) {
        let paid_us = self.paid_us.load(Relaxed);
        if paid_us != 0 {
            self.paid_us
                .store(self.fully_paid_us().min(paid_us + bytes as u64 * 1_000_000 / BYTES_PER_SECOND), Relaxed);
        }
    }

    pub(in crate::net) fn earn_credit(&self) {
        self.has_credit.store(true, Relaxed);
    }

    /// Within a wait, it changes whenever bytes move.
    pub(crate) fn progress(&self) -> u64 {
        self.paid_us.load(Relaxed)
    }

    pub(super) fn is_evicted(&self) -> bool {
        self.state.load(Acquire) & EVICTED != 0
    }

    pub(super) fn queue(&self) -> Queued<'_> {
        self.change(Wait::Request as u8, Wait::Memory as u8);
        Queued(self)
    }

    /// `None` unless it waits.
    pub(super) fn lag(&self) -> Option<(Wait, Duration)> {
        let state = self.state.load(Acquire);
        let wait = WAITS.into_iter().find(|&wait| wait as u8 == state)?;
        let paid_us = Some(self.paid_us.load(Relaxed)).filter(|&paid_us| paid_us != 0)?;
        Some((wait, Duration::from_micros(self.now_us().saturating_sub(paid_us))))
    }

    /// Gives whether it was still waiting.
    pub(super) fn evict(&self) -> bool {
        let paid_us = self.progress();
        let is_evicted = WAITS.into_iter().any(|wait| self.change(wait as u8, wait as u8 | EVICTED));
        if is_evicted {
            self.paid_when_evicted_us.store(paid_us, Relaxed);
            self.waker.wake();
        }
        is_evicted
    }

    /// Undoes an eviction if bytes have moved since, and have brought the lag under `lag`. Gives whether it did.
    pub(super) fn reprieve(&self, lag: Duration) -> bool {
        let paid_us = self.progress();
        let has_caught_up = paid_us != self.paid_when_evicted_us.load(Relaxed)
            && Duration::from_micros(self.now_us().saturating_sub(paid_us)) < lag;
        has_caught_up && self.state.fetch_and(!EVICTED, AcqRel) & EVICTED != 0
    }

    fn change(&self, from: u8, to: u8) -> bool {
        self.state.compare_exchange(from, to, AcqRel, Acquire).is_ok()
    }

    fn fully_paid_us(&self) -> u64 {
        self.now_us() + if self.has_credit.load(Relaxed) { CREDIT_US } else { 0 }
    }

    /// Never 0.
    fn now_us(&self) -> u64 {
        self.opened.elapsed().as_micros() as u64 + 1
    }
}

impl Drop for Queued<'_> {
    /// The time in the line was not the client's fault.
    fn drop(&mut self) {
        self.0.paid_us.store(self.0.fully_paid_us(), Relaxed);
        self.0.change(Wait::Memory as u8, Wait::Request as u8);
    }
}
