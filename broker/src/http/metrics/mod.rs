//! `/metrics`: which subjects a scrape is about.
//!
//! Partitions are read as the scraper reads. All else is gathered first.

mod series;
mod subjects;
mod table;
mod text;

use std::convert::Infallible;
use std::iter;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use klamm_protocol::NodeId;
use serde::Deserialize;
use tokio::runtime::Handle;
use tokio::time::Instant;

use self::subjects::{Committed, Instance, Omitted, On};
use self::table::*;
use self::text::{CONTENT_TYPE, Chunks, listed, walked};
use crate::cluster::{Busiest, Logs, NodeFigures, Observer, Survey};
use crate::stats::GroupFigures;

#[derive(Deserialize)]
pub(super) struct Filter {
    topic: Option<String>,
    #[serde(default)]
    partitions: Detail,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Detail {
    /// All, unless they are too many.
    #[default]
    Busiest,
    All,
}

type Groups = Vec<(NodeId, GroupFigures)>;

pub(super) async fn scrape(observer: Observer, filter: Filter) -> Response {
    let runtime = Handle::current();
    let gather = move |observer: &Observer| {
        let (logs, groups) = (observer.logs(), observer.groups(filter.topic.as_deref(), &runtime));
        match filter.topic {
            Some(topic) => {
                let sums = listed(OF_TOPICS, logs.survey(Some(&topic)).topics);
                vec![sums, all_partitions(logs, Some(topic)), all_offsets(groups)]
            }
            None => everything(observer.nodes(), logs, groups, filter.partitions),
        }
    };
    let Ok(parts) = observer.look(gather).await else { return StatusCode::INTERNAL_SERVER_ERROR.into_response() };
    let body = Body::from_stream(stream::iter(parts.into_iter().flatten().map(Ok::<_, Infallible>)));
    ([(header::CONTENT_TYPE, CONTENT_TYPE)], body).into_response()
}

fn everything(nodes: Vec<NodeFigures>, logs: Logs, groups: Groups, detail: Detail) -> Vec<Chunks> {
    let (limit, Survey { nodes: sums, topics, omitted_topics, busiest, replicas }) = (logs.limit(), logs.survey(None));
    let mut omitted = Omitted { topics: omitted_topics, ..Default::default() };
    let mut parts = of_nodes(nodes);
    parts.push(listed(OF_LOGS, sums.into_iter().map(|(node, it)| On { node, it }).collect()));
    parts.push(listed(OF_TOPICS, topics));
    parts.push(if detail == Detail::All || replicas <= limit {
        all_partitions(logs, None)
    } else {
        omitted.partitions = replicas - busiest.len();
        listed(OF_PARTITIONS, busiest)
    });

    let mut furthest_behind = Busiest::new(limit);
    for (node, group) in &groups {
        let figures = || GroupFigures { id: group.id.clone(), topics: Vec::new(), ..*group };
        let lag = group.lag();
        furthest_behind.offer((group.members > 0, lag), || On { node: *node, it: (figures(), lag) });
    }
    let listed_groups;
    (listed_groups, omitted.groups) = furthest_behind.finish();
    parts.push(listed(OF_GROUPS, listed_groups));
    parts.push(match detail {
        Detail::All => all_offsets(groups),
        Detail::Busiest => offsets_furthest_behind(&groups, limit, &mut omitted),
    });
    iter::once(listed(OF_THE_SCRAPE, vec![omitted])).chain(parts).collect()
}

fn of_nodes(nodes: Vec<NodeFigures>) -> Vec<Chunks> {
    let (mut brokers, mut apis, mut producers, mut instances) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let now = Instant::now();
    for &NodeFigures { node, ref broker, .. } in &nodes {
        let Some(broker) = broker else { continue };
        brokers.push(On { node, it: broker.clone() });
        apis.extend(broker.stats.requests.figures().map(|it| On { node, it }));
        for producer in broker.stats.producers.figures(now) {
            let seen = producer.timeline.seen(now);
            producers.push(On { node, it: (producer, seen) });
        }
        let current = broker.stats.telemetry.figures(now).into_iter().filter(|(_, figures)| figures.is_current(now));
        instances.extend(current.map(|(id, figures)| Arc::new(Instance::new(node, id, figures))));
    }
    let reporting = instances.clone();
    vec![
        listed(OF_NODES, nodes),
        listed(OF_BROKERS, brokers),
        listed(OF_APIS, apis),
        listed(OF_PRODUCERS, producers),
        listed(OF_CLIENTS, instances),
        walked(OF_CLIENT_METRICS, move || reporting.clone().into_iter().flat_map(Instance::points)),
    ]
}

fn all_partitions(logs: Logs, topic: Option<String>) -> Chunks {
    walked(OF_PARTITIONS, move || logs.partitions(topic.as_deref()))
}

fn all_offsets(groups: Groups) -> Chunks {
    let mut topics = Vec::new();
    for (node, GroupFigures { id, topics: own, .. }) in groups {
        topics.extend(own.into_iter().map(|topic| Arc::new((node, id.clone(), topic))));
    }
    walked(OF_OFFSETS, move || {
        topics.clone().into_iter().flat_map(|entry| {
            (0..entry.2.commits.len()).map(move |index| {
                let (node, group, topic) = &*entry;
                Committed { node: *node, group: group.clone(), topic: topic.name.clone(), commit: topic.commits[index] }
            })
        })
    })
}

fn offsets_furthest_behind(groups: &Groups, limit: usize, omitted: &mut Omitted) -> Chunks {
    let mut offsets = Busiest::new(limit);
    for (node, GroupFigures { id, topics, .. }) in groups {
        for (topic, &commit) in topics.iter().flat_map(|topic| iter::repeat(&topic.name).zip(&topic.commits)) {
            offsets.offer(commit.lag(), || Committed { node: *node, group: id.clone(), topic: topic.clone(), commit });
        }
    }
    let kept;
    (kept, omitted.offsets) = offsets.finish();
    listed(OF_OFFSETS, kept)
}
