//! Client telemetry (KIP-714): clients ask what to report, and then push it at an interval.

mod otlp;
mod report;
mod terms;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use klamm_protocol::{ErrorCode, Uuid};
use klamm_raft::metadata::Image;
use parking_lot::Mutex;
use tokio::time::Instant;

pub(crate) use self::otlp::Point;
pub(crate) use self::report::{Report, Reported};
use self::terms::Subscriptions;
pub(crate) use self::terms::{Client, Software, Terms};
use super::clipped;
use super::roster::Roster;
use crate::config::{BrokerConfig, keys};

/// Of all clients together, beside the few in [`Reported`].
const MAX_POINTS: usize = 50_000;
const KEPT_REPORTS: usize = 60;
/// After so many intervals without a push, the last no longer says how the client is.
const STALE_AFTER_INTERVALS: u32 = 3;

pub(crate) struct Telemetry {
    is_on: bool,
    subscriptions: Subscriptions,
    /// Decoding takes up to 80 times a report's size, so large ones take turns.
    pub large_reports: tokio::sync::Mutex<()>,
    instances: Mutex<Roster<Uuid, Instance>>,
    /// Apart, so that the many clients with nothing to report take no one's place.
    reporters: Mutex<Roster<Uuid, InstanceFigures>>,
    dropped_points: AtomicU64,
}

/// One client object in one process.
#[derive(Default)]
struct Instance {
    terms_id: i32,
    /// Kafka throttles a client that comes before this. A first push may, since clients spread those out.
    next_turn: Option<Instant>,
    may_push_early: bool,
    has_terminated: bool,
}

#[derive(Clone, Default)]
pub(crate) struct InstanceFigures {
    pub client_id: String,
    /// Oldest first, and only those that said anything.
    pub history: VecDeque<(Instant, Reported)>,
    pub others: Arc<[Point]>,
    current_until: Option<Instant>,
}

impl Telemetry {
    pub(super) fn new(config: &BrokerConfig) -> Self {
        let interval_ms = config.get(keys::TELEMETRY).then(|| config.get(keys::TELEMETRY_INTERVAL_MS));
        Self::with(interval_ms, config.get(keys::METRICS_MAX_CLIENTS) as usize)
    }

    fn with(built_in_interval_ms: Option<i32>, max_instances: usize) -> Self {
        Self {
            is_on: built_in_interval_ms.is_some(),
            subscriptions: Subscriptions::new(built_in_interval_ms),
            large_reports: Default::default(),
            instances: Mutex::new(Roster::new(max_instances)),
            reporters: Mutex::new(Roster::new(max_instances)),
            dropped_points: AtomicU64::new(0),
        }
    }

    pub(crate) fn terms(&self, client: &Client<'_>, image: &Image) -> Terms {
        self.subscriptions.terms(client, image.client_metrics())
    }

    /// Says whether a client may be told its terms now.
    pub(crate) fn admit_question(&self, instance: Uuid, terms: &Terms, now: Instant) -> Result<(), ErrorCode> {
        self.under(terms, instance, now, |instance| {
            instance.take_turn(false, terms, now)?;
            instance.may_push_early = true;
            Ok(())
        })
    }

    /// Says whether a client may push now. Its last push may come at any time.
    pub(crate) fn admit_push(
        &self,
        instance: Uuid,
        terms: &Terms,
        is_last: bool,
        now: Instant,
    ) -> Result<(), ErrorCode> {
        self.under(terms, instance, now, |instance| {
            if std::mem::replace(&mut instance.has_terminated, is_last) {
                instance.has_terminated = true;
                return Err(ErrorCode::INVALID_REQUEST);
            }
            let is_free = std::mem::take(&mut instance.may_push_early) || is_last;
            instance.take_turn(is_free, terms, now)
        })
    }

    /// Lets a client whose push did not fit its terms ask for them at once.
    pub(crate) fn expect_question(&self, instance: Uuid, now: Instant) {
        self.instances.lock().enter(&instance, now).into_iter().for_each(|instance| instance.next_turn = None);
    }

    /// A client with no place in the roster is not held to any pace.
    fn under(
        &self,
        terms: &Terms,
        id: Uuid,
        now: Instant,
        rule: impl FnOnce(&mut Instance) -> Result<(), ErrorCode>,
    ) -> Result<(), ErrorCode> {
        let mut instances = self.instances.lock();
        let Some(instance) = instances.enter(&id, now) else { return Ok(()) };
        if std::mem::replace(&mut instance.terms_id, terms.id()) != terms.id() {
            instance.next_turn = None;
        }
        rule(instance)
    }

    pub(crate) fn keep(&self, client: &Client<'_>, terms: &Terms, report: Report, is_last: bool, now: Instant) {
        let (Report { reported, mut others, mut dropped }, mut reporters) = (report, self.reporters.lock());
        let has_figures = reported != Reported::default();
        if !self.is_on || !(has_figures || !others.is_empty() || reporters.contains(&client.instance)) {
            return;
        }
        if is_last {
            others.clear();
        } else if !others.is_empty() {
            let of_others = reporters.present(now).filter(|(id, ..)| **id != client.instance);
            let room = MAX_POINTS.saturating_sub(of_others.map(|(.., figures)| figures.others.len()).sum());
            dropped += others.len().saturating_sub(room);
            others.truncate(room);
        }
        if let Some(figures) = reporters.enter(&client.instance, now) {
            clipped(client.id).clone_into(&mut figures.client_id);
            figures.others = others.into();
            figures.current_until = (!is_last).then(|| now + STALE_AFTER_INTERVALS * terms.interval());
            if has_figures {
                figures.history.drain(..(figures.history.len() + 1).saturating_sub(KEPT_REPORTS));
                figures.history.push_back((now, reported));
            }
        } else {
            dropped += others.len() + reported.count();
        }
        self.dropped_points.fetch_add(dropped as u64, Relaxed);
    }

    pub(super) fn forget_reports(&self) {
        self.reporters.lock().clear();
    }

    /// For want of room.
    pub(crate) fn dropped_points(&self) -> u64 {
        self.dropped_points.load(Relaxed)
    }

    /// Of the instances that have reported anything.
    pub(crate) fn figures(&self, now: Instant) -> Vec<(Uuid, InstanceFigures)> {
        self.reporters.lock().present(now).map(|(id, _, figures)| (*id, figures.clone())).collect()
    }
}

impl Instance {
    fn take_turn(&mut self, is_free: bool, terms: &Terms, now: Instant) -> Result<(), ErrorCode> {
        if !is_free && self.next_turn.is_some_and(|turn| now < turn) {
            return Err(ErrorCode::THROTTLING_QUOTA_EXCEEDED);
        }
        // Clients count in whole milliseconds, and so can be early by up to one.
        self.next_turn = Some(now + terms.interval() - std::time::Duration::from_millis(1));
        Ok(())
    }
}

impl InstanceFigures {
    /// Whether the client still runs and reports.
    pub(crate) fn is_current(&self, now: Instant) -> bool {
        self.current_until.is_some_and(|until| now < until)
    }
}
