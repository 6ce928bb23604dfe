//! The partitions that need attention: at some time, or from the controller. Quiet ones are on no list.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use klamm_protocol::TopicPartition;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::Due;
use crate::replica::Replicas;
use crate::replica::handle::Event;

/// Deadlines that lie this close together share an alarm.
const ALARM_GRAIN_MS: u64 = 50;

pub(in crate::replica) struct Agenda {
    /// `replica.lag.time.max.ms`.
    pub max_lag: Duration,
    origin: Instant,
    alarms: Mutex<BTreeMap<Instant, Vec<TopicPartition>>>,
    earlier_alarm: Notify,
    pub(super) reports: Mutex<Reports>,
    pub(super) new_report: Notify,
}

/// What the controller has yet to hear.
#[derive(Default)]
pub(super) struct Reports {
    pub proposals: BTreeSet<TopicPartition>,
    pub leaving: BTreeSet<TopicPartition>,
    pub log_ends: BTreeSet<TopicPartition>,
}

impl Agenda {
    pub(in crate::replica) fn new(max_lag: Duration) -> Self {
        let (alarms, earlier_alarm, reports, new_report) = Default::default();
        Self { max_lag, origin: Instant::now(), alarms, earlier_alarm, reports, new_report }
    }

    pub(in crate::replica) fn schedule(&self, id: TopicPartition, due: Due) {
        if let Some(deadline) = due.alarm {
            let elapsed_ms = deadline.duration_since(self.origin).as_millis() as u64;
            let alarm = self.origin + Duration::from_millis((elapsed_ms + 1).next_multiple_of(ALARM_GRAIN_MS));
            let mut alarms = self.alarms.lock();
            if alarms.first_key_value().is_none_or(|(&first, _)| alarm < first) {
                self.earlier_alarm.notify_one();
            }
            alarms.entry(alarm).or_default().push(id);
        }
        if due.proposal {
            self.report(|reports| reports.proposals.insert(id));
        }
    }

    /// For a replica whose storage fails.
    pub(in crate::replica) fn leave_isr(&self, id: TopicPartition) {
        self.report(|reports| reports.leaving.insert(id));
    }

    /// For a partition whose election waits to hear where this replica's log ends.
    pub(in crate::replica) fn report_log_end(&self, id: TopicPartition) {
        self.report(|reports| reports.log_ends.insert(id));
    }

    fn report(&self, add: impl FnOnce(&mut Reports) -> bool) {
        if add(&mut self.reports.lock()) {
            self.new_report.notify_one();
        }
    }

    async fn next_alarm(&self) -> Vec<TopicPartition> {
        loop {
            let first = self.alarms.lock().first_key_value().map(|(&first, _)| first);
            match first {
                Some(alarm) if alarm <= Instant::now() => return self.alarms.lock().remove(&alarm).unwrap_or_default(),
                Some(alarm) => drop(timeout_at(alarm, self.earlier_alarm.notified()).await),
                None => self.earlier_alarm.notified().await,
            }
        }
    }
}

impl Replicas {
    /// Finds the followers that have been behind for too long.
    pub(crate) async fn watch_lag(self: Arc<Self>) {
        let agenda = &self.shared.agenda;
        loop {
            let due = agenda.next_alarm().await;
            let view = self.view();
            for replica in due.into_iter().filter_map(|id| view.replica_by_id(id)) {
                tokio::task::coop::consume_budget().await;
                let (mut slot, now) = (replica.lock(), Instant::now());
                let log_end = slot.offsets().end;
                if let Some(leading) = &mut slot.leading {
                    leading.alarm.take_if(|alarm| *alarm <= now);
                    leading.followers.expire(log_end, agenda.max_lag, now);
                }
                replica.settle(slot, Event::Quiet);
            }
        }
    }
}
