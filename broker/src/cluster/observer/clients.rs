//! Each client as all nodes of the process know it together, by its client id.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use tokio::time::Instant;

use super::Observer;
use crate::stats::telemetry::Reported;
use crate::stats::{Seen, Timeline};

#[derive(Default)]
pub(crate) struct ClientFigures {
    pub timeline: Timeline,
    pub last_request: Option<Instant>,
    pub unreplicated_topic: Option<Arc<str>>,
    /// Oldest first. Of several processes with one client id, those of the one that reported last.
    pub reports: VecDeque<(Instant, Reported)>,
    /// The last report of each such process that still runs.
    pub running: Vec<Reported>,
}

impl ClientFigures {
    /// Over the ten seconds up to its last request, so that a producer that has finished can still be looked at.
    pub(crate) fn seen(&self) -> Option<Seen> {
        self.timeline.seen(self.last_request?)
    }

    pub(crate) fn last_report(&self) -> Option<(Instant, Reported)> {
        self.reports.back().copied()
    }
}

impl Observer {
    /// Those that have produced, or reported as producers, in the last ten minutes. Blocking.
    pub(crate) fn clients(&self, now: Instant) -> BTreeMap<String, ClientFigures> {
        let mut clients = BTreeMap::<_, ClientFigures>::new();
        for broker in self.brokers() {
            for producer in broker.stats.producers.figures(now) {
                let client = clients.entry(producer.client_id).or_default();
                client.timeline.merge(producer.timeline);
                client.last_request = client.last_request.max(Some(producer.last_request));
                client.unreplicated_topic = producer.unreplicated_topic.or(client.unreplicated_topic.take());
            }
            for (_, instance) in broker.stats.telemetry.figures(now) {
                let Some(&(reported_at, reported)) = instance.history.back() else { continue };
                let running = instance.is_current(now).then_some(reported);
                let client = clients.entry(instance.client_id).or_default();
                client.running.extend(running);
                if client.last_report().is_none_or(|(at, _)| at < reported_at) {
                    client.reports = instance.history;
                }
            }
        }
        clients
    }
}
