//! The memory that the requests and replies of all connections share, and who must give way when it runs short.
//!
//! No connection is closed for being slow while no one needs what it holds.

mod holder;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep};

pub(crate) use self::holder::{Holder, Wait};

/// Who has fallen this far behind with a request is closed for a huge frame that waits.
const STALLED: Duration = Duration::from_secs(1);
/// The same at the ceiling, for any large frame, less the time that this has waited.
const LAGGING: Duration = Duration::from_millis(250);
/// A frame that was just let in must have the time to be read.
const BARELY_LAGGING: Duration = Duration::from_millis(25);
/// How often the first in a line looks for room.
const LOOK_EVERY: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub(crate) struct Budget(Arc<Ledger>);

/// Three levels, from the lowest: a huge frame waits at the first, a large one at the second, and any at the third.
struct Ledger {
    total_bytes: usize,
    ceiling_bytes: usize,
    brink_bytes: usize,
    used_bytes: AtomicUsize,
    holders: Mutex<Holders>,
    next_id: AtomicU64,
    all_have_left: Notify,
    /// One huge frame at a time may go past the total. Otherwise half-read ones could wait for each other for good.
    overdraft: Arc<Semaphore>,
    /// Only the first in each line looks for room, so that thousands can wait at no cost.
    huge_line: tokio::sync::Mutex<()>,
    large_line: tokio::sync::Mutex<()>,
    small_line: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Holders {
    all: BTreeMap<u64, Arc<Holder>>,
    /// Those that were told to close, and have yet to pay back.
    leaving: usize,
}

/// What one connection has drawn. Dropping it pays it back.
pub(crate) struct Account {
    ledger: Arc<Ledger>,
    id: u64,
    pub holder: Arc<Holder>,
}

/// A part of an account, which ends with whatever holds it.
pub(crate) struct Loan {
    account: Arc<Account>,
    bytes: usize,
}

/// The right to go past the total.
pub(super) type Overdraft = OwnedSemaphorePermit;

impl Budget {
    /// All but huge frames may take `headroom_bytes` beyond the total.
    pub(crate) fn new(total_bytes: usize, headroom_bytes: usize) -> Self {
        Self(Arc::new(Ledger {
            total_bytes,
            ceiling_bytes: total_bytes.saturating_add(headroom_bytes / 4 * 3),
            brink_bytes: total_bytes.saturating_add(headroom_bytes),
            used_bytes: 0.into(),
            holders: Mutex::default(),
            next_id: 0.into(),
            all_have_left: Notify::new(),
            overdraft: Arc::new(Semaphore::new(1)),
            huge_line: Default::default(),
            large_line: Default::default(),
            small_line: Default::default(),
        }))
    }

    pub(crate) fn unlimited() -> Self {
        Self::new(usize::MAX, 0)
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.0.used() > self.0.total_bytes
    }

    pub(crate) fn open(&self) -> Arc<Account> {
        let (id, holder) = (self.0.next_id.fetch_add(1, Relaxed), Arc::new(Holder::new()));
        self.0.holders.lock().all.insert(id, holder.clone());
        Arc::new(Account { ledger: self.0.clone(), id, holder })
    }
}

impl Account {
    /// This never waits: it counts memory that is taken already.
    pub(crate) fn lend(self: &Arc<Self>, bytes: usize) -> Loan {
        let mut loan = Loan { account: self.clone(), bytes: 0 };
        loan.set(bytes);
        loan
    }

    /// Whether connections should keep no buffer for the next request or reply.
    pub(crate) fn is_tight(&self) -> bool {
        self.ledger.used() > self.ledger.total_bytes / 2
    }

    pub(crate) fn is_at_brink(&self) -> bool {
        self.ledger.used() > self.ledger.brink_bytes
    }

    /// Ends a wait, and gives whether the connection may go on.
    pub(crate) fn resume(&self) -> bool {
        while !self.holder.resume() {
            if !self.is_reprieved() {
                return false;
            }
        }
        true
    }

    /// Ends once the connection must close. Poll it after the connection's own work, which can still earn a reprieve.
    pub(crate) fn evicted(&self) -> impl Future<Output = ()> {
        poll_fn(|context| {
            self.holder.waker.register(context.waker());
            if self.holder.is_evicted() && !self.is_reprieved() { Poll::Ready(()) } else { Poll::Pending }
        })
    }

    /// On a busy broker a client's bytes lie in its socket for a while, and that lag is not the client's.
    #[cold]
    fn is_reprieved(&self) -> bool {
        let mut holders = self.ledger.holders.lock();
        let is_reprieved = self.holder.reprieve(BARELY_LAGGING);
        if is_reprieved {
            self.ledger.count_out(&mut holders);
        }
        is_reprieved
    }

    /// Waits only for others to be closed. Memory that the broker itself is working on holds up no small request.
    pub(crate) async fn room_for_small(&self) {
        let ledger = &*self.ledger;
        if self.is_at_brink() {
            let _first = ledger.small_line.lock().await;
            while self.is_at_brink() && ledger.make_way(ledger.brink_bytes, Duration::ZERO).await {}
        }
    }

    pub(super) async fn room_for_large(&self) {
        let ledger = &*self.ledger;
        if ledger.used() > ledger.ceiling_bytes {
            let _queued = self.holder.queue();
            let came = Instant::now();
            let _first = ledger.large_line.lock().await;
            while ledger.used() > ledger.ceiling_bytes {
                let min_lag = LAGGING.saturating_sub(came.elapsed()).max(BARELY_LAGGING);
                if !ledger.make_way(ledger.ceiling_bytes, min_lag).await {
                    sleep(LOOK_EVERY).await;
                }
            }
        }
    }

    /// Waits until `bytes` more fit the total, or else gives the overdraft.
    pub(super) async fn room_for_huge(&self, bytes: usize) -> Option<Overdraft> {
        let ledger = &*self.ledger;
        let fits = || ledger.used().saturating_add(bytes) <= ledger.total_bytes;
        if fits() {
            return None;
        }
        let _queued = self.holder.queue();
        let _first = ledger.huge_line.lock().await;
        while !fits() {
            if let Ok(overdraft) = ledger.overdraft.clone().try_acquire_owned() {
                return Some(overdraft);
            }
            ledger.close_stalled();
            sleep(LOOK_EVERY).await;
        }
        None
    }
}

impl Ledger {
    fn used(&self) -> usize {
        self.used_bytes.load(Relaxed)
    }

    fn count_out(&self, holders: &mut Holders) {
        holders.leaving -= 1;
        if holders.leaving == 0 {
            self.all_have_left.notify_waiters();
        }
    }

    fn close_stalled(&self) {
        let Holders { all, leaving } = &mut *self.holders.lock();
        let is_stalled =
            |holder: &Holder| holder.lag().is_some_and(|(wait, lag)| wait == Wait::Request && lag >= STALLED);
        *leaving += all.values().filter(|holder| is_stalled(holder) && holder.evict()).count();
    }

    /// Closes connections until somewhat less than `level_bytes` is used, and gives whether there were any.
    async fn make_way(&self, level_bytes: usize, min_lag: Duration) -> bool {
        let left = pin!(self.all_have_left.notified());
        let are_leaving = self.close_worst(level_bytes - level_bytes / 16, min_lag);
        if are_leaving {
            left.await;
        }
        are_leaving
    }

    /// The worst is the one whose memory, times its lag, is most.
    fn close_worst(&self, goal_bytes: usize, min_lag: Duration) -> bool {
        let Holders { all, leaving } = &mut *self.holders.lock();
        if *leaving > 0 {
            return true;
        }
        // Those with less cannot be why memory is short, however long they wait.
        let fair_bytes = goal_bytes / 2 / all.len().max(1);
        let (mut waiting, mut in_line_bytes) = (Vec::new(), 0);
        for holder in all.values() {
            let (bytes, Some((wait, lag))) = (holder.bytes.load(Relaxed), holder.lag()) else { continue };
            in_line_bytes += if wait == Wait::Memory { bytes } else { 0 };
            if bytes > fair_bytes && lag >= min_lag {
                waiting.push((bytes as u128 * lag.as_micros(), wait, bytes, holder));
            }
        }
        waiting.sort_by_key(|&(cost, ..)| Reverse(cost));
        let mut excess_bytes = self.used().saturating_sub(goal_bytes);
        for (_, wait, bytes, holder) in waiting {
            // Waiting for memory is not a client's fault. But a line that holds most of it could never move.
            let is_spared = wait == Wait::Memory && in_line_bytes <= goal_bytes / 2;
            if excess_bytes > 0 && !is_spared && holder.evict() {
                excess_bytes = excess_bytes.saturating_sub(bytes);
                in_line_bytes -= if wait == Wait::Memory { bytes } else { 0 };
                *leaving += 1;
            }
        }
        *leaving > 0
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        let mut holders = self.ledger.holders.lock();
        holders.all.remove(&self.id);
        if self.holder.is_evicted() {
            self.ledger.count_out(&mut holders);
        }
    }
}

impl Loan {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn set(&mut self, bytes: usize) {
        let change = bytes.wrapping_sub(std::mem::replace(&mut self.bytes, bytes));
        if change != 0 {
            self.account.holder.bytes.fetch_add(change, Relaxed);
            self.account.ledger.used_bytes.fetch_add(change, Relaxed);
        }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.set(0);
    }
}
