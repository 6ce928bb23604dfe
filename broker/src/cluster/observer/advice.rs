//! Gathering the figures that the rules of advice go by.

use std::time::Duration;

use klamm_raft::metadata::is_internal;
use tokio::time::Instant;

use super::{Logs, Observer};
use crate::stats::HeatFigures;
use crate::stats::advice::{self, Advice};

/// Advice outlasts a producer by this, since people run theirs first and ask afterwards.
const LINGER: Duration = Duration::from_secs(300);
/// Of each kind of subject. No one reads more.
const MAX_ADVICE: usize = 100;

impl Observer {
    /// Blocking.
    pub(crate) fn advice(&self) -> Vec<Advice> {
        let (now, brokers) = (Instant::now(), self.brokers());
        let of_clients = self.clients(now).into_iter().flat_map(|(id, client)| {
            let seen = client.seen().filter(|_| client.last_request.is_some_and(|at| now - at < LINGER));
            let last = client.last_report().filter(|(at, _)| now - *at < LINGER).map(|(_, reported)| reported);
            let reports = Vec::from_iter(client.running.into_iter().chain(last));
            advice::for_client(&id, &seen.unwrap_or_default(), &reports, client.unreplicated_topic.as_deref())
        });
        let groups = brokers.iter().flat_map(|broker| broker.groups.figures(&|_| false));
        let transactions = brokers.iter().flat_map(|broker| broker.transactions.open());
        let logs = Logs::of(&brokers);
        let topics = logs.views.iter().take(1).flat_map(|(_, view)| view.image.topics());
        let topics = topics.filter(|topic| topic.partitions.len() > 1 && !is_internal(&topic.name));

        let mut all = Vec::from_iter(of_clients.take(MAX_ADVICE));
        all.extend(groups.flat_map(|group| advice::for_group(&group)).take(MAX_ADVICE));
        all.extend(topics.flat_map(|topic| advice::for_topic(&topic.name, &logs.heat(&topic.name))).take(MAX_ADVICE));
        all.extend(transactions.flat_map(|transaction| advice::for_transaction(&transaction)).take(MAX_ADVICE));
        all
    }
}

impl Logs {
    fn heat(&self, topic: &str) -> HeatFigures {
        let mut heat = HeatFigures::default();
        self.held(topic)
            .for_each(|(index, it)| heat.add(HeatFigures::of(index, it.recent_bytes, it.traffic.batches_in)));
        heat
    }
}
