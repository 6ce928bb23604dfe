//! The state of the links between nodes.

use std::collections::BTreeMap;

use klamm_protocol::NodeId;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::watch;

/// Past this the quorum's own time-outs begin to take a link for broken.
const MAX_HARMLESS_DELAY_MS: u64 = 200;

/// One direction between two nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Link {
    pub from: NodeId,
    /// [`NodeId::NONE`] for any node of another process.
    pub to: NodeId,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Condition {
    /// The connections that `from` opens fail.
    pub cut: bool,
    /// The bytes that `from` sends wait, whoever opened the connection.
    pub stalled: bool,
    /// For each round trip on the connections that `from` opens.
    pub delay_ms: u64,
}

/// A link that is in order is not listed.
pub(super) type Conditions = BTreeMap<Link, Condition>;

#[derive(Default)]
pub(crate) struct Links {
    pub(super) conditions: watch::Sender<Conditions>,
    owners: Mutex<BTreeMap<u16, NodeId>>,
}

impl Link {
    pub(crate) fn reversed(self) -> Self {
        Self { from: self.to, to: self.from }
    }
}

impl Condition {
    fn works(&self) -> bool {
        !self.cut && !self.stalled && self.delay_ms <= MAX_HARMLESS_DELAY_MS
    }
}

impl Links {
    /// Notes where a node listens. Only the nodes of one process can be told apart by their ports alone.
    pub(crate) fn locate(&self, node: NodeId, ports: impl Iterator<Item = u16>) {
        self.owners.lock().extend(ports.map(|port| (port, node)));
    }

    pub(super) fn towards(&self, from: NodeId, port: u16) -> Link {
        Link { from, to: self.owners.lock().get(&port).copied().unwrap_or(NodeId::NONE) }
    }

    pub(crate) fn change(&self, links: Vec<Link>, change: impl Fn(&mut Condition)) {
        self.conditions.send_modify(|conditions| {
            links.into_iter().for_each(|link| change(conditions.entry(link).or_default()));
            conditions.retain(|_, condition| *condition != Condition::default());
        });
    }

    pub(crate) fn heal(&self) {
        self.conditions.send_modify(Conditions::clear);
    }

    pub(crate) fn faulty(&self) -> Conditions {
        self.conditions.borrow().clone()
    }

    /// Whether every node can count on hearing from every other.
    pub(crate) fn all_work(&self) -> bool {
        self.conditions.borrow().values().all(Condition::works)
    }

    pub(crate) fn works_both_ways(&self, link: Link) -> bool {
        let conditions = self.conditions.borrow();
        [link, link.reversed()].iter().filter_map(|link| conditions.get(link)).all(Condition::works)
    }
}
