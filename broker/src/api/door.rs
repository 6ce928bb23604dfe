//! What all connections of a node share. It is there before the node has recovered, so that clients can connect.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use klamm_protocol::Uuid;
use tokio::sync::SetOnce;

use super::Broker;
use super::seats::Seats;
use super::trace::Filter;
use crate::access::Authorizer;
use crate::config::{BrokerConfig, NodeConfig, keys};
use crate::env::Env;
use crate::faults::Faults;
use crate::net::{Allowance, Budget};
use crate::stats::Stats;

/// The node's memory is divided by these: for the budget unless `queued.max.request.bytes` says otherwise, for what all
/// but huge frames may take beyond it, for one decoded request, and for long handshakes.
const BUDGET_DIVISOR: usize = 8;
const HEADROOM_DIVISOR: usize = 4;
const DECODED_DIVISOR: usize = 16;
const HANDSHAKES_DIVISOR: usize = 32;
/// Half of it can go to buffers that busy connections merely keep.
const MAX_DEFAULT_BUDGET_BYTES: usize = 1 << 30;

pub(crate) struct Door {
    /// Tells this run of the node from every other.
    pub incarnation: Uuid,
    pub stats: Arc<Stats>,
    pub faults: Arc<Faults>,
    pub(super) env: Env,
    /// The settings that the node started with.
    pub(super) config: BrokerConfig,
    pub(super) authorizer: Option<Arc<Authorizer>>,
    pub(super) broker: SetOnce<Arc<Broker>>,
    pub(super) trace: Option<Arc<Filter>>,
    pub(super) budget: Budget,
    pub(super) max_decoded_bytes: usize,
    pub(super) seats: Seats,
    pub(super) handshakes: Allowance,
    pub(super) next_id: AtomicU64,
}

impl Door {
    pub(crate) fn new(env: Env, faults: Arc<Faults>, node: &NodeConfig) -> Result<Arc<Self>, String> {
        let (config, authorizer) = (node.broker.clone(), node.authorizer.clone());
        let trace = config.get(keys::TRACE);
        let trace = (!trace.is_empty()).then(|| Filter::parse(&trace).map(Arc::new)).transpose();
        let trace = trace.map_err(|reason| format!("bad filter in --trace ({}): {reason}", keys::TRACE.name()))?;
        let configured = usize::try_from(config.get(keys::QUEUED_MAX_REQUEST_BYTES)).ok();
        let by_default = (env.memory_bytes / BUDGET_DIVISOR).min(MAX_DEFAULT_BUDGET_BYTES);
        let budget = Budget::new(
            configured.filter(|&bytes| bytes > 0).unwrap_or(by_default),
            env.memory_bytes / HEADROOM_DIVISOR,
        );
        let (incarnation, stats) = (env.random.uuid(), Arc::new(Stats::new(&config, env.clock.now())));
        let (max_decoded_bytes, seats) = (env.memory_bytes / DECODED_DIVISOR, Seats::new(&env, stats.clone()));
        let handshakes = Allowance::new(env.memory_bytes / HANDSHAKES_DIVISOR);
        let (broker, next_id) = (SetOnce::new(), 0.into());
        Ok(Arc::new(Self {
            incarnation,
            stats,
            faults,
            env,
            config,
            authorizer,
            broker,
            trace,
            budget,
            max_decoded_bytes,
            seats,
            handshakes,
            next_id,
        }))
    }

    /// Lets the requests in that have waited, and all later ones.
    pub(crate) fn open(&self, broker: Arc<Broker>) {
        assert!(self.broker.set(broker).is_ok(), "a node starts once");
    }
}
