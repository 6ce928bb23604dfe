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
    instances: Mutex<Roster<Uuid, Instance>>,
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
    figures: InstanceFigures,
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
            instances: Mutex::new(Roster::new(max_instances)),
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

    pub(crate) fn keep(&self, client: &Client<'_>, terms: &Terms, mut report: Report, now: Instant) {
        if !self.is_on {
            return;
        }
        let mut instances = self.instances.lock();
        let (offered, mut kept) = (report.others.len() + report.dropped, 0);
        if offered > 0 {
            let of_others = instances.present(now).filter(|(id, ..)| **id != client.instance);
            let taken: usize = of_others.map(|(.., instance)| instance.figures.others.len()).sum();
            report.others.truncate(MAX_POINTS.saturating_sub(taken));
        }
        if let Some(Instance { figures, has_terminated, .. }) = instances.enter(&client.instance, now) {
            if *has_terminated {
                report.others.clear();
            }
            kept = if *has_terminated { offered } else { report.others.len() };
            clipped(client.id).clone_into(&mut figures.client_id);
            figures.others = report.others.into();
            figures.current_until = (!*has_terminated).then(|| now + STALE_AFTER_INTERVALS * terms.interval());
            if report.reported != Reported::default() {
                figures.history.drain(..(figures.history.len() + 1).saturating_sub(KEPT_REPORTS));
                figures.history.push_back((now, report.reported));
            }
        }
        self.dropped_points.fetch_add((offered - kept) as u64, Relaxed);
    }

    /// For want of room.
    pub(crate) fn dropped_points(&self) -> u64 {
        self.dropped_points.load(Relaxed)
    }

    /// Of the instances that have reported anything.
    pub(crate) fn figures(&self, now: Instant) -> Vec<(Uuid, InstanceFigures)> {
        let mut instances = self.instances.lock();
        let all = instances.present(now).map(|(id, _, instance)| (*id, &instance.figures));
        all.filter(|(_, it)| !it.history.is_empty() || !it.others.is_empty()).map(|(id, it)| (id, it.clone())).collect()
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
