//! `/api/topics`, and one topic's `/api/partitions` and `/api/settings`.

use std::cmp::Reverse;

use axum::{Extension, Json};
use klamm_raft::metadata::{Topic, is_internal};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::asker::Asker;
use super::listing::{Listing, Paging};
use super::partitions::{Health, Load, Measure, row};
use super::source::{self, Reply, client};
use crate::access::Rights;
use crate::cluster::Census;
use crate::http::json::Params;

#[derive(Deserialize)]
pub(super) struct Which {
    #[serde(default)]
    internal: bool,
    #[serde(default)]
    sort: Order,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    Name,
    Partitions,
    Offsets,
    Bytes,
    Rate,
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub topic: String,
}

#[derive(Default, Serialize)]
pub(super) struct Summary {
    name: String,
    internal: bool,
    partitions: usize,
    replicas: usize,
    #[serde(flatten)]
    health: Health,
    #[serde(flatten)]
    load: Load,
    /// The partitions that `load` leaves out, since no node of this process holds them.
    elsewhere: usize,
}

pub(super) async fn list(
    census: Census,
    Extension(rights): Extension<Rights>,
    Params(which): Params<Which>,
    Params(paging): Params<Paging>,
) -> Reply<Listing<Summary>> {
    let tally = census.look(move |census| {
        let matches = paging.matcher();
        let topics = census.image.topics().filter(|it| (which.internal || !is_internal(&it.name)) && matches(&it.name));
        let topics = topics.filter(|topic| rights.may_see_topic(&topic.name));
        let mut summaries: Vec<_> = topics.map(|topic| Summary::of(census, topic)).collect();
        summaries.sort_by_key(|summary| Reverse(summary.weight(which.sort)));
        Ok(Json(Listing::of(summaries, paging.skip)))
    });
    tally.await?
}

pub(super) async fn partitions(
    census: Census,
    Params(named): Params<Named>,
    Params(paging): Params<Paging>,
) -> Reply<Value> {
    let tally = census.look(move |census| {
        let topic = source::topic(census, &named.topic)?;
        let rows = |page| census.partitions(topic, page).map(|partition| row(census, &topic.name, partition)).collect();
        let partitions = Listing::made(topic.partitions.len(), paging.skip, rows);
        Ok(Json(json!({ "topic": Summary::of(census, topic), "partitions": partitions })))
    });
    tally.await?
}

/// Those that were set on the topic come first.
pub(super) async fn settings(
    census: Census,
    Extension(asker): Extension<Asker>,
    Params(named): Params<Named>,
) -> Reply<Value> {
    let kafka = client(&census)?;
    let asking = asker.ask(async move {
        let mut settings = Vec::from_iter(kafka.topic_configs(&named.topic).await?);
        settings.sort_by_key(|(_, setting)| !setting.is_own);
        let rows = settings.into_iter().map(|(name, it)| json!({ "name": name, "value": it.value, "own": it.is_own }));
        Ok(json!({ "settings": Vec::from_iter(rows) }))
    });
    asking.await
}

impl Summary {
    fn of(census: &Census, topic: &Topic) -> Self {
        let mut summary = Self {
            name: topic.name.to_string(),
            internal: is_internal(&topic.name),
            partitions: topic.partitions.len(),
            replicas: topic.replication_factor(),
            ..Self::default()
        };
        for partition in census.partitions(topic, 0..topic.partitions.len()) {
            summary.health.add(partition.metadata);
            match partition.log {
                Some(log) => summary.load += Load::of(census, &log),
                None => summary.elsewhere += 1,
            }
        }
        summary
    }

    /// Equals stay in order of name.
    fn weight(&self, order: Order) -> u64 {
        match order {
            Order::Name => 0,
            Order::Partitions => self.partitions as u64,
            Order::Offsets => self.load.by(Measure::Offsets),
            Order::Bytes => self.load.by(Measure::Bytes),
            Order::Rate => self.load.by(Measure::Rate),
        }
    }
}
