//! From the nodes that a fault names to the links that it means.

use klamm_protocol::NodeId;

use super::Control;
use crate::config::keys::MAX_LINK_DELAY_MS;
use crate::faults::{Condition, FaultError, Link};

impl Control {
    pub(super) fn impair(
        &self,
        between: &[i32],
        one_way: bool,
        change: impl Fn(&mut Condition),
    ) -> Result<(), FaultError> {
        let (from, others) = match *between {
            [one] => (self.known(one)?, self.members().ids()),
            [one, other] if one != other => (self.known(one)?, vec![self.known(other)?]),
            _ => return Err(FaultError::Refused("name two different nodes, or one for all its links".into())),
        };
        let mut links: Vec<_> = others.into_iter().filter(|&to| to != from).map(|to| Link { from, to }).collect();
        if links.is_empty() {
            return Err(FaultError::Refused("this process has one node, and so no link; use --brokers".into()));
        }
        if !one_way {
            links.extend(links.clone().into_iter().map(Link::reversed));
        }
        self.faults.links.change(links, change);
        Ok(())
    }

    pub(super) fn delay(&self, ms: u64, between: &[i32]) -> Result<(), FaultError> {
        if ms > MAX_LINK_DELAY_MS as u64 {
            return Err(FaultError::Refused(format!("a delay can be at most {MAX_LINK_DELAY_MS} ms")));
        }
        if between.is_empty() {
            self.faults.links.change(all_links(&self.members().ids()), |link| link.delay_ms = ms);
            return Ok(());
        }
        self.impair(between, false, |link| link.delay_ms = ms)
    }
}

/// Those that the nodes of a process open. One that is alone in it may have others elsewhere.
pub(in crate::cluster) fn all_links(nodes: &[NodeId]) -> Vec<Link> {
    let peers = if nodes.len() == 1 { &[NodeId::NONE] } else { nodes };
    let links = nodes.iter().flat_map(|&from| peers.iter().map(move |&to| Link { from, to }));
    links.filter(|link| link.from != link.to).collect()
}
