//! What a client is asked to report, and how often: the sum of the subscriptions that cover it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use foldhash::fast::FixedState;
use klamm_protocol::Uuid;
use klamm_raft::metadata::Configs;
use parking_lot::Mutex;

use super::Reported;
use crate::config::{Selector, Subscription};
use crate::stats::clipped;

const EVERY_METRIC: &str = "*";
/// Also how often a client that is asked for nothing looks again.
const LONGEST_INTERVAL_MS: i32 = 300_000;

const JAVA: &str = "apache-kafka-java";
/// Once subscribed, their `close` can wait 30 s for a last push that never leaves (KAFKA-17731).
const JAVA_RELEASES_THAT_STALL: [&str; 3] = ["3.7.0", "3.7.1", "3.8.0"];

/// What a client said of itself in ApiVersions.
#[derive(Debug)]
pub(crate) struct Software {
    pub(super) name: String,
    pub(super) version: String,
}

pub(crate) struct Client<'a> {
    pub instance: Uuid,
    pub id: &'a str,
    pub software: Option<&'a Software>,
    pub address: SocketAddr,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Terms {
    /// The beginnings of names.
    pub metrics: BTreeSet<String>,
    pub interval_ms: i32,
}

type Stored = Arc<BTreeMap<String, Configs>>;

pub(super) struct Subscriptions {
    /// The interval of the subscription that no one has to make, unless telemetry is off.
    built_in_interval_ms: Option<i32>,
    /// The stored ones as they were last seen, and what they say.
    parsed: Mutex<(Stored, Vec<Subscription>)>,
}

impl Subscriptions {
    pub(super) fn new(built_in_interval_ms: Option<i32>) -> Self {
        Self { built_in_interval_ms, parsed: Mutex::default() }
    }

    pub(super) fn terms(&self, client: &Client<'_>, stored: &Stored) -> Terms {
        let mut terms = Terms { metrics: BTreeSet::new(), interval_ms: LONGEST_INTERVAL_MS };
        if let Some(interval_ms) = self.built_in_interval_ms.filter(|_| client.suits_the_built_in_subscription()) {
            terms = Terms { metrics: Reported::metric_names().collect(), interval_ms };
        }
        let mut parsed = self.parsed.lock();
        if !Arc::ptr_eq(&parsed.0, stored) {
            *parsed = (stored.clone(), stored.values().filter_map(|it| Subscription::parse(it).ok()).collect());
        }
        for subscription in parsed.1.iter().filter(|it| it.covers(|selector| client.trait_for(selector))) {
            terms.metrics.extend(subscription.metrics.iter().cloned());
            terms.interval_ms = terms.interval_ms.min(subscription.interval_ms);
        }
        if terms.metrics.contains(EVERY_METRIC) {
            terms.metrics.retain(|prefix| prefix == EVERY_METRIC);
        }
        terms
    }
}

impl Software {
    pub(crate) fn new(name: &str, version: &str) -> Self {
        Self { name: clipped(name).into(), version: clipped(version).into() }
    }
}

impl Terms {
    /// The same on every node, so that a client may push to any.
    pub(crate) fn id(&self) -> i32 {
        FixedState::default().hash_one(self) as i32
    }

    pub(super) fn interval(&self) -> Duration {
        Duration::from_millis(self.interval_ms as u64)
    }
}

impl Client<'_> {
    /// The names are Java's, and librdkafka 2.5.0 aborts on a subscription that matches none of its own.
    fn suits_the_built_in_subscription(&self) -> bool {
        self.software.is_some_and(|it| it.name == JAVA && !JAVA_RELEASES_THAT_STALL.contains(&it.version.as_str()))
    }

    fn trait_for(&self, selector: Selector) -> Option<String> {
        Some(match selector {
            Selector::InstanceId => self.instance.to_string(),
            Selector::ClientId => self.id.into(),
            Selector::SoftwareName => self.software?.name.clone(),
            Selector::SoftwareVersion => self.software?.version.clone(),
            Selector::SourceAddress => self.address.ip().to_canonical().to_string(),
            Selector::SourcePort => self.address.port().to_string(),
        })
    }
}
