//! Following: copying the logs of partitions that other nodes lead.

mod copy;
mod fetcher;
mod plan;

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::{LeaderEpoch, NodeId};
use parking_lot::Mutex;
use tokio::sync::Notify;

use self::fetcher::Fetcher;
use super::{Replica, Replicas};

/// A node's fetchers: `num.replica.fetchers` for each leader, started when the first partition needs them.
pub(super) struct Fetchers {
    per_leader: u32,
    mailboxes: Mutex<BTreeMap<(NodeId, u32), Arc<Mailbox>>>,
}

/// The changes that one fetcher has yet to take in.
#[derive(Default)]
struct Mailbox {
    orders: Mutex<Vec<Order>>,
    wake: Notify,
}

pub(super) struct Order {
    pub replica: Replica,
    /// The epoch in which to follow the fetcher's leader, or `None` to stop.
    pub epoch: Option<LeaderEpoch>,
}

impl Fetchers {
    pub(super) fn new(per_leader: u32) -> Self {
        Self { per_leader, mailboxes: Mutex::default() }
    }

    /// Passes each order to the fetcher that it concerns, given the leader that it is about.
    pub(super) fn dispatch(&self, replicas: &Arc<Replicas>, orders: Vec<(NodeId, Order)>) {
        let mut sorted = BTreeMap::<_, Vec<_>>::new();
        for (leader, order) in orders {
            sorted.entry((leader, self.number_for(&order.replica))).or_default().push(order);
        }
        for ((leader, number), orders) in sorted {
            let mut mailboxes = self.mailboxes.lock();
            let mailbox = mailboxes.entry((leader, number)).or_insert_with(|| {
                let mailbox = Arc::new(Mailbox::default());
                replicas.shared.env.spawn(Fetcher::new(replicas.clone(), leader, number, mailbox.clone()).run());
                mailbox
            });
            mailbox.orders.lock().extend(orders);
            mailbox.wake.notify_one();
        }
    }

    /// A leader has every Nth partition of a topic, so the plain remainder could give them all to one fetcher.
    fn number_for(&self, replica: &Replica) -> u32 {
        const GOLDEN_RATIO: u32 = 0x9e37_79b9;
        let id = replica.id();
        let spread = (id.partition.0 as u32 + u32::from(id.topic.0.0[15])).wrapping_mul(GOLDEN_RATIO);
        ((u64::from(spread) * u64::from(self.per_leader)) >> u32::BITS) as u32
    }
}

impl Mailbox {
    /// Returns once there are orders.
    async fn filled(&self) {
        while self.orders.lock().is_empty() {
            self.wake.notified().await;
        }
    }
}
