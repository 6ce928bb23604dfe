//! Faults on demand: what can be asked for, and what is in force.

mod clock;
mod disk;
mod drive;
mod links;
mod replicas;
pub(crate) mod rules;
mod socket;
mod verbs;

use std::collections::BTreeMap;
use std::sync::Arc;

use klamm_protocol::NodeId;
use parking_lot::Mutex;

pub(crate) use links::{Condition, Link};
pub use rules::{AddedRule, Rule};
pub use verbs::{Fault, FaultError};

use self::clock::{FaultyClock, Lead};
use self::disk::FaultyDisk;
use self::drive::Drive;
use self::links::Links;
use self::replicas::{Cleared, Held};
use self::socket::FaultyNetwork;
use crate::env::Env;

/// What is in force in one process. All its nodes share it, and it outlasts their restarts.
#[derive(Default)]
pub(crate) struct Faults {
    enabled: bool,
    pub links: Arc<Links>,
    pub clock: Arc<Lead>,
    pub held: Held,
    pub cleared: Cleared,
    drives: Mutex<BTreeMap<NodeId, Arc<Drive>>>,
    pub rules: rules::Rules,
}

impl Faults {
    pub(crate) fn new(enabled: bool) -> Arc<Self> {
        Arc::new(Self { enabled, ..Self::default() })
    }

    pub(crate) fn check_enabled(&self) -> Result<(), FaultError> {
        if self.enabled { Ok(()) } else { Err(FaultError::Disabled) }
    }

    /// Puts the faults between a node and its world, so that the node meets them as it would meet real ones.
    pub(crate) fn surround(&self, node: NodeId, env: Env) -> Env {
        if !self.enabled {
            return env;
        }
        Env {
            disk: Arc::new(FaultyDisk { disk: env.disk, drive: self.drive(node) }),
            network: Arc::new(FaultyNetwork { network: env.network, node, links: self.links.clone() }),
            clock: Arc::new(FaultyClock { clock: env.clock, lead: self.clock.clone() }),
            ..env
        }
    }

    pub(crate) fn drive(&self, node: NodeId) -> Arc<Drive> {
        self.drives.lock().entry(node).or_default().clone()
    }

    pub(crate) fn lift_all(&self) {
        self.rules.clear();
        self.links.heal();
        self.clock.restore();
        self.held.release_all();
        self.drives.lock().values().for_each(|drive| drive.free());
    }
}
