//! What `GET /faults` tells.

use serde::Serialize;

use super::Control;
use crate::cluster::members::{Member, State};
use crate::faults::{AddedRule, Condition, Link};

#[derive(Serialize)]
pub(crate) struct InForce {
    nodes: Vec<NodeInForce>,
    links: Vec<LinkInForce>,
    clock_ahead_ms: u64,
    rules: Vec<AddedRule>,
}

#[derive(Serialize)]
struct NodeInForce {
    node: i32,
    state: State,
    held: bool,
    disk_full: bool,
}

#[derive(Serialize)]
struct LinkInForce {
    from: i32,
    /// `None` for the nodes of other processes.
    to: Option<i32>,
    #[serde(flatten)]
    condition: Condition,
}

impl Control {
    /// Blocking, since a node may be in the middle of a stop.
    pub(crate) fn in_force(&self) -> InForce {
        let node = |member: &Member| NodeInForce {
            node: member.id().0,
            state: member.state(),
            held: self.faults.held.contains(member.id()),
            disk_full: self.faults.drive(member.id()).is_full(),
        };
        let link =
            |(Link { from, to }, condition)| LinkInForce { from: from.0, to: to.known().map(|to| to.0), condition };
        InForce {
            nodes: self.members().iter().map(node).collect(),
            links: self.faults.links.faulty().into_iter().map(link).collect(),
            clock_ahead_ms: self.faults.clock.ms(),
            rules: self.faults.rules.list(),
        }
    }
}
