//! What all connections of a node share. It is there before the node has recovered, so that clients can connect.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use klamm_protocol::Uuid;
use tokio::sync::SetOnce;

use super::Broker;
use super::trace::Filter;
use crate::access::Authorizer;
use crate::config::{BrokerConfig, NodeConfig, keys};
use crate::env::Env;
use crate::faults::Faults;
use crate::net::Budget;
use crate::stats::Stats;

/// For the large frames of all connections together, unless `queued.max.request.bytes` says otherwise.
const DEFAULT_BUDGET_BYTES: usize = 256 << 20;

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
    pub(super) next_id: AtomicU64,
}

impl Door {
    pub(crate) fn new(env: Env, faults: Arc<Faults>, node: &NodeConfig) -> Result<Arc<Self>, String> {
        let (config, authorizer) = (node.broker.clone(), node.authorizer.clone());
        let trace = config.get(keys::TRACE);
        let trace = (!trace.is_empty()).then(|| Filter::parse(&trace).map(Arc::new)).transpose();
        let trace = trace.map_err(|reason| format!("bad filter in --trace ({}): {reason}", keys::TRACE.name()))?;
        let configured = usize::try_from(config.get(keys::QUEUED_MAX_REQUEST_BYTES)).ok();
        let budget = Budget::new(configured.filter(|&bytes| bytes > 0).unwrap_or(DEFAULT_BUDGET_BYTES));
        let (incarnation, stats) = (env.random.uuid(), Arc::new(Stats::new(&config, env.clock.now())));
        let (broker, next_id) = (SetOnce::new(), 0.into());
        Ok(Arc::new(Self { incarnation, stats, faults, env, config, authorizer, broker, trace, budget, next_id }))
    }

    /// Lets the requests in that have waited, and all later ones.
    pub(crate) fn open(&self, broker: Arc<Broker>) {
        assert!(self.broker.set(broker).is_ok(), "a node starts once");
    }
}
