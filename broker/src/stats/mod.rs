//! What a node counts about requests and clients, and the advice and throttles that follow. It does no I/O.
//!
//! Figures of partitions, groups and transactions live beside the state that they are about.

pub(crate) mod advice;
mod figures;
mod producers;
mod production;
mod quotas;
mod rate;
mod requests;
mod roster;
pub(crate) mod telemetry;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use klamm_protocol::Timestamp;

pub(crate) use self::figures::{Commit, GroupFigures, HeatFigures, OpenTransaction, RebalanceFigures, TopicCommits};
pub(crate) use self::producers::{ProducerFigures, Producers};
pub(crate) use self::production::{Produced, Seen, Timeline};
pub(crate) use self::quotas::{Admission, Meter, Rates};
pub(crate) use self::requests::{ApiFigures, Ending, Histogram, Requests};
use self::telemetry::Telemetry;
use crate::config::{BrokerConfig, keys};

/// A client's text is cut to this before it is kept.
pub(crate) const MAX_NAME_BYTES: usize = 256;

/// Counted since the node started.
pub(crate) struct Stats {
    /// Those that are open now.
    pub connections: AtomicUsize,
    pub requests: Requests,
    pub producers: Producers,
    pub telemetry: Telemetry,
    pub rates: Arc<Rates>,
}

impl Stats {
    pub(crate) fn new(config: &BrokerConfig, wall: Timestamp) -> Self {
        let producers = Producers::new(config.get(keys::METRICS_MAX_CLIENTS) as usize, wall);
        let (telemetry, rates) = (Telemetry::new(config), Arc::new(Rates::new(config)));
        Self { connections: 0.into(), requests: Requests::default(), producers, telemetry, rates }
    }

    /// Drops the figures of each client, and so the advice on it. The totals stay.
    pub(crate) fn forget_clients(&self) {
        self.producers.forget_each();
        self.telemetry.forget_reports();
        self.rates.forget_each();
    }
}

fn clipped(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME_BYTES)]
}
