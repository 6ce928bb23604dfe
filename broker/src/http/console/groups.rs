//! `/api/groups` and `/api/group`: consumer groups, and their lag.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use axum::Extension;
use futures_util::future::join_all;
use klamm_raft::metadata::CONSUMER_OFFSETS;
use klamm_raft::metadata::acl::{Operation, Resource};
use serde::Deserialize;
use serde_json::{Value, json};

use super::asker::Asker;
use super::listing::{Listing, Paging};
use super::source::{Reply, client};
use crate::access::Rights;
use crate::client::{Group, Kafka, ListedGroup, Missing, Progress};
use crate::cluster::Census;
use crate::http::json::Params;

/// Each that is asked about takes a connection.
const GROUPS_AT_ONCE: usize = 10;
const MAX_LISTED_TOPICS: usize = 5;

#[derive(Deserialize)]
pub(super) struct Which {
    name: String,
    #[serde(default)]
    skip_members: usize,
}

pub(super) async fn list(
    census: Census,
    Extension(asker): Extension<Asker>,
    Extension(rights): Extension<Rights>,
    Params(paging): Params<Paging>,
) -> Reply<Listing<Value>> {
    let kafka = client(&census)?;
    let asking = asker.ask(async move {
        let (mut groups, matches) = (kafka.groups().await?, paging.matcher());
        groups.retain(|group| matches(&group.name) && rights.has(Operation::Describe, Resource::group(&group.name)));
        let (listing, mut rows) = (Listing::of(groups, paging.skip), Vec::new());
        for some in listing.rows.chunks(GROUPS_AT_ONCE) {
            let asking: Vec<_> = some.iter().map(|group| summarize(&kafka, &rights, group)).collect();
            rows.extend(join_all(asking).await);
        }
        Ok(listing.with_rows(rows))
    });
    asking.await
}

/// One group's trouble does not keep the others from being shown.
async fn summarize(kafka: &Kafka, rights: &Rights, ListedGroup { name, protocol, state }: &ListedGroup) -> Value {
    let found = look_up(kafka, rights, name).await;
    let (members, progress) = found.as_ref().map_or((None, &[][..]), |(group, it)| (Some(group.members.len()), it));
    let topics: BTreeSet<_> = progress.iter().map(|partition| &partition.topic).collect();
    json!({
        "name": name,
        "protocol": protocol,
        "state": state,
        "members": members,
        "topics": Vec::from_iter(topics.iter().take(MAX_LISTED_TOPICS)),
        "more_topics": topics.len().saturating_sub(MAX_LISTED_TOPICS),
        "lag": Progress::total_lag(progress),
        "error": found.as_ref().err().map(|failure| format!("{failure:#}")),
    })
}

/// The partitions that are furthest behind come first.
pub(super) async fn describe(
    census: Census,
    Extension(asker): Extension<Asker>,
    Extension(rights): Extension<Rights>,
    Params(which): Params<Which>,
    Params(paging): Params<Paging>,
) -> Reply<Value> {
    let kafka = client(&census)?;
    let asking = asker.ask(async move {
        // Asking for a coordinator would create the topic, and following a link must change nothing.
        let has_groups = census.image.topic(CONSUMER_OFFSETS).is_some();
        ensure!(has_groups, Missing(format!("there is no consumer group {}", which.name)));
        let (group, mut progress) = look_up(&kafka, &rights, &which.name).await?;
        progress.sort_by_key(|partition| Reverse(partition.lag));
        let members = members(&group, &progress, which.skip_members);
        let lag = Progress::total_lag(&progress);
        Ok(json!({
            "name": group.name,
            "protocol": group.protocol,
            "state": group.state,
            "assignor": group.assignor,
            "coordinator": group.coordinator.0,
            "lag": lag,
            "members": members,
            "partitions": Listing::of(progress, paging.skip),
        }))
    });
    asking.await
}

fn members(group: &Group, progress: &[Progress], skip: usize) -> Listing<Value> {
    let mut lags = BTreeMap::<&str, i64>::new();
    for (member, lag) in progress.iter().filter_map(|partition| partition.member.as_deref().zip(partition.lag)) {
        lags.entry(member).and_modify(|sum| *sum = sum.saturating_add(lag)).or_insert(lag);
    }
    Listing::made(group.members.len(), skip, |page| {
        let rows = group.members[page].iter().map(|member| {
            json!({
                "id": member.id,
                "instance_id": member.instance_id,
                "client_id": member.client_id,
                "host": member.host,
                "partitions": member.assignment.iter().map(|assigned| assigned.partitions.len()).sum::<usize>(),
                "lag": lags.get(member.id.as_str()),
            })
        });
        rows.collect()
    })
}

/// Leaves out the topics that the caller may not describe.
async fn look_up(kafka: &Kafka, rights: &Rights, name: &str) -> Result<(Group, Vec<Progress>)> {
    let group = kafka.group(name).await?;
    let mut progress = kafka.progress(&group).await?;
    progress.retain(|partition| rights.may_see_topic(&partition.topic));
    Ok((group, progress))
}
