//! The replies of a connection that are not ready, or are behind one that is not.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::{BoxFuture, ready};
use futures_util::{FutureExt, pending, poll};

use super::encode::Encoder;
use crate::net::{Account, Loan, Outbox};

/// With this many replies outstanding, further requests wait their turn.
const MAX_REPLIES: usize = 256;
/// The same for those that are built and stuck behind one that is not, since each can be as large as a fetch.
const MAX_BUILT_REPLIES: usize = 8;
/// What a handler keeps, as a multiple of its decoded request, and besides.
const WORK_FACTOR: usize = 4;
const WAIT_BYTES: usize = 1 << 10;
/// This much stays outside the budget, so that usual requests do not touch what all connections share.
const LIGHT_BYTES: usize = 8 << 10;

pub(super) struct Pending {
    /// The oldest is first.
    replies: VecDeque<Waiting>,
    built: usize,
    /// Of the replies, and of the request that is being handled.
    waiting_bytes: usize,
    handling_bytes: usize,
    account: Arc<Account>,
    loan: Loan,
}

struct Waiting {
    reply: BoxFuture<'static, Encoder>,
    is_built: bool,
    bytes: usize,
}

impl Pending {
    pub(super) fn new(account: Arc<Account>) -> Self {
        Self { replies: VecDeque::new(), built: 0, waiting_bytes: 0, handling_bytes: 0, loan: account.lend(0), account }
    }

    pub(super) fn len(&self) -> usize {
        self.replies.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.replies.is_empty()
    }

    pub(super) fn has_room(&self) -> bool {
        self.replies.len() < MAX_REPLIES && self.built < MAX_BUILT_REPLIES
    }

    pub(super) fn is_light(&self) -> bool {
        self.loan.bytes() == 0
    }

    /// Counts the request that is being handled, or with 0 that there is none.
    pub(super) fn handling(&mut self, decoded_bytes: usize) {
        self.handling_bytes = decoded_bytes * WORK_FACTOR;
        self.charge();
    }

    /// Queues the reply to the request that is being handled.
    pub(super) fn push(&mut self, reply: BoxFuture<'static, Encoder>) {
        self.enqueue(Waiting { reply, is_built: false, bytes: self.handling_bytes + WAIT_BYTES });
    }

    /// It is encoded at once, since only that tells its size.
    pub(super) fn push_built(&mut self, encoder: Encoder) {
        let mut encoded = Outbox::default();
        encoder(&mut encoded);
        let bytes = encoded.held_bytes();
        let append: Encoder = Box::new(move |outbox| outbox.append(encoded));
        self.enqueue(Waiting { reply: ready(append).boxed(), is_built: true, bytes });
    }

    /// Takes the oldest reply out of the queue once it is ready. Cancelling this loses nothing.
    pub(super) async fn oldest(&mut self) -> Encoder {
        let Some(oldest) = self.replies.front_mut() else { return std::future::pending().await };
        let encoder = loop {
            // One append can wake thousands of fetches, and each then builds its reply.
            if self.account.is_at_brink() {
                Box::pin(self.account.room_for_small()).await;
            }
            match poll!(&mut oldest.reply) {
                Poll::Ready(encoder) => break encoder,
                Poll::Pending => pending!(),
            }
        };
        self.built -= usize::from(oldest.is_built);
        self.waiting_bytes -= oldest.bytes;
        self.replies.pop_front();
        self.charge();
        encoder
    }

    fn enqueue(&mut self, waiting: Waiting) {
        self.built += usize::from(waiting.is_built);
        self.waiting_bytes += waiting.bytes;
        self.replies.push_back(waiting);
        self.handling(0);
    }

    fn charge(&mut self) {
        self.loan.set((self.waiting_bytes + self.handling_bytes).saturating_sub(LIGHT_BYTES));
    }
}
